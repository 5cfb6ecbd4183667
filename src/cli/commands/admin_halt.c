#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    return operator_submit_target(args, link, cli_has(args, "close-only") ? RECORD_CLOSE_ONLY : RECORD_HALT);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_halt_command = {
    .name = "admin halt",
    .operands = "CLUSTER.ini [ACCOUNT]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Refuse new orders, from one account or from all",
    .details = "Cancels and fills go on, and working orders stay: see 'admin cancel-all'.",
    .example = "tickwire admin halt cluster.ini A1",
    .options = (const cli_option[]){{.name = "close-only", .help = "refuse only orders that open; it replaces a halt"},
                                    CLI_PARTITION_OPTION,
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
