/* Links are not built yet. */
#include "base/error.h"
#include "msg/session/endpoint.h"

int endpoint_listen(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    (void)ctx, (void)url, (void)out;
    return error_set(-ENOSYS, "links are not built yet");
}

int endpoint_connect(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    return endpoint_listen(ctx, url, out);
}
