/*
 * Where the sources meet. A tick is sifted and published on the thread that brought it, under one lock, so that a
 * plug-in's tick reaches a strategy in one hop. It then waits in a ring for the feed's own thread, which does all that
 * can be slow.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "trade/agent/agent.h"
#include "trade/roles/feed/sieve.h"
#include "trade/wire/ticks.h"

enum { HUB_RING = 16384 };

typedef struct {
    tick_frame frame;
    sieve_facts facts;
} hub_entry;

/* Of one source. Any thread adds to them, under the lock. */
typedef struct {
    unsigned exchanges; /* see sieve_take */
    _Atomic uint64_t verdicts[SIEVE_BAD + 1], off_clock;
    char complaint[ERROR_TEXT_MAX]; /* about its last bad tick */
} hub_source;

typedef struct {
    pthread_mutex_t lock;
    sieve *sieve;
    tw_ctx *ctx;
    tw_link *publisher;
    hub_entry *ring;
    uint32_t host;
    bool holds_all;    /* every tick waits for hub_release, and not only those that are news to the cores */
    uint64_t released; /* ticks up to here wait no longer */
    int failure;
    hub_source *current;
    int64_t wall_ns;
    agent *gateway;                      /* of the same process, or NULL; only the feed's own thread touches it */
    _Atomic uint64_t written, published; /* counts of ticks */
    hub_source sources[SOURCES_MAX];

    _Alignas(CACHE_LINE) _Atomic uint64_t finished; /* the feed's thread needs no entry before this one */
    atomic_bool is_asleep, is_closing;
    const char *owner; /* the feed's thread */
    int wake_fd;
    int64_t service_at_ns, service_every_ns;
} hub;

/* The options' sink is the hub's own. Close it whatever the result. */
int hub_open(hub *self, const feed_section *config, sieve_options options, bool holds_all);
void hub_close(hub *self);

/* From any thread. While the ring is full, any but the feed's own waits, and that one must ask hub_has_room first. */
void hub_offer(hub *self, unsigned source, const tw_tick *tick, size_t size);
/* Counts a bad tick, with this thread's sentence as the complaint. */
void hub_complain(hub *self, unsigned source);

/* The rest is for the feed's own thread. */

/* One offer can pass two ticks. */
static inline bool hub_has_room(const hub *self)
{
    return self->written - self->finished + 2 <= HUB_RING;
}

static inline const hub_entry *hub_entry_at(const hub *self, uint64_t index)
{
    return &self->ring[index % HUB_RING];
}

/* Lets the first `count` ticks go out. */
void hub_release(hub *self, uint64_t count);
/* Fetches the memory that a tick of this contract will pass through. */
void hub_warm(hub *self, const char symbol[TW_SYMBOL_SIZE]);
/* Admits subscribers, repairs their gaps, and sends what the feed had no room for. */
int hub_poll(hub *self, const agent_turn *turn);
/* `seen` is how many ticks the caller has dealt with. Any more wake it. */
void hub_prepare_wait(hub *self, const agent_turn *turn, uint64_t seen, waiter *wait);
