/*
 * A thread that takes the slow steps of opening and closing a context's links: the key exchange, and mapping and
 * unmapping rings. Each takes 100 us or more, for which the context's other links would wait. A context that has no
 * helper does them itself.
 */
#pragma once

#include <sched.h>

#include "msg/context.h"
#include "msg/errand.h"

/* It ends with the context. */
int helper_start(tw_ctx *ctx, const cpu_set_t *cores);

static inline bool ctx_has_helper(const tw_ctx *ctx)
{
    return ctx->modules[MODULE_HELPER];
}

typedef struct helper_job {
    void (*work)(struct helper_job *self); /* on the helper's thread */
    void (*done)(struct helper_job *self); /* then in housekeeping or tw_destroy; with none, `work` may free the job */
    struct helper *helper;
    errand errand;
} helper_job;

void helper_post(tw_ctx *ctx, helper_job *job);
