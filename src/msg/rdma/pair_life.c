/* A pair's way from its context's thread to the control thread and back. Each errand's name says where it runs. */
#include <stdio.h>

#include "base/error.h"
#include "msg/rdma/pair.h"

static void context_take_failure(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, failing);
    if (!self->closed)
        pair_fail(self, error_set(self->made.error, "%s", self->made.sentence));
}

/* This also stops the queue pair, after which all that it received is in its completion queue or its ring. */
static void hang_up(pair *self)
{
    if (self->made.connected)
        rdma_disconnect(self->made.cm.id);
    self->made.connected = false;
}

void pair_report_failure(pair *self, int code)
{
    if (self->made.error)
        return;
    self->made.error = code;
    snprintf(self->made.sentence, sizeof self->made.sentence, "%s", error_text());
    /* The hang-up's flush must not be taken for the cause. */
    atomic_store(&self->failure_is_coming, true);
    hang_up(self);
    errand_post(&self->poller->news, &self->failing, context_take_failure);
}

static void context_take_pair(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, readying);
    if (self->closed)
        return;
    self->ready = true;
    list_append(&self->poller->pairs, &self->node);
    int result = poller_add(self->poller, self->device, self->cq);
    if (result == 0 && self->flushed_early && !self->failure_is_coming)
        result = error_set(-ECONNRESET, "the queue pair failed");
    if (result < 0)
        pair_fail(self, result);
    else
        self->kind->on_ready(self);
}

void pair_report_ready(pair *self)
{
    if (!self->made.ready)
        errand_post(&self->poller->news, &self->readying, context_take_pair);
    self->made.ready = true;
}

static void control_take_event(cm_handle *handle, const struct rdma_cm_event *event)
{
    pair *self = CONTAINER_OF(handle, pair, made.cm);
    int result = self->made.error ? 0 : self->kind->on_event(self, event);
    if (result < 0)
        pair_report_failure(self, result);
}

void pair_init(pair *self, const pair_kind *kind, poller *owner)
{
    *self = (pair){.kind = kind, .poller = owner, .made.cm.on_event = control_take_event};
}

static void control_begin(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, opening);
    int result = self->made.error || self->closed ? 0 : self->kind->begin(self);
    if (result < 0)
        pair_report_failure(self, result);
}

void pair_open(pair *self)
{
    control_post(&self->opening, control_begin);
}

static int control_begin_now(void *self)
{
    return ((pair *)self)->kind->begin(self);
}

int pair_open_now(pair *self)
{
    return control_call(control_begin_now, self);
}

static void context_finish(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, closing);
    self->poller->unfinished--;
    self->kind->on_closed(self);
}

static void control_free(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, closing);
    pair_free(self);
    errand_post(&self->poller->news, job, context_finish);
}

/* Some providers leave a destroyed pair's completions in the queue, and they hold its address. */
static void context_drain(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, closing);
    if (pairs_drain(self->cq->queue, self) < 0)
        self->cq->broken = true;
    control_post(job, control_free);
}

static void control_stop(errand *job)
{
    pair *self = CONTAINER_OF(job, pair, closing);
    self->made.error = -ECONNRESET;
    hang_up(self);
    if (self->made.group)
        rdma_leave_multicast(self->made.cm.id, self->made.group);
    if (self->queues)
        rdma_destroy_qp(self->made.cm.id);
    if (self->cq && self->cq->shared)
        errand_post(&self->poller->news, job, context_drain);
    else
        control_free(job);
}

void pair_close(pair *self)
{
    if (self->ready)
        poller_drop(self->poller, self->device, self->cq);
    list_remove(&self->node);
    self->ready = false;
    self->closed = true;
    self->poller->unfinished++;
    control_post(&self->closing, control_stop);
}
