#include "msg/rdma/nic.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "msg/rdma/pair.h"

enum { VENDOR_SOFT_ROCE = 0xffffff, VENDOR_ALIBABA = 0x1ded, ERDMA_INLINE_MAX = 96 };

int nic_unblock(int fd)
{
    return fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? error_errno("cannot make an RDMA descriptor non-blocking") : 0;
}

/* It is looked up because rdma-core has it only from version 36. */
bool nic_places_in_order(struct ibv_qp *queues)
{
    int (*query)(struct ibv_qp *, enum ibv_wr_opcode, uint32_t);
    void *found = dlsym(RTLD_DEFAULT, "ibv_query_qp_data_in_order");
    memcpy(&query, &found, sizeof query);
    return query && query(queues, IBV_WR_RDMA_WRITE, 0) == 1;
}

int nic_domain_open(const nic *self, nic_domain *out)
{
    list_init(&out->buffers.regions);
    if (!(out->protection = ibv_alloc_pd(self->verbs)))
        return error_errno("cannot make a protection domain");
    struct ibv_parent_domain_init_attr both = {.pd = out->protection, .td = self->thread_domain};
    out->queues = self->thread_domain ? ibv_alloc_parent_domain(self->verbs, &both) : NULL;
    if (!out->queues)
        out->queues = out->protection;
    return 0;
}

void nic_domain_close(nic_domain *domain)
{
    pool_trim(&domain->buffers);
    if (domain->queues != domain->protection)
        ibv_dealloc_pd(domain->queues);
    if (domain->protection)
        ibv_dealloc_pd(domain->protection);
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
    /* erdma grants any inline size, and then refuses the post. */
    self->max_inline = limits.vendor_id == VENDOR_ALIBABA ? ERDMA_INLINE_MAX : UINT32_MAX;
    /* A thread domain gives the context a doorbell of its own, and spares its posts the provider's locks. */
    self->thread_domain = ibv_alloc_td(self->verbs, &(struct ibv_td_init_attr){0});
    TRY(nic_domain_open(self, &self->domain));
    self->channel = ibv_create_comp_channel(self->verbs);
    if (!self->channel)
        return error_errno("cannot make a completion channel");
    TRY(nic_unblock(self->channel->fd));
    return nic_unblock(self->verbs->async_fd);
}

int nic_get(const void *owner, struct ibv_context *verbs, nic **out)
{
    LIST_EACH(node, control_nics())
    {
        *out = CONTAINER_OF(node, nic, node);
        if ((*out)->owner == owner && (*out)->verbs == verbs && !(*out)->retired)
            return 0;
    }
    nic *self = *out = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA device");
    *self = (nic){.owner = owner, .verbs = verbs};
    list_init(&self->shared_cqs);
    list_init(&self->pairs);
    list_append(control_nics(), &self->node);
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
    if (self->channel)
        ibv_destroy_comp_channel(self->channel);
    nic_domain_close(&self->domain);
    if (self->thread_domain)
        ibv_dealloc_td(self->thread_domain);
    free(self);
}

/* Retires those of a device, or those of an owner. */
static void nics_retire(const struct ibv_context *verbs, const void *owner)
{
    for (list_node *node = control_nics()->next, *next; node != control_nics(); node = next) {
        nic *each = CONTAINER_OF(node, nic, node);
        next = node->next;
        each->retired |= each->verbs == verbs || each->owner == owner;
        nic_release(each);
    }
}

void nics_close(const void *owner)
{
    nics_retire(NULL, owner);
}

/* Fails the device's pairs that the event is about, or all of them if there is no event. */
static void fail_pairs(const struct ibv_context *verbs, const struct ibv_async_event *event, const char *why)
{
    LIST_EACH(device, control_nics())
    {
        nic *self = CONTAINER_OF(device, nic, node);
        if (self->verbs != verbs)
            continue;
        LIST_EACH(node, &self->pairs)
        {
            pair *each = CONTAINER_OF(node, pair, made.node);
            bool overrun =
                event && event->event_type == IBV_EVENT_CQ_ERR && each->cq && each->cq->queue == event->element.cq;
            bool cut_off = event && event->event_type == IBV_EVENT_PORT_ERR &&
                           each->made.cm.id->port_num == event->element.port_num;
            if (overrun)
                each->cq->broken = true;
            if (!event || overrun || cut_off)
                pair_report_failure(each, error_set(-ECONNRESET, "RDMA device %s: %s", verbs->device->name, why));
        }
    }
}

void nics_fail(const struct ibv_context *verbs, const char *why)
{
    fail_pairs(verbs, NULL, why);
    nics_retire(verbs, NULL);
}

size_t nics_list_faults(struct pollfd *out, size_t max)
{
    size_t count = 0;
    LIST_EACH(node, control_nics())
    {
        const nic *each = CONTAINER_OF(node, nic, node);
        bool skipped = each->retired || count == max;
        for (size_t at = 0; at < count && !skipped; at++)
            skipped = out[at].fd == each->verbs->async_fd;
        if (!skipped)
            out[count++] = (struct pollfd){.fd = each->verbs->async_fd, .events = POLLIN};
    }
    return count;
}

/* A read that fails is how a device's removal shows. A single pair that fails tells its owner by flushing. */
void nics_read_faults(int fd)
{
    struct ibv_context *verbs = NULL;
    LIST_EACH(node, control_nics())
    {
        const nic *each = CONTAINER_OF(node, nic, node);
        verbs = !each->retired && each->verbs->async_fd == fd ? each->verbs : verbs;
    }
    struct ibv_async_event event;
    if (!verbs)
        return;
    if (ibv_get_async_event(verbs, &event) != 0) {
        if (errno != EAGAIN && errno != EINTR)
            nics_fail(verbs, strerror(errno));
        return;
    }
    ibv_ack_async_event(&event);
    if (event.event_type == IBV_EVENT_DEVICE_FATAL)
        nics_fail(verbs, ibv_event_type_str(event.event_type));
    else
        fail_pairs(verbs, &event, ibv_event_type_str(event.event_type));
}
