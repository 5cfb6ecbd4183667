#include "base/error.h"
#include "cli/operator.h"
#include "trade/tools/admin/risk.h"

static int preview(const cli_args *args, console *link, const record_operator_order *order)
{
    uint32_t partition;
    char answer[ADMIN_TEXT_SIZE] = "";
    operator_results results = {0};
    TRY(risk_find_account(link, order->account, &partition));
    operator_note(args, &results, partition, risk_preview_order(link, partition, order, answer), answer, NULL);
    if (!cli_has(args, "json"))
        printf("This was a dry run: nothing has changed.\n");
    return operator_finish(args, &results);
}

static int act(const cli_args *args, console *link)
{
    record_operator_order order = {.terms.flags = (cli_has(args, "fak") ? TW_FAK : 0) |
                                                  (cli_has(args, "fok") ? TW_FOK : 0) |
                                                  (cli_has(args, "hedge") ? TW_HEDGE : 0)};
    if (cli_has(args, "fak") && cli_has(args, "fok"))
        return error_set(-EINVAL, "give --fak or --fok, not both");
    TRY(record_set_id(order.account, args->operands[1]));
    TRY(operator_read_terms(args->operands + 2, &order.terms));
    return cli_has(args, "dry-run")
               ? preview(args, link, &order)
               : operator_submit(args, link, order.account, RECORD_OPERATOR_ORDER, &order, sizeof order);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_order_command = {
    .name = "admin order",
    .operands = "CLUSTER.ini ACCOUNT buy|sell OFFSET SYMBOL LOTS PRICE",
    .min_operands = 7,
    .max_operands = 7,
    .summary = "Send an order for an account, without its secret",
    .details = "OFFSET is open, close, close_today or close_yesterday. A close passes halts and limits. An open is "
               "checked as\n"
               "the account's own would be. The answer gives the order's number, and the strategy gets its reports.",
    .example = "tickwire admin order cluster.ini A1 sell close_today ru1901 2 12240",
    .options = (const cli_option[]){{.name = "fak", .help = "fill what can be filled at once, and cancel the rest"},
                                    {.name = "fok", .help = "fill all of it at once, or none"},
                                    {.name = "hedge", .help = "send it with the hedge flag"},
                                    CLI_DRY_RUN_OPTION,
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
