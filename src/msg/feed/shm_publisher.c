/* The shm feed's publisher: writes the ring, hands it to subscribers, and wakes those that sleep. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "msg/feed/broadcast.h"
#include "msg/feed/feed.h"
#include "msg/mirror.h"
#include "msg/shm/rendezvous.h"

enum { RING_BYTES_MIN = 64 << 10, NO_SEAT = -1, PREFETCH_LINES = 3 };

#define NO_CLAIM SIZE_MAX
#define ACCEPT_AGAIN_NS (100 * NS_PER_MS)

typedef struct shm_publisher shm_publisher;

/* A connection to a subscriber. One that called us has no seat until its greeting comes. */
typedef struct {
    ctx_source source;
    shm_publisher *publisher;
    list_node node;
    int seat;
    bool may_sleep;
} attendee;

struct shm_publisher {
    tw_link link;
    broadcast_memory memory;
    uint64_t salt, position, seq; /* of the next message */
    uint64_t write_limit;         /* the position up to which old records have been declared invalid */
    uint64_t stride_start;
    size_t max_msg, claimed;
    int may_sleep_count, seated_count;
    bool shut;
    int memory_fd;
    ctx_source listener;
    ctx_timer accept_again;
    list_node attendees;
    attendee *seats[BROADCAST_SUBSCRIBERS_MAX];
};

static shm_publisher *publisher_of(tw_link *link)
{
    return CONTAINER_OF(link, shm_publisher, link);
}

static void attendee_drop(attendee *self)
{
    shm_publisher *publisher = self->publisher;
    if (self->seat != NO_SEAT) {
        publisher->seats[self->seat] = NULL;
        publisher->seated_count--;
    }
    publisher->may_sleep_count -= self->may_sleep;
    ctx_source_close(publisher->link.ctx, &self->source);
    list_remove(&self->node);
    free(self);
}

static bool attendee_seat(attendee *self, int seat)
{
    shm_publisher *publisher = self->publisher;
    broadcast_hello hello = {.magic = BROADCAST_MAGIC,
                             .salt = publisher->salt,
                             .ring_bytes = publisher->memory.ring_bytes,
                             .max_msg = publisher->max_msg,
                             .position = publisher->position,
                             .seq = publisher->seq};
    self->seat = seat;
    publisher->seats[seat] = self;
    publisher->seated_count++;
    return rendezvous_send(self->source.fd, publisher->memory_fd, &hello, sizeof hello) == 0;
}

/* A subscriber that starts just as we do both calls and is called. One connection is enough. */
static bool seat_is_free(shm_publisher *self, int seat)
{
    struct pollfd holder = {.fd = self->seats[seat] ? self->seats[seat]->source.fd : -1, .events = POLLRDHUP};
    if (self->seats[seat] && poll(&holder, 1, 0) == 1)
        attendee_drop(self->seats[seat]);
    return !self->seats[seat];
}

static void attendee_ready(ctx_source *source, unsigned events)
{
    (void)events;
    attendee *self = CONTAINER_OF(source, attendee, source);
    broadcast_greeting greeting;
    ssize_t size = recv(source->fd, &greeting, sizeof greeting, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size != sizeof greeting || (self->seat == NO_SEAT && !(seat_is_free(self->publisher, greeting.seat) &&
                                                               attendee_seat(self, greeting.seat)))) {
        attendee_drop(self);
    } else if (greeting.spins && self->may_sleep) {
        self->may_sleep = false;
        self->publisher->may_sleep_count--;
    }
}

/* Takes the descriptor, even if it fails. */
static int attendee_add(shm_publisher *self, int fd, int seat)
{
    attendee *added = malloc(sizeof *added);
    int result = added ? 0 : error_set(-ENOMEM, "not enough memory for a subscriber");
    if (added) {
        *added = (attendee){.source.ready = attendee_ready, .publisher = self, .seat = NO_SEAT, .may_sleep = true};
        result = ctx_source_add(self->link.ctx, &added->source, fd, POLLIN);
    }
    if (result < 0) {
        free(added);
        close(fd);
        return result;
    }
    list_append(&self->attendees, &added->node);
    self->may_sleep_count++;
    if (seat == NO_SEAT)
        attendee_ready(&added->source, POLLIN);
    else if (!attendee_seat(added, seat))
        attendee_drop(added);
    return 0;
}

static void accept_callers(shm_publisher *self)
{
    int fd;
    while ((fd = rendezvous_accept(self->listener.fd)) >= 0)
        attendee_add(self, fd, NO_SEAT);
    /* Out of descriptors, the listener would stay ready and keep the thread awake. */
    ctx_source_change(self->link.ctx, &self->listener, fd == -EAGAIN ? POLLIN : 0);
    if (fd != -EAGAIN)
        ctx_timer_set(self->link.ctx, &self->accept_again, clock_now_ns() + ACCEPT_AGAIN_NS);
}

static void listener_ready(ctx_source *source, unsigned events)
{
    (void)events;
    accept_callers(CONTAINER_OF(source, shm_publisher, listener));
}

static void accept_again(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    accept_callers(CONTAINER_OF(timer, shm_publisher, accept_again));
}

static int call_at_seats(shm_publisher *self)
{
    for (int seat = 0; seat < BROADCAST_SUBSCRIBERS_MAX; seat++) {
        char space[BROADCAST_SPACE_MAX];
        int fd = rendezvous_connect(broadcast_seat_space(space, (unsigned)seat), url_name(&self->link.url.address));
        if (fd != -ECONNREFUSED && fd != -EACCES)
            TRY(fd < 0 ? fd : attendee_add(self, fd, seat));
    }
    return 0;
}

COLD static void ring_bells(shm_publisher *self)
{
    for (size_t word = 0; word < BROADCAST_BELL_WORDS; word++) {
        for (uint64_t bits = atomic_exchange(&self->memory.control->bells[word], 0); bits; bits &= bits - 1) {
            const attendee *sleeper = self->seats[word * 64 + (size_t)__builtin_ctzll(bits)];
            if (sleeper) /* A full socket already holds a wake-up. */
                send(sleeper->source.fd, "", 1, MSG_NOSIGNAL);
        }
    }
}

static int publisher_flush(tw_link *link)
{
    shm_publisher *self = publisher_of(link);
    if (self->may_sleep_count == 0)
        return 0;
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the fence in subscriber_arm */
    uint64_t any = 0;
    for (size_t word = 0; word < BROADCAST_BELL_WORDS; word++)
        any |= atomic_load_explicit(&self->memory.control->bells[word], memory_order_relaxed);
    if (any)
        ring_bells(self);
    return 0;
}

/* Declares another stride of old records invalid, before any byte of them is overwritten. */
COLD static int make_room(shm_publisher *self, uint64_t end)
{
    broadcast_control *control = self->memory.control;
    size_t ring_bytes = self->memory.ring_bytes;
    if (self->shut)
        return feed_shut_down(&self->link);
    self->write_limit = align_up(end, ring_bytes / BROADCAST_STRIDES);
    atomic_store_explicit(&control->recent, self->stride_start, memory_order_release);
    self->stride_start = self->position;
    if (self->write_limit > ring_bytes)
        atomic_store_explicit(&control->valid_from, self->write_limit - ring_bytes, memory_order_relaxed);
    atomic_thread_fence(memory_order_release); /* pairs with the fence in still_valid */
    return 0;
}

static int publisher_claim(tw_link *link, size_t max, void **buf)
{
    shm_publisher *self = publisher_of(link);
    self->claimed = NO_CLAIM;
    if (UNLIKELY(max > self->max_msg))
        return link_too_long(link, max, self->max_msg);
    uint64_t end = self->position + broadcast_record_bytes(max) + sizeof(broadcast_header);
    if (UNLIKELY(end > self->write_limit))
        TRY(make_room(self, end));
    self->claimed = max;
    *buf = broadcast_header_at(&self->memory, self->position) + 1;
    return 0;
}

static int publisher_commit(tw_link *link, size_t len, unsigned flags)
{
    shm_publisher *self = publisher_of(link);
    if (UNLIKELY(self->claimed == NO_CLAIM || len > self->claimed))
        return link_bad_commit(link, len);
    if (UNLIKELY(self->seq == 1))
        atomic_store(&self->memory.control->first_message_ns, clock_now_ns());
    broadcast_header *header = broadcast_header_at(&self->memory, self->position);
    self->claimed = NO_CLAIM;
    self->position += broadcast_record_bytes(len);
    broadcast_header *next = broadcast_header_at(&self->memory, self->position);
    atomic_store_explicit(&next->stamp, broadcast_awaited(self->salt, self->seq + 1), memory_order_relaxed);
    atomic_store_explicit(&header->length, len, memory_order_relaxed);
    /* Pairs with the acquire in subscriber_recv. */
    atomic_store_explicit(&header->stamp, broadcast_published(self->salt, self->seq), memory_order_release);
    atomic_store_explicit(&self->memory.control->sent, self->seq++, memory_order_relaxed);
    /* Readers poll the next header's line. Those after it can be ours before the next message needs them. */
    for (size_t line = 1; line <= PREFETCH_LINES; line++)
        cpu_prefetch_write((char *)next + line * CACHE_LINE);
    if (!(flags & TW_MORE))
        return publisher_flush(link);
    link_flush_later(link);
    return 0;
}

static int publisher_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    return feed_send(link, data, len, flags, publisher_claim, publisher_commit);
}

/* Readers are polling the first line, so that is only read. */
static void publisher_warm(tw_link *link, size_t len)
{
    shm_publisher *self = publisher_of(link);
    const char *next = (const char *)broadcast_header_at(&self->memory, self->position);
    __builtin_prefetch(next);
    cpu_prefetch_range(next + CACHE_LINE, broadcast_record_bytes(len) + PREFETCH_LINES * CACHE_LINE);
    cpu_prefetch_range(&self->memory, offsetof(shm_publisher, shut) - offsetof(shm_publisher, memory));
    cpu_prefetch_write(&self->memory.control->sent);
    __builtin_prefetch(self->memory.control->bells);
}

/* The memory outlives us in each subscriber, so there is nothing to wait for. */
static int publisher_shutdown(tw_link *link)
{
    shm_publisher *self = publisher_of(link);
    self->shut = true;
    self->write_limit = 0;
    self->claimed = NO_CLAIM;
    return publisher_flush(link);
}

static uint32_t publisher_ready(tw_link *link, uint32_t wanted)
{
    (void)link, (void)wanted;
    return TW_WRITE;
}

static int publisher_stat(tw_link *link, const char *key, int64_t *value)
{
    shm_publisher *self = publisher_of(link);
    const link_stat rows[] = {
        {"up", !self->shut},
        {"subscribers", self->seated_count},
        {"sent", (int64_t)self->seq - 1},
        {"max_msg", (int64_t)self->max_msg},
        {"buffer", (int64_t)self->memory.ring_bytes},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}

static void publisher_close(tw_link *link)
{
    shm_publisher *self = publisher_of(link);
    if (list_linked(&self->listener.node))
        accept_callers(self); /* They may have called before the first message. */
    ctx_source_close(link->ctx, &self->listener);
    ctx_timer_cancel(&self->accept_again);
    for (list_node *node; (node = list_pop(&self->attendees));)
        attendee_drop(CONTAINER_OF(node, attendee, node));
    broadcast_unmap(&self->memory);
    if (self->memory_fd >= 0)
        close(self->memory_fd);
    free(self);
}

static const link_ops publisher_ops = {
    .recv = link_cannot_recv,
    .send = publisher_send,
    .claim = publisher_claim,
    .commit = publisher_commit,
    .flush = publisher_flush,
    .shutdown = publisher_shutdown,
    .warm = publisher_warm,
    .ready = publisher_ready,
    .stat = publisher_stat,
    .close = publisher_close,
};

static int create_ring(shm_publisher *self)
{
    const msg_options *options = &self->link.url.options;
    size_t ring_bytes = RING_BYTES_MIN;
    while (ring_bytes < feed_history_bytes(options) || ring_bytes < (size_t)options->max_msg * BROADCAST_STRIDES)
        ring_bytes *= 2;
    self->max_msg = options->max_msg ? (size_t)options->max_msg : MIN(MAX_MSG_DEFAULT, ring_bytes / BROADCAST_STRIDES);
    TRY(self->memory_fd = mirror_create(BROADCAST_CONTROL_BYTES + ring_bytes));
    TRY(broadcast_map(&self->memory, self->memory_fd, ring_bytes, PROT_READ | PROT_WRITE));
    randombytes_buf(&self->salt, sizeof self->salt);
    atomic_store(&broadcast_header_at(&self->memory, 0)->stamp, broadcast_awaited(self->salt, 1));
    return 0;
}

static int start(shm_publisher *self)
{
    TRY(create_ring(self));
    int fd = rendezvous_listen("feed", url_name(&self->link.url.address));
    if (fd < 0)
        return fd == -EADDRINUSE ? error_set(fd, "this feed already has a publisher") : fd;
    int result = ctx_source_add(self->link.ctx, &self->listener, fd, POLLIN);
    if (result < 0)
        close(fd);
    return result < 0 ? result : call_at_seats(self);
}

int shm_feed_publish(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    shm_publisher *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a publisher");
    *self = (shm_publisher){.seq = 1,
                            .claimed = NO_CLAIM,
                            .memory_fd = -1,
                            .listener.ready = listener_ready,
                            .accept_again.fire = accept_again};
    list_init(&self->attendees);
    link_init(&self->link, &publisher_ops, ctx, url);
    return feed_opened(&self->link, start(self), out);
}
