/* tickwire audit: who did what, when and why, and who logged in from where. */
#include "cli/history_options.h"

static int run(const cli_args *args)
{
    return history_list_run(args, cli_has(args, "no-logins") ? LISTING_ACTS : LISTING_AUDIT, false);
}

const cli_command audit_command = {
    .name = "audit",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List operators' acts, done or refused, and every login",
    .details = HISTORY_LIST_DETAILS,
    .example = "tickwire audit day1 --day 20251103",
    .options = (const cli_option[]){{.name = "operator", .value = "NAME", .help = "only this operator's"},
                                    {.name = "no-logins", .help = "only the acts"},
                                    HISTORY_LIST_OPTIONS,
                                    {0}},
    .run = run,
};
