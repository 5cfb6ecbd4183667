/* What the baseline commands share: their options, and the reading of the files that they are given. */
#pragma once

#include "cli/cli.h"
#include "fabric/baseline/rows.h"

#define BASELINE_RESULT_OPTIONS                                                                                        \
    {.name = "path", .value = "NAME", .help = "the two ends, such as core1-gw1; by default the device's name"},        \
        {.name = "emulated", .help = "the results came from a software device or a guest"}, CLI_JSON_OPTION

/* A required option's value. */
int baseline_option(const cli_args *args, const char *name, const char **out);
/* A number above 0. It leaves `out` as it is if the option was not given. */
int baseline_number(const cli_args *args, const char *name, double *out);
/* Refuses text that could not be stored exactly as it was typed. */
int baseline_text(const cli_args *args, const char *name, size_t size);

/* Reads every operand, with --path and --emulated. Returns how many were unreadable; each of those is a finding. */
int baseline_read_operands(const cli_args *args, bool allows_store, baseline_rows *rows, findings *found);

/* Runs a command's body with empty lists, and frees them afterwards. */
int baseline_run(const cli_args *args, int (*body)(const cli_args *args, baseline_rows *rows, findings *found));
int baseline_status(int unreadable, const findings *found);
