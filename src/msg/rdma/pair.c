#include "msg/rdma/pair.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "msg/link.h"

enum { POLL_BATCH = 16 };

void pair_fail(pair *self, int code)
{
    if (self->error)
        return;
    self->error = code;
    snprintf(self->sentence, sizeof self->sentence, "%s", error_text());
    self->kind->on_progress(self);
}

/* Of a failed completion only the id and the status can be trusted. */
static COLD void pair_fail_completion(pair *self, const struct ibv_wc *completion)
{
    self->flushed_early = !self->ready;
    if (self->error || !self->ready || self->failure_is_coming)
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
    if (self != caller && LIKELY(self->ready))
        self->kind->on_progress(self);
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

int pair_stat(const pair *self, const char *key, int64_t *value)
{
    if (!self->ready)
        return -ENOENT;
    size_t slots = self->receive_depth + self->send_depth;
    const link_stat rows[] = {
        {"rdma_inline_max", self->inline_max},
        {"rdma_depth", self->receive_depth},
        {"rdma_locked_bytes", (int64_t)(slots * self->slot_size)},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}
