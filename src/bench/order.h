/* Times the order path: against the same path on TCP, under a burst of ticks, and after a quiet spell. */
#pragma once

#include "trade/tools/run/run.h"

enum { ORDER_BENCH_ROUNDS_MAX = 99, USUAL_TICKS_PER_S = 2000, BURST_TICKS_PER_S = 10 * USUAL_TICKS_PER_S };

/* The last three are replays in real time, with spinning. */
typedef enum { ORDERS_STEP, ORDERS_STEP_TCP, ORDERS_USUAL, ORDERS_BURST, ORDERS_AFTER_QUIET, ORDER_CASES } order_case;

typedef struct {
    histogram path_ns[ORDER_CASES]; /* over all rounds */
    /* The medians of the rounds' ratios. */
    double p50_to_tcp, p99_to_tcp, burst_p99_to_usual, after_quiet_p50_to_step;
    const char *transport;
    bool is_emulated;
} order_bench;

/*
 * Each round runs every case once, or only the first two unless `is_paced`. The cases alternate because a virtual
 * machine's cores move between near and far placements within seconds.
 */
int order_bench_run(const run_request *request, unsigned rounds, bool is_paced, order_bench *out);
