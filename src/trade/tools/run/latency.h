/* Joins the processes' time stamps order by order, and says where the time went. */
#pragma once

#include "base/histogram.h"
#include "trade/metrics/spans.h"
#include "trade/tools/run/supervisor.h"

typedef struct {
    histogram ns[LATENCY_SPANS];
} latency_table;

enum { LATENCY_UNKNOWN = -1 };

typedef struct {
    uint64_t key; /* trace_key */
    int64_t ns[LATENCY_SPANS];
} timed_order;

/* In order of key. All zero is empty, and the owner frees `orders`. */
typedef struct {
    timed_order *orders;
    size_t count, capacity;
} timed_orders;

/* Adds the run's orders to both. A process on another host leaves no stamps, so its hops stay empty. */
int latency_gather(const supervisor *run, latency_table *table, timed_orders *timed);
/* NULL if that order was not timed. */
const timed_order *latency_find(const timed_orders *timed, uint64_t key);

/* {order_path, tick_to_order, hops} */
struct json_t *latency_table_json(const latency_table *table);
void latency_print_heading(FILE *out, const char *title);
void latency_print_row(FILE *out, const char *label, const histogram *samples);
