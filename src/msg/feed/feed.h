/* What the kinds of feed share. */
#pragma once

#include "msg/link.h"

enum {
    FEED_HISTORY_DEFAULT = 65536,
    FEED_HISTORY_BYTES_EACH = 256, /* history= counts messages that take this much with their headers */
    FEED_HISTORY_BYTES_MAX = 1 << 30,
};

int shm_feed_publish(tw_ctx *ctx, const msg_url *url, tw_link **out);
int shm_feed_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out);
int multicast_publish(tw_ctx *ctx, const msg_url *url, tw_link **out);
int multicast_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out);

/* What a publisher keeps, from history= and buffer=. */
size_t feed_history_messages(const msg_options *options);
size_t feed_history_bytes(const msg_options *options);

/* -EOVERFLOW, -ESTALE and -EPIPE, each with its sentence. */
int feed_gap(const tw_link *link) COLD;
int feed_restarted(const tw_link *link) COLD;
int feed_shut_down(const tw_link *link) COLD;

/* Ends an opening: gives the link to the caller, or closes it if `result` is an error. */
int feed_opened(tw_link *link, int result, tw_link **out);
