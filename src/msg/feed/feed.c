#include "msg/feed/feed.h"

#include "base/error.h"

int feed_publish(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    if (url->options.history > FEED_HISTORY_BYTES_MAX / FEED_HISTORY_BYTES_EACH)
        return error_set(-EINVAL, "history= is at most %d messages", FEED_HISTORY_BYTES_MAX / FEED_HISTORY_BYTES_EACH);
    if (url->address.transport != TW_SHM)
        return multicast_publish(ctx, url, out);
    if (url->options.rate || url->options.alt.transport)
        return error_set(-EINVAL, "rate= and alt= are for rdma:// and udp:// feeds");
    return shm_feed_publish(ctx, url, out);
}

int feed_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    if (url->address.transport != TW_SHM)
        return multicast_subscribe(ctx, url, out);
    if (url->options.alt.transport)
        return error_set(-EINVAL, "alt= is for rdma:// and udp:// feeds");
    return shm_feed_subscribe(ctx, url, out);
}

size_t feed_history_messages(const msg_options *options)
{
    return options->history ? (size_t)options->history : FEED_HISTORY_DEFAULT;
}

size_t feed_history_bytes(const msg_options *options)
{
    return options->buffer ? (size_t)options->buffer : feed_history_messages(options) * FEED_HISTORY_BYTES_EACH;
}

int feed_gap(const tw_link *link)
{
    return error_set(-EOVERFLOW, "%s: messages were lost, and the publisher can no longer give them",
                     link->url.address.text);
}

int feed_restarted(const tw_link *link)
{
    return error_set(-ESTALE, "%s: the publisher restarted, and numbers its messages from 1 again",
                     link->url.address.text);
}

int feed_shut_down(const tw_link *link)
{
    return error_set(-EPIPE, "%s: the feed has been shut down", link->url.address.text);
}

int feed_opened(tw_link *link, int result, tw_link **out)
{
    if (result < 0)
        tw_close(link);
    else
        *out = link;
    return result;
}
