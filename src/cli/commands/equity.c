/* tickwire equity: each account's balance and margin over time. */
#include "cli/history_options.h"

static int run(const cli_args *args)
{
    return history_list_run(args, LISTING_EQUITY, false);
}

const cli_command equity_command = {
    .name = "equity",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List each account's balance and margin over time",
    .details = HISTORY_LIST_DETAILS,
    .example = "tickwire equity day1 --account A1 --csv",
    .options = (const cli_option[]){HISTORY_LIST_OPTIONS, {0}},
    .run = run,
};
