#include "bench/order.h"

#include "base/error.h"
#include "base/file.h"
#include "base/percentiles.h"
#include "bench/order_ticks.h"

static const paced_ticks paces[ORDER_CASES] = {
    [ORDERS_USUAL] = {1000, 2 * NS_PER_MS, USUAL_TICKS_PER_S},
    [ORDERS_BURST] = {1000, 2 * NS_PER_MS, BURST_TICKS_PER_S},
    [ORDERS_AFTER_QUIET] = {25, 101 * NS_PER_MS, 0},
};

typedef struct {
    const run_request *request;
    order_bench *result;
    char folder[PATH_MAX];
    double p50[ORDER_CASES][ORDER_BENCH_ROUNDS_MAX], p99[ORDER_CASES][ORDER_BENCH_ROUNDS_MAX];
} bench_run;

static int keep_round(bench_run *self, order_case which, unsigned round, const run_outcome *outcome)
{
    const histogram *path = &outcome->latency.ns[SPAN_ORDER_PATH];
    if (!outcome_agrees(outcome) || path->count == 0)
        return error_set(-ECHILD, "a round %s, so its times do not count",
                         path->count ? "did not reconcile" : "sent no order");
    histogram_merge(&self->result->path_ns[which], path);
    self->p50[which][round] = (double)histogram_percentile(path, 50);
    self->p99[which][round] = (double)histogram_percentile(path, 99);
    return 0;
}

static int shape_request(const bench_run *self, order_case which, char ticks[PATH_MAX], run_request *out)
{
    *out = *self->request;
    if (which == ORDERS_STEP_TCP)
        out->transport = "tcp";
    if (which < ORDERS_USUAL)
        return 0;
    *out = (run_request){
        .transport = out->transport, .address = out->address, .ticks = {{ticks}, 1}, .speed = "1", .wait = "spin"};
    TRY(path_format(ticks, "%s/ticks.csv", self->folder));
    return paced_ticks_write(ticks, &paces[which]);
}

static int run_case(bench_run *self, order_case which, unsigned round)
{
    static run_plan plan;
    char ticks[PATH_MAX];
    run_request request;
    run_outcome *outcome = NULL;
    TRY(shape_request(self, which, ticks, &request));
    int result = plan_open(&plan, &request);
    if (result == 0 && (result = run_replay(&plan, NULL, false, &outcome)) == 0)
        result = keep_round(self, which, round, outcome);
    if (result == 0 && which == ORDERS_STEP) {
        self->result->transport = plan_transport(&plan);
        self->result->is_emulated = plan_is_emulated(&plan);
    }
    outcome_free(outcome);
    plan_close(&plan);
    return result;
}

static double median_ratio(const double *above, const double *below, unsigned rounds)
{
    double ratios[ORDER_BENCH_ROUNDS_MAX];
    for (unsigned i = 0; i < rounds; i++)
        ratios[i] = below[i] > 0 ? above[i] / below[i] : 0;
    return samples_median(ratios, rounds);
}

int order_bench_run(const run_request *request, unsigned rounds, bool is_paced, order_bench *out)
{
    bench_run self = {.request = request, .result = out};
    TRY(folder_create_temporary(self.folder, "tickwire-bench"));
    int result = 0;
    for (unsigned round = 0; round < rounds; round++)
        for (order_case which = 0; which < (is_paced ? ORDER_CASES : ORDERS_USUAL) && result == 0; which++)
            result = run_case(&self, which, round);
    folder_remove(self.folder);
    out->p50_to_tcp = median_ratio(self.p50[ORDERS_STEP], self.p50[ORDERS_STEP_TCP], rounds);
    out->p99_to_tcp = median_ratio(self.p99[ORDERS_STEP], self.p99[ORDERS_STEP_TCP], rounds);
    out->burst_p99_to_usual = median_ratio(self.p99[ORDERS_BURST], self.p99[ORDERS_USUAL], rounds);
    out->after_quiet_p50_to_step = median_ratio(self.p50[ORDERS_AFTER_QUIET], self.p50[ORDERS_STEP], rounds);
    return result;
}
