/*
 * What a context's queue pairs have on one device: protection domains, registered memory and completion queues. The
 * control thread makes and frees all of it. The context's thread touches only the fields that say so.
 */
#pragma once

#include "msg/context.h"
#include "msg/rdma/pool.h"

typedef struct {
    struct ibv_cq *queue;
    struct ibv_cq_ex *extended; /* the same queue, or NULL if the device lacks those calls */
    int free_entries, pairs;
    bool shared; /* so it has a lock, which lets the control thread destroy one pair while others are polled */
    atomic_bool broken;
    list_node node;

    /* The context's. */
    int users;
    bool armed;
    list_node polled;
} nic_cq;

/* A key works on every queue pair of its domain. */
typedef struct {
    struct ibv_pd *protection;
    struct ibv_pd *queues; /* the same, joined to the thread domain if there is one */
    pool buffers;
} nic_domain;

typedef struct {
    list_node node;
    list_node pairs, shared_cqs;
    const void *owner;
    struct ibv_context *verbs;
    struct ibv_td *thread_domain; /* NULL if the device has none */
    struct ibv_comp_channel *channel;
    nic_domain domain;
    int max_cq_entries, max_queue_depth, private_cqs;
    uint32_t max_inline;
    bool software; /* Soft-RoCE */
    bool retired;  /* it has failed, or the context is ending */

    /* The context's. */
    int users;
    ctx_source completions;
} nic;

/* Finds the owner's share of the device, or makes one. */
int nic_get(const void *owner, struct ibv_context *verbs, nic **out);
/* Closes it if it is retired and no queue pair uses it. */
void nic_release(nic *self);

int nic_domain_open(const nic *self, nic_domain *out);
void nic_domain_close(nic_domain *domain);

/* Gives a queue with room for `entries` completions. */
int nic_take_cq(nic *self, const nic_domain *domain, int entries, nic_cq **out);
void nic_give_cq(nic *self, nic_cq *cq, int entries);

/* Whether an RDMA WRITE into this connected pair is placed byte after byte, so that its end may be polled for. */
bool nic_places_in_order(struct ibv_qp *queues);

/* Fills in the descriptors on which devices report faults, and gives how many. */
size_t nics_list_faults(struct pollfd *out, size_t max);
void nics_read_faults(int fd);
/* Fails every pair on the device. New ones will open it afresh. */
void nics_fail(const struct ibv_context *verbs, const char *why);
/* Closes all of an owner's, which have no pairs. */
void nics_close(const void *owner);

int nic_unblock(int fd);
