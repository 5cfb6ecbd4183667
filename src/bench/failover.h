/* Times a partition's failover, from SIGKILL of its primary to the next order at the exchange, beside an etcd swap. */
#pragma once

#include "base/histogram.h"
#include "trade/tools/run/plan.h"

typedef struct {
    histogram failover_ns;
    histogram swap_ns; /* one sample before each kill: the median of a few swaps on a warm connection */
    const char *transport;
    bool is_emulated;
} failover_result;

/* `request` gives the transport, the wait and etcd. Without etcd, it starts one. Errors are as run_replay's. */
int failover_bench_run(run_request request, unsigned kills, failover_result *out);
