/*
 * A shm link's side of the public calls.
 *
 * Sleeping: the sleeper stores SHM_ASLEEP, fences, then looks at the ring; the other side stores to the ring, fences,
 * then looks for SHM_ASLEEP. One of them must see the other's store. A peer that spins or shares the thread needs no
 * fence.
 */
#include "base/error.h"
#include "msg/copy.h"
#include "msg/shm/shm_link.h"

/* Large enough to stream well, and small enough that the reader works while the writer does. */
enum { BATCH_BYTES = 8192 };

static inline uint32_t peer_state(const shm_link *self, _Atomic uint32_t *word)
{
    if (self->fences)
        atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in shm_arm. */
    return atomic_load_explicit(word, memory_order_relaxed);
}

COLD static int wake_peer(shm_link *self, _Atomic uint32_t *word)
{
    uint32_t state = SHM_ASLEEP;
    if (atomic_compare_exchange_strong(word, &state, SHM_AWAKE))
        shm_signal(self);
    else if (state == SHM_CLOSED)
        shm_end(self, error_set(-EPIPE, "the peer closed the link"));
    /* A reader that took the message and then closed is no failure of this send. */
    bool lost = state == SHM_CLOSED && RING_START + atomic_load(&self->peer->taken) != self->out.at.position;
    return lost ? endpoint_ended(&self->end, self->ending) : 0;
}

static inline int tell_reader(shm_link *self)
{
    return UNLIKELY(peer_state(self, &self->peer->reader) != SHM_AWAKE) ? wake_peer(self, &self->peer->reader) : 0;
}

__attribute__((noinline)) static int return_position(shm_link *self)
{
    /* Pairs with the acquire in update_limit. */
    atomic_store_explicit(&self->own->taken, self->in.position - RING_START, memory_order_release);
    self->return_at = self->peer_ended ? 0 : self->in.position + terms_batch(&self->terms);
    if (peer_state(self, &self->peer->writer) != SHM_AWAKE)
        wake_peer(self, &self->peer->writer);
    return 0;
}

void shm_signalled(shm_link *self)
{
    if (!self->peer_ended && atomic_load(&self->peer->ended)) {
        self->peer_ended = true;
        return_position(self);
    }
    link_activate(&self->end.link);
}

/* A thread that asks for messages is awake, so its peer can stop paying for wake-ups. */
COLD static int recv_nothing(shm_link *self)
{
    if (self->ending)
        return endpoint_ended(&self->end, self->ending);
    self->unusual = false;
    atomic_store_explicit(&self->own->reader, SHM_AWAKE, memory_order_relaxed);
    link_activate(&self->end.link);
    return -EAGAIN;
}

COLD static int recv_mark(shm_link *self, uint64_t header)
{
    if (self->max_msg && ring_length(header) == RING_END) {
        shm_signalled(self);
        return endpoint_drained(&self->end);
    }
    shm_end(self, error_set(-EPROTO, "the peer wrote a message past max_msg"));
    self->in = shm_no_ring();
    return endpoint_ended(&self->end, self->ending);
}

static int shm_recv(tw_link *link, tw_msg *msg)
{
    shm_link *self = shm_of(link);
    ring_cursor in = self->in;
    uint64_t header;
    if (!ring_peek(&in, &header))
        return UNLIKELY(self->unusual) ? recv_nothing(self) : -EAGAIN;
    if (UNLIKELY(ring_length(header) > self->max_msg))
        return recv_mark(self, header);
    *msg = (tw_msg){ring_payload(&in), ring_length(header), ++self->received};
    ring_skip(&in, header);
    self->in.position = in.position;
    return UNLIKELY(in.position >= self->return_at) ? return_position(self) : 0;
}

static inline bool has_room(const shm_link *self, size_t len)
{
    return len <= self->max_msg && self->out.at.position + len < self->limit;
}

/* Gives the position that the peer has received up to. */
static uint64_t update_limit(shm_link *self)
{
    uint64_t taken = RING_START + atomic_load_explicit(&self->peer->taken, memory_order_acquire);
    if (taken > self->out.at.position)
        shm_end(self, error_set(-EPROTO, "the peer acknowledged what was never sent"));
    if (self->limit)
        self->limit = taken + terms_window(&self->terms);
    return taken;
}

static int shm_flush(tw_link *link)
{
    shm_link *self = shm_of(link);
    if (!self->out.held)
        return self->ending ? endpoint_ended(&self->end, self->ending) : 0;
    ring_flush(&self->out);
    self->flush_at = 0;
    return tell_reader(self);
}

__attribute__((noinline)) static int make_room(shm_link *self, size_t len)
{
    self->claimed = 0;
    if (self->limit)
        update_limit(self);
    if (has_room(self, len))
        return 0;
    shm_flush(&self->end.link);
    return endpoint_refuse(&self->end, len, self->max_msg, self->ending, self->shut_down);
}

/* Opens a batch, or ends one. */
__attribute__((noinline)) static int publish_batch_edge(shm_link *self, size_t len, unsigned flags)
{
    bool opens = (flags & TW_MORE) && !self->out.held && len < BATCH_BYTES;
    ring_append(&self->out, len, opens ? RING_PACKED : RING_PADDED);
    if (!opens)
        return shm_flush(&self->end.link);
    self->flush_at = self->out.at.position + BATCH_BYTES;
    link_flush_later(&self->end.link);
    return 0;
}

static inline int publish(shm_link *self, size_t len, unsigned flags)
{
    self->claimed = 0;
    self->sent++;
    if (!(flags & TW_MORE) && LIKELY(!self->out.held)) {
        ring_publish(&self->out, len);
        return tell_reader(self);
    }
    if (UNLIKELY(!(flags & TW_MORE) || self->out.at.position >= self->flush_at))
        return publish_batch_edge(self, len, flags);
    ring_append(&self->out, len, RING_PACKED);
    return 0;
}

__attribute__((noinline)) static int send_any(shm_link *self, const void *data, size_t len, unsigned flags)
{
    if (UNLIKELY(!has_room(self, len)))
        TRY(make_room(self, len));
    copy_message(ring_payload(&self->out.at), data, len);
    return publish(self, len, flags);
}

/* A short message makes no call, so it saves no register either. */
static int shm_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    shm_link *self = shm_of(link);
    if (UNLIKELY(!copy_is_short(len) || !has_room(self, len)))
        return send_any(self, data, len, flags);
    copy_short(ring_payload(&self->out.at), data, len);
    return publish(self, len, flags);
}

static int shm_claim(tw_link *link, size_t max, void **buf)
{
    shm_link *self = shm_of(link);
    if (UNLIKELY(!has_room(self, max)))
        TRY(make_room(self, max));
    self->claimed = max + 1;
    *buf = ring_payload(&self->out.at);
    return 0;
}

static int shm_commit(tw_link *link, size_t len, unsigned flags)
{
    shm_link *self = shm_of(link);
    if (UNLIKELY(len >= self->claimed))
        return self->ending ? endpoint_ended(&self->end, self->ending) : link_bad_commit(link, len);
    return publish(self, len, flags);
}

static void end_sending(shm_link *self)
{
    if (self->out.held)
        ring_flush(&self->out);
    ring_end(&self->out);
    self->shut_down = true;
    self->limit = self->claimed = self->flush_at = 0;
}

static int shm_shutdown(tw_link *link)
{
    shm_link *self = shm_of(link);
    if (self->sides && !self->shut_down && !self->ending) {
        end_sending(self);
        atomic_store(&self->own->ended, 1);
        shm_signal(self);
    }
    if (self->sides && update_limit(self) == self->out.at.position)
        return 0;
    return self->ending ? endpoint_ended(&self->end, self->ending) : -EAGAIN;
}

void shm_say_goodbye(shm_link *self)
{
    end_sending(self);
    atomic_store(&self->own->taken, self->in.position - RING_START);
    atomic_store(&self->own->reader, SHM_CLOSED);
    shm_signal(self); /* A forked child may hold the socket open, so the hang-up alone would not do. */
}

static uint32_t shm_ready(tw_link *link, uint32_t wanted)
{
    shm_link *self = shm_of(link);
    uint64_t header;
    if ((wanted & TW_WRITE) && self->limit && !has_room(self, self->max_msg))
        update_limit(self);
    bool writable = has_room(self, self->max_msg) || self->shut_down;
    return self->ending ? TW_READ | TW_WRITE
                        : (ring_peek(&self->in, &header) ? TW_READ : 0) | (writable ? TW_WRITE : 0);
}

static void shm_arm(tw_link *link, uint32_t events)
{
    shm_link *self = shm_of(link);
    if (!self->sides)
        return;
    if (events & TW_READ) {
        self->unusual = true;
        atomic_store_explicit(&self->own->reader, SHM_ASLEEP, memory_order_relaxed);
    }
    if (events & TW_WRITE)
        atomic_store_explicit(&self->own->writer, SHM_ASLEEP, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in peer_state. */
}

static int shm_stat(tw_link *link, const char *key, int64_t *value)
{
    shm_link *self = shm_of(link);
    bool up = self->sides && !self->ending;
    const link_stat rows[] = {
        {"up", up},
        {"connected", up},
        {"ending", self->ending},
        {"max_msg", self->sides ? self->terms.max_msg : self->dialer.hello.max_msg},
        {"buffer", self->terms.ring_size},
        {"sent", (int64_t)self->sent},
        {"received", (int64_t)self->received},
        {"unacknowledged", self->sides ? (int64_t)(self->out.at.position - update_limit(self)) : 0},
        {"resumes", 0},
        {"wakeups", (int64_t)self->wakeups},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}

const link_ops shm_ops = {
    .recv = shm_recv,
    .send = shm_send,
    .claim = shm_claim,
    .commit = shm_commit,
    .flush = shm_flush,
    .shutdown = shm_shutdown,
    .arm = shm_arm,
    .ready = shm_ready,
    .stat = shm_stat,
    .close = shm_close,
};
