/*
 * Sending and receiving a lone message on RDMA, for a stream link to inline. Each is a short way to what conn_ops'
 * `write` and `read` do with one whole data frame, and gives way to them whenever anything else is going on.
 */
#pragma once

#include "msg/copy.h"
#include "msg/rdma/rc.h"

/* Whether rc_send_lone would give true. */
bool rc_takes_lone(const rc_conn *self, size_t len);
bool rc_send_lone_any(rc_conn *self, const void *data, size_t len);
/* Counts what a poll for one completion gave, so that `read` finds it. */
void rc_keep_polled(rc_conn *self, int count);
void rc_after_read(rc_conn *self, bool found);

/* Gives false, having done nothing, if the message needs `write`. A failure is left for `read` to find. */
static inline bool rc_send_lone(rc_conn *self, const void *data, size_t len)
{
    /* A length of 0 wraps, since mlx5 would take an empty buffer for 2 GiB. */
    if (UNLIKELY(len - 1 >= self->rings.inline_max || self->rings.sends_posted == self->plain_sends_end))
        return rc_send_lone_any(self, data, len);
    self->buffer.addr = (uintptr_t)data;
    self->buffer.length = (uint32_t)len;
    self->rings.sends_posted++;
    pair_post(&self->rings, &self->request);
    return true;
}

typedef enum { RC_LONE, RC_NOTHING, RC_MUST_READ } rc_outcome;

/* After RC_LONE the caller must call rc_take_lone or rc_leave_lone, before anything else on this context. */
static inline rc_outcome rc_poll_lone(rc_conn *self, size_t *len)
{
    pair *rings = &self->rings;
    const struct ibv_wc *completion = &self->completion;
    if (UNLIKELY(rings->receives_read == self->plain_reads_end))
        return RC_MUST_READ;
    int count = ibv_poll_cq(rings->completions, 1, &self->completion);
    if (count == 0)
        return LIKELY(!list_linked(&self->chores.node)) ? RC_NOTHING : RC_MUST_READ;
    if (UNLIKELY(count < 0 || completion->wr_id != (uintptr_t)rings || completion->status != IBV_WC_SUCCESS ||
                 ((completion->wc_flags & IBV_WC_WITH_IMM) && (completion->imm_data & RC_STREAM)))) {
        rc_keep_polled(self, count);
        return RC_MUST_READ;
    }
    *len = completion->byte_len;
    return RC_LONE;
}

static inline void rc_take_lone(rc_conn *self, void *buffer, size_t len)
{
    pair *rings = &self->rings;
    uint32_t index = rings->receives_read & (rings->receive_depth - 1);
    rings->receives_filled = ++rings->receives_read;
    copy_message(buffer, rings->slots.memory + (size_t)index * RC_SLOT_SIZE, len);
    if (UNLIKELY(self->completion.wc_flags & IBV_WC_WITH_IMM))
        rings->immediate = self->completion.imm_data;
    else if (LIKELY(rings->receives_read != self->plain_reads_end))
        return;
    rc_after_read(self, true);
}

/* The caller must then call `read`, which gives the message as a frame. */
static inline void rc_leave_lone(rc_conn *self)
{
    rc_keep_polled(self, 1);
}
