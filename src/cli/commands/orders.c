/* tickwire orders: every order in the history, as it stands. */
#include "cli/history_options.h"

static int run(const cli_args *args)
{
    return history_list_run(args, LISTING_ORDERS, false);
}

const cli_command orders_command = {
    .name = "orders",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List orders, with what became of each",
    .details = HISTORY_LIST_DETAILS,
    .example = "tickwire orders day1 --account A1 --day 20251103",
    .options = (const cli_option[]){HISTORY_LIST_OPTIONS, {0}},
    .run = run,
};
