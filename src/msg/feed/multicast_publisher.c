/* The link that runs a multicast publisher's state machine on real ports and the real clock. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/feed/feed.h"
#include "msg/feed/publisher.h"
#include "msg/feed/sides.h"

#define NO_CLAIM SIZE_MAX
/* A busy thread looks at its descriptors only every few milliseconds, which is too slow for a repair. */
#define LISTEN_INTERVAL_NS (50 * NS_PER_US)

enum { INPUT_BATCH = 256 };

/* The publishers of one context. */
typedef struct {
    ctx_module module;
    list_node publishers;
} publisher_module;

typedef struct {
    tw_link link;
    feed_sides sides;
    size_t max_msg; /* 0 while no side is up */
    size_t claimed;
    bool flush_put_off; /* a flush would have moved the room that the caller has claimed */
    bool closed;
    int64_t listened_ns, linger_until_ns;
    ctx_timer timer;
    list_node node;
    feed_publisher machine;
} multicast_publisher;

static multicast_publisher *publisher_of(tw_link *link)
{
    return CONTAINER_OF(link, multicast_publisher, link);
}

/* A timer that is early only costs a look, so it is never moved later on the way of a message. */
static void wake_by(multicast_publisher *self, int64_t deadline_ns)
{
    if (!list_linked(&self->timer.node) || deadline_ns < self->timer.deadline_ns)
        ctx_timer_set(self->link.ctx, &self->timer, deadline_ns);
}

static void listen_for_reports(multicast_publisher *self, int64_t now_ns)
{
    _Alignas(uint64_t) char datagram[DATAGRAM_MAX];
    size_t size = 0;
    for (int i = 0; i < INPUT_BATCH && (size = sides_receive(&self->sides, datagram)) > 0; i++)
        publisher_input(&self->machine, datagram, size, now_ns);
    self->listened_ns = now_ns;
    wake_by(self, size > 0 ? now_ns : publisher_deadline(&self->machine));
}

static void publisher_free(multicast_publisher *self)
{
    ctx_timer_cancel(&self->timer);
    list_remove(&self->node);
    list_remove(&self->link.node);
    sides_close(&self->sides);
    publisher_release(&self->machine);
    free(self);
}

static int publisher_shutdown(tw_link *link)
{
    multicast_publisher *self = publisher_of(link);
    int64_t now_ns = clock_now_ns();
    TRY(sides_error(&self->sides, link));
    self->claimed = NO_CLAIM;
    bool finished = publisher_finish(&self->machine, now_ns) || now_ns >= self->linger_until_ns;
    wake_by(self, publisher_deadline(&self->machine));
    return finished ? 0 : -EAGAIN;
}

static void timer_fire(ctx_timer *timer, int64_t now_ns)
{
    multicast_publisher *self = CONTAINER_OF(timer, multicast_publisher, timer);
    listen_for_reports(self, now_ns);
    publisher_tick(&self->machine, now_ns);
    if (self->closed && publisher_shutdown(&self->link) != -EAGAIN) {
        publisher_free(self);
        return;
    }
    int64_t paced_ns = publisher_paced_until(&self->machine);
    ctx_timer_set(self->link.ctx, timer,
                  MIN(publisher_deadline(&self->machine), paced_ns > now_ns ? paced_ns : INT64_MAX));
    link_activate(&self->link);
}

static void learn_size(multicast_publisher *self)
{
    size_t max_datagram = sides_max_datagram(&self->sides), asked = (size_t)self->link.url.options.max_msg;
    if (max_datagram)
        self->machine.max_datagram = max_datagram;
    self->max_msg = max_datagram ? MIN(publisher_max_msg(&self->machine), asked ? asked : SIZE_MAX) : 0;
}

static void port_notified(ctx_task *task)
{
    multicast_publisher *self = publisher_of(sides_link_of(task));
    learn_size(self);
    listen_for_reports(self, self->link.ctx->now_ns);
    link_activate(&self->link);
}

static int link_flush(tw_link *link)
{
    multicast_publisher *self = publisher_of(link);
    self->flush_put_off = self->claimed != NO_CLAIM;
    if (!self->flush_put_off)
        publisher_flush(&self->machine, clock_now_ns());
    wake_by(self, publisher_deadline(&self->machine));
    return 0;
}

static int link_claim(tw_link *link, size_t max, void **buf)
{
    multicast_publisher *self = publisher_of(link);
    self->claimed = NO_CLAIM;
    if (UNLIKELY(self->flush_put_off))
        link_flush(link);
    if (UNLIKELY(self->machine.ending))
        return feed_shut_down(link);
    TRY(sides_error(&self->sides, link));
    if (UNLIKELY(self->max_msg == 0))
        return -EAGAIN;
    if (UNLIKELY(max > self->max_msg))
        return link_too_long(link, max, self->max_msg);
    *buf = publisher_claim(&self->machine, max, clock_now_ns());
    if (UNLIKELY(!*buf)) {
        wake_by(self, self->machine.open_due ? self->machine.retry_ns : publisher_paced_until(&self->machine));
        return -EAGAIN;
    }
    self->claimed = max;
    return 0;
}

static int link_commit(tw_link *link, size_t len, unsigned flags)
{
    multicast_publisher *self = publisher_of(link);
    if (UNLIKELY(self->claimed == NO_CLAIM || len > self->claimed))
        return link_bad_commit(link, len);
    self->claimed = NO_CLAIM;
    publisher_commit(&self->machine, len);
    if (!(flags & TW_MORE) || self->flush_put_off)
        return link_flush(link);
    link_flush_later(link);
    return 0;
}

static int link_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    return feed_send(link, data, len, flags, link_claim, link_commit);
}

static void link_arm(tw_link *link, uint32_t events)
{
    multicast_publisher *self = publisher_of(link);
    if (events & TW_WRITE && publisher_paced_until(&self->machine) > link->ctx->now_ns)
        wake_by(self, publisher_paced_until(&self->machine));
}

static uint32_t link_ready(tw_link *link, uint32_t wanted)
{
    (void)wanted;
    multicast_publisher *self = publisher_of(link);
    bool ended = self->machine.ending || sides_error(&self->sides, link) < 0;
    return ended || (self->max_msg && publisher_is_writable(&self->machine, link->ctx->now_ns)) ? TW_WRITE : 0;
}

static int link_stat_of(tw_link *link, const char *key, int64_t *value)
{
    multicast_publisher *self = publisher_of(link);
    feed_publisher *machine = &self->machine;
    uint64_t lag = 0;
    size_t subscribers = publisher_audience(machine, link->ctx->now_ns, &lag);
    const link_stat rows[] = {
        {"up", self->max_msg && !machine->ending},
        {"subscribers", (int64_t)subscribers},
        {"sent", (int64_t)machine->seq - 1},
        {"max_msg", (int64_t)self->max_msg},
        {"datagrams", (int64_t)machine->packet - 1},
        {"history", (int64_t)(machine->packet - machine->oldest)},
        {"slowest_lag", (int64_t)lag},
        {"requests", machine->requests},
        {"repairs", machine->repairs},
        {"heartbeats", machine->heartbeats},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value) == 0 ? 0 : sides_stat(&self->sides, key, value);
}

/* It stays to repair its last messages. tw_destroy closes a lingering link a second time. */
static void link_close(tw_link *link)
{
    multicast_publisher *self = publisher_of(link);
    self->linger_until_ns = deadline_after(clock_now_ns(), link->url.options.linger_ns);
    if (self->closed || self->machine.seq <= 1 || publisher_shutdown(link) != -EAGAIN) {
        publisher_free(self);
        return;
    }
    self->closed = true;
    list_append(&link->ctx->lingering, &link->node);
}

static const link_ops publisher_ops = {
    .recv = link_cannot_recv,
    .send = link_send,
    .claim = link_claim,
    .commit = link_commit,
    .flush = link_flush,
    .shutdown = publisher_shutdown,
    .arm = link_arm,
    .ready = link_ready,
    .stat = link_stat_of,
    .close = link_close,
};

static list_node *publishers_of(ctx_module *module)
{
    return &CONTAINER_OF(module, publisher_module, module)->publishers;
}

static void module_poll(ctx_module *module)
{
    LIST_EACH(node, publishers_of(module))
    {
        multicast_publisher *self = CONTAINER_OF(node, multicast_publisher, node);
        if (self->link.ctx->now_ns - self->listened_ns >= LISTEN_INTERVAL_NS)
            listen_for_reports(self, self->link.ctx->now_ns);
    }
}

static void module_arm(ctx_module *module)
{
    LIST_EACH(node, publishers_of(module))
    {
        multicast_publisher *self = CONTAINER_OF(node, multicast_publisher, node);
        sides_arm(&self->sides);
        listen_for_reports(self, self->link.ctx->now_ns);
    }
}

static void module_destroy(ctx_module *module)
{
    free(CONTAINER_OF(module, publisher_module, module));
}

static int join_module(multicast_publisher *self)
{
    ctx_module **slot = &self->link.ctx->modules[MODULE_FEED];
    if (!*slot) {
        publisher_module *made = malloc(sizeof *made);
        if (!made)
            return error_set(-ENOMEM, "not enough memory for a publisher");
        made->module = (ctx_module){.poll = module_poll, .arm = module_arm, .destroy = module_destroy};
        list_init(&made->publishers);
        *slot = &made->module;
    }
    list_append(publishers_of(*slot), &self->node);
    return 0;
}

static int start(multicast_publisher *self)
{
    const msg_url *url = &self->link.url;
    TRY(sides_open(&self->sides, &self->link, true, port_notified));
    TRY(publisher_init(&self->machine, &(publisher_config){.wire = sides_wire(&self->sides, url),
                                                           .session = (uint64_t)clock_wall_ns() | 1,
                                                           .history_packets = feed_history_messages(&url->options),
                                                           .history_bytes = feed_history_bytes(&url->options),
                                                           .rate = url->options.rate}));
    learn_size(self);
    return join_module(self);
}

int multicast_publish(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    multicast_publisher *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a publisher");
    self->claimed = NO_CLAIM;
    self->linger_until_ns = INT64_MAX;
    self->timer.fire = timer_fire;
    link_init(&self->link, &publisher_ops, ctx, url);
    return feed_opened(&self->link, start(self), out);
}
