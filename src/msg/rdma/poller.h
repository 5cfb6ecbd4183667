/* A context's side of RDMA: the completion queues and rings that it polls, and the control thread's news for it. */
#pragma once

#include "msg/rdma/control.h"
#include "msg/rdma/nic.h"

enum { POLLER_SOURCES_MAX = 4 };

typedef struct {
    ctx_module base;
    tw_ctx *ctx;
    errand_box news;
    ctx_source news_source;
    list_node cqs, pairs, watches;
    int unfinished; /* pairs and listeners that the control thread is not yet done with */
    size_t source_count;
    struct sockaddr_storage sources[POLLER_SOURCES_MAX];
} poller;

/* Memory that a peer writes to with no completion. Its owner fills in the calls, and links it into `watches`. */
typedef struct poller_watch {
    void (*poll)(struct poller_watch *self);
    void (*arm)(struct poller_watch *self);
    list_node node;
} poller_watch;

/* Makes it on first use. Fails with -ENODEV and a sentence if the host has no RDMA device. */
int poller_get(tw_ctx *ctx, poller **out);

/* Polls the queue, and sleeps on its device, until as many calls of poller_drop, which follows even a failure. */
int poller_add(poller *self, nic *device, nic_cq *cq);
void poller_drop(poller *self, nic *device, nic_cq *cq);

/* Whether this is the first time that the context connects from that address. */
bool poller_note_source(poller *self, const url_address *from);
