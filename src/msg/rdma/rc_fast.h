/*
 * Sending and receiving a lone message on RDMA, for a stream link to inline. Each is a short way to what conn_ops'
 * `write` and `read` do with one whole data frame, and gives way to them whenever anything else is going on.
 *
 * `by_ring` is a constant that says which way to try first. The wrong one costs time, and does no harm.
 */
#pragma once

#include "msg/copy.h"
#include "msg/rdma/rc.h"

#define RC_INLINE __attribute__((always_inline)) static inline

/* Whether rc_send_lone would give true. */
bool rc_takes_lone(rc_conn *self, size_t len);
/* Gives false, having sent nothing, if the message needs `write`. A failure is left for `read` to find. */
bool rc_send_lone(rc_conn *self, const void *data, size_t len);
/* Counts what a poll for one completion gave, so that `read` finds it. */
void rc_keep_polled(rc_conn *self, int count);
void rc_after_read(rc_conn *self, bool found);

/* Whether a lone message can go inline, unsignalled and with nothing to add. */
RC_INLINE bool rc_is_plain(const rc_conn *self, size_t len, bool by_ring)
{
    /* A length of 0 wraps, since mlx5 would take an empty buffer for 2 GiB. */
    return LIKELY(len - 1 < (by_ring ? self->ring.plain_size_max : self->plain_size_max) &&
                  self->rings.sends_posted != self->plain_sends_end);
}

RC_INLINE void rc_post_plain(rc_conn *self, const void *data, size_t len, bool by_ring, uint64_t target)
{
    struct ibv_qp_ex *queues = self->rings.extended_queues;
    self->rings.sends_posted++;
    if (!queues) {
        self->buffer.addr = (uintptr_t)data;
        self->buffer.length = (uint32_t)len;
        if (by_ring)
            self->request.wr.rdma.remote_addr = target;
        pair_post(&self->rings, &self->request);
        return;
    }
    ibv_wr_start(queues);
    if (by_ring)
        ibv_wr_rdma_write(queues, self->ring.peer_key, target);
    else
        ibv_wr_send(queues);
    ibv_wr_set_inline_data(queues, (void *)data, len);
    int number = ibv_wr_complete(queues);
    if (UNLIKELY(number))
        pair_fail_call(&self->rings, "post a send", number);
}

/* After rc_is_plain. `data` may be the ring's staging. */
RC_INLINE void rc_send_plain(rc_conn *self, const void *data, size_t len, bool by_ring)
{
    if (!by_ring) {
        rc_post_plain(self, data, len, false, 0);
        return;
    }
    if (data != self->ring.staging)
        copy_message(self->ring.staging, data, len);
    uint64_t target = ring_finish_piece(&self->ring, len, 0);
    rc_post_plain(self, self->ring.staging, len + sizeof(ring_trailer), true, target);
}

/* As ibv_poll_cq for one, into `completion`. The extended calls parse only what is asked for. */
RC_INLINE int rc_poll_one(rc_conn *self)
{
    static struct ibv_poll_cq_attr no_options;
    struct ibv_cq_ex *queue = self->rings.extended_completions;
    struct ibv_wc *completion = &self->completion;
    if (!queue)
        return ibv_poll_cq(self->rings.completions, 1, completion);
    int number = ibv_start_poll(queue, &no_options);
    if (number)
        return LIKELY(number == ENOENT) ? 0 : -1;
    completion->wr_id = queue->wr_id;
    completion->status = queue->status;
    if (LIKELY(completion->status == IBV_WC_SUCCESS && completion->wr_id % PAIR_ALIGNMENT == 0)) {
        completion->byte_len = ibv_wc_read_byte_len(queue);
        completion->wc_flags = ibv_wc_read_wc_flags(queue);
        if (UNLIKELY(completion->wc_flags & IBV_WC_WITH_IMM))
            completion->imm_data = ibv_wc_read_imm_data(queue);
    }
    ibv_end_poll(queue);
    return 1;
}

typedef enum { RC_LONE, RC_NOTHING, RC_MUST_READ } rc_outcome;

typedef struct {
    size_t size;
    uint32_t peer_read;
} rc_lone;

RC_INLINE rc_outcome rc_poll_ring(const rc_ring *ring, rc_lone *out)
{
    ring_trailer trailer;
    if (UNLIKELY(ring->read - ring->reported >= ring->plain_unreported))
        return RC_MUST_READ;
    if (!ring_peek(ring, &trailer))
        return RC_NOTHING;
    *out = (rc_lone){trailer.size, trailer.read};
    return LIKELY(trailer.size <= RING_PIECE_MAX) ? RC_LONE : RC_MUST_READ;
}

/* After RC_LONE the caller must call rc_take_lone or rc_leave_lone, before anything else on this context. */
RC_INLINE rc_outcome rc_poll_lone(rc_conn *self, rc_lone *out, bool by_ring)
{
    pair *rings = &self->rings;
    const struct ibv_wc *completion = &self->completion;
    if (by_ring)
        return rc_poll_ring(&self->ring, out);
    if (UNLIKELY(rings->receives_read == self->plain_reads_end))
        return RC_MUST_READ;
    int count = rc_poll_one(self);
    if (count == 0)
        return LIKELY(!list_linked(&self->chores.node)) ? RC_NOTHING : RC_MUST_READ;
    if (UNLIKELY(count < 0 || completion->wr_id != (uintptr_t)rings || completion->status != IBV_WC_SUCCESS ||
                 ((completion->wc_flags & IBV_WC_WITH_IMM) && rc_kind_of(completion->imm_data) != RC_LONE_MESSAGE))) {
        rc_keep_polled(self, count);
        return RC_MUST_READ;
    }
    out->size = completion->byte_len;
    return RC_LONE;
}

RC_INLINE void rc_take_lone(rc_conn *self, void *buffer, rc_lone lone, bool by_ring)
{
    pair *rings = &self->rings;
    if (by_ring) {
        const char *piece = ring_next_trailer(&self->ring) - lone.size;
        self->ring.read++;
        self->ring.peer_read = lone.peer_read;
        copy_message(buffer, piece, lone.size);
        return;
    }
    uint32_t index = rings->receives_read & (rings->receive_depth - 1);
    rings->receives_filled = ++rings->receives_read;
    copy_message(buffer, rings->slots.memory + (size_t)index * RC_SLOT_SIZE, lone.size);
    if (UNLIKELY(self->completion.wc_flags & IBV_WC_WITH_IMM))
        rings->immediate = self->completion.imm_data;
    else if (LIKELY(rings->receives_read != self->plain_reads_end))
        return;
    rc_after_read(self, true);
}

/* The caller must then call `read`, which gives the message as a frame. */
RC_INLINE void rc_leave_lone(rc_conn *self, bool by_ring)
{
    if (!by_ring)
        rc_keep_polled(self, 1);
}
