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
/* Counts what a poll for one completion gave, so that `read` finds it. Gives whether there is now something to read. */
bool rc_keep_polled(rc_conn *self, int count);
/* The same for the completion that the extended poll stands at, which it ends; or for that poll's error. */
bool rc_keep_current(rc_conn *self, int number);
/* After a lone message that returned credit, or was the last that needed no bookkeeping. Gives 0. */
int rc_after_lone(rc_conn *self);

/* Whether a lone message can go inline, unsignalled and with nothing to add. */
RC_INLINE bool rc_is_plain(const rc_conn *self, size_t len, bool by_ring)
{
    /* A length of 0 wraps, since mlx5 would take an empty buffer for 2 GiB. */
    return LIKELY(len - 1 < (by_ring ? self->ring.plain_size_max : self->plain_size_max) &&
                  self->rings.sends_posted != self->plain_sends_end);
}

/* These four give 0, so that a caller can end with them and keep no register. */
int rc_copy_long(void *to, const void *from, size_t size);
int rc_post_failed(rc_conn *self, int number) COLD;

RC_INLINE int rc_post_plain(rc_conn *self, const void *data, size_t len, bool by_ring, uint64_t target)
{
    struct ibv_qp_ex *queues = self->rings.extended_queues;
    int number;
    self->rings.sends_posted++;
    /* Kept here across the provider's calls, they need no register saved. */
    self->buffer.length = (uint32_t)len;
    if (by_ring)
        self->request.wr.rdma.remote_addr = target;
    if (queues) {
        ibv_wr_start(queues);
        if (by_ring)
            ibv_wr_rdma_write(queues, self->ring.peer_key, self->request.wr.rdma.remote_addr);
        else
            ibv_wr_send(queues);
        ibv_wr_set_inline_data(queues, by_ring ? self->ring.staging : (void *)data, self->buffer.length);
        number = ibv_wr_complete(queues);
    } else {
        self->buffer.addr = (uintptr_t)(by_ring ? self->ring.staging : data);
        number = ibv_post_send(self->rings.queues, &self->request, &self->refused);
    }
    return UNLIKELY(number) ? rc_post_failed(self, number) : 0;
}

/* After rc_is_plain. For the ring, the message must be in its staging. */
RC_INLINE int rc_send_plain(rc_conn *self, const void *data, size_t len, bool by_ring)
{
    if (!by_ring)
        return rc_post_plain(self, data, len, false, 0);
    uint64_t target = ring_finish_piece(&self->ring, len, 0);
    return rc_post_plain(self, self->ring.staging, len + sizeof(ring_trailer), true, target);
}

typedef enum { RC_LONE, RC_NOTHING, RC_AGAIN, RC_MUST_READ } rc_outcome;

typedef struct {
    size_t size;
    uint32_t peer_read; /* these two are for the ring */
    const char *trailer;
} rc_lone;

RC_INLINE rc_outcome rc_poll_ring(const rc_ring *ring, rc_lone *out)
{
    ring_trailer trailer;
    if (UNLIKELY(ring->read - ring->reported >= ring->plain_unreported))
        return RC_MUST_READ;
    out->trailer = ring_next_trailer(ring);
    if (!ring_peek(ring, &trailer))
        return RC_NOTHING;
    out->size = trailer.size;
    out->peer_read = trailer.read;
    return LIKELY(trailer.size <= RING_PIECE_MAX) ? RC_LONE : RC_MUST_READ;
}

RC_INLINE bool rc_is_lone(const struct ibv_wc *completion)
{
    return !(completion->wc_flags & IBV_WC_WITH_IMM) || rc_kind_of(completion->imm_data) == RC_LONE_MESSAGE;
}

RC_INLINE rc_outcome rc_found_nothing(const rc_conn *self)
{
    return LIKELY(!list_linked(&self->chores.node)) ? RC_NOTHING : RC_MUST_READ;
}

/* The extended calls parse only what is asked for. */
RC_INLINE rc_outcome rc_poll_extended(rc_conn *self, struct ibv_cq_ex *queue, rc_lone *out)
{
    static struct ibv_poll_cq_attr no_options;
    int number = ibv_start_poll(queue, &no_options);
    if (number == ENOENT)
        return rc_found_nothing(self);
    if (UNLIKELY(number || queue->wr_id != (uintptr_t)&self->rings || queue->status != IBV_WC_SUCCESS))
        return rc_keep_current(self, number) ? RC_MUST_READ : RC_AGAIN;
    self->completion.wc_flags = ibv_wc_read_wc_flags(queue);
    if (UNLIKELY(self->completion.wc_flags & IBV_WC_WITH_IMM)) {
        self->completion.imm_data = ibv_wc_read_imm_data(queue);
        if (!rc_is_lone(&self->completion))
            return rc_keep_current(self, 0) ? RC_MUST_READ : RC_AGAIN;
    }
    out->size = ibv_wc_read_byte_len(queue);
    ibv_end_poll(queue);
    return RC_LONE;
}

/* After RC_LONE the caller must call rc_take_lone or rc_leave_lone, before anything else on this context. */
RC_INLINE rc_outcome rc_poll_lone(rc_conn *self, rc_lone *out, bool by_ring)
{
    pair *rings = &self->rings;
    struct ibv_wc *completion = &self->completion;
    if (by_ring)
        return rc_poll_ring(&self->ring, out);
    if (UNLIKELY(rings->receives_read == self->plain_reads_end))
        return RC_MUST_READ;
    if (rings->extended_completions)
        return rc_poll_extended(self, rings->extended_completions, out);
    int count = ibv_poll_cq(rings->completions, 1, completion);
    if (count == 0)
        return rc_found_nothing(self);
    if (UNLIKELY(count < 0 || completion->wr_id != (uintptr_t)rings || completion->status != IBV_WC_SUCCESS ||
                 !rc_is_lone(completion)))
        return rc_keep_polled(self, count) ? RC_MUST_READ : RC_AGAIN;
    out->size = completion->byte_len;
    return RC_LONE;
}

/* Gives 0. */
RC_INLINE int rc_take_lone(rc_conn *self, void *buffer, rc_lone lone, bool by_ring)
{
    pair *rings = &self->rings;
    if (by_ring) {
        self->ring.read++;
        self->ring.peer_read = lone.peer_read;
        if (UNLIKELY(!copy_is_short(lone.size)))
            return rc_copy_long(buffer, lone.trailer - lone.size, lone.size);
        copy_short(buffer, lone.trailer - lone.size, lone.size);
        return 0;
    }
    uint32_t index = rings->receives_read & (rings->receive_depth - 1);
    rings->receives_filled = ++rings->receives_read;
    copy_message(buffer, rings->slots.memory + (size_t)index * RC_SLOT_SIZE, lone.size);
    if (UNLIKELY((self->completion.wc_flags & IBV_WC_WITH_IMM) || rings->receives_read == self->plain_reads_end))
        return rc_after_lone(self);
    return 0;
}

/* The caller must then call `read`, which gives the message as a frame. */
RC_INLINE void rc_leave_lone(rc_conn *self, rc_lone lone, bool by_ring)
{
    if (by_ring)
        return;
    self->completion.wr_id = (uintptr_t)&self->rings;
    self->completion.status = IBV_WC_SUCCESS;
    self->completion.byte_len = (uint32_t)lone.size;
    rc_keep_polled(self, 1);
}
