#include "base/error.h"
#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    record_trade trade = {.flags = cli_has(args, "force") ? TRADE_ANY_PRICE : 0};
    TRY(record_set_id(trade.account, args->operands[1]));
    TRY(operator_read_terms(args->operands + 2, &trade.terms));
    TRY(cli_has(args, "id") ? operator_read_trade_id(cli_text(args, "id", ""), trade.trade_id) : 0);
    return operator_submit(args, link, trade.account, RECORD_TRADE, &trade, sizeof trade);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_trade_command = {
    .name = "admin trade",
    .operands = "CLUSTER.ini ACCOUNT buy|sell OFFSET SYMBOL LOTS PRICE",
    .min_operands = 7,
    .max_operands = 7,
    .summary = "Book a trade that was made outside the platform",
    .details = "OFFSET is open, close, close_today or close_yesterday. It pays the usual fee, no limit applies, and "
               "nothing is\n"
               "sent to the exchange. The strategy gets it as a fill of order 0.",
    .example = "tickwire admin trade cluster.ini A1 buy open ru1901 2 12250 --id 880412",
    .options =
        (const cli_option[]){{"id", "TRADE_ID", "the exchange's id for it, so that it cannot be booked twice", false},
                             {.name = "force", .help = "allow a price outside the day's limits"},
                             CLI_OPERATOR_OPTIONS,
                             {0}},
    .run = run,
};
