/*
 * Waiting for one link or for many. A watched link is either active, and asked on each turn of tw_poll, or parked:
 * armed, so that whatever makes it ready also activates it. That is why a poll costs only what the active ones do.
 */
#include "base/clock.h"
#include "base/error.h"
#include "msg/loop.h"

/* Waking a parked link costs its sender a system call, so a few are never parked while the thread is awake. */
enum { ACTIVE_FOR_FREE = 8 };

#define PARK_AFTER_NS NS_PER_MS
#define PARKED_CHECK_NS (20 * NS_PER_US)

static int64_t sleep_time(const msg_options *options, int64_t now_ns)
{
    return options->wait == WAIT_SPIN ? INT64_MAX : options->wait == WAIT_SLEEP ? now_ns : now_ns + options->spin_ns;
}

link_wait link_wait_begin(tw_link *link, uint32_t event, int64_t timeout_ns)
{
    ctx_flush(link->ctx);
    int64_t now_ns = clock_now_ns();
    return (link_wait){.link = link,
                       .event = event,
                       .sleep_at_ns = sleep_time(&link->url.options, now_ns),
                       .deadline_ns = deadline_after(now_ns, timeout_ns)};
}

static void link_arm(tw_link *link, uint32_t events)
{
    if (link->ops->arm)
        link->ops->arm(link, events);
}

/* A reader rechecks with `ready`, because a recv may disarm. A writer repeats its call, which knows its size. */
static void wait_sleep(link_wait *wait)
{
    tw_link *link = wait->link;
    if (!wait->armed) {
        ctx_arm_modules(link->ctx);
        link_arm(link, wait->event);
        wait->armed = wait->event == TW_WRITE;
        if (wait->armed || (link->ops->ready(link, TW_READ) & TW_READ))
            return;
    }
    wait->armed = false;
    ctx_sleep(link->ctx, wait->deadline_ns);
}

int link_wait_turn(link_wait *wait)
{
    tw_ctx *ctx = wait->link->ctx;
    if (UNLIKELY(ctx_take_wake(ctx)))
        return error_set(-EINTR, "the wait was ended by tw_wake");
    if (UNLIKELY(ctx->now_ns >= wait->deadline_ns))
        return error_set(-EAGAIN, "%s: the wait reached its timeout", wait->link->url.address.text);
    if (ctx->now_ns < wait->sleep_at_ns && wait->link->url.options.wait != WAIT_SLEEP)
        ctx_count_call(ctx);
    else
        wait_sleep(wait);
    return 0;
}

static void link_enlist(tw_link *link)
{
    link->busy_ns = link->ctx->now_ns;
    list_append(&link->ctx->active, &link->active);
    link->ctx->active_count++;
}

static void link_delist(tw_link *link)
{
    link->ctx->active_count -= list_linked(&link->active);
    link->ctx->parked_count -= link->parked;
    link->parked = false;
    list_remove(&link->active);
}

void link_unpark(tw_link *link)
{
    link_delist(link);
    link_enlist(link);
}

static uint32_t link_events(tw_link *link)
{
    return (link->ops->ready(link, link->watched) | link->notices) & link->watched;
}

static bool link_park(tw_link *link)
{
    if (link->url.options.wait == WAIT_SPIN)
        return false;
    link_arm(link, link->watched);
    if (link_events(link))
        return false;
    link_delist(link);
    link->parked = true;
    link->ctx->parked_count++;
    return true;
}

int tw_watch(tw_link *link, uint32_t events, uint64_t tag)
{
    if (!link || (events & ~(uint32_t)(TW_READ | TW_WRITE | TW_SWITCHED | TW_ENDED)))
        return error_set(-EINVAL, "tw_watch takes a link, and any of TW_READ, TW_WRITE, TW_SWITCHED and TW_ENDED");
    link->tag = tag;
    if (events == link->watched)
        return 0;
    link->watched = events;
    link_delist(link);
    if (events)
        link_enlist(link);
    return 0;
}

/* Each link that is asked goes to the back, so the next call starts with those that this one did not reach. */
static int collect(tw_ctx *ctx, tw_event *events, int max)
{
    int count = 0;
    for (int left = ctx->active_count; left > 0 && count < max; left--) {
        list_node *node = list_pop(&ctx->active);
        list_append(&ctx->active, node);
        tw_link *link = CONTAINER_OF(node, tw_link, active);
        uint32_t found = link_events(link);
        if (found) {
            link->busy_ns = ctx->now_ns;
            link->notices &= ~found;
            events[count++] = (tw_event){.link = link, .tag = link->tag, .events = found};
        } else if (ctx->active_count > ACTIVE_FOR_FREE && ctx->now_ns - link->busy_ns > PARK_AFTER_NS) {
            link_park(link);
        }
    }
    return count;
}

static bool park_all(tw_ctx *ctx)
{
    LIST_EACH(node, &ctx->active)
    {
        if (CONTAINER_OF(node, tw_link, active)->url.options.wait == WAIT_SPIN)
            return false;
    }
    ctx_arm_modules(ctx);
    while (!list_empty(&ctx->active))
        if (!link_park(CONTAINER_OF(ctx->active.next, tw_link, active)))
            return false;
    return true;
}

int tw_poll(tw_ctx *ctx, tw_event *events, int max, int64_t timeout_ns)
{
    if (!ctx || max < 0 || (!events && max > 0))
        return error_set(-EINVAL, "tw_poll needs a context, and room for its events");
    ctx_flush(ctx);
    ctx_housekeep(ctx);
    if (ctx->parked_count && ctx->now_ns - ctx->descriptors_checked_ns > PARKED_CHECK_NS)
        ctx_housekeep_all(ctx);
    int64_t deadline_ns = deadline_after(ctx->now_ns, timeout_ns),
            sleep_at_ns = sleep_time(&ctx->defaults, ctx->now_ns);
    for (bool parked_checked = false;; parked_checked = true) {
        int count = collect(ctx, events, max);
        bool expired = ctx->now_ns >= deadline_ns;
        if (count || ctx_take_wake(ctx) || (expired && (parked_checked || !ctx->parked_count)))
            return count;
        if (!expired && ctx->now_ns >= sleep_at_ns && park_all(ctx))
            ctx_sleep(ctx, deadline_ns);
        else if (ctx->parked_count)
            ctx_housekeep_all(ctx);
        else
            ctx_housekeep(ctx);
    }
}

int tw_arm(tw_ctx *ctx)
{
    ctx_housekeep_all(ctx);
    if (ctx_take_wake(ctx) || !park_all(ctx) || !descriptors_watch_all(ctx))
        return -EAGAIN;
    int64_t work_ns = ctx_next_work_ns(ctx);
    if (work_ns <= ctx->now_ns)
        return -EAGAIN;
    descriptors_alarm(ctx, work_ns);
    /* The first call after the caller's sleep must see what woke it. */
    ctx->countdown = 0;
    ctx->descriptors_checked_ns = ctx->now_ns - ctx->descriptors_interval_ns;
    return 0;
}
