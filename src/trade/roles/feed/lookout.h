/* Tells the operator what is wrong with a source: silence in trading hours, bad ticks, or stamps off the clock. */
#pragma once

#include "trade/roles/feed/source.h"

#define LOOKOUT_INTERVAL_NS (100 * NS_PER_MS)

/* Start with the time in `heard_at_ns`. */
typedef struct {
    bool is_silent;
    int64_t heard_at_ns, calendar_at_ns, bad_at_ns, off_clock_at_ns;
    uint64_t heard, bad, off_clock; /* the hub's counts, as last seen or told of */
} lookout;

void lookout_check(lookout *self, const source_setup *source, const agent_turn *turn);
