/*
 * A queue pair with its rings of registered slots, and the counts that completions move. Links and feeds both use it.
 *
 * Counts only grow, and wrap. Each queue completes in order, so a count also names a slot. A work request's id is the
 * pair's address, plus the number of sends that its completion retires, which is 0 for a receive.
 *
 * The control thread makes it, and then reports it ready. From then on the context's thread posts and polls, and the
 * control thread keeps to `made`, until the pair is closed and goes back to be destroyed.
 */
#pragma once

#include "msg/rdma/cm.h"
#include "msg/rdma/poller.h"

enum { PAIR_ALIGNMENT = 64, PAIR_SENTENCE_MAX = 256 };

typedef struct {
    enum ibv_qp_type type;
    uint32_t receive_depth, send_depth; /* wishes: each becomes a power of two that the device allows */
    uint32_t slot_size;
    bool may_expose; /* it gets a protection domain of its own, so that no other peer can use its key */
} pair_shape;

typedef struct {
    struct ibv_recv_wr request; /* chained to the next one in its batch */
    struct ibv_sge buffer;
} pair_receive;

/* What a receive slot holds. */
typedef struct {
    uint32_t size, immediate; /* the latter is 0 if it had none */
} pair_arrival;

typedef struct pair pair;

typedef struct {
    /* On the control thread. An error fails the pair. */
    int (*begin)(pair *self);
    int (*on_event)(pair *self, const struct rdma_cm_event *event);

    /* On the context's. The first two may only schedule work. */
    void (*on_ready)(pair *self);
    void (*on_progress)(pair *self); /* somebody else's poll has moved its counts, or it has failed */
    void (*on_closed)(pair *self);   /* it may now be freed, or given to pair_init again */
} pair_kind;

/* Its owner embeds it, in memory from aligned_alloc. */
struct pair {
    _Alignas(PAIR_ALIGNMENT) struct ibv_cq *completions;
    struct ibv_qp *queues;
    struct ibv_cq_ex *extended_completions; /* these two are NULL where the device lacks those calls */
    struct ibv_qp_ex *extended_queues;
    uint32_t receives_filled, receives_read, receives_reposted, receive_depth, repost_batch;
    uint32_t immediate; /* the latest that has arrived */
    uint32_t sends_posted, sends_signalled, sends_done, send_depth, signal_interval;
    uint32_t slot_size, inline_max;
    int error;        /* 0 while it works */
    pool_block slots; /* those for receives, then those for sends */
    pair_arrival *arrivals;
    pair_receive *receives;

    const pair_kind *kind;
    poller *poller;
    nic *device;
    nic_cq *cq;
    list_node node;
    bool ready;         /* until then, the context's thread knows only `error` and the counts */
    bool flushed_early; /* before it was ready */
    atomic_bool closed, failure_is_coming;
    errand opening, readying, failing, closing;
    char sentence[PAIR_SENTENCE_MAX];

    struct {
        cm_handle cm;
        list_node node;
        nic_domain *domain, own_domain;
        struct ibv_mr *exposed;
        struct ibv_ah *address;
        struct sockaddr *group; /* that it has asked to join */
        bool connected;         /* the peer may have to be told of a hang-up */
        bool ready;
        int error;
        char sentence[PAIR_SENTENCE_MAX];
    } made;
};

/* On either thread. It must then be closed, whether it was opened or not. */
void pair_init(pair *self, const pair_kind *kind, poller *owner);

/* On the control thread. */

/* Finds the device of the identifier, which is then in `device`. */
int pair_attach(pair *self);
/* Makes the queues, and posts every receive. */
int pair_create(pair *self, pair_shape shape);
/* Gives memory that the peer alone may write to, until the pair is closed; or NULL if the card promises no order. */
struct ibv_mr *pair_expose(pair *self, size_t size);
void pair_report_ready(pair *self);
/* Hangs up, and passes `code` and the current sentence on, unless it has already failed. */
void pair_report_failure(pair *self, int code);
/* All that is left once the queues have been destroyed. */
void pair_free(pair *self);

/* On the context's thread. */

/* Has the control thread call `begin`. */
void pair_open(pair *self);
/* The same, but it waits for the result. */
int pair_open_now(pair *self);
/* Nothing is called after this but `on_closed`. */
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
static inline void pair_load_send(pair *self, struct ibv_send_wr *request, const void *data, uint32_t size, bool signal)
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
    pair_count_send(self, request, flags, signal);
}

static inline bool pair_post(pair *self, struct ibv_send_wr *requests)
{
    struct ibv_send_wr *refused;
    int number = ibv_post_send(self->queues, requests, &refused);
    if (UNLIKELY(number))
        pair_fail_call(self, "post a send", number);
    return number == 0;
}
