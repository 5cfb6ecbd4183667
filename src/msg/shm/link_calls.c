/* A shm link's side of the public calls, in full. link_fast.h has the usual cases. */
#include "base/error.h"
#include "msg/shm/link_fast.h"

/* Large enough to stream well, and small enough that the reader works while the writer does. */
enum { BATCH_BYTES = 8192 };
/* See write_payload. */
enum { PIECEWISE_MIN = 512, PIECE_BYTES = 2048, PIECEWISE_MAX = 8192 };
/* One turn of an empty loop, and the most: about half a microsecond. */
enum { HOLD_TURN = 4096, HOLD_MAX = 1500 * HOLD_TURN };

/* A line of the ring for each call that a busy thread may make between two housekeepings. */
static uint64_t lease_from(const shm_link *self, uint64_t position, uint64_t limit)
{
    return MIN(position + (uint64_t)(self->end.link.ctx->stride - 1) * CACHE_LINE, limit);
}

/* The calls made under a lease were not counted, so the next lease is paid for. */
static uint64_t lease_renew(shm_link *self, uint64_t position, uint64_t limit)
{
    tw_ctx *ctx = self->end.link.ctx;
    ctx->countdown -= ctx->stride / 2;
    return lease_from(self, position, limit);
}

int shm_wake_peer(shm_link *self, _Atomic uint32_t *word)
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

static void return_position(shm_link *self)
{
    /* Pairs with the acquire in update_limit. */
    atomic_store_explicit(&self->own->taken, self->in.position - RING_START, memory_order_release);
    self->return_at = self->peer_ended ? 0 : self->in.position + terms_batch(&self->terms);
    self->recv_lease = 0;
    shm_tell_peer(self, &self->peer->writer);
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

COLD static int recv_mark(shm_link *self)
{
    uint64_t header;
    if (ring_peek(&self->in, &header) && ring_length(header) == RING_END) {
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
    uint64_t position = self->in.position;
    shm_outcome outcome = shm_recv_below(self, msg, UINT64_MAX);
    if (outcome == SHM_EMPTY)
        return self->unusual ? recv_nothing(self) : shm_recv_empty(self);
    if (outcome == SHM_UNUSUAL)
        return recv_mark(self);
    self->packed_length =
        self->in.position == ring_after(position, msg->len, RING_PACKED) ? (uint32_t)msg->len : RING_END;
    if (self->in.position >= self->return_at)
        return_position(self);
    if (self->in.position >= self->recv_lease)
        self->recv_lease = lease_renew(self, self->in.position, self->return_at);
    return 0;
}

/*
 * Looking for a reply before it is written takes its line from the writer, who must fetch it back: one more transfer
 * between the cores. So the first look is held off for as long as replies have been taking, if they are quick.
 * The time shrinks with each reply that was there, and grows twice as fast with each that was only just missed.
 * A third of the looks are then early. With fewer, two ends that both do this would push each other ever later.
 */
void shm_hold_off(shm_link *self)
{
    uint32_t hold = self->hold_off, misses = self->misses;
    bool converses = self->received != self->received_at_wait && !self->local && !self->batching;
    if (!converses || misses >= SHM_REPLY_SPINS)
        hold /= 2;
    else
        hold = misses ? MIN(hold + hold / 64 + HOLD_TURN / 4, HOLD_MAX) : hold - hold / 128;
    self->hold_off = hold;
    self->misses = 0;
    self->sent_at_wait = self->sent;
    self->received_at_wait = self->received;
    if (!converses)
        return;
    /* There is time to spare now, so leases are renewed and paid for before they run out. */
    self->end.link.ctx->countdown -= 2;
    self->send_lease = lease_from(self, self->out.at.position, self->limit);
    self->recv_lease = lease_from(self, self->in.position, self->return_at);
    /* ring_guard reads the line after each message, and a miss there would hold the message back. */
    __builtin_prefetch(ring_slot_at(&self->out.at, self->out.at.position + UINT64_C(2) * CACHE_LINE));
    for (uint32_t turn = hold / HOLD_TURN; turn > 0; turn--)
        __asm__ volatile("");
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
    self->batching = 0;
    return shm_tell_peer(self, &self->peer->reader);
}

static int make_room(shm_link *self, size_t len)
{
    self->claimed = 0;
    if (self->limit)
        update_limit(self);
    if (has_room(self, len))
        return 0;
    shm_flush(&self->end.link);
    return endpoint_refuse(&self->end, len, self->max_msg, self->ending, self->shut_down);
}

/*
 * The reader is watching the first line, so a long payload's start is written last, along with the header. Up to
 * PIECEWISE_MAX the rest goes in pieces too short for glibc's `rep movsb`, which on Zen only pays for longer copies.
 */
static void write_payload(shm_link *self, const char *data, size_t len)
{
    enum { FIRST = CACHE_LINE - RING_HEADER };
    char *payload = ring_payload(&self->out.at);
    if (len < PIECEWISE_MIN) {
        copy_message(payload, data, len);
        return;
    }
    for (size_t at = FIRST, piece; at < len; at += piece) {
        piece = MIN(len - at, len < PIECEWISE_MAX ? PIECE_BYTES : len);
        __asm__("" : "+r"(piece)); /* A compiler that knows the bound uses `rep movs` itself. */
        memcpy(payload + at, data + at, piece);
    }
    memcpy(payload, data, FIRST);
}

/*
 * Most of a long message's time goes on taking its lines back from the reader, who read them a lap ago. So once one has
 * gone, the lines for another like it are taken, while the reader is busy and no message is waiting for them.
 */
static void prepare_next(shm_link *self, size_t len)
{
    uint64_t position = self->out.at.position;
    if (len > SHM_LONG && !self->batching && !self->local && position < self->limit)
        ring_take_lines(&self->out.at, MIN(RING_HEADER + len, self->limit - position));
}

static int publish(shm_link *self, size_t len, unsigned flags)
{
    bool more =
        (flags & TW_MORE) && len < BATCH_BYTES && (!self->batching || self->out.at.position + len < self->flush_at);
    int result = 0;
    if (more == (self->batching != 0)) {
        result = shm_publish(self, self->out.at, self->sent, more, len);
    } else if (more) {
        ring_open_batch(&self->out, len);
        self->batching = TW_MORE;
        self->flush_at = self->out.at.position + BATCH_BYTES;
        self->send_lease = MIN(self->send_lease, self->flush_at);
        self->sent++;
        link_flush_later(&self->end.link);
    } else {
        self->out.at.position = ring_append(self->out.at, len, RING_PADDED);
        self->sent++;
        result = shm_flush(&self->end.link);
    }
    self->claimed = 0;
    if (self->out.at.position + len >= self->send_lease)
        self->send_lease =
            lease_renew(self, self->out.at.position, more ? MIN(self->limit, self->flush_at) : self->limit);
    prepare_next(self, len);
    return result;
}

int shm_commit_long(shm_link *self, size_t len)
{
    int result = shm_publish(self, self->out.at, self->sent, self->batching, len);
    prepare_next(self, len);
    return result;
}

int shm_send_long(shm_link *self, const void *data, size_t len)
{
    write_payload(self, data, len);
    return shm_commit_long(self, len);
}

static int shm_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    shm_link *self = shm_of(link);
    if (!has_room(self, len))
        TRY(make_room(self, len));
    write_payload(self, data, len);
    return publish(self, len, flags);
}

static int shm_claim(tw_link *link, size_t max, void **buf)
{
    shm_link *self = shm_of(link);
    if (!has_room(self, max))
        TRY(make_room(self, max));
    return shm_grant(self, max, buf);
}

static int shm_commit(tw_link *link, size_t len, unsigned flags)
{
    shm_link *self = shm_of(link);
    if (len >= self->claimed)
        return self->ending ? endpoint_ended(&self->end, self->ending) : link_bad_commit(link, len);
    return publish(self, len, flags);
}

static void end_sending(shm_link *self)
{
    if (self->out.held)
        ring_flush(&self->out);
    ring_end(&self->out);
    self->shut_down = true;
    self->limit = self->send_lease = self->claimed = self->batching = 0;
}

static int shm_shutdown(tw_link *link)
{
    shm_link *self = shm_of(link);
    if (self->own && !self->shut_down && !self->ending) {
        atomic_store(&self->own->ended, 1); /* First, so that a reader that sees the end mark sees this too. */
        end_sending(self);
        shm_signal(self);
    }
    if (self->own && update_limit(self) == self->out.at.position)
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
    bool writable = has_room(self, self->max_msg);
    if (!writable && (wanted & TW_WRITE) && self->own)
        writable = update_limit(self) == self->out.at.position || has_room(self, self->max_msg);
    if (self->ending)
        return TW_READ | TW_WRITE | TW_ENDED;
    return (ring_peek(&self->in, &header) ? TW_READ : 0) | (writable ? TW_WRITE : 0);
}

static void shm_arm(tw_link *link, uint32_t events)
{
    shm_link *self = shm_of(link);
    if (!self->own)
        return;
    if (events & TW_READ) {
        self->unusual = true;
        atomic_store_explicit(&self->own->reader, SHM_ASLEEP, memory_order_relaxed);
    }
    if (events & TW_WRITE)
        atomic_store_explicit(&self->own->writer, SHM_ASLEEP, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in shm_tell_peer. */
}

static int shm_stat(tw_link *link, const char *key, int64_t *value)
{
    shm_link *self = shm_of(link);
    bool up = self->own && !self->ending;
    const link_stat rows[] = {
        {"up", up},
        {"connected", up},
        {"ending", self->ending},
        {"max_msg", self->own ? self->terms.max_msg : self->dialer.hello.max_msg},
        {"buffer", self->terms.ring_size},
        {"sent", (int64_t)self->sent},
        {"received", (int64_t)self->received},
        {"unacknowledged", self->own ? (int64_t)(self->out.at.position - update_limit(self)) : 0},
        {"resumes", 0},
        {"resume_ns", 0},
        {"wakeups", (int64_t)self->wakeups},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}

/* The reader is polling the first line. ring_guard reads the one after the message. */
static void shm_warm(tw_link *link, size_t len)
{
    shm_link *self = shm_of(link);
    if (self->own)
        cpu_prefetch_range(ring_payload(&self->out.at) + CACHE_LINE, len);
}

const link_ops shm_ops = {
    .warm = shm_warm,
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
