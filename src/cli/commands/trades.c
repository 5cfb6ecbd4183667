/* tickwire trades: the trades in the history. */
#include "cli/history_options.h"

static int run(const cli_args *args)
{
    return history_list_run(args, LISTING_TRADES, cli_has(args, "all"));
}

const cli_command trades_command = {
    .name = "trades",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List trades, with their fees and closed profit",
    .details = HISTORY_LIST_DETAILS,
    .example = "tickwire trades day1 --day 20251103 --csv",
    .options = (const cli_option[]){HISTORY_LIST_OPTIONS,
                                    {.name = "all", .help = "also those that were busted or corrected"},
                                    {0}},
    .run = run,
};
