#include "trade/tools/run/drill.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/json.h"
#include "cli/replay_options.h"

enum { REPLICAS = 3, MS_DECIMALS = 3 };

typedef struct {
    run_plan plan;
    drill_options options;
    drill_result result;
    run_outcome *calm, *drilled;
} drill_run;

static json_t *failover_json(const histogram *samples, double percent)
{
    return samples->count ? json_decimal((int64_t)histogram_percentile(samples, percent) / NS_PER_US, MS_DECIMALS)
                          : json_null();
}

static bool must_be_equal(const drill_run *self)
{
    return self->drilled->arms.granted == 0;
}

static int print_json(const drill_run *self, bool equal)
{
    const histogram *failover = &self->result.failover_ns;
    const run_outcome *drilled = self->drilled;
    return json_print(
        stdout, json_pack("{so si si sI sI sb sb sI sI sI sI ss sb s{so so sI}}", "trigger",
                          outcome_trigger_json(drilled, &self->plan), "kills", (int)self->result.kills, "pauses",
                          (int)self->result.pauses, "lost", (json_int_t)drilled->books.lost, "duplicated",
                          (json_int_t)drilled->books.duplicated, "statement_equal", equal, "reconciled",
                          drilled->has_all_records && outcome_agrees(drilled), "ticks", (json_int_t)drilled->ticks,
                          "orders", (json_int_t)drilled->totals.orders, "fills", (json_int_t)drilled->totals.fills,
                          "seed", (json_int_t)self->options.seed, "transport", plan_transport(&self->plan), "emulated",
                          plan_is_emulated(&self->plan), "failover_ms", "p50", failover_json(failover, 50), "max",
                          failover_json(failover, 100), "samples", (json_int_t)failover->count));
}

static void print_text(const drill_run *self, bool equal)
{
    const histogram *failover = &self->result.failover_ns;
    const run_outcome *drilled = self->drilled;
    printf("\n%u kills and %u pauses over %" PRIu64 " ticks and %" PRIu64 " orders, with seed %" PRIu64 ".\n",
           self->result.kills, self->result.pauses, drilled->ticks, drilled->totals.orders, self->options.seed);
    printf("By the exchange's own record, %" PRIu64 " orders were lost and %" PRIu64 " duplicated.\n",
           drilled->books.lost, drilled->books.duplicated);
    outcome_print_trigger(stdout, drilled, &self->plan);
    if (equal || must_be_equal(self))
        printf("The statement %s the undisturbed run's.\n", equal ? "equals" : "DIFFERS FROM");
    else
        printf("The statement is not the undisturbed run's, since a failover disarms orders.\n");
    for (size_t i = 0; i < MIN(drilled->books.differences, DIFFERENCES_SHOWN); i++)
        printf("  %s\n", drilled->books.shown[i]);
    if (failover->count)
        printf("From killing a primary to the next order at the exchange: p50 %.2f ms, max %.2f ms, over %" PRIu64
               " failovers.\n",
               (double)histogram_percentile(failover, 50) / NS_PER_MS, (double)failover->max / NS_PER_MS,
               failover->count);
}

static int replay_calmly(drill_run *self)
{
    static run_plan plan;
    int result = plan_open_twin(&plan, &self->plan);
    if (result == 0)
        result = run_replay(&plan, NULL, false, &self->calm);
    plan_close(&plan);
    if (result == 0 && !outcome_agrees(self->calm))
        return error_set(-ECHILD, "even undisturbed, the records disagree: see 'tickwire run' with the same input");
    return result;
}

static int drill(drill_run *self, const run_request *request, bool as_json)
{
    TRY(plan_open(&self->plan, request));
    if (CLUSTER_FIRST(feed_section, &self->plan.layout)->speed != SPEED_STEP)
        return error_set(-EINVAL, "a drill compares two runs, and only --speed step gives the same result twice");
    TRY(drill_check(&self->plan, self->options.kills));
    if (!as_json) {
        plan_print(stdout, &self->plan);
        printf("First undisturbed, then with faults.\n");
        fflush(stdout);
    }
    TRY(replay_calmly(self));
    self->options.ticks = self->calm->ticks;
    self->options.logs_faults = !as_json;
    TRY(drill_replay(&self->plan, &self->options, &self->result, &self->drilled));

    bool equal = drill_statements_equal(self->calm, self->drilled);
    if (as_json)
        TRY(print_json(self, equal));
    else
        print_text(self, equal);
    return (equal || !must_be_equal(self)) && outcome_agrees(self->drilled) ? STATUS_OK : STATUS_CHECK_FAILED;
}

static int run(const cli_args *args)
{
    static drill_run self;
    run_request request;
    int64_t kills = 10, seed = 1;
    TRY(cli_run_request(args, &request));
    TRY(cli_integer(args, "kills", 0, 100000, &kills));
    TRY(cli_integer(args, "seed", 0, INT64_MAX, &seed));
    request.replicas = REPLICAS;
    self.options = (drill_options){.kills = (unsigned)kills, .seed = (uint64_t)seed};
    int result = drill(&self, &request, cli_has(args, "json"));
    outcome_free(self.calm);
    outcome_free(self.drilled);
    plan_close(&self.plan);
    return cli_run_status(result);
}

const cli_command drill_command = {
    .name = "drill",
    .operands = "[CLUSTER.ini]",
    .max_operands = CLI_MANY,
    .summary = "Replay a day while killing and pausing processes, and compare it with a calm one",
    .details = "With no cluster file it starts three cores, two fronts and two gateways on this machine.\n"
               "The status is 1 if an order was lost or duplicated, or with no armed orders, if the statements differ.",
    .example = "tickwire drill --kills 20 --seed 7",
    .options = (const cli_option[]){CLI_REPLAY_OPTIONS,
                                    {"kills", "N", "how many processes to kill (10)", false},
                                    {"seed", "N", "of the faults (1)", false},
                                    {"etcd", "URL", "keep the membership there, not in a locked file", false},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
