/*
 * The usual cases of sending and receiving on shm, for the public calls to inline.
 *
 * A lease is a ring position below which nothing else needs doing: there is room, no batch ends, no position is to
 * be returned and no housekeeping is due. The full operations in link_calls.c grant the next one.
 * Each function here loads before it stores, since hosts that disable speculative store bypass stall otherwise.
 *
 * Sleeping: the sleeper stores SHM_ASLEEP, fences, then looks at the ring; the other side stores to the ring, fences,
 * then looks for SHM_ASLEEP. One must see the other's store. A peer that spins or shares the thread needs no fence.
 */
#pragma once

#include "base/cpu.h"
#include "msg/copy.h"
#include "msg/shm/shm_link.h"

/* How far ahead a batch's lines are asked for. */
enum { SHM_WRITE_AHEAD = 1024, SHM_READ_AHEAD = 1024 };

/* A reply is quick if it comes within this many looks: about a microsecond. */
enum { SHM_REPLY_SPINS = 40 };

/* After a message longer than this, the writer gets ready for another like it. */
enum { SHM_LONG = 128 };

typedef enum { SHM_DONE, SHM_EMPTY, SHM_UNUSUAL } shm_outcome;

int shm_wake_peer(shm_link *self, _Atomic uint32_t *word) COLD;
int shm_send_long(shm_link *self, const void *data, size_t len);
int shm_commit_long(shm_link *self, size_t len);
void shm_hold_off(shm_link *self);

static inline int shm_tell_peer(shm_link *self, _Atomic uint32_t *word)
{
    if (self->fences)
        atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in shm_arm. */
    return UNLIKELY(atomic_load_explicit(word, memory_order_relaxed) != SHM_AWAKE) ? shm_wake_peer(self, word) : 0;
}

static inline shm_outcome shm_recv_below(shm_link *self, tw_msg *msg, uint64_t lease)
{
    ring_cursor in = self->in;
    uint64_t header, seq = self->received + 1;
    if (UNLIKELY(!ring_peek(&in, &header)))
        return SHM_EMPTY;
    const char *payload = ring_payload(&in);
    ring_skip(&in, header);
    if (UNLIKELY(ring_length(header) > self->max_msg || in.position >= lease))
        return SHM_UNUSUAL;
    /* With no batch, the next lines are the writer's: this asks for the line in hand, and saves a branch. */
    __builtin_prefetch(payload + (ring_is_packed(header) ? SHM_READ_AHEAD : 0));
    self->in.position = in.position;
    self->received = seq;
    *msg = (tw_msg){payload, ring_length(header), seq};
    return SHM_DONE;
}

/*
 * A batch's messages are mostly of one length. Expecting it checks the whole header in one comparison, and lets the
 * processor start on the next record before this one's header has arrived.
 */
static inline bool shm_recv_expected(shm_link *self, tw_msg *msg)
{
    ring_cursor in = self->in;
    uint64_t length = self->packed_length, next = ring_after(in.position, length, RING_PACKED);
    if (next >= self->recv_lease || UNLIKELY(!ring_peek_for(&in, length, RING_PACKED)))
        return false;
    uint64_t seq = self->received + 1;
    __builtin_prefetch(ring_payload(&in) + SHM_READ_AHEAD);
    self->in.position = next;
    self->received = seq;
    *msg = (tw_msg){ring_payload(&in), length, seq};
    return true;
}

static inline shm_outcome shm_try_recv(shm_link *self, tw_msg *msg)
{
    return shm_recv_below(self, msg, self->recv_lease);
}

/* A thread that spins on this link alone loses nothing by easing off, and the writer then gets the line sooner. */
static inline int shm_recv_empty(shm_link *self)
{
    tw_link *link = &self->end.link;
    tw_ctx *ctx = link->ctx;
    if (ctx->last_empty == link && self->misses++ > 0)
        cpu_relax();
    ctx->last_empty = link;
    return -EAGAIN;
}

/* Whether the caller has just sent, and now has nothing to do but wait for this link. */
static inline bool shm_awaits_reply(const shm_link *self, unsigned flags)
{
    const tw_link *link = &self->end.link;
    return UNLIKELY(self->sent != self->sent_at_wait) && ((flags & TW_WAIT) || link->ctx->last_empty == link);
}

static inline bool shm_may_write(const shm_link *self, size_t len)
{
    return len <= self->max_msg && self->out.at.position + len < self->send_lease;
}

static inline bool shm_may_commit(const shm_link *self, size_t len)
{
    return len < self->claimed && self->out.at.position + len < self->send_lease;
}

/* Whether it is a short message for the open batch. */
static inline bool shm_may_append(const shm_link *self, size_t len, unsigned flags)
{
    return (flags & self->batching) && copy_is_tiny(len) && len <= self->max_msg &&
           ring_after(self->out.at.position, len, RING_PACKED) < self->send_lease;
}

/* Whether the message neither opens a batch nor ends one. */
static inline bool shm_keeps_mode(const shm_link *self, unsigned flags)
{
    return (flags & TW_MORE) == self->batching;
}

static inline int shm_grant(shm_link *self, size_t max, void **buf)
{
    *buf = ring_payload(&self->out.at);
    self->claimed = max + 1;
    return 0;
}

/*
 * Sends the payload that has been written at `at`, the link's own cursor: into the batch, if one is open.
 * `sent` is the link's count, read before the payload was written.
 */
__attribute__((always_inline)) static inline int shm_publish(shm_link *self, ring_cursor at, uint64_t sent,
                                                             bool batching, size_t len)
{
    self->sent = sent + 1;
    self->claimed = 0;
    if (batching) {
        cpu_prefetch_write(ring_payload(&at) + SHM_WRITE_AHEAD);
        self->out.at.position = ring_append(at, len, RING_PACKED);
        return 0;
    }
    self->out.at.position = at.position = ring_publish(at, len);
    cpu_prefetch_write(ring_slot_at(&at, at.position));
    return shm_tell_peer(self, &self->peer->reader);
}

__attribute__((always_inline)) static inline int shm_send_short(shm_link *self, const void *data, size_t len,
                                                                bool batching)
{
    ring_cursor at = self->out.at;
    uint64_t sent = self->sent;
    copy_short(ring_payload(&at), data, len);
    return shm_publish(self, at, sent, batching, len);
}
