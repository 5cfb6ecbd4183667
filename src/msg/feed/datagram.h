/*
 * A port: membership of one multicast group, through which whole datagrams go out and come in. UDP and RDMA UD each
 * give one. It may lose, repeat and reorder datagrams, and may hear its own and other feeds': the feed sorts that out.
 * Publishers and subscribers both send and receive. A port never calls up, except through datagram_notify.
 */
#pragma once

#include <sys/types.h>

#include "msg/context.h"

enum { DATAGRAM_MAX = 8960 };

typedef struct datagram_port datagram_port;

typedef struct {
    /*
     * Copies the datagram and sends it to the group. After -EAGAIN (no room, or not up) the feed tries again on a
     * timer. Any other error counts as a lost datagram.
     */
    int (*send)(datagram_port *self, const void *data, size_t size);
    /*
     * Copies the next datagram, without any transport header, to `buffer`, which holds DATAGRAM_MAX bytes. Gives its
     * size, or 0 if there is none. It looks at the socket or completion queue itself, and needs no housekeeping.
     */
    size_t (*receive)(datagram_port *self, void *buffer);
    /*
     * Makes the next datagram to arrive lead to datagram_notify, through a ctx_source. The feed calls `receive` again
     * after this, and before it sleeps. It may not read on being notified, so the source must not stay ready. This is
     * called before every sleep, and must be harmless when the port is already armed or not up.
     */
    void (*arm)(datagram_port *self);
    /* Leaves the group without blocking, and frees. */
    void (*close)(datagram_port *self);
} datagram_ops;

/* The transport zeroes it and sets all but `task` and `owner`. It notifies after changing `up` or `error`. */
struct datagram_port {
    const datagram_ops *ops;
    tw_ctx *ctx;
    bool up;         /* joined; false while joining, and while joining again after a new subnet manager */
    size_t max_size; /* of a datagram that it can send, at most DATAGRAM_MAX; set before it is first up */
    int64_t rejoins;
    int error; /* 0, or why it will never be up again; `sentence` then says so */
    char sentence[256];
    ctx_task task; /* the owner's */
    void *owner;
};

static inline void datagram_notify(datagram_port *self)
{
    if (self->task.run)
        ctx_task_defer(self->ctx, &self->task);
}

typedef struct {
    const url_address *group; /* a multicast address. The port number is also in each datagram, so UD may ignore it. */
    const url_address *from;  /* the local IP; its transport is 0 if unset */
    const msg_options *options; /* depth=, buffer=, and options_tos */
    bool publisher;             /* it wants only the few datagrams that subscribers send */
} datagram_config;

/* From now on, the UDP ports that this thread opens to subscribe get their datagrams from `stack`, unless it is NULL.
 */
struct net_stack;
void udp_port_bypass(struct net_stack *stack);

/* Neither blocks or keeps its pointers. */
int udp_port_open(tw_ctx *ctx, const datagram_config *config, datagram_port **out);
int rdma_port_open(tw_ctx *ctx, const datagram_config *config, datagram_port **out);
