/* Kills and pauses a running cluster's processes by seed, and restarts them. */
#pragma once

#include "trade/run/run.h"

typedef struct {
    unsigned kills;
    uint64_t seed;
    uint64_t ticks;      /* in the whole replay: the faults are spread over them */
    bool primaries_only; /* and no pauses */
    bool logs_faults;
} drill_options;

typedef struct {
    unsigned kills, pauses;
    histogram failover_ns; /* from killing a primary until an order of the next epoch reaches the exchange */
} drill_result;

/* As run_replay. Every fault happens, since the replay waits where it has to. */
int drill_replay(const run_plan *plan, const drill_options *options, drill_result *result, run_outcome **out);

/* Whether the two runs' statements have the same bytes. */
bool drill_statements_equal(const run_outcome *a, const run_outcome *b);
