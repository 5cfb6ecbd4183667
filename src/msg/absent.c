/* Stands in for the parts that are not built yet. */
#include "base/error.h"
#include "msg/conn.h"
#include "msg/link.h"

__attribute__((weak)) int feed_publish(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    (void)ctx, (void)url, (void)out;
    return error_set(-ENOSYS, "feeds are not built yet");
}

__attribute__((weak)) int feed_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    return feed_publish(ctx, url, out);
}
