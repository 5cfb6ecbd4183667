/* Compares the order path on shared memory with the same path on TCP. */
#pragma once

#include "trade/run/run.h"

enum { ORDER_BENCH_ROUNDS_MAX = 99 };

typedef struct {
    histogram path_ns, tcp_path_ns; /* over all rounds */
    double p50_ratio, p99_ratio;    /* the medians of the rounds' ratios */
    const char *transport;
    bool is_emulated;
} order_bench;

/*
 * Replays the request in step mode, then again with only the transport changed to tcp, `rounds` times over. The two
 * alternate because a virtual machine's cores move between near and far placements within seconds.
 */
int order_bench_run(const run_request *request, unsigned rounds, order_bench *out);
