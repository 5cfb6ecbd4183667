#include "msg/helper.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/thread.h"

typedef struct helper {
    ctx_module module;
    tw_ctx *ctx;
    ctx_source source;
    errand_box finished, asked;
    errand last;
    pthread_t thread;
    bool is_stopping; /* the thread's own */
} helper;

static void run_done(errand *trip)
{
    helper_job *job = CONTAINER_OF(trip, helper_job, errand);
    job->done(job);
}

static void run_work(errand *trip)
{
    helper_job *job = CONTAINER_OF(trip, helper_job, errand);
    bool comes_back = job->done;
    job->work(job);
    if (comes_back)
        errand_post(&job->helper->finished, trip, run_done);
}

void helper_post(tw_ctx *ctx, helper_job *job)
{
    job->helper = CONTAINER_OF(ctx->modules[MODULE_HELPER], helper, module);
    errand_post(&job->helper->asked, &job->errand, run_work);
}

static void *help(void *argument)
{
    helper *self = argument;
    while (!self->is_stopping)
        if (poll(&(struct pollfd){.fd = self->asked.fd, .events = POLLIN}, 1, -1) > 0)
            errand_box_answer(&self->asked);
    return NULL;
}

static void take_finished(ctx_module *module)
{
    helper *self = CONTAINER_OF(module, helper, module);
    if (UNLIKELY(errand_box_has_work(&self->finished)))
        errand_box_run(&self->finished);
}

static void source_ready(ctx_source *source, unsigned events)
{
    (void)events;
    errand_box_answer(&CONTAINER_OF(source, helper, source)->finished);
}

static void helper_free(helper *self)
{
    ctx_source_remove(self->ctx, &self->source);
    errand_box_close(&self->finished);
    errand_box_close(&self->asked);
    free(self);
}

static void stop(errand *last)
{
    CONTAINER_OF(last, helper, last)->is_stopping = true;
}

/* What the last jobs give back is released on this thread. */
static void destroy(ctx_module *module)
{
    helper *self = CONTAINER_OF(module, helper, module);
    self->ctx->modules[MODULE_HELPER] = NULL;
    errand_post(&self->asked, &self->last, stop);
    pthread_join(self->thread, NULL);
    errand_box_run(&self->finished);
    helper_free(self);
}

static int open_helper(helper *self, const cpu_set_t *cores)
{
    TRY(errand_box_open(&self->finished));
    TRY(errand_box_open(&self->asked));
    TRY(ctx_source_add(self->ctx, &self->source, self->finished.fd, POLLIN));
    return worker_start(&self->thread, "links", cores, help, self);
}

int helper_start(tw_ctx *ctx, const cpu_set_t *cores)
{
    helper *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a thread");
    *self = (helper){.module = {.poll = take_finished, .destroy = destroy},
                     .ctx = ctx,
                     .source.ready = source_ready,
                     .asked.fd = -1};
    int result = open_helper(self, cores);
    if (result < 0)
        helper_free(self);
    else
        ctx->modules[MODULE_HELPER] = &self->module;
    return result;
}
