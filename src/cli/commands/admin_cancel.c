#include "base/error.h"
#include "base/number.h"
#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    record_operator_cancel cancel;
    int64_t order;
    TRY(record_set_id(cancel.account, args->operands[1]));
    if (integer_parse(args->operands[2], 1, INT64_MAX, &order) < 0)
        return error_set(-EINVAL, "'%.40s' is not an order's number: 'tickwire admin risk' lists an account's",
                         args->operands[2]);
    cancel.order = (uint64_t)order;
    return operator_submit(args, link, cancel.account, RECORD_OPERATOR_CANCEL, &cancel, sizeof cancel);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_cancel_command = {
    .name = "admin cancel",
    .operands = "CLUSTER.ini ACCOUNT ORDER",
    .min_operands = 3,
    .max_operands = 3,
    .summary = "Cancel one order of an account, without its secret",
    .details = "ORDER is its number, as 'admin risk' and 'orders' list it. No halt or limit stops the cancel, though "
               "it counts.",
    .example = "tickwire admin cancel cluster.ini A1 7",
    .options = (const cli_option[]){CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
