#include "base/clock.h"
#include "base/text/json.h"
#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    TRY(console_refresh(link, cli_has(args, "timeout") ? link->timeout_ns : NS_PER_S));
    TRY(console_compare_files(link));
    TRY(console_gather_risks(link));
    if (cli_has(args, "json"))
        TRY(json_print(stdout, console_status_json(link)));
    else
        console_print_status(link, stdout);
    return console_is_healthy(link) ? STATUS_OK : STATUS_CHECK_FAILED;
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_status_command = {
    .name = "admin status",
    .operands = "CLUSTER.ini",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show every partition: roles, epochs, lag, exchanges and alarms",
    .details =
        "The status is 1 if a core is down or behind, trading is halted, or an exchange is not logged on. It is 1\n"
        "too, with the cause and the remedy, whenever the books may differ from the exchange's or from the files.",
    .example = "tickwire admin status cluster.ini",
    .options = (const cli_option[]){CLI_LOGIN_OPTIONS,
                                    {"timeout", "DURATION", "how long to wait for a core (1s)", false},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
