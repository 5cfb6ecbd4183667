#include "msg/rdma/pair.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "msg/link.h"

enum { DEPTH_MIN = 4, POLL_BATCH = 16, REPOST_BATCH_MAX = 16, SIGNAL_INTERVAL_MAX = 32, REQUEST_SIZE = 256 };
_Static_assert((int)SIGNAL_INTERVAL_MAX < (int)PAIR_ALIGNMENT, "the count shares a request's id with an address");

void pair_fail(pair *self, int code)
{
    if (self->error)
        return;
    self->error = code;
    snprintf(self->sentence, sizeof self->sentence, "%s", error_text());
    self->on_progress(self);
}

/* Of a failed completion only the id and the status can be trusted. */
static COLD void pair_fail_completion(pair *self, const struct ibv_wc *completion)
{
    if (self->error)
        return;
    if (completion->status == IBV_WC_RETRY_EXC_ERR)
        pair_fail(self, error_set(-ETIMEDOUT, "the peer's RDMA device stopped acknowledging packets"));
    else
        pair_fail(self, error_set(-ECONNRESET, "the queue pair failed: %s", ibv_wc_status_str(completion->status)));
}

void pair_fail_call(pair *self, const char *what, int number)
{
    pair_fail(self, error_set(-ECONNRESET, "cannot %s: %s", what, strerror(number > 0 ? number : errno)));
}

int pair_error(const pair *self)
{
    return error_set(self->error, "%s", self->sentence);
}

void pairs_complete(const struct ibv_wc *completion, const pair *caller)
{
    uint32_t sends = completion->wr_id % PAIR_ALIGNMENT;
    pair *self = (pair *)(uintptr_t)(completion->wr_id - sends);
    if (UNLIKELY(completion->status != IBV_WC_SUCCESS)) {
        pair_fail_completion(self, completion);
    } else if (sends == 0) {
        pair_arrival arrival = {.size = completion->byte_len};
        if (completion->wc_flags & IBV_WC_WITH_IMM)
            arrival.immediate = self->immediate = completion->imm_data;
        self->arrivals[self->receives_filled++ & (self->receive_depth - 1)] = arrival;
    } else {
        self->sends_done += sends;
    }
    if (self != caller)
        self->on_progress(self);
}

int pairs_poll(struct ibv_cq *completions, const pair *caller)
{
    struct ibv_wc batch[POLL_BATCH];
    int count = ibv_poll_cq(completions, POLL_BATCH, batch);
    for (int at = 0; at < count; at++)
        pairs_complete(&batch[at], caller);
    return count;
}

int pairs_drain(struct ibv_cq *completions, const pair *caller)
{
    int count;
    do
        count = pairs_poll(completions, caller);
    while (count == POLL_BATCH);
    return count;
}

static void pair_post_batch(pair *self, uint32_t first)
{
    struct ibv_recv_wr *refused;
    int number = ibv_post_recv(self->queues, &self->receives[first].request, &refused);
    if (UNLIKELY(number))
        pair_fail_call(self, "post a receive", number);
}

void pair_repost(pair *self)
{
    while (self->receives_read - self->receives_reposted >= self->repost_batch && !self->error) {
        pair_post_batch(self, self->receives_reposted & (self->receive_depth - 1));
        self->receives_reposted += self->repost_batch;
    }
}

int pair_attach(pair *self, tw_ctx *ctx)
{
    TRY(cm_nic(ctx, &self->cm, &self->device));
    list_append(&self->device->pairs, &self->node);
    return 0;
}

static uint32_t depth_fit(uint32_t wish, const nic *device)
{
    uint32_t depth = DEPTH_MIN;
    while (depth < wish && depth * 2 <= (uint32_t)device->max_queue_depth)
        depth *= 2;
    return depth;
}

/* No call tells how much a device can send inline, so ask for less and less. 236 fills an mlx5 BlueFlame buffer. */
static int pair_create_queues(pair *self, enum ibv_qp_type type)
{
    static const uint32_t inline_sizes[] = {236, 96, 32, 0};
    for (size_t at = 0; at < COUNT_OF(inline_sizes); at++) {
        struct ibv_qp_init_attr wish = {.send_cq = self->cq->queue,
                                        .recv_cq = self->cq->queue,
                                        .qp_type = type,
                                        .cap = {.max_send_wr = self->send_depth,
                                                .max_recv_wr = self->receive_depth,
                                                .max_send_sge = 1,
                                                .max_recv_sge = 1,
                                                .max_inline_data = inline_sizes[at]}};
        if (rdma_create_qp(self->cm.id, self->device->domain, &wish) == 0) {
            self->queues = self->cm.id->qp;
            self->completions = self->cq->queue;
            self->inline_max = inline_sizes[at];
            return 0;
        }
        if (errno != EINVAL)
            break;
    }
    return pool_lock_error(&self->device->buffers, "an RDMA queue pair", (size_t)self->send_depth * REQUEST_SIZE);
}

/* The requests never change, so they are built once and a repost costs only the call. */
static int pair_post_receives(pair *self)
{
    for (uint32_t at = 0; at < self->receive_depth; at++) {
        pair_receive *each = &self->receives[at];
        each->buffer = (struct ibv_sge){(uintptr_t)pair_slot(self, at), self->slot_size, self->slots.key};
        each->request = (struct ibv_recv_wr){.wr_id = (uintptr_t)self, .sg_list = &each->buffer, .num_sge = 1};
        if ((at + 1) % self->repost_batch)
            each->request.next = &each[1].request;
        else
            pair_post_batch(self, at + 1 - self->repost_batch);
    }
    return self->error ? pair_error(self) : 0;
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
    uint32_t slots = self->receive_depth + self->send_depth;
    TRY(pool_take(&device->buffers, device->domain, (size_t)slots * shape.slot_size, &self->slots));
    /* A pair that fails completes every request, signalled or not. */
    TRY(nic_reserve(device, (int)slots, &self->cq));
    TRY(pair_create_queues(self, shape.type));
    return pair_post_receives(self);
}

int pair_stat(const pair *self, const char *key, int64_t *value)
{
    const link_stat rows[] = {
        {"rdma_inline_max", self->inline_max},
        {"rdma_depth", self->receive_depth},
        {"rdma_locked_bytes", (int64_t)(self->receive_depth + self->send_depth) * self->slot_size},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}

void pair_stop(pair *self)
{
    if (!self->queues)
        return;
    self->error = -ECONNRESET; /* so that the flush leaves the thread's sentence alone */
    rdma_destroy_qp(self->cm.id);
    self->queues = NULL;
    /* Some providers leave a destroyed pair's completions in the queue, and they hold its address. */
    pairs_drain(self->completions, self);
}

void pair_close(pair *self)
{
    pair_stop(self);
    if (self->cq)
        self->cq->free_entries += (int)(self->receive_depth + self->send_depth);
    if (self->device) {
        pool_give(&self->device->buffers, &self->slots);
        list_remove(&self->node);
        nic_release(self->device);
    }
    /* Last, because librdmacm may close the device with its last identifier. */
    cm_close(&self->cm);
    free(self->arrivals);
    free(self->receives);
    *self = (pair){.on_progress = self->on_progress, .cm = self->cm};
}
