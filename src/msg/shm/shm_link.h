/* A link in shared memory: a ring each way, and a Unix socket that carries wake-ups and tells of the peer's death. */
#pragma once

#include <stdalign.h>

#include "msg/session/endpoint.h"
#include "msg/shm/ring.h"

/* Neighbouring lines are fetched in pairs, so words with different writers keep two lines apart. */
enum { SHM_APART = 2 * CACHE_LINE };

enum { SHM_AWAKE, SHM_ASLEEP, SHM_CLOSED };

/* What one side tells the other. The memory is: both sides' words, the connector's ring, the listener's ring. */
typedef struct {
    alignas(SHM_APART) _Atomic uint64_t taken;  /* bytes of the peer's ring that this side has received */
    _Atomic uint64_t pulse;                     /* rises while this side lives, if either has a peer_timeout= */
    alignas(SHM_APART) _Atomic uint32_t reader; /* SHM_ASLEEP asks for a wake-up at the next message */
    _Atomic uint32_t writer;                    /* and at the next move of the peer's `taken` */
    _Atomic uint32_t ended;                     /* this side waits for its last message to be taken */
} shm_side;
ASSERT_SIZE(shm_side, 256);

/* A whole page on every machine. */
enum { SHM_SIDES_SIZE = 64 << 10 };

typedef struct shm_link {
    endpoint end;

    /* A line for receiving, and one for sending. */
    alignas(CACHE_LINE) ring_cursor in;
    uint64_t recv_lease, received, max_msg, sent_at_wait;
    bool unusual;           /* an empty ring is not the whole answer: the link is armed, or has ended */
    bool fences;            /* the peer may sleep, and is another thread */
    uint8_t batching;       /* TW_MORE while a batch is open */
    uint32_t packed_length; /* of a recent message in a batch, so at most max_msg; or RING_END, past any lease */

    uint64_t send_lease, sent;
    uint64_t claimed; /* the claim's size plus 1, or 0 */
    shm_side *peer;
    ring_writer out;

    uint64_t received_at_wait;
    uint32_t hold_off, misses; /* see shm_hold_off */
    uint64_t limit;            /* of position + length; 0 once sending has ended */
    uint64_t flush_at;         /* the position at which the open batch ends */
    uint64_t return_at;        /* the position at which to update `taken` */
    bool peer_ended, shut_down;
    int ending;
    shm_side *own;          /* NULL until the link is up */
    struct shm_link *local; /* the peer, if it is in this context */
    link_terms terms;
    ctx_source socket;
    ctx_timer timer;
    uint64_t peer_pulse, wakeups;
    int64_t heard_ns;
    dialer dialer;
} shm_link;

extern const link_ops shm_ops;

static inline shm_link *shm_of(tw_link *link)
{
    return CONTAINER_OF(link, shm_link, end.link);
}

/* A cursor at which no message ever comes. */
ring_cursor shm_no_ring(void);
/* Ends the link, after what its ring holds, with this thread's sentence. The first ending stands. */
void shm_end(shm_link *self, int ending);
/* Wakes the peer, and makes it look at this side's words. */
void shm_signal(shm_link *self);
/* The peer has signalled. */
void shm_signalled(shm_link *self);
/* Publishes what is held back, the end mark and this side's position, and says that it has closed. */
void shm_say_goodbye(shm_link *self);
void shm_close(tw_link *link);
