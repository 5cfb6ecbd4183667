#include "trade/tools/run/run.h"
#include "base/text/json.h"
#include "cli/replay_options.h"
#include "trade/tools/report/page.h"

static int replay(const run_plan *plan, bool as_json)
{
    if (!as_json)
        plan_print(stdout, plan);
    run_outcome *outcome;
    int result = run_replay(plan, NULL, !as_json, &outcome);
    if (result == 0 && as_json)
        result = json_print(stdout, outcome_json(outcome, plan));
    else if (result == 0)
        outcome_print(stdout, outcome, plan);
    if (result == 0 && plan->report[0] && (result = page_write(plan, outcome)) == 0 && !as_json)
        printf("The report is in %s.\n", plan->report);
    if (result == 0 && !outcome_agrees(outcome))
        result = STATUS_CHECK_FAILED;
    outcome_free(outcome);
    return cli_run_status(result);
}

static int run(const cli_args *args)
{
    static run_plan plan;
    run_request request;
    TRY(cli_run_request(args, &request));
    request.seed = cli_text(args, "seed", NULL);
    request.report = cli_text(args, "report", NULL);
    int result = plan_open(&plan, &request);
    if (result == 0)
        result = replay(&plan, cli_has(args, "json"));
    plan_close(&plan);
    return result;
}

const cli_command run_command = {
    .name = "run",
    .operands = "[CLUSTER.ini]",
    .max_operands = CLI_MANY,
    .summary = "Replay a trading day through the whole platform, and say where the time went",
    .details = "With no cluster file it fits one to this machine's cores. It needs no root and no daemon.\n"
               "The status is 1 if a role crashed or the records disagree.",
    .example = "tickwire run --ticks ru1901.csv.gz --instruments contracts.csv --dir day1 --report day1.html",
    .options = (const cli_option[]){CLI_REPLAY_OPTIONS,
                                    {"seed", "N", "of generated ticks (1)", false},
                                    {"report", "FILE", "also write the result as one HTML page, with charts", false},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
