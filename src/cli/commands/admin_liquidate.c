#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "cli/operator.h"
#include "trade/tools/admin/liquidation.h"

static int read_request(const cli_args *args, liquidation_request *out)
{
    int64_t ticks = LIQUIDATION_USUAL_TICKS;
    *out = (liquidation_request){.most_lots = INT64_MAX,
                                 .is_dry_run = cli_has(args, "dry-run"),
                                 .progress = cli_has(args, "json") ? NULL : stdout};
    if (cli_has(args, "ticks") && cli_has(args, "at-limit"))
        return error_set(-EINVAL, "give --ticks or --at-limit, not both");
    TRY(cli_integer(args, "ticks", 0, 1000000, &ticks));
    TRY(cli_integer(args, "at-most", 0, INT64_MAX, &out->most_lots));
    out->query.ticks = cli_has(args, "at-limit") ? LIQUIDATION_AT_LIMIT : (int32_t)ticks;
    return record_set_id(out->query.account, args->operands[1]);
}

static int act(const cli_args *args, console *link)
{
    liquidation_request request;
    liquidation_outcome outcome;
    TRY(read_request(args, &request));
    int result = liquidation_run(link, &request, &outcome);
    if (result < 0 && result != -EPERM && result != -ETIMEDOUT && result != -EAGAIN)
        return result;
    const char *message = result < 0 ? error_text() : outcome.message;
    int status = result < 0 ? STATUS_CHECK_FAILED : STATUS_OK;
    fflush(stdout);
    if (result < 0)
        log_line("%s", message);
    if (request.progress) {
        if (result == 0)
            printf("%s\n", message);
        if (request.is_dry_run)
            printf("This was a dry run: nothing has changed.\n");
        return status;
    }
    TRY(json_print(stdout,
                   json_pack("{sb so ss so? sI so?}", "ok", result == 0, "message", json_text(message), "account",
                             request.query.account, "plan", outcome.has_plan ? risk_plan_json(&outcome.first) : NULL,
                             "sent_lots", (json_int_t)outcome.sent_lots, "now",
                             outcome.has_plan ? risk_account_json(&outcome.last.before) : NULL)));
    return status;
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_liquidate_command = {
    .name = "admin liquidate",
    .operands = "CLUSTER.ini ACCOUNT",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Close the least that brings an account's available funds to 0 or more",
    .details =
        "It shows its plan, cancels the account's working orders, waits for the exchange, and then closes. A halt or "
        "a\n"
        "limit does not stop it. Forced closes that are working count as filled, so a repeat closes nothing twice.\n"
        "The status is 1 if the account stays short while it holds lots that could help.",
    .example = "tickwire admin liquidate cluster.ini A1 --dry-run",
    .options = (const cli_option[]){CLI_DRY_RUN_OPTION,
                                    {"ticks", "N", "price each close this far through the last price (5)", false},
                                    {.name = "at-limit", .help = "price each close at the day's limit"},
                                    {"at-most", "LOTS", "refuse if it would take more lots than this", false},
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
