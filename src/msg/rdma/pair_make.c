/* Makes and frees a pair's queues and memory, on the control thread. */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "msg/rdma/pair.h"

enum { DEPTH_MIN = 4, REPOST_BATCH_MAX = 16, SIGNAL_INTERVAL_MAX = 32, REQUEST_SIZE = 256 };
_Static_assert((int)SIGNAL_INTERVAL_MAX < (int)PAIR_ALIGNMENT, "the count shares a request's id with an address");

int pair_attach(pair *self)
{
    if (!self->made.cm.id->verbs)
        return error_set(-ENODEV, "the local address names no RDMA device");
    TRY(nic_get(self->poller, self->made.cm.id->verbs, &self->device));
    list_append(&self->device->pairs, &self->made.node);
    return 0;
}

static uint32_t depth_fit(uint32_t wish, const nic *device)
{
    uint32_t depth = DEPTH_MIN;
    while (depth < wish && depth * 2 <= (uint32_t)device->max_queue_depth)
        depth *= 2;
    return depth;
}

static bool try_queues(pair *self, enum ibv_qp_type type, uint32_t inline_size, bool extended)
{
    struct ibv_qp_init_attr_ex wish = {
        .send_cq = self->cq->queue,
        .recv_cq = self->cq->queue,
        .qp_type = type,
        .cap = {.max_send_wr = self->send_depth,
                .max_recv_wr = self->receive_depth,
                .max_send_sge = 1,
                .max_recv_sge = 1,
                .max_inline_data = inline_size},
        .comp_mask = IBV_QP_INIT_ATTR_PD | (extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
        .pd = self->made.domain->queues,
        .send_ops_flags = extended ? IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE : 0};
    errno = EINVAL; /* which bnxt_re means, but does not set */
    if (rdma_create_qp_ex(self->made.cm.id, &wish) != 0)
        return false;
    self->queues = self->made.cm.id->qp;
    self->extended_queues = extended ? ibv_qp_to_qp_ex(self->queues) : NULL;
    self->inline_max = MIN(inline_size, wish.cap.max_inline_data); /* hns grants less without a word */
    return true;
}

/* No call tells how much a device can send inline, so ask for less and less. 236 fills an mlx5 BlueFlame buffer. */
static int create_queues(pair *self, enum ibv_qp_type type)
{
    static const uint32_t inline_sizes[] = {236, 96, 48, 32, 0};
    for (size_t at = 0; at < COUNT_OF(inline_sizes); at++) {
        uint32_t size = inline_sizes[at];
        if (size <= self->device->max_inline &&
            ((type == IBV_QPT_RC && try_queues(self, type, size, true)) || try_queues(self, type, size, false)))
            return 0;
    }
    if (type == IBV_QPT_UD && errno == EOPNOTSUPP)
        return error_set(-EOPNOTSUPP, "this RDMA device has no datagrams, so no feeds: use udp://");
    return pool_lock_error(&self->made.domain->buffers, "an RDMA queue pair", (size_t)self->send_depth * REQUEST_SIZE);
}

/* The requests never change, so they are built once and a repost costs only the call. */
static int post_receives(pair *self)
{
    for (uint32_t at = 0; at < self->receive_depth; at++) {
        pair_receive *each = &self->receives[at];
        struct ibv_recv_wr *refused;
        each->buffer = (struct ibv_sge){(uintptr_t)pair_slot(self, at), self->slot_size, self->slots.key};
        each->request = (struct ibv_recv_wr){.wr_id = (uintptr_t)self, .sg_list = &each->buffer, .num_sge = 1};
        if ((at + 1) % self->repost_batch)
            each->request.next = &each[1].request;
        else if (ibv_post_recv(self->queues, &self->receives[at + 1 - self->repost_batch].request, &refused) != 0)
            return error_set(-ECONNRESET, "cannot post a receive");
    }
    return 0;
}

int pair_create(pair *self, pair_shape shape)
{
    nic *device = self->device;
    self->receive_depth = depth_fit(shape.receive_depth, device);
    self->send_depth = depth_fit(shape.send_depth, device);
    self->repost_batch = MIN(self->receive_depth / 4, REPOST_BATCH_MAX);
    self->signal_interval = MIN(self->send_depth / 2, SIGNAL_INTERVAL_MAX);
    self->slot_size = shape.slot_size;
    self->arrivals = calloc(self->receive_depth, sizeof *self->arrivals);
    self->receives = calloc(self->receive_depth, sizeof *self->receives);
    if (!self->arrivals || !self->receives)
        return error_set(-ENOMEM, "out of memory for an RDMA queue pair");
    nic_domain *domain = self->made.domain = shape.may_expose ? &self->made.own_domain : &device->domain;
    if (shape.may_expose) {
        domain->buffers.single = true;
        TRY(nic_domain_open(device, domain));
    }
    uint32_t slots = self->receive_depth + self->send_depth;
    TRY(pool_take(&domain->buffers, domain->protection, (size_t)slots * shape.slot_size, &self->slots));
    /* A pair that fails completes every request, signalled or not. */
    TRY(nic_take_cq(device, domain, (int)slots, &self->cq));
    self->completions = self->cq->queue;
    self->extended_completions = self->cq->extended;
    TRY(create_queues(self, shape.type));
    return post_receives(self);
}

/* Relaxed ordering would void the card's promise of order. */
struct ibv_mr *pair_expose(pair *self, size_t size)
{
    if (self->made.domain != &self->made.own_domain || !nic_places_in_order(self->queues))
        return NULL;
    return self->made.exposed = pool_register(&self->made.domain->buffers, self->made.domain->protection, size,
                                              IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
}

void pair_free(pair *self)
{
    nic *device = self->device;
    if (self->made.address)
        ibv_destroy_ah(self->made.address);
    if (self->cq)
        nic_give_cq(device, self->cq, (int)(self->receive_depth + self->send_depth));
    if (self->made.exposed)
        pool_deregister(&self->made.domain->buffers, self->made.exposed);
    if (self->made.domain)
        pool_give(&self->made.domain->buffers, &self->slots);
    nic_domain_close(&self->made.own_domain);
    if (device) {
        list_remove(&self->made.node);
        nic_release(device);
    }
    /* Last, because librdmacm may close the device with its last identifier. */
    cm_close(&self->made.cm);
    free(self->arrivals);
    free(self->receives);
}
