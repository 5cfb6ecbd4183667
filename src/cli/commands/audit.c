/* tickwire audit: what operators did. */
#include "cli/history_options.h"

static int run(const cli_args *args)
{
    return history_list_run(args, LISTING_ACTS, false);
}

const cli_command audit_command = {
    .name = "audit",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List operators' acts, done or refused",
    .details = HISTORY_LIST_DETAILS,
    .example = "tickwire audit day1 --day 20251103",
    .options = (const cli_option[]){HISTORY_LIST_OPTIONS, {0}},
    .run = run,
};
