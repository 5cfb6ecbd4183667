#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    return operator_submit_target(args, link, RECORD_CANCEL_ALL);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_cancel_all_command = {
    .name = "admin cancel-all",
    .operands = "CLUSTER.ini [ACCOUNT]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Cancel the working orders of one account, or of all",
    .details = "Halt first, or a strategy may place them again.",
    .example = "tickwire admin cancel-all cluster.ini A1",
    .options = (const cli_option[]){CLI_PARTITION_OPTION, CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
