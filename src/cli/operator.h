/* What the `admin` commands share. The first operand of each is the cluster file. */
#pragma once

#include "cli/cli.h"
#include "trade/tools/admin/console.h"

/* clang-format off */
#define CLI_LOGIN_OPTIONS                                                                                              \
    {"as", "OPERATOR", "who you are ($TICKWIRE_OPERATOR; without it, admin_key_file is proved)", false},               \
    {"key", "FILE", "your key, if it is not where the cluster file says", false}
#define CLI_OPERATOR_OPTIONS                                                                                           \
    {"reason", "TEXT", "why, for the audit", false},                                                                   \
    {"once", "ID", "an id of your own: however often this is run with it, it acts once", false},                       \
    {"origin", "TEXT", "for the audit, where the person is for whom a program runs this", false}, CLI_LOGIN_OPTIONS, \
    {"timeout", "DURATION", "how long to wait for a core (5s)", false}, CLI_JSON_OPTION
#define CLI_PARTITION_OPTION {"partition", "N", "only this partition", false}
#define CLI_DRY_RUN_OPTION {"dry-run", NULL, "check it and say what it would do, and change nothing", false}
/* clang-format on */

/* Opens the console and calls `act`. A refusal, or a core that does not answer, becomes status 1. */
int operator_run(const cli_args *args, int (*act)(const cli_args *args, console *link));

/* What each partition answered. All zero is empty. */
typedef struct {
    struct json_t *results;
    bool has_failed;
} operator_results;

/* Prints one partition's answer, or with a negative `result` the error. It takes `changes`, which may be NULL. */
void operator_note(const cli_args *args, operator_results *self, uint32_t partition, int result, const char *answer,
                   struct json_t *changes);
/* Prints the JSON, if that was asked for, and gives the exit status. */
int operator_finish(const cli_args *args, operator_results *self);

/* --partition, or UNSET. */
int operator_chosen_partition(const cli_args *args, const console *link, int64_t *only);

/*
 * Submits the record and prints the answer. It goes to the partition of `id`, which is an account or an owner group; or
 * if that is empty, to --partition or to all.
 */
int operator_submit(const cli_args *args, console *link, const char *id, unsigned type, const void *record,
                    size_t size);

typedef struct {
    act_draft act;
    struct json_t *changes; /* sentences to show, or NULL */
    const char *needless;   /* what to say in place of carrying it out, or NULL */
    bool was_done;          /* by an earlier try, so its refusal holds up no other partition */
} operator_act;

/*
 * Has `prepare` draft an act for --partition or for each, and has every primary check its own. Only if all pass, and it
 * is no --dry-run, are they carried out.
 */
int operator_act_on_all(const cli_args *args, console *link,
                        int (*prepare)(console *link, uint32_t partition, const void *context, operator_act *out),
                        const void *context);

/* These read an operand, and give -EINVAL with a sentence. */
int operator_read_price(const char *text, int64_t *out);
int operator_read_side(const char *text, uint8_t *out);
/* From five: the side, the offset, the symbol, the lots and the price. */
int operator_read_terms(const char **words, order_request *out);
int operator_read_trade_id(const char *text, char out[TW_TRADE_ID_SIZE]);

/* For halt, resume and cancel-all: the second operand, if there is one, is the account. */
int operator_submit_target(const cli_args *args, console *link, unsigned type);

/* Prints one sentence as the result. */
int operator_print(const cli_args *args, const char *sentence);

/* The core that the second operand names. */
int operator_find_core(const cli_args *args, console *link, console_core **out);
