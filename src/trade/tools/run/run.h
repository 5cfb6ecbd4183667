/* Replays a plan from start to end. */
#pragma once

#include "trade/tools/run/outcome.h"

/* Something that acts on a run while it goes on, such as a drill. */
typedef struct {
    void *context;
    uint64_t first_stop; /* see replay_progress.stop_at */
    /* Called at least every `interval_ns`. A negative result ends the run. */
    int (*act)(void *context, supervisor *run);
    int64_t interval_ns;
} run_actor;

/*
 * `actor` may be NULL. A progress line goes to standard error if `shows_progress`. The error is -EINTR after Ctrl-C and
 * -ECHILD if a process crashed. No process is left, whatever the result. Free the outcome with outcome_free.
 */
int run_replay(const run_plan *plan, const run_actor *actor, bool shows_progress, run_outcome **out);
