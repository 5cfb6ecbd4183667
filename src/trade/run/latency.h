/* Joins the processes' time stamps order by order, and says where the time went. */
#pragma once

#include "base/histogram.h"
#include "trade/run/supervisor.h"
#include "trade/wire/spans.h"

typedef struct {
    histogram ns[LATENCY_SPANS];
} latency_table;

/* Adds the run's orders to the table. A process on another host leaves no stamps, so its hops stay empty. */
int latency_gather(const supervisor *run, latency_table *table);

/* {samples, p50, p99, p99_9, max}; the last four are null with no samples. */
struct json_t *latency_json(const histogram *samples);
/* {order_path, tick_to_order, hops} */
struct json_t *latency_table_json(const latency_table *table);
void latency_print_heading(FILE *out, const char *title);
void latency_print_row(FILE *out, const char *label, const histogram *samples);
