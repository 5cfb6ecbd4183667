/* How the public calls drive a context: housekeeping, descriptors and waiting. Link kinds do not use this. */
#pragma once

#include "msg/link.h"

int descriptors_open(tw_ctx *ctx);
void descriptors_close(tw_ctx *ctx);
/* Runs the callbacks of ready sources. It first sleeps until there is one, or until `deadline_ns` if that is not 0. */
void descriptors_check(tw_ctx *ctx, int64_t deadline_ns);
/* Watches again those that were set aside. Gives false if one could not be, so that no sleep is safe. */
bool descriptors_watch_all(tw_ctx *ctx);
/* Makes tw_fd readable by the deadline. */
void descriptors_alarm(tw_ctx *ctx, int64_t deadline_ns);

void ctx_housekeep(tw_ctx *ctx);
/* As ctx_housekeep, but often leaves now_ns as it is if the thread is busy and nothing is nearly due. */
void ctx_housekeep_lightly(tw_ctx *ctx);
/* Housekeeping that asks about descriptors whether or not they are due. */
void ctx_housekeep_all(tw_ctx *ctx);
void ctx_flush(tw_ctx *ctx);
/* Before a sleep. Links are to be checked after it. */
void ctx_arm_modules(tw_ctx *ctx);
/* When the context next has work of its own: 0 if now, INT64_MAX if never. */
int64_t ctx_next_work_ns(const tw_ctx *ctx);
/* Until a source is ready, a timer is due or the deadline passes; then housekeeping. */
void ctx_sleep(tw_ctx *ctx, int64_t deadline_ns);

/* Counts one call towards the next housekeeping. */
static inline void ctx_count_call(tw_ctx *ctx)
{
    if (UNLIKELY(--ctx->countdown < 0))
        ctx_housekeep(ctx);
}

/* Whether tw_wake has been called since this last said so. */
static inline bool ctx_take_wake(tw_ctx *ctx)
{
    return atomic_load_explicit(&ctx->woken, memory_order_relaxed) && atomic_exchange(&ctx->woken, false);
}

/* A blocking call's progress: spin, then arm the link, then sleep. */
typedef struct {
    tw_link *link;
    uint32_t event; /* TW_READ or TW_WRITE */
    bool armed;
    int64_t sleep_at_ns, deadline_ns;
} link_wait;

link_wait link_wait_begin(tw_link *link, uint32_t event, int64_t timeout_ns);
/* Gives 0 to try the operation again, -EAGAIN at the deadline, or -EINTR. */
int link_wait_turn(link_wait *wait);
