/* What a context's queue pairs share on one device: a protection domain, registered memory and completion queues. */
#pragma once

#include "msg/context.h"
#include "msg/rdma/pool.h"

typedef struct {
    struct ibv_cq *queue;
    int free_entries;
    bool armed;
    list_node node;
} nic_cq;

typedef struct {
    list_node cqs, node;
    list_node pairs; /* the queue pairs that use it */
    tw_ctx *ctx;
    struct ibv_context *verbs;
    struct ibv_pd *domain;
    struct ibv_comp_channel *channel;
    ctx_source completions, faults;
    pool buffers;
    int max_cq_entries, max_queue_depth;
    bool software; /* Soft-RoCE */
    bool retired;  /* it has failed, or the context is ending */
} nic;

/* Finds the device in the list `nics`, or opens it and adds it. */
int nic_get(tw_ctx *ctx, list_node *nics, struct ibv_context *verbs, nic **out);
/* Closes it if it is retired and no queue pair uses it. */
void nic_release(nic *self);

/* Finds room for `entries` completions, adding a queue if need be. Give them back by adding to `free_entries`. */
int nic_reserve(nic *self, int entries, nic_cq **out);

/* May release it. */
void nic_poll(nic *self);
/* Makes the next completion wake the context. */
void nic_arm(nic *self);

/* Makes a descriptor of rdma-core's non-blocking, and watches it for input. */
int nic_watch(tw_ctx *ctx, ctx_source *source, int fd);
