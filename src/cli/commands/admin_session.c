#include "base/error.h"
#include "cli/operator.h"
#include "trade/market/instruments.h"

static int act(const cli_args *args, console *link)
{
    int64_t next_in = 0, next_out = 0;
    int exchange = exchange_parse(args->operands[1]);
    TRY(exchange);
    TRY(cli_integer(args, "next-in", 1, INT32_MAX, &next_in));
    TRY(cli_integer(args, "next-out", 1, INT32_MAX, &next_out));
    if (cli_has(args, "reset") && (next_in || next_out))
        return error_set(-EINVAL, "--reset starts both sequences at 1, so it goes with no number");
    if ((next_in || next_out) && link->cluster->partitions > 1 && !cli_has(args, "partition"))
        return error_set(-EINVAL, "each partition's session has its own numbers: give --partition");
    record_venue_session record = {
        .exchange = (uint32_t)exchange,
        .flags = (cli_has(args, "reset") ? SESSION_RESET : 0) | (cli_has(args, "release") ? SESSION_RELEASE : 0),
        .next_in = (uint32_t)next_in,
        .next_out = (uint32_t)next_out,
    };
    return operator_submit(args, link, "", RECORD_VENUE_SESSION, &record, sizeof record);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_session_command = {
    .name = "admin session",
    .operands = "CLUSTER.ini EXCHANGE",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Show the session with an exchange, let a stopped one try again, or set its sequence numbers",
    .details = "A reset or a new number ends the connection. No order is sent again: after the next logon the exchange "
               "is asked about each one that is working.",
    .example = "tickwire admin session cluster.ini SHFE --reset",
    .options =
        (const cli_option[]){{"reset", NULL, "log on with both sequences at 1", false},
                             {"next-in", "N", "the number of the next message that we expect", false},
                             {"next-out", "N", "the number of the next message that we send", false},
                             {"release", NULL, "end the orders in doubt, once the books have been mended", false},
                             CLI_PARTITION_OPTION,
                             CLI_OPERATOR_OPTIONS,
                             {0}},
    .run = run,
};
