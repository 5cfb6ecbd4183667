#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    return operator_submit_target(args, link, RECORD_RESUME);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_resume_command = {
    .name = "admin resume",
    .operands = "CLUSTER.ini [ACCOUNT]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Take new orders again",
    .details = "Resuming all leaves an account's own halt in force.",
    .example = "tickwire admin resume cluster.ini A1",
    .options = (const cli_option[]){CLI_PARTITION_OPTION, CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
