/* A user's own program as a source of a live feed. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "tickwire/market.h"
#include "trade/schema/tick.h"
#include "trade/wire/ticks.h"

#define CLOSING_PATIENCE_NS (2 * NS_PER_S)

struct tw_source {
    tw_ctx *ctx;
    tw_link *link;
    char url[];
};

static int link_up(tw_source *source)
{
    tw_close(source->link);
    source->link = NULL;
    TRY(tw_connect(source->ctx, source->url, &source->link));
    return tw_watch(source->link, TW_WRITE, 0);
}

int tw_source_open(const char *url, tw_source **out)
{
    *out = NULL;
    if (!url)
        return error_set(-EINVAL, "give the URL that a [source] listens at");
    tw_source *source = calloc(1, sizeof *source + strlen(url) + 1);
    if (!source)
        return error_set(-ENOMEM, "not enough memory for a source");
    memcpy(source->url, url, strlen(url) + 1);
    int result = tw_open("connect_timeout=forever&class=market", &source->ctx);
    if (result == 0)
        result = link_up(source);
    if (result < 0)
        tw_source_close(source);
    else
        *out = source;
    return result;
}

/* A send alone can succeed on a link whose feed has died, and the tick would be lost in silence. */
static int try_send(tw_source *source, const tick_frame *frame)
{
    tw_event event;
    tw_msg unused;
    if (!source->link)
        TRY(link_up(source));
    tw_poll(source->ctx, &event, 1, 0);
    int result = tw_recv(source->link, &unused, 0);
    if (result == -EAGAIN || result == 0)
        result = tw_send(source->link, frame, sizeof *frame, 0);
    if (result == 0 || result == -EAGAIN)
        return result;
    if (result == -EACCES || result == -EPROTO)
        return error_wrap(result, "the feed refuses this source");
    TRY(link_up(source));
    return -EAGAIN;
}

int tw_source_send(tw_source *source, const tw_tick *tick, size_t size, int64_t timeout_ns)
{
    if (!tick || size < offsetof(tw_tick, open))
        return error_set(-EINVAL, "give a tick, and sizeof(tw_tick)");
    tick_frame frame = {.head = frame_make(FRAME_TICK, 0, 0, 0)};
    tick_copy(&frame.tick, tick, size);
    int result = try_send(source, &frame);
    for (int64_t started_ns = 0; result == -EAGAIN; result = try_send(source, &frame)) {
        int64_t now_ns = clock_now_ns();
        started_ns = started_ns ? started_ns : now_ns;
        if (timeout_ns >= 0 && now_ns - started_ns >= timeout_ns)
            return error_set(-EAGAIN, "the feed is down, or behind");
        tw_event event;
        tw_poll(source->ctx, &event, 1, timeout_ns < 0 ? -1 : timeout_ns - (now_ns - started_ns));
    }
    return result;
}

void tw_source_close(tw_source *source)
{
    if (!source)
        return;
    int64_t up = 0;
    if (source->link && tw_stat(source->link, "up", &up) == 0 && up)
        tw_shutdown(source->link, CLOSING_PATIENCE_NS);
    tw_destroy(source->ctx);
    free(source);
}
