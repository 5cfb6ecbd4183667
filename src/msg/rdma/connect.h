/* What the connecting and the listening side of an RDMA connection share. Most of it runs on the control thread. */
#pragma once

#include "msg/rdma/rc.h"

typedef enum { REFUSED_NOT, REFUSED_VERSION, REFUSED_RESOURCES } rc_refusal;

enum { RC_OFFERS_RING = 1 };

/* The private data of a request, a reply or a rejection. */
typedef struct {
    uint32_t magic;
    uint8_t version;
    uint8_t refusal;
    uint16_t features;
    uint32_t depth; /* receives posted, which is the first credit */
} rc_greeting;
ASSERT_SIZE(rc_greeting, 12);

/* Gives -EPROTO and a sentence for another protocol or version. */
int rc_read_greeting(const struct rdma_cm_event *event, rc_greeting *out);
void rc_refuse(struct rdma_cm_id *id, rc_refusal why);

/* A connection that will answer `request`, once it is given to pair_open. */
int rc_adopt(poller *owner, const msg_options *options, struct rdma_cm_id *request, const rc_greeting *theirs,
             rc_conn **out);

/* As conn_transport's. */
int rc_listen(tw_ctx *ctx, const url_address *address, const msg_options *options, conn_acceptor **out);
