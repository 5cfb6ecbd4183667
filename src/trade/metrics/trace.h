/*
 * A ring of time stamps that one thread writes. The stopwatches of the processes on its host read it as it goes.
 * `tickwire run` makes a long ring for each process to inherit, and reads it when it is over. Any other process makes
 * a short one.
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
    TRACE_ON_WIRE, /* encoded, and about to be written */
    TRACE_WRITTEN,
    TRACE_STAGES,
} trace_stage;

typedef struct {
    uint64_t cycles;
    uint64_t key; /* trace_key, with the stage in its low bits */
} trace_stamp;

#define TRACE_FILE_NAME "tickwire-trace"

enum { TRACE_STAMPS = 1 << 20, TRACE_STAGE_BITS = 3 };

typedef struct {
    uint64_t magic;
    uint64_t count; /* the ring holds the last mask + 1 of these */
    uint64_t mask;  /* a short ring's file ends after that many stamps */
    _Alignas(CACHE_LINE) trace_stamp stamps[TRACE_STAMPS];
} trace_ring;

/* Returns the descriptor of a new ring. `stamps` is a power of two, up to TRACE_STAMPS. */
int trace_create_short(size_t stamps);
int trace_create(void);
/* NULL if the descriptor is not a ring's. */
trace_ring *trace_map(int fd);
/* The ring that $TICKWIRE_TRACE_FD names and its descriptor, for the first thread that asks. Otherwise NULL. */
trace_ring *trace_inherited(int *fd);
void trace_unmap(trace_ring *ring);

/*
 * Follows a ring that is being written. It reads the descriptor, because unmapping would interrupt every thread of the
 * reader's process.
 */
typedef struct {
    int fd;
    uint64_t capacity, next, end;
    uint64_t lost; /* stamps that were overwritten or skipped before they were read */
} trace_reader;

/* Returns false if the descriptor is not a ring's. It stays the caller's. */
bool trace_reader_open(trace_reader *self, int fd);
/* Makes the stamps written so far readable, or the last `most` of them. Returns whether there are any. */
bool trace_reader_advance(trace_reader *self, uint64_t most);
/* Gives whole stamps, oldest first, and 0 once there are no more. */
size_t trace_read(trace_reader *self, trace_stamp *stamps, size_t room);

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
    uint64_t at = ring->count, mask = ring->mask;
    ring->stamps[at & mask] = (trace_stamp){cycles, key | stage};
    __atomic_store_n(&ring->count, at + 1, __ATOMIC_RELEASE); /* Its partner is the fence in read_count. */
    /* Stores leave in order, so one that missed the cache would hold up the next order's. */
    cpu_prefetch_write(&ring->stamps[(at + 16) & mask]);
}

/* For idle moments: takes back the lines that a reader has shared, so that the next order's stamps do not miss. */
static inline void trace_warm(const trace_ring *ring)
{
    if (!ring)
        return;
    cpu_prefetch_write(&ring->count);
    for (uint64_t ahead = 0; ahead < 16; ahead += CACHE_LINE / sizeof(trace_stamp))
        cpu_prefetch_write(&ring->stamps[(ring->count + ahead) & ring->mask]);
}
