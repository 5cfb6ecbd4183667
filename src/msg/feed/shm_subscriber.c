/* The shm feed's subscriber: follows one publisher's ring after another, copying each message out. */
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

typedef struct {
    tw_link link;
    const broadcast_header *header; /* of the next message, or `nothing` */
    uint64_t awaited;               /* its stamp while there is nothing to do */
    broadcast_memory memory;
    uint64_t salt, position, seq;
    size_t max_msg;
    char *copy, *retired_copy; /* the caller may still hold the last publisher's last message */

    ctx_source seat_listener, connection;
    broadcast_greeting greeting;
    int64_t joined_ns;
    bool orphaned;    /* the ring's publisher has gone, so the ring is only being finished */
    bool restart_due; /* -ESTALE is to be reported */
    bool in_gap;
    int error; /* final */
    char sentence[200];
    int64_t received, gaps, lost, publishers;
} shm_subscriber;

/* Its stamp is 0. Awaiting 0 makes recv give -EAGAIN, and awaiting anything else sends it to recv_otherwise. */
static const broadcast_header nothing;

static shm_subscriber *subscriber_of(tw_link *link)
{
    return CONTAINER_OF(link, shm_subscriber, link);
}

static bool is_connected(const shm_subscriber *self)
{
    return list_linked(&self->connection.node);
}

static void aim(shm_subscriber *self)
{
    bool reading = self->memory.ring && !self->restart_due && !self->error;
    self->header = reading ? broadcast_header_at(&self->memory, self->position) : &nothing;
    self->awaited = reading ? broadcast_awaited(self->salt, self->seq) : self->restart_due || self->error;
}

static bool has_news(const shm_subscriber *self)
{
    return atomic_load_explicit(&self->header->stamp, memory_order_relaxed) != self->awaited;
}

static void fail(shm_subscriber *self, int error)
{
    self->error = error;
    strncpy(self->sentence, error_text(), sizeof self->sentence - 1);
    ctx_source_close(self->link.ctx, &self->connection);
    ctx_source_close(self->link.ctx, &self->seat_listener);
    aim(self);
}

static int attach(shm_subscriber *self, int fd, const broadcast_hello *hello)
{
    uint64_t bytes = hello->ring_bytes;
    unsigned version = (unsigned)(hello->magic >> BROADCAST_VERSION_SHIFT);
    if (hello->magic << 8 == BROADCAST_MAGIC << 8 && version > BROADCAST_VERSION)
        return error_set(-EPROTO, "the publisher speaks version %u of the feed, newer than this program's %d", version,
                         BROADCAST_VERSION);
    if (hello->magic != BROADCAST_MAGIC || bytes < BROADCAST_CONTROL_BYTES || bytes > FEED_HISTORY_BYTES_MAX ||
        (bytes & (bytes - 1)) || hello->max_msg > bytes / BROADCAST_STRIDES || hello->position % CACHE_LINE)
        return error_set(-EPROTO, "the publisher does not speak the feed's protocol");
    TRY(mirror_check(fd, BROADCAST_CONTROL_BYTES + bytes));
    TRY(broadcast_map(&self->memory, fd, bytes, PROT_READ));
    if (!self->copy || hello->max_msg > self->max_msg) {
        free(self->retired_copy ? self->copy : NULL);
        self->retired_copy = self->retired_copy ? self->retired_copy : self->copy;
        if (!(self->copy = malloc(hello->max_msg + 1)))
            return error_set(-ENOMEM, "not enough memory for a message");
    }
    int64_t first_message_ns = atomic_load(&self->memory.control->first_message_ns);
    bool from_start = first_message_ns == 0 || first_message_ns >= self->joined_ns;
    self->position = from_start ? 0 : hello->position;
    self->seq = from_start ? 1 : hello->seq;
    self->salt = hello->salt;
    self->max_msg = hello->max_msg;
    self->in_gap = false;
    self->restart_due = self->publishers++ > 0;
    aim(self);
    return 0;
}

/* Gives -ECONNRESET once the publisher has hung up. */
static int read_connection(shm_subscriber *self)
{
    if (!self->memory.ring) {
        broadcast_hello hello;
        int fd = rendezvous_receive(self->connection.fd, &hello, sizeof hello);
        if (fd < 0)
            return fd == -EAGAIN ? 0 : fd;
        int result = attach(self, fd, &hello);
        close(fd);
        return result;
    }
    char bells[64];
    ssize_t size = recv(self->connection.fd, bells, sizeof bells, 0);
    return size > 0 || (size < 0 && errno == EAGAIN) ? 0 : -ECONNRESET;
}

/* The next publisher's call waits in the listener's queue until this one's last message has been read. */
static void listen_if_free(shm_subscriber *self)
{
    if (self->orphaned && !has_news(self)) {
        broadcast_unmap(&self->memory);
        self->orphaned = false;
        aim(self);
        ctx_hurry(self->link.ctx);
    }
    if (!self->error)
        ctx_source_change(self->link.ctx, &self->seat_listener, is_connected(self) || self->orphaned ? 0 : POLLIN);
}

static void connection_ready(ctx_source *source, unsigned events)
{
    (void)events;
    shm_subscriber *self = CONTAINER_OF(source, shm_subscriber, connection);
    int result = read_connection(self);
    if (result == -ECONNRESET) {
        ctx_source_close(self->link.ctx, source);
        self->orphaned = self->memory.ring != NULL;
        listen_if_free(self);
    } else if (result < 0) {
        fail(self, result);
    }
    link_activate(&self->link);
}

/* Takes the descriptor, even if it fails. */
static int adopt(shm_subscriber *self, int fd)
{
    send(fd, &self->greeting, sizeof self->greeting, MSG_NOSIGNAL); /* A publisher that has gone still left its ring. */
    int result = ctx_source_add(self->link.ctx, &self->connection, fd, POLLIN);
    if (result < 0) {
        close(fd);
        return result;
    }
    listen_if_free(self);
    ctx_hurry(self->link.ctx);
    connection_ready(&self->connection, POLLIN);
    return 0;
}

static void seat_ready(ctx_source *source, unsigned events)
{
    (void)events;
    shm_subscriber *self = CONTAINER_OF(source, shm_subscriber, seat_listener);
    int result = is_connected(self) || self->orphaned ? -EAGAIN : rendezvous_accept(source->fd);
    if (result >= 0)
        result = adopt(self, result);
    if (result < 0 && result != -EAGAIN)
        fail(self, result);
    link_activate(&self->link);
}

/* Whether the bytes just read at `position` were still the record's. */
static bool still_valid(const shm_subscriber *self, uint64_t position)
{
    atomic_thread_fence(memory_order_acquire); /* pairs with the fence in make_room */
    return atomic_load_explicit(&self->memory.control->valid_from, memory_order_relaxed) <= position;
}

/* Moves to a recent record, which leaves most of the ring as a lead. */
static void skip_gap(shm_subscriber *self)
{
    uint64_t position =
        atomic_load_explicit(&self->memory.control->recent, memory_order_acquire) / CACHE_LINE * CACHE_LINE;
    uint64_t stamp = atomic_load_explicit(&broadcast_header_at(&self->memory, position)->stamp, memory_order_relaxed);
    uint64_t seq = (stamp ^ self->salt) >> 1;
    if (!still_valid(self, position))
        return;
    self->lost = (int64_t)((uint64_t)self->lost + seq - self->seq);
    self->position = position;
    self->seq = seq;
    aim(self);
}

COLD static int recv_otherwise(shm_subscriber *self)
{
    if (self->restart_due) {
        self->restart_due = false;
        aim(self);
        listen_if_free(self);
        return feed_restarted(&self->link);
    }
    if (!self->error && still_valid(self, self->position))
        fail(self, error_set(-EPROTO, "the publisher's ring holds a damaged record"));
    if (self->error)
        return error_set(self->error, "%s: %s", self->link.url.address.text, self->sentence);
    skip_gap(self);
    listen_if_free(self);
    if (self->in_gap)
        return 1;
    self->in_gap = true;
    self->gaps++;
    return feed_gap(&self->link);
}

COLD static void after_rare_message(shm_subscriber *self)
{
    free(self->retired_copy);
    self->retired_copy = NULL;
    listen_if_free(self);
}

/* Gives 1 if it is to be tried again. */
static inline int take(shm_subscriber *self, tw_msg *msg)
{
    const broadcast_header *header = self->header;
    uint64_t stamp = atomic_load_explicit(&header->stamp, memory_order_acquire); /* pairs with publisher_commit */
    uint64_t length = atomic_load_explicit(&header->length, memory_order_relaxed);
    if (stamp == self->awaited)
        return -EAGAIN;
    if (UNLIKELY(header == &nothing || stamp != (self->awaited ^ 1) || length > self->max_msg))
        return recv_otherwise(self);
    memcpy(self->copy, header + 1, length);
    if (UNLIKELY(!still_valid(self, self->position)))
        return recv_otherwise(self);
    *msg = (tw_msg){.data = self->copy, .len = length, .seq = self->seq++};
    self->position += broadcast_record_bytes(length);
    self->header = broadcast_header_at(&self->memory, self->position);
    self->awaited = broadcast_awaited(self->salt, self->seq);
    self->received++;
    self->in_gap = false;
    if (UNLIKELY(self->orphaned || self->retired_copy))
        after_rare_message(self);
    return 0;
}

__attribute__((noinline)) static int recv_news(shm_subscriber *self, tw_msg *msg)
{
    int result = take(self, msg);
    if (UNLIKELY(result > 0))
        result = take(self, msg);
    return result > 0 ? -EAGAIN : result;
}

static int subscriber_recv(tw_link *link, tw_msg *msg)
{
    shm_subscriber *self = subscriber_of(link);
    return has_news(self) ? recv_news(self, msg) : -EAGAIN;
}

static void subscriber_arm(tw_link *link, uint32_t events)
{
    shm_subscriber *self = subscriber_of(link);
    if (!(events & TW_READ) || !self->memory.ring)
        return;
    atomic_fetch_or(&self->memory.control->bells[self->greeting.seat / 64], UINT64_C(1) << self->greeting.seat % 64);
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the fence in publisher_flush */
}

static void subscriber_warm(tw_link *link, size_t len)
{
    shm_subscriber *self = subscriber_of(link);
    if (!self->memory.ring)
        return;
    __builtin_prefetch(&self->memory.control->valid_from);
    __builtin_prefetch((const char *)self->header + len); /* It may be on the next page. */
    cpu_prefetch_range(&self->memory, offsetof(shm_subscriber, seat_listener) - offsetof(shm_subscriber, memory));
    cpu_prefetch_range(self->copy, len);
    cpu_prefetch_write(&self->orphaned);
    cpu_prefetch_write(&self->received);
}

static bool is_up(const shm_subscriber *self)
{
    return is_connected(self) && self->memory.ring;
}

static uint32_t subscriber_ready(tw_link *link, uint32_t wanted)
{
    (void)wanted;
    shm_subscriber *self = subscriber_of(link);
    return (has_news(self) ? TW_READ : 0U) | (is_up(self) || self->error ? TW_WRITE : 0U);
}

static int subscriber_stat(tw_link *link, const char *key, int64_t *value)
{
    shm_subscriber *self = subscriber_of(link);
    /* Only on request, because reading it takes a line that the publisher writes for every message. */
    uint64_t sent = self->memory.ring && strcmp(key, "lag") == 0 ? atomic_load(&self->memory.control->sent) : 0;
    const link_stat rows[] = {
        {"up", is_up(self)},
        {"received", self->received},
        {"lag", sent && sent >= self->seq ? (int64_t)(sent + 1 - self->seq) : 0},
        {"gaps", self->gaps},
        {"lost", self->lost},
        {"restarts", MAX(self->publishers - 1, 0)},
        {"max_msg", (int64_t)self->max_msg},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}

static void subscriber_close(tw_link *link)
{
    shm_subscriber *self = subscriber_of(link);
    ctx_source_close(link->ctx, &self->connection);
    ctx_source_close(link->ctx, &self->seat_listener);
    broadcast_unmap(&self->memory);
    free(self->copy);
    free(self->retired_copy);
    free(self);
}

static const link_ops subscriber_ops = {
    .recv = subscriber_recv,
    .send = link_cannot_send,
    .claim = link_cannot_claim,
    .commit = link_cannot_commit,
    .arm = subscriber_arm,
    .warm = subscriber_warm,
    .ready = subscriber_ready,
    .stat = subscriber_stat,
    .close = subscriber_close,
};

/* We sit down and then call, and a publisher listens and then calls, so at least one finds the other. */
static int start(shm_subscriber *self)
{
    const char *name = url_name(&self->link.url.address);
    int fd = -EADDRINUSE;
    for (unsigned seat = 0; fd == -EADDRINUSE; seat++) {
        char space[BROADCAST_SPACE_MAX];
        if (seat == BROADCAST_SUBSCRIBERS_MAX)
            return error_set(-EUSERS, "the feed already has %d subscribers", BROADCAST_SUBSCRIBERS_MAX);
        self->greeting.seat = (uint8_t)seat;
        fd = rendezvous_listen(broadcast_seat_space(space, seat), name);
    }
    TRY(fd);
    int result = ctx_source_add(self->link.ctx, &self->seat_listener, fd, POLLIN);
    if (result < 0) {
        close(fd);
        return result;
    }
    fd = rendezvous_connect("feed", name);
    return fd == -ECONNREFUSED ? 0 : fd < 0 ? fd : adopt(self, fd);
}

int shm_feed_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    shm_subscriber *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a subscriber");
    *self = (shm_subscriber){.header = &nothing,
                             .seat_listener.ready = seat_ready,
                             .connection.ready = connection_ready,
                             .greeting = {.version = BROADCAST_VERSION, .spins = url->options.wait == WAIT_SPIN},
                             .joined_ns = clock_now_ns()};
    link_init(&self->link, &subscriber_ops, ctx, url);
    return feed_opened(&self->link, start(self), out);
}
