/* The stretches of an order's way that are timed, each between two of its stamps. */
#pragma once

#include "trade/metrics/trace.h"

typedef struct {
    const char *key, *label;
    trace_stage from, to;
} latency_span;

/* The hops, in order, and then the two totals, which end before the last hop. */
enum { LATENCY_HOPS = 7, SPAN_ORDER_PATH = LATENCY_HOPS, SPAN_TICK_TO_ORDER, LATENCY_SPANS };
extern const latency_span latency_spans[LATENCY_SPANS];
