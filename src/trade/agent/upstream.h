/* Follows a partition's primary. It keeps a link to each core, so that a failover costs no connection. */
#pragma once

#include "trade/cluster/cluster.h"
#include "trade/wire/channel.h"
#include "trade/wire/peer.h"

typedef struct {
    channel channel;
    uint64_t epoch;    /* that this core has announced, or 0 */
    int64_t relink_ns; /* when to replace its link, which has ended; or 0 */
    unsigned hang_ups; /* links in a row that it has closed */
    bool is_refused;   /* its last link showed another release or key */
    bool is_near;      /* it is in this process */
    char *url;
    const char *name;
} upstream_core;

typedef struct {
    channel *primary;              /* NULL while there is none */
    uint64_t epoch;                /* the highest seen: a core that announces less has been deposed */
    bool is_awake, has_strategies; /* the primary's last AWAKE, and ours */
    tw_ctx *ctx;
    peer_kind kind;
    unsigned count;
    upstream_core cores[BUS_MEMBERS_MAX];
} upstream;

typedef enum {
    UPSTREAM_IDLE,
    UPSTREAM_MESSAGE, /* from the primary */
    UPSTREAM_CHANGED, /* there is another primary, or none: a new one knows nothing of us */
} upstream_event;

/* The URL of the link between a core and the other roles. Both ends use it, since each end's timeout is its own. */
int upstream_url(const cluster *layout, const core_section *member, char url[CLUSTER_URL_MAX]);

/*
 * Replicas listen on the network, and the roles in one's own process would go out to the card and back. So it listens
 * for those on shared memory too. Returns 0 if this core needs no such link, and 1 with its URL.
 */
int upstream_near_url(const cluster *layout, const core_section *member, char url[CLUSTER_URL_MAX]);

/* `process` is the caller's, or NULL. Close it whatever the result. */
int upstream_open(upstream *self, tw_ctx *ctx, const cluster *layout, const process_section *process,
                  uint32_t partition, peer_kind kind);
void upstream_close(upstream *self);

static inline bool upstream_is_near(const upstream *self)
{
    return CONTAINER_OF(self->primary, upstream_core, channel)->is_near;
}

/* The uncommon half of upstream_poll: a core's announcement, or the end of its link. */
int upstream_take(upstream *self, upstream_core *from, int received, const tw_msg *message);
int upstream_poll_others(upstream *self);

/* Returns an upstream_event, or an error if a link can never work. With a primary, the others are read as a chore. */
static inline int upstream_poll(upstream *self, bool chores, tw_msg *message)
{
    if (UNLIKELY(chores || !self->primary)) {
        int event = upstream_poll_others(self);
        if (event != UPSTREAM_IDLE || !self->primary)
            return event;
    }
    int received = channel_recv(self->primary, message);
    if (LIKELY(received == -EAGAIN))
        return UPSTREAM_IDLE;
    if (LIKELY(received == 0 && frame_head_of(message).kind != FRAME_PRIMARY &&
               frame_head_of(message).kind != FRAME_AWAKE))
        return UPSTREAM_MESSAGE;
    return upstream_take(self, CONTAINER_OF(self->primary, upstream_core, channel), received, message);
}

/* For a front: tells every core, if that is news. */
void upstream_tell_strategies(upstream *self, bool has_any);

/* `has_more`: the caller has something to send to the primary. */
void upstream_prepare_wait(upstream *self, bool has_more, waiter *wait);
