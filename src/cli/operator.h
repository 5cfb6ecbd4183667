/* What the `admin` commands share. The first operand of each is the cluster file. */
#pragma once

#include "cli/cli.h"
#include "trade/tools/admin/console.h"

/* clang-format off */
#define CLI_OPERATOR_OPTIONS {"timeout", "DURATION", "how long to wait for a core (5s)", false}, CLI_JSON_OPTION
#define CLI_PARTITION_OPTION {"partition", "N", "only this partition", false}
/* clang-format on */

/* Opens the console and calls `act`. A refusal, or a core that does not answer, becomes status 1. */
int operator_run(const cli_args *args, int (*act)(const cli_args *args, console *link));

typedef struct {
    unsigned type;
    const void *data;
    size_t size;
} operator_record;

/*
 * Submits the records in order and prints the answer to the last. They go to the partition of `id`, which is an account
 * or an owner group; or if that is empty, to --partition or to all.
 */
int operator_submit(const cli_args *args, console *link, const char *id, const operator_record *records, size_t count);

/* For halt, resume and cancel-all: the second operand, if there is one, is the account. */
int operator_submit_target(const cli_args *args, console *link, unsigned type);

/* Prints one sentence as the result. */
int operator_print(const cli_args *args, const char *sentence);

/* The core that the second operand names. */
int operator_find_core(const cli_args *args, console *link, console_core **out);
