/*
 * What a context does for links, feeds and transports: descriptors, timers, deferred tasks and memory pollers.
 *
 * Each is a struct that its owner embeds, zeroed, with the callback filled in. Callbacks run only from housekeeping,
 * which the public calls run between link_ops calls and never inside one. A callback may add, remove or free
 * anything, itself included. Removing or cancelling what is not registered does nothing.
 *
 * Housekeeping runs on about every 64th call of a busy thread (on each call of a slow one): it polls modules, and runs
 * due timers and tasks. It asks the kernel about descriptors every 4 ms, and around every sleep.
 */
#pragma once

#include <poll.h>
#include <stdatomic.h>

#include "base/list.h"
#include "msg/url.h"

/* A descriptor. Level-triggered: `ready` must drain it, change its events or remove it. */
typedef struct ctx_source {
    void (*ready)(struct ctx_source *source, unsigned events); /* POLLIN, POLLOUT, POLLHUP, POLLERR */
    int fd;
    unsigned events;
    list_node node;
    list_node aside;         /* while epoll is not watching it: see ctx_source_missed */
    uint32_t misses, checks; /* the former since the context's count of checks was the latter */
} ctx_source;

/* Fires once, at or after its deadline. It wakes a sleeping context and tw_fd. */
typedef struct ctx_timer {
    void (*fire)(struct ctx_timer *timer, int64_t now_ns);
    int64_t deadline_ns;
    list_node node;
} ctx_timer;

/* Runs once, soon, and before the context sleeps. */
typedef struct ctx_task {
    void (*run)(struct ctx_task *task);
    list_node node;
} ctx_task;

/* State that all links of one kind share in a context, such as a completion queue. Any callback may be NULL. */
typedef struct ctx_module {
    /* Checks memory, with no system call. Runs in every housekeeping and on each turn of tw_poll. */
    void (*poll)(struct ctx_module *module);
    /* Before a sleep: makes the next completion wake a source. `poll` runs again after it, and a task or an
     * activated link that results keeps the context awake. */
    void (*arm)(struct ctx_module *module);
    /* From tw_destroy, after every link has been closed. */
    void (*destroy)(struct ctx_module *module);
} ctx_module;

typedef enum { MODULE_HELPER, MODULE_RDMA, MODULE_RDMA_FEED, MODULE_FEED, MODULE_COUNT } ctx_module_id;

enum { CTX_BATCH = 64 };

struct tw_ctx {
    int32_t countdown; /* calls left until the next housekeeping */
    int32_t stride, skips;
    int64_t coarse_ns;
    const tw_link *last_empty; /* the last shm link that a recv found empty; only ever compared */
    int64_t now_ns;            /* the clock when housekeeping last read it; a busy thread may be 1,000 calls on */
    int64_t descriptors_checked_ns, descriptors_interval_ns;
    ctx_module *modules[MODULE_COUNT]; /* each is set by its owner on first use */
    list_node tasks, timers, sources;
    list_node links, active, unflushed;
    list_node lingering; /* closed links that are still sending */
    list_node peers;     /* links that can be found by session id */
    int active_count, parked_count;
    atomic_bool woken;
    atomic_int wakers; /* calls of tw_wake under way, which the context must outlive */

    /* The kernel's side, in descriptors.c. */
    int epoll_fd; /* -1 with poller=poll */
    ctx_source wake, alarm;
    int64_t alarm_ns;
    struct pollfd *poll_fds;
    list_node aside;
    uint32_t checks;
    size_t source_count, poll_capacity;
    struct {
        ctx_source *source;
        unsigned events;
    } batch[CTX_BATCH];
    int batch_count;

    msg_options defaults;
};

/* `events` is POLLIN, POLLOUT or both. Remove a source before closing its descriptor. */
int ctx_source_add(tw_ctx *ctx, ctx_source *source, int fd, unsigned events);
void ctx_source_change(tw_ctx *ctx, ctx_source *source, unsigned events);
void ctx_source_remove(tw_ctx *ctx, ctx_source *source);
/*
 * Its owner has read the descriptor unasked, and found nothing. Epoll adds to the cost of each packet, so it stops
 * watching one that is spun on, until the spinning stops or the context is about to sleep.
 */
void ctx_source_missed(tw_ctx *ctx, ctx_source *source);
/* Removes the source and closes its descriptor, if it was added. */
void ctx_source_close(tw_ctx *ctx, ctx_source *source);

/* Sets or moves the timer, with no system call. The deadline is on clock_now_ns; INT64_MAX cancels. */
void ctx_timer_set(tw_ctx *ctx, ctx_timer *timer, int64_t deadline_ns);

static inline void ctx_timer_cancel(ctx_timer *timer)
{
    list_remove(&timer->node);
}

static inline void ctx_task_defer(tw_ctx *ctx, ctx_task *task)
{
    if (!list_linked(&task->node))
        list_append(&ctx->tasks, &task->node);
}

static inline void ctx_task_cancel(ctx_task *task)
{
    list_remove(&task->node);
}

/* Says that a descriptor should turn ready soon, as in a handshake: they are checked at once, then ever less often. */
void ctx_hurry(tw_ctx *ctx);

/* `duration_ns` after `now_ns`, or INT64_MAX if it is negative or too long. */
static inline int64_t deadline_after(int64_t now_ns, int64_t duration_ns)
{
    return duration_ns < 0 || duration_ns > INT64_MAX - now_ns ? INT64_MAX : now_ns + duration_ns;
}
