#include "base/error.h"
#include "base/number.h"
#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    record_deposit deposit = {.amount = 0};
    const char *amount = args->operands[2];
    TRY(record_set_id(deposit.account, args->operands[1]));
    if (decimal_parse(amount, strlen(amount), MONEY_DECIMALS, &deposit.amount) != 0)
        return error_set(-EINVAL, "'%s' is not an amount of yuan with at most two decimals", amount);
    return operator_submit(args, link, deposit.account, RECORD_DEPOSIT, &deposit, sizeof deposit);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_deposit_command = {
    .name = "admin deposit",
    .operands = "CLUSTER.ini ACCOUNT YUAN",
    .min_operands = 3,
    .max_operands = 3,
    .summary = "Add money to an account, or with a negative amount take it out",
    .example = "tickwire admin deposit cluster.ini A1 250000",
    .options = (const cli_option[]){CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
