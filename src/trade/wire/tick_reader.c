#include "trade/wire/tick_reader.h"

#include <stdlib.h>

#include "base/error.h"

int tick_reader_open(tick_reader *self, tw_ctx *ctx, const char *url)
{
    *self = (tick_reader){.ctx = ctx};
    if (!url_is_tcp(url))
        return tw_subscribe(ctx, url, &self->link);
    if (!(self->link_url = strdup(url)))
        return error_set(-ENOMEM, "not enough memory");
    return tw_connect(ctx, url, &self->link);
}

void tick_reader_close(tick_reader *self)
{
    tw_close(self->link);
    free(self->link_url);
    *self = (tick_reader){.link = NULL};
}

bool tick_reader_is_up(tick_reader *self)
{
    int64_t up = 1;
    return self->link_url ? self->is_greeted : tw_stat(self->link, "up", &up) != 0 || up;
}

void tick_reader_watch(tick_reader *self, bool wants_ticks, bool wants_up)
{
    /* A subscription that comes up is writable. A link's greeting is a message. */
    if (self->link)
        tw_watch(self->link, (wants_ticks ? TW_READ : 0) | (wants_up && !self->link_url ? TW_WRITE : 0), 0);
}

static int take_message(tick_reader *self, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    self->is_greeted |= head.kind == FRAME_HELLO;
    if (frame_check_version(message, "the feed") == 0)
        return TICK_READ_NEWS;
    bool is_news = !self->has_complained;
    self->has_complained = self->has_missed = true;
    return is_news ? -EPROTO : TICK_READ_NEWS;
}

int tick_reader_take_other(tick_reader *self, int received, const tw_msg *message)
{
    if (received == 0)
        return take_message(self, message);
    bool is_refused = self->link_url && (received == -EACCES || received == -EPROTO);
    bool restarts = received == -ESTALE || (self->link_url && !is_refused);
    self->has_missed = true;
    self->restarts += restarts;
    self->gaps += !restarts;
    self->last = restarts ? 0 : self->last;
    if (received == -EOVERFLOW || received == -ESTALE)
        return TICK_READ_NEWS;
    saved_error refusal = error_save(is_refused ? error_wrap(received, "cannot get ticks") : TICK_READ_NEWS);
    tw_close(self->link);
    self->link = NULL;
    self->is_greeted = false;
    if (restarts)
        TRY(tw_connect(self->ctx, self->link_url, &self->link));
    return error_restore(&refusal);
}
