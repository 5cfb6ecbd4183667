/*
 * A queue pair with its rings of registered slots, and the counts that completions move. Links and feeds both use it.
 *
 * Counts only grow, and wrap. Each queue completes in order, so a count also names a slot. A work request's id is the
 * pair's address, plus the number of sends that its completion retires, which is 0 for a receive.
 */
#pragma once

#include "msg/rdma/cm.h"

enum { PAIR_ALIGNMENT = 64, PAIR_SENTENCE_MAX = 256 };

typedef struct {
    enum ibv_qp_type type;
    uint32_t receive_depth, send_depth; /* wishes: each becomes a power of two that the device allows */
    uint32_t slot_size;
} pair_shape;

typedef struct {
    struct ibv_recv_wr request; /* chained to the next one in its batch */
    struct ibv_sge buffer;
} pair_receive;

/* What a receive slot holds. */
typedef struct {
    uint32_t size, immediate; /* the latter is 0 if it had none */
} pair_arrival;

/* Its owner embeds it, zeroed, in memory from aligned_alloc, and fills `on_progress` and `cm.on_event`. */
typedef struct pair {
    _Alignas(PAIR_ALIGNMENT) struct ibv_cq *completions;
    struct ibv_qp *queues;
    pair_arrival *arrivals;
    uint32_t receives_filled, receives_read, receives_reposted, receive_depth, repost_batch;
    uint32_t immediate; /* the latest that has arrived */
    uint32_t sends_posted, sends_signalled, sends_done, send_depth, signal_interval;
    uint32_t slot_size, inline_max;
    int error;        /* 0 while it works */
    pool_block slots; /* those for receives, then those for sends */
    /* Somebody else's poll has moved its counts, or it has failed. This may only schedule work. */
    void (*on_progress)(struct pair *self);

    pair_receive *receives;
    cm_handle cm;
    nic *device;
    nic_cq *cq;
    list_node node;
    char sentence[PAIR_SENTENCE_MAX];
} pair;

/* Finds the device of `cm`, which is then in `device`. */
int pair_attach(pair *self, tw_ctx *ctx);
/* Makes the queues, and posts every receive. */
int pair_create(pair *self, pair_shape shape);
/* Destroys the queues, after which the device touches nothing that their requests named. */
void pair_stop(pair *self);
/* Frees whatever it has, the identifier included. It can then be opened again. */
void pair_close(pair *self);

/* Keeps `code` and the current sentence, unless it has already failed. */
void pair_fail(pair *self, int code) COLD;
void pair_fail_call(pair *self, const char *what, int number) COLD;
/* Gives the failure again, with its sentence. */
int pair_error(const pair *self) COLD;

/* As link_ops.stat. */
int pair_stat(const pair *self, const char *key, int64_t *value);

/* Posts again each whole batch of slots that have been read. */
void pair_repost(pair *self);

/* Counts a completion, and tells its pair unless that is `caller`. */
void pairs_complete(const struct ibv_wc *completion, const pair *caller);
/* Does so for one batch. Gives their number, or less than 0. */
int pairs_poll(struct ibv_cq *completions, const pair *caller);
/* Polls until the queue is empty. That is bounded, because nothing is posted meanwhile. */
int pairs_drain(struct ibv_cq *completions, const pair *caller);

static inline void pair_poll(pair *self)
{
    if (UNLIKELY(pairs_poll(self->completions, self) < 0))
        pair_fail_call(self, "poll a completion queue", EIO);
}

static inline bool pair_has_unread(const pair *self)
{
    return self->receives_filled != self->receives_read;
}

static inline char *pair_slot(const pair *self, uint32_t index)
{
    return self->slots.memory + (size_t)index * self->slot_size;
}

static inline uint32_t pair_send_room(const pair *self)
{
    return self->send_depth - (self->sends_posted - self->sends_done);
}

/* Counts one more send, and fills the id and flags of its request. Few are signalled unless `signal` insists. */
static inline void pair_count_send(pair *self, struct ibv_send_wr *request, unsigned flags, bool signal)
{
    uint32_t unsignalled = ++self->sends_posted - self->sends_signalled;
    if (UNLIKELY(signal || unsignalled == self->signal_interval)) {
        self->sends_signalled = self->sends_posted;
        flags |= IBV_SEND_SIGNALED;
    }
    request->wr_id = (uintptr_t)self + unsignalled;
    request->send_flags = flags;
}

/* Readies `request` and its one buffer to send `size` bytes: inline if they are few, and otherwise from a slot. */
static inline void pair_load_send(pair *self, struct ibv_send_wr *request, const void *data, uint32_t size)
{
    unsigned flags = IBV_SEND_INLINE;
    if (UNLIKELY(size > self->inline_max)) {
        char *slot = pair_slot(self, self->receive_depth + (self->sends_posted & (self->send_depth - 1)));
        data = __builtin_memcpy(slot, data, size);
        request->sg_list->lkey = self->slots.key;
        flags = 0;
    }
    request->sg_list->addr = (uintptr_t)data;
    request->sg_list->length = size;
    pair_count_send(self, request, flags, false);
}

static inline bool pair_post(pair *self, struct ibv_send_wr *requests)
{
    struct ibv_send_wr *refused;
    int number = ibv_post_send(self->queues, requests, &refused);
    if (UNLIKELY(number))
        pair_fail_call(self, "post a send", number);
    return number == 0;
}
