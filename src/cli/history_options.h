/* What the commands that read the history have in common. */
#pragma once

#include "cli/cli.h"
#include "trade/tools/journal/listing.h"

/* clang-format off */
#define HISTORY_FORMAT_OPTIONS                                                                                         \
    CLI_JSON_OPTION, {.name = "csv", .help = "print CSV"},                                                             \
    {.name = "wait", .value = "DURATION", .help = "for a history that lags the journal; 10s"}
#define HISTORY_LIST_OPTIONS                                                                                           \
    {.name = "account", .value = "ID", .help = "only this account's"},                                                 \
    {.name = "day", .value = "YYYYMMDD", .help = "only this trading day's"},                                           \
    {.name = "last", .value = "N", .help = "only each partition's newest rows"}, HISTORY_FORMAT_OPTIONS
/* clang-format on */

#define HISTORY_LIST_DETAILS                                                                                           \
    "DIR is a cluster's folder, or one core's. The cores may be running. The answer names the record that it\n"        \
    "stands at. The status is 1 if it lags the journal, or if part of what was asked for is in no history."

int history_option_format(const cli_args *args, statement_format *out);
/* 0 if it was not given. */
int history_option_day(const cli_args *args, uint32_t *out);
/* Opens the histories under the first operand. Close them whatever the result. */
int history_options_open(const cli_args *args, history_list *out);

/* The whole of `orders`, `trades` and `audit`. */
int history_list_run(const cli_args *args, listing_kind kind, bool with_undone);
