#include "msg/rdma/nic.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "msg/rdma/pair.h"

enum { FIRST_CQ_ENTRIES = 1023, CQ_GROWTH = 4, CQ_ENTRY_SIZE = 64, VENDOR_SOFT_ROCE = 0xffffff };

int nic_watch(tw_ctx *ctx, ctx_source *source, int fd)
{
    if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        return error_errno("cannot make an RDMA descriptor non-blocking");
    return ctx_source_add(ctx, source, fd, POLLIN);
}

/* New pairs will open the device afresh. */
static void nic_fail(nic *self, const char *why)
{
    self->retired = true;
    ctx_source_remove(self->ctx, &self->completions);
    ctx_source_remove(self->ctx, &self->faults);
    LIST_EACH(node, &self->pairs)
    {
        pair *each = CONTAINER_OF(node, pair, node);
        pair_fail(each, error_set(-ECONNRESET, "RDMA device %s: %s", self->verbs->device->name, why));
    }
}

/* After a read from one of the device's descriptors has failed, which is how its removal shows. */
static void nic_check_read(nic *self)
{
    if (errno != EAGAIN && errno != EINTR)
        nic_fail(self, strerror(errno));
    nic_poll(self);
}

static void nic_on_completions(ctx_source *source, unsigned events)
{
    (void)events;
    nic *self = CONTAINER_OF(source, nic, completions);
    struct ibv_cq *queue;
    void *owner;
    while (ibv_get_cq_event(self->channel, &queue, &owner) == 0) {
        ibv_ack_cq_events(queue, 1);
        ((nic_cq *)owner)->armed = false;
    }
    nic_check_read(self);
}

/*
 * All contexts of a process share this descriptor, so an event may be about another thread's queue pair. That does no
 * harm: a failed pair also flushes its receives, which tells its owner.
 */
static void nic_on_faults(ctx_source *source, unsigned events)
{
    (void)events;
    nic *self = CONTAINER_OF(source, nic, faults);
    struct ibv_async_event event;
    while (ibv_get_async_event(self->verbs, &event) == 0) {
        bool fatal = event.event_type == IBV_EVENT_DEVICE_FATAL;
        LIST_EACH(node, &self->cqs)
        {
            fatal |=
                event.event_type == IBV_EVENT_CQ_ERR && event.element.cq == CONTAINER_OF(node, nic_cq, node)->queue;
        }
        ibv_ack_async_event(&event);
        if (fatal)
            nic_fail(self, ibv_event_type_str(event.event_type));
    }
    nic_check_read(self);
}

static int nic_open(nic *self)
{
    struct ibv_device_attr limits;
    errno = ibv_query_device(self->verbs, &limits);
    if (errno)
        return error_errno("cannot read its limits");
    self->max_cq_entries = limits.max_cqe;
    self->max_queue_depth = MIN(limits.max_qp_wr, limits.max_cqe / 2);
    self->software = limits.vendor_id == VENDOR_SOFT_ROCE;
    self->domain = ibv_alloc_pd(self->verbs);
    if (!self->domain)
        return error_errno("cannot make a protection domain");
    self->channel = ibv_create_comp_channel(self->verbs);
    if (!self->channel)
        return error_errno("cannot make a completion channel");
    TRY(nic_watch(self->ctx, &self->completions, self->channel->fd));
    return nic_watch(self->ctx, &self->faults, self->verbs->async_fd);
}

int nic_get(tw_ctx *ctx, list_node *nics, struct ibv_context *verbs, nic **out)
{
    LIST_EACH(node, nics)
    {
        *out = CONTAINER_OF(node, nic, node);
        if ((*out)->verbs == verbs && !(*out)->retired)
            return 0;
    }
    nic *self = *out = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA device");
    *self = (nic){.ctx = ctx, .verbs = verbs, .completions.ready = nic_on_completions, .faults.ready = nic_on_faults};
    list_init(&self->cqs);
    list_init(&self->pairs);
    list_init(&self->buffers.regions);
    list_append(nics, &self->node);
    int result = nic_open(self);
    if (result == 0)
        return 0;
    self->retired = true;
    nic_release(self);
    *out = NULL;
    return error_wrap(result, "RDMA device %s", verbs->device->name);
}

void nic_release(nic *self)
{
    if (!self->retired || !list_empty(&self->pairs))
        return;
    list_remove(&self->node);
    ctx_source_remove(self->ctx, &self->completions);
    ctx_source_remove(self->ctx, &self->faults);
    for (list_node *node; (node = list_pop(&self->cqs));) {
        nic_cq *cq = CONTAINER_OF(node, nic_cq, node);
        ibv_destroy_cq(cq->queue);
        free(cq);
    }
    pool_trim(&self->buffers);
    if (self->channel)
        ibv_destroy_comp_channel(self->channel);
    if (self->domain)
        ibv_dealloc_pd(self->domain);
    free(self);
}

/*
 * Not every device can resize a queue, and a small one stays in the cache. So each new queue is larger than the last,
 * and 1,000 links need only a handful. Sizes are one below a power of two, because providers add one and round up.
 */
int nic_reserve(nic *self, int entries, nic_cq **out)
{
    int64_t wanted = FIRST_CQ_ENTRIES;
    LIST_EACH(node, &self->cqs)
    {
        *out = CONTAINER_OF(node, nic_cq, node);
        if ((*out)->free_entries >= entries) {
            (*out)->free_entries -= entries;
            return 0;
        }
        wanted = ((int64_t)(*out)->queue->cqe + 1) * CQ_GROWTH - 1;
    }
    *out = NULL;
    int size = (int)MIN(MAX(wanted, entries), self->max_cq_entries);
    nic_cq *cq = calloc(1, sizeof *cq);
    if (!cq)
        return error_set(-ENOMEM, "out of memory for an RDMA completion queue");
    cq->queue = ibv_create_cq(self->verbs, size, cq, self->channel, 0);
    if (!cq->queue) {
        int result = pool_lock_error(&self->buffers, "an RDMA completion queue", (size_t)size * CQ_ENTRY_SIZE);
        free(cq);
        return result;
    }
    cq->free_entries = size - entries;
    list_append(&self->cqs, &cq->node);
    *out = cq;
    return 0;
}

void nic_poll(nic *self)
{
    LIST_EACH(node, &self->cqs)
    {
        if (pairs_drain(CONTAINER_OF(node, nic_cq, node)->queue, NULL) < 0)
            nic_fail(self, "cannot poll a completion queue");
    }
    if (UNLIKELY(self->retired))
        nic_release(self);
}

void nic_arm(nic *self)
{
    LIST_EACH(node, &self->cqs)
    {
        nic_cq *cq = CONTAINER_OF(node, nic_cq, node);
        if (!cq->armed)
            cq->armed = ibv_req_notify_cq(cq->queue, 0) == 0;
        if (!cq->armed)
            nic_fail(self, "cannot arm a completion queue");
    }
}
