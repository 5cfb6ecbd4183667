/* Stands in for the parts that are not built yet. */
#include "base/error.h"
#include "msg/feed/feed.h"

int multicast_publish(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    (void)ctx, (void)url, (void)out;
    return error_set(-ENOSYS, "multicast feeds are not built yet");
}

int multicast_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    return multicast_publish(ctx, url, out);
}
