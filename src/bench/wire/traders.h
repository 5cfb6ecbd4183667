/* The programs that `bench wire` times. Each runs in a process of its own until SIGTERM. */
#pragma once

#include "base/clock.h"
#include "base/cpu.h"
#include "bench/wire/paths.h"

enum { CALLS_KEPT = 1024 };

/* When each tick's order call began. It is shared with the parent, which reads it only between turns. */
typedef struct {
    uint64_t cycles[CALLS_KEPT];
} call_log;

static inline void call_log_note(call_log *self, int64_t tick_number)
{
    self->cycles[(uint64_t)tick_number % CALLS_KEPT] = clock_cycles_after_loads();
}

int bare_run(const wire_lane *lane, int core, call_log *calls);
/* A whole cluster on one thread, from files that it writes in a new folder under `parent`. */
int desk_run(const wire_lane *lane, int core, call_log *log, const char *parent);
