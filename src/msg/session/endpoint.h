/* What the two kinds of link (shm, and a session over TCP or RDMA) share with each other and with listeners. */
#pragma once

#include "msg/session/dialer.h"

/* Behind tw_listen and tw_connect. */
int endpoint_listen(tw_ctx *ctx, const msg_url *url, tw_link **out);
int endpoint_connect(tw_ctx *ctx, const msg_url *url, tw_link **out);
int endpoint_check_url(const msg_url *url);

typedef struct {
    tw_link link;
    list_node peer_node; /* in the context's peers, on the listening side */
    list_node queued;    /* in the listener's queue, until it is accepted */
    link_memory memory;
    uint8_t session_id[SESSION_ID_SIZE];
    char why[SENTENCE_SIZE]; /* the ending's sentence */
} endpoint;

memory_maker shm_link_make_memory, stream_link_make_memory;

/* Each takes the agreed greeting's connection if it succeeds. */
int shm_link_adopt(tw_ctx *ctx, const msg_url *url, greeting *agreed, endpoint **out);
int stream_link_adopt(tw_ctx *ctx, const msg_url *url, greeting *agreed, endpoint **out);
void stream_link_offer(endpoint *known, greeting *agreed);

/* `own` names the new session. */
int shm_link_connect(tw_ctx *ctx, const msg_url *url, const hello *own, tw_link **out);
int stream_link_connect(tw_ctx *ctx, const msg_url *url, const hello *own, tw_link **out);

/* Lets endpoint_find find it, until its peer_node is removed. */
void endpoint_register(endpoint *self, const greeting *agreed);
/* The listening side of a session, if it is in this context and of this kind. */
endpoint *endpoint_find(tw_ctx *ctx, bool shm, const uint8_t session_id[SESSION_ID_SIZE]);

/* Keeps this thread's sentence as the reason for the ending, unless there is one already. */
void endpoint_keep_reason(endpoint *self);
/* Gives `code`, with the kept sentence. */
int endpoint_ended(const endpoint *self, int code) COLD;
/* Why `len` bytes cannot be sent now. `max_msg` is 0 until the link is up. */
int endpoint_refuse(const endpoint *self, size_t len, size_t max_msg, int ending, bool shut_down);
/* -EPIPE, for a reader that has had the last message. */
int endpoint_drained(const endpoint *self) COLD;
