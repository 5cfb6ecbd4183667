#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    record_bust bust = {.side = 0};
    TRY(record_set_id(bust.account, args->operands[1]));
    TRY(operator_read_trade_id(args->operands[2], bust.trade_id));
    TRY(cli_has(args, "symbol") ? record_set_symbol(bust.symbol, cli_text(args, "symbol", "")) : 0);
    TRY(cli_has(args, "side") ? operator_read_side(cli_text(args, "side", ""), &bust.side) : 0);
    return operator_submit(args, link, bust.account, RECORD_BUST, &bust, sizeof bust);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_bust_command = {
    .name = "admin bust",
    .operands = "CLUSTER.ini ACCOUNT TRADE_ID",
    .min_operands = 3,
    .max_operands = 3,
    .summary = "Undo one of today's trades",
    .details = "Its lots, profit and fee are given back, and the strategy is told. Nothing is sent to the exchange.",
    .example = "tickwire admin bust cluster.ini A1 880412",
    .options = (const cli_option[]){{"symbol", "SYMBOL", "where the id alone names several trades", false},
                                    {"side", "buy|sell", "the same", false},
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
