/* What the kinds of feed share. */
#pragma once

#include <string.h>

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

/* A send, made of a publisher's own claim and commit. */
static inline int feed_send(tw_link *link, const void *data, size_t len, unsigned flags,
                            int (*claim)(tw_link *, size_t, void **), int (*commit)(tw_link *, size_t, unsigned))
{
    void *room = NULL;
    TRY(claim(link, len, &room));
    if (room && len > 0)
        memcpy(room, data, len);
    return commit(link, len, flags);
}

/* Ends an opening: gives the link to the caller, or closes it if `result` is an error. */
int feed_opened(tw_link *link, int result, tw_link **out);
