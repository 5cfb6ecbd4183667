#include "bench/order.h"

#include <stdlib.h>

#include "base/error.h"
#include "bench/link_stats.h"

typedef struct {
    double p50, p99;
} round_result;

static int keep_round(const run_outcome *outcome, histogram *total, round_result *out)
{
    const histogram *path = &outcome->latency.ns[SPAN_ORDER_PATH];
    if (!outcome_agrees(outcome) || path->count == 0)
        return error_set(-ECHILD, "a round %s, so its times do not count",
                         path->count ? "did not reconcile" : "sent no order");
    histogram_merge(total, path);
    *out = (round_result){(double)histogram_percentile(path, 50), (double)histogram_percentile(path, 99)};
    return 0;
}

static int run_round(const run_request *request, order_bench *bench, histogram *total, round_result *out)
{
    static run_plan plan;
    run_outcome *outcome = NULL;
    int result = plan_open(&plan, request);
    if (result == 0 && (result = run_replay(&plan, NULL, false, &outcome)) == 0)
        result = keep_round(outcome, total, out);
    if (result == 0 && total == &bench->path_ns) {
        bench->transport = plan_transport(&plan);
        bench->is_emulated = plan_is_emulated(&plan);
    }
    outcome_free(outcome);
    plan_close(&plan);
    return result;
}

int order_bench_run(const run_request *request, unsigned rounds, order_bench *out)
{
    double p50_ratios[ORDER_BENCH_ROUNDS_MAX], p99_ratios[ORDER_BENCH_ROUNDS_MAX];
    run_request over_tcp = *request;
    over_tcp.transport = "tcp";
    for (unsigned i = 0; i < rounds; i++) {
        round_result ours = {0}, tcp = {0};
        TRY(run_round(request, out, &out->path_ns, &ours));
        TRY(run_round(&over_tcp, out, &out->tcp_path_ns, &tcp));
        p50_ratios[i] = ours.p50 / tcp.p50;
        p99_ratios[i] = ours.p99 / tcp.p99;
    }
    out->p50_ratio = samples_percentile(p50_ratios, rounds, 50);
    out->p99_ratio = samples_percentile(p99_ratios, rounds, 50);
    return 0;
}
