/* The link that runs a multicast subscriber's state machine on real ports and the real clock. */
#include <sodium.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/feed/feed.h"
#include "msg/feed/sides.h"
#include "msg/feed/subscriber.h"

/* Idle publishers send a heartbeat four times a second. */
#define PUBLISHER_SILENCE_NS (3 * NS_PER_S)

enum { WINDOW_DEFAULT = 4096, INPUT_BATCH = 256 };

typedef struct {
    tw_link link;
    feed_sides sides;
    ctx_timer timer;
    ctx_task read_on;
    int64_t firsts[2]; /* datagrams that came first on each side */
    bool told_of_version;
    feed_subscriber machine;
} multicast_subscriber;

static multicast_subscriber *subscriber_of(tw_link *link)
{
    return CONTAINER_OF(link, multicast_subscriber, link);
}

static void set_timer(multicast_subscriber *self)
{
    int64_t deadline_ns = subscriber_deadline(&self->machine);
    if (deadline_ns != (list_linked(&self->timer.node) ? self->timer.deadline_ns : INT64_MAX))
        ctx_timer_set(self->link.ctx, &self->timer, deadline_ns);
}

/* A reader stops at the first news, so that a message waits for no further system call. */
__attribute__((always_inline)) static inline void take_input(multicast_subscriber *self, bool until_news)
{
    for (int i = 0; i < INPUT_BATCH; i++) {
        void *buffer = subscriber_buffer(&self->machine);
        size_t size =
            buffer && !(until_news && subscriber_has_news(&self->machine)) ? sides_receive(&self->sides, buffer) : 0;
        if (size == 0)
            return;
        bool fresh = subscriber_input(&self->machine, size, clock_now_ns());
        self->firsts[self->sides.last] += fresh;
        set_timer(self);
    }
    ctx_task_defer(self->link.ctx, &self->read_on);
}

/* With news already waiting, the caller is busy elsewhere: fill the window, so that the publisher hears from us. */
static void take_input_unasked(multicast_subscriber *self)
{
    take_input(self, !subscriber_has_news(&self->machine));
    link_activate(&self->link);
}

static void read_on(ctx_task *task)
{
    take_input_unasked(CONTAINER_OF(task, multicast_subscriber, read_on));
}

static void port_notified(ctx_task *task)
{
    take_input_unasked(subscriber_of(sides_link_of(task)));
}

/* What is missing may be waiting in the socket, so input comes first. */
static void timer_fire(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    multicast_subscriber *self = CONTAINER_OF(timer, multicast_subscriber, timer);
    take_input(self, false);
    subscriber_tick(&self->machine, clock_now_ns());
    set_timer(self);
    link_activate(&self->link);
}

static bool owes_version(const multicast_subscriber *self)
{
    return self->machine.later_version && !self->told_of_version;
}

/* Once, and not as an ending: a publisher that we can read may still come. */
static COLD int tell_of_version(multicast_subscriber *self)
{
    self->told_of_version = true;
    return error_set(-EPROTO, "%s: the publisher speaks version %u of the feed, newer than this program's %d",
                     self->link.url.address.text, self->machine.later_version, FEED_VERSION);
}

static int link_recv(tw_link *link, tw_msg *msg)
{
    multicast_subscriber *self = subscriber_of(link);
    take_input(self, true);
    int result = subscriber_next(&self->machine, msg);
    if (result == -EAGAIN)
        TRY(owes_version(self) ? tell_of_version(self) : sides_error(&self->sides, link));
    else
        set_timer(self);
    return result == -EOVERFLOW ? feed_gap(link) : result == -ESTALE ? feed_restarted(link) : result;
}

static void link_arm(tw_link *link, uint32_t events)
{
    (void)events;
    sides_arm(&subscriber_of(link)->sides);
}

static bool is_up(const multicast_subscriber *self)
{
    return self->machine.session && self->link.ctx->now_ns - self->machine.heard_ns < PUBLISHER_SILENCE_NS &&
           sides_max_datagram(&self->sides);
}

static uint32_t link_ready(tw_link *link, uint32_t wanted)
{
    (void)wanted;
    multicast_subscriber *self = subscriber_of(link);
    take_input(self, true);
    if (sides_error(&self->sides, link) < 0)
        return TW_READ | TW_WRITE;
    bool readable = subscriber_has_news(&self->machine) || owes_version(self);
    return (readable ? TW_READ : 0U) | (is_up(self) ? TW_WRITE : 0U);
}

static int link_stat_of(tw_link *link, const char *key, int64_t *value)
{
    multicast_subscriber *self = subscriber_of(link);
    const feed_subscriber *machine = &self->machine;
    take_input(self, false);
    const link_stat rows[] = {
        {"up", is_up(self)},
        {"received", machine->received},
        {"lag", (int64_t)(machine->end_seq - MIN(machine->next_seq, machine->end_seq))},
        {"gaps", machine->gaps},
        {"lost", machine->lost},
        {"restarts", machine->restarts},
        {"requests", machine->requests},
        {"suppressed", machine->suppressed},
        {"repaired", machine->repaired},
        {"duplicates", machine->duplicates},
        {"overruns", machine->overruns},
        {"rejected", machine->rejected},
        {"first_on_a", self->firsts[0]},
        {"first_on_b", self->firsts[1]},
    };
    link_activate(link);
    return link_stat_find(rows, COUNT_OF(rows), key, value) == 0 ? 0 : sides_stat(&self->sides, key, value);
}

static void link_close(tw_link *link)
{
    multicast_subscriber *self = subscriber_of(link);
    subscriber_leave(&self->machine);
    ctx_timer_cancel(&self->timer);
    ctx_task_cancel(&self->read_on);
    sides_close(&self->sides);
    subscriber_release(&self->machine);
    free(self);
}

static const link_ops subscriber_ops = {
    .recv = link_recv,
    .send = link_cannot_send,
    .claim = link_cannot_claim,
    .commit = link_cannot_commit,
    .arm = link_arm,
    .ready = link_ready,
    .stat = link_stat_of,
    .close = link_close,
};

static int start(multicast_subscriber *self)
{
    const msg_options *options = &self->link.url.options;
    subscriber_config config = {.wire = sides_wire(&self->sides, &self->link.url),
                                .window = options->window ? (size_t)options->window : WINDOW_DEFAULT,
                                .max_datagram = DATAGRAM_MAX,
                                .repair_timeout_ns = options->repair_timeout_ns};
    randombytes_buf(&config.id, sizeof config.id);
    TRY(subscriber_init(&self->machine, &config, clock_now_ns()));
    return sides_open(&self->sides, &self->link, false, port_notified);
}

int multicast_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    multicast_subscriber *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a subscriber");
    self->timer.fire = timer_fire;
    self->read_on.run = read_on;
    link_init(&self->link, &subscriber_ops, ctx, url);
    return feed_opened(&self->link, start(self), out);
}
