/* Kills and pauses a running cluster's processes by seed, and restarts them. */
#pragma once

#include "trade/tools/admin/console.h"
#include "trade/tools/run/run.h"

typedef struct {
    unsigned kills;
    uint64_t seed;
    uint64_t ticks; /* in the whole replay: the faults are spread over them */
    bool logs_faults;
} drill_options;

typedef struct {
    unsigned kills, pauses;
    histogram failover_ns; /* from killing a primary until an order of the next epoch reaches the exchange */
} drill_result;

/* Refuses a cluster in which nothing may be killed, or whose cores cannot be asked for their state. */
int drill_check(const run_plan *plan, unsigned kills);

/* As run_replay, for a plan that passed drill_check. Every fault happens, since the replay waits where it has to. */
int drill_replay(const run_plan *plan, const drill_options *options, drill_result *result, run_outcome **out);

/* Asks the cores. Gives 1 if every core is in sync, and every front and gateway is linked to its primary. */
int drill_cluster_is_whole(console *cores);

/* Whether the two runs' statements have the same bytes. */
bool drill_statements_equal(const run_outcome *a, const run_outcome *b);
