/* Keeps a process's page of counters: its roles write theirs between polls, and a stopwatch writes the histograms. */
#pragma once

#include "trade/agent/agent.h"
#include "trade/node/stopwatch.h"

typedef struct {
    int64_t due_ns; /* for meter_step; far off if there is no page */
    int64_t begun_ns;
    bool is_counting;
    unsigned next_role;
    counters_file file;
    stopwatch *stopwatch;
} meter;

/* It shows the process as starting. A process that cannot be watched says so, and trades all the same. */
void meter_open(meter *self, const agent_setup *setup);
void meter_start(meter *self, const section *const *roles, unsigned count);
/* Counts one role, or a part of one. After the last it publishes them all, and moves `due_ns` on. */
COLD void meter_step(meter *self, agent *const *agents, unsigned count, int64_t now_ns);
/* Publishes the last counts, for the readers that have the page already. */
void meter_finish(meter *self, agent *const *agents, unsigned count);
void meter_close(meter *self);
