/*
 * A ring of time stamps that one thread writes and `tickwire run` reads when it is over. The run makes the ring and
 * its processes inherit it. Without a run there is no ring, and a stamp costs one branch.
 */
#pragma once

#include "base/clock.h"
#include "base/common.h"
#include "base/cpu.h"

/* In the order that they happen. The first two are there only for an order that a tick caused. */
typedef enum {
    TRACE_TICK_SENT,
    TRACE_TICK_SEEN,
    TRACE_ORDER_CALLED,
    TRACE_FRONT_IN,
    TRACE_CORE_IN,
    TRACE_GATEWAY_IN,
    TRACE_ON_WIRE,
    TRACE_STAGES,
} trace_stage;

typedef struct {
    uint64_t cycles;
    uint64_t key; /* trace_key, with the stage in its low bits */
} trace_stamp;

enum { TRACE_STAMPS = 1 << 20, TRACE_STAGE_BITS = 3 };

typedef struct {
    uint64_t magic;
    uint64_t count; /* the ring holds the last TRACE_STAMPS of these */
    _Alignas(CACHE_LINE) trace_stamp stamps[TRACE_STAMPS];
} trace_ring;

/* Returns the descriptor of a new ring. */
int trace_create(void);
/* NULL if the descriptor is not a ring's. */
trace_ring *trace_map(int fd);
/* The ring that $TICKWIRE_TRACE_FD names, for the first thread that asks. Otherwise NULL. */
trace_ring *trace_inherited(void);
void trace_unmap(trace_ring *ring);

/* Tells apart the hosts whose cycle counters cannot be compared. */
uint32_t trace_host(void);

static inline uint64_t trace_key(uint32_t partition, uint32_t account, uint64_t request)
{
    return ((uint64_t)partition << 55 | (uint64_t)account << 39 | (request & ((UINT64_C(1) << 39) - 1)))
           << TRACE_STAGE_BITS;
}

/* Read the clock where the thing happens, and write it down once the order is on its way. */
static inline uint64_t trace_now(const trace_ring *ring)
{
    return ring ? clock_cycles() : 0;
}

static inline void trace_add(trace_ring *ring, trace_stage stage, uint64_t key, uint64_t cycles)
{
    if (!ring)
        return;
    uint64_t at = ring->count++;
    ring->stamps[at % TRACE_STAMPS] = (trace_stamp){cycles, key | stage};
    /* Stores leave in order, so one that missed the cache would hold up the next order's. */
    cpu_prefetch_write(&ring->stamps[(at + 16) % TRACE_STAMPS]);
}
