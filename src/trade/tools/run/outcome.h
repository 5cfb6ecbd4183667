/* What a finished run comes to: the state in its journals, the reconciliation, and the latencies. */
#pragma once

#include "trade/tools/journal/journals.h"
#include "trade/tools/run/latency.h"
#include "trade/tools/run/reconcile.h"

typedef struct {
    uint64_t ticks;
    int64_t elapsed_ns;
    core_totals totals;
    uint64_t alarms;
    venue_arms arms;      /* over all sessions */
    bool has_all_records; /* the exchange simulator ran, and every strategy handed in its record */
    reconciliation books;
    latency_table latency;
    timed_orders timed;
    journal_list journals;      /* one for each partition */
    struct json_t *settlements; /* [{trading_day, symbol, price}] */
    size_t partition_count;
    partition_state *partitions[PARTITIONS_MAX];
    const core *cores[PARTITIONS_MAX];
} run_outcome;

/* Call it once the processes have stopped. Free the outcome whatever the result. */
int outcome_gather(run_outcome *self, const supervisor *run);
void outcome_free(run_outcome *self);

static inline bool outcome_agrees(const run_outcome *self)
{
    return self->books.differences == 0 && self->books.duplicated == 0;
}

/* summary.c */
void outcome_print(FILE *out, const run_outcome *self, const run_plan *plan);
struct json_t *outcome_json(const run_outcome *self, const run_plan *plan);
/* {armed, fired, cycles_max, simulated} */
struct json_t *outcome_trigger_json(const run_outcome *self, const run_plan *plan);
/* It prints nothing unless an order was armed. */
void outcome_print_trigger(FILE *out, const run_outcome *self, const run_plan *plan);
/* What is about to run, and where. */
void plan_print(FILE *out, const run_plan *plan);
