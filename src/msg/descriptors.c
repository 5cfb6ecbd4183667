/* A context's descriptors, behind epoll or, for libraries that replace sockets and have no epoll, behind poll. */
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/forks.h"
#include "msg/loop.h"

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLHUP == EPOLLHUP && POLLERR == EPOLLERR, "same bits");

/*
 * Rsockets' poll can sleep through a new connection for 5 s. The alarm bounds that, and not poll's own timeout,
 * because in rdma-core 44 a timeout that runs out can leave every later poll spinning.
 */
#define POLL_SLEEP_MAX_NS (20 * NS_PER_MS)

/* Empty reads of a descriptor, between two checks, that show it to be spun on. They take 50 us or more. */
enum { MISSES_WHEN_SPINNING = 256 };

static int epoll_apply(tw_ctx *ctx, int operation, ctx_source *source)
{
    struct epoll_event event = {.events = source->events, .data.ptr = source};
    return ctx->epoll_fd < 0 || list_linked(&source->aside) ? 0
                                                            : epoll_ctl(ctx->epoll_fd, operation, source->fd, &event);
}

static int poll_make_room(tw_ctx *ctx)
{
    if (ctx->epoll_fd >= 0 || ctx->source_count < ctx->poll_capacity)
        return 0;
    size_t capacity = ctx->poll_capacity * 2 + 16;
    struct pollfd *fds = realloc(ctx->poll_fds, capacity * sizeof *fds);
    if (!fds)
        return error_set(-ENOMEM, "not enough memory to watch another descriptor");
    ctx->poll_fds = fds;
    ctx->poll_capacity = capacity;
    return 0;
}

int ctx_source_add(tw_ctx *ctx, ctx_source *source, int fd, unsigned events)
{
    source->fd = fd;
    source->events = events;
    TRY(poll_make_room(ctx));
    if (epoll_apply(ctx, EPOLL_CTL_ADD, source) != 0)
        return error_errno("cannot watch a descriptor with epoll (tw_open's poller=poll does without it)");
    list_append(&ctx->sources, &source->node);
    ctx->source_count++;
    forks_withhold(fd);
    return 0;
}

void ctx_source_change(tw_ctx *ctx, ctx_source *source, unsigned events)
{
    if (source->events == events || !list_linked(&source->node))
        return;
    source->events = events;
    epoll_apply(ctx, EPOLL_CTL_MOD, source);
}

void ctx_source_remove(tw_ctx *ctx, ctx_source *source)
{
    if (!list_linked(&source->node))
        return;
    epoll_apply(ctx, EPOLL_CTL_DEL, source);
    list_remove(&source->aside);
    list_remove(&source->node);
    ctx->source_count--;
    forks_forget(source->fd);
    for (int i = 0; i < ctx->batch_count; i++)
        if (ctx->batch[i].source == source)
            ctx->batch[i].source = NULL;
}

void ctx_source_close(tw_ctx *ctx, ctx_source *source)
{
    if (!list_linked(&source->node))
        return;
    ctx_source_remove(ctx, source);
    close(source->fd);
}

void ctx_source_missed(tw_ctx *ctx, ctx_source *source)
{
    if (source->checks != ctx->checks) {
        source->checks = ctx->checks;
        source->misses = 0;
    }
    if (UNLIKELY(++source->misses == MISSES_WHEN_SPINNING) && ctx->epoll_fd >= 0 && source->events == POLLIN &&
        list_linked(&source->node) && !list_linked(&source->aside) && epoll_apply(ctx, EPOLL_CTL_DEL, source) == 0)
        list_append(&ctx->aside, &source->aside);
}

/* One that the kernel has no room for stays aside until the next try, and meanwhile counts as ready. */
static void watch_again(tw_ctx *ctx, bool all)
{
    list_node waiting, *node;
    list_init(&waiting);
    list_move_all(&waiting, &ctx->aside);
    while ((node = list_pop(&waiting))) {
        ctx_source *source = CONTAINER_OF(node, ctx_source, aside);
        bool spun_on = !all && source->checks == ctx->checks && source->events == POLLIN;
        if (!spun_on && epoll_apply(ctx, EPOLL_CTL_ADD, source) == 0)
            continue;
        list_append(&ctx->aside, node);
        if (!spun_on)
            source->ready(source, source->events);
    }
    ctx->checks++;
}

bool descriptors_watch_all(tw_ctx *ctx)
{
    watch_again(ctx, true);
    return list_empty(&ctx->aside);
}

static void batch_add(tw_ctx *ctx, ctx_source *source, unsigned events)
{
    ctx->batch[ctx->batch_count].source = source;
    ctx->batch[ctx->batch_count++].events = events;
}

static void gather_by_epoll(tw_ctx *ctx, int timeout_ms)
{
    struct epoll_event events[CTX_BATCH];
    int count = epoll_wait(ctx->epoll_fd, events, CTX_BATCH, timeout_ms);
    for (int i = 0; i < count; i++)
        batch_add(ctx, events[i].data.ptr, events[i].events);
}

static void gather_by_poll(tw_ctx *ctx, int timeout_ms)
{
    nfds_t count = 0;
    LIST_EACH(node, &ctx->sources)
    {
        const ctx_source *source = CONTAINER_OF(node, ctx_source, node);
        ctx->poll_fds[count++] = (struct pollfd){.fd = source->fd, .events = (short)source->events};
    }
    if (poll(ctx->poll_fds, count, timeout_ms) <= 0)
        return;
    count = 0;
    LIST_EACH(node, &ctx->sources)
    {
        short events = ctx->poll_fds[count++].revents;
        if (events && ctx->batch_count < CTX_BATCH)
            batch_add(ctx, CONTAINER_OF(node, ctx_source, node), (unsigned short)events);
    }
    /* Those served go last, so that a full batch starves nobody. */
    for (int i = 0; i < ctx->batch_count; i++) {
        list_remove(&ctx->batch[i].source->node);
        list_append(&ctx->sources, &ctx->batch[i].source->node);
    }
}

/* An alarm that is early costs one needless wake, which is cheaper than a system call for every later deadline. */
void descriptors_alarm(tw_ctx *ctx, int64_t deadline_ns)
{
    if (deadline_ns >= ctx->alarm_ns)
        return;
    ctx->alarm_ns = deadline_ns;
    struct itimerspec setting = {.it_value = clock_timespec(MAX(deadline_ns, 1))};
    timerfd_settime(ctx->alarm.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* EINTR is passed over: it also comes from a stop and a continue, and handlers have tw_wake. */
void descriptors_check(tw_ctx *ctx, int64_t deadline_ns)
{
    watch_again(ctx, deadline_ns || ctx->parked_count);
    if (deadline_ns && (ctx->epoll_fd < 0 || !list_empty(&ctx->aside)))
        deadline_ns = MIN(deadline_ns, clock_now_ns() + POLL_SLEEP_MAX_NS);
    if (deadline_ns)
        descriptors_alarm(ctx, deadline_ns);
    (ctx->epoll_fd >= 0 ? gather_by_epoll : gather_by_poll)(ctx, deadline_ns ? -1 : 0);
    for (int i = 0; i < ctx->batch_count; i++)
        if (ctx->batch[i].source)
            ctx->batch[i].source->ready(ctx->batch[i].source, ctx->batch[i].events);
    if (ctx->batch_count == CTX_BATCH)
        ctx_hurry(ctx);
    ctx->batch_count = 0;
}

static void counter_drain(ctx_source *source, unsigned events)
{
    (void)events;
    eventfd_t count;
    eventfd_read(source->fd, &count);
}

static void alarm_ready(ctx_source *source, unsigned events)
{
    counter_drain(source, events);
    CONTAINER_OF(source, tw_ctx, alarm)->alarm_ns = INT64_MAX;
}

static int counter_add(tw_ctx *ctx, ctx_source *source, int fd)
{
    if (fd < 0)
        return error_errno("cannot open a context's descriptors");
    int result = ctx_source_add(ctx, source, fd, POLLIN);
    if (result < 0)
        close(fd);
    return result;
}

int descriptors_open(tw_ctx *ctx)
{
    ctx->alarm_ns = INT64_MAX;
    ctx->wake.ready = counter_drain;
    ctx->alarm.ready = alarm_ready;
    ctx->epoll_fd = -1;
    if (ctx->defaults.poller == POLLER_EPOLL && (ctx->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return error_errno("cannot open a context's descriptors");
    TRY(counter_add(ctx, &ctx->wake, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)));
    return counter_add(ctx, &ctx->alarm, timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
}

void descriptors_close(tw_ctx *ctx)
{
    while (atomic_load(&ctx->wakers) > 0)
        sched_yield();
    ctx_source_close(ctx, &ctx->wake);
    ctx_source_close(ctx, &ctx->alarm);
    if (ctx->epoll_fd >= 0)
        close(ctx->epoll_fd);
    free(ctx->poll_fds);
}

int tw_fd(tw_ctx *ctx)
{
    return ctx->epoll_fd >= 0 ? ctx->epoll_fd : error_set(-EOPNOTSUPP, "a context with poller=poll has no tw_fd");
}

int tw_wake(tw_ctx *ctx)
{
    int saved = errno;
    atomic_fetch_add(&ctx->wakers, 1);
    atomic_store(&ctx->woken, true);
    eventfd_write(ctx->wake.fd, 1);
    atomic_fetch_sub(&ctx->wakers, 1);
    errno = saved;
    return 0;
}
