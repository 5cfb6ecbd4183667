#include "msg/rdma/poller.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "msg/rdma/pair.h"

static COLD void fail_queue(poller *self, nic_cq *cq, const char *what)
{
    cq->broken = true;
    LIST_EACH(node, &self->pairs)
    {
        pair *each = CONTAINER_OF(node, pair, node);
        if (each->cq == cq)
            pair_fail_call(each, what, EIO);
    }
}

static void poller_poll(ctx_module *base)
{
    poller *self = (poller *)base;
    if (UNLIKELY(errand_box_has_work(&self->news)))
        errand_box_run(&self->news);
    LIST_EACH(node, &self->cqs)
    {
        nic_cq *cq = CONTAINER_OF(node, nic_cq, polled);
        if (UNLIKELY(pairs_drain(cq->queue, NULL) < 0))
            fail_queue(self, cq, "poll a completion queue");
    }
    LIST_EACH(node, &self->watches)
    {
        poller_watch *watch = CONTAINER_OF(node, poller_watch, node);
        watch->poll(watch);
    }
}

static void poller_arm(ctx_module *base)
{
    poller *self = (poller *)base;
    LIST_EACH(node, &self->cqs)
    {
        nic_cq *cq = CONTAINER_OF(node, nic_cq, polled);
        if (!cq->armed && !(cq->armed = ibv_req_notify_cq(cq->queue, 0) == 0))
            fail_queue(self, cq, "arm a completion queue");
    }
    LIST_EACH(node, &self->watches)
    {
        poller_watch *watch = CONTAINER_OF(node, poller_watch, node);
        watch->arm(watch);
    }
}

static int close_devices(void *owner)
{
    nics_close(owner);
    return 0;
}

/* The last call also shows that the control thread has finished its last post to `news`. */
static void poller_destroy(ctx_module *base)
{
    poller *self = (poller *)base;
    while (self->unfinished) {
        poll(&(struct pollfd){.fd = self->news.fd, .events = POLLIN}, 1, -1);
        errand_box_answer(&self->news);
    }
    control_call(close_devices, self);
    control_release();
    ctx_source_remove(self->ctx, &self->news_source);
    errand_box_close(&self->news);
    self->ctx->modules[MODULE_RDMA] = NULL;
    free(self);
}

static void poller_on_news(ctx_source *source, unsigned events)
{
    (void)events;
    errand_box_answer(&CONTAINER_OF(source, poller, news_source)->news);
}

int poller_get(tw_ctx *ctx, poller **out)
{
    if ((*out = (poller *)ctx->modules[MODULE_RDMA]))
        return 0;
    TRY(control_retain());
    poller *self = malloc(sizeof *self);
    if (!self) {
        control_release();
        return error_set(-ENOMEM, "out of memory for RDMA");
    }
    *self = (poller){.base = {.poll = poller_poll, .arm = poller_arm, .destroy = poller_destroy},
                     .ctx = ctx,
                     .news_source.ready = poller_on_news};
    list_init(&self->cqs);
    list_init(&self->pairs);
    list_init(&self->watches);
    ctx->modules[MODULE_RDMA] = &self->base;
    int result = errand_box_open(&self->news);
    if (result == 0)
        result = ctx_source_add(ctx, &self->news_source, self->news.fd, POLLIN);
    if (result < 0)
        poller_destroy(&self->base);
    else
        *out = self;
    return result;
}

/* The acknowledgement comes last, since a queue that is being destroyed waits only for that. */
static void poller_on_completions(ctx_source *source, unsigned events)
{
    (void)events;
    nic *device = CONTAINER_OF(source, nic, completions);
    struct ibv_cq *queue;
    void *cq;
    while (ibv_get_cq_event(device->channel, &queue, &cq) == 0) {
        ((nic_cq *)cq)->armed = false;
        ibv_ack_cq_events(queue, 1);
    }
    /* The device has been removed, which the control thread is about to report. */
    if (errno != EAGAIN && errno != EINTR)
        ctx_source_remove(((const poller *)device->owner)->ctx, source);
}

int poller_add(poller *self, nic *device, nic_cq *cq)
{
    if (cq->users++ == 0)
        list_append(&self->cqs, &cq->polled);
    device->users++;
    device->completions.ready = poller_on_completions;
    return list_linked(&device->completions.node)
               ? 0
               : ctx_source_add(self->ctx, &device->completions, device->channel->fd, POLLIN);
}

void poller_drop(poller *self, nic *device, nic_cq *cq)
{
    if (--cq->users == 0)
        list_remove(&cq->polled);
    if (--device->users == 0)
        ctx_source_remove(self->ctx, &device->completions);
}

bool poller_note_source(poller *self, const url_address *from)
{
    for (size_t at = 0; at < self->source_count; at++)
        if (memcmp(&self->sources[at], &from->socket, from->socket_size) == 0)
            return false;
    if (self->source_count == POLLER_SOURCES_MAX)
        return false;
    self->sources[self->source_count++] = from->socket;
    return true;
}
