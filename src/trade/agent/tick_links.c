#include "trade/agent/tick_links.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"

enum { TICKS_PER_SEND = 64 };

static int market_url(char url[CLUSTER_URL_MAX], const char *given)
{
    snprintf(url, CLUSTER_URL_MAX, "%s", given);
    return url_add_option(url, "class", "market");
}

int ticks_publish(tw_ctx *ctx, const feed_section *config, tw_link **out)
{
    char url[CLUSTER_URL_MAX];
    TRY(market_url(url, config->publish));
    return tw_publish(ctx, url, out);
}

int tick_links_open(tick_links *self, tw_ctx *ctx, const feed_section *config)
{
    char url[CLUSTER_URL_MAX];
    if (!config->listen)
        return 0;
    if (!(self->ring = calloc(TICK_LINKS_KEPT, sizeof *self->ring)))
        return error_set(-ENOMEM, "not enough memory");
    TRY(market_url(url, config->listen));
    TRY(tw_listen(ctx, url, &self->listener));
    return tw_watch(self->listener, TW_READ, 0);
}

static void drop(tick_links *self, tick_link *reader)
{
    tw_close(reader->link);
    *reader = self->readers[--self->count];
}

void tick_links_close(tick_links *self)
{
    while (self->count > 0)
        drop(self, self->readers);
    tw_close(self->listener);
    free(self->ring);
    *self = (tick_links){.listener = NULL};
}

void tick_links_push(tick_links *self, const tick_frame *frame)
{
    if (!self->ring)
        return;
    self->ring[self->pushed++ % TICK_LINKS_KEPT] = *frame;
    self->has_unsent = true;
}

/* Returns 0, -EAGAIN if the link is full, or its ending. */
static int send_some(tick_links *self, tick_link *reader)
{
    if (self->pushed - reader->sent > TICK_LINKS_KEPT) {
        self->skipped += self->pushed - 1 - reader->sent;
        reader->sent = self->pushed - 1;
    }
    if (!reader->is_greeted) {
        frame_head hello = frame_make(FRAME_HELLO, 0, 0, 0);
        TRY(tw_send(reader->link, &hello, sizeof hello, 0));
        reader->is_greeted = true;
    }
    int result = 0;
    for (uint64_t end = MIN(self->pushed, reader->sent + TICKS_PER_SEND); reader->sent < end && result == 0;) {
        result = tw_send(reader->link, &self->ring[reader->sent % TICK_LINKS_KEPT], sizeof *self->ring, TW_MORE);
        reader->sent += result == 0;
    }
    tw_flush(reader->link);
    return result;
}

static bool is_owed(const tick_links *self, const tick_link *reader)
{
    return !reader->is_greeted || reader->sent < self->pushed;
}

/* Readers say nothing, so between ticks one that has gone is found only by asking. */
static void drop_the_dead(tick_links *self)
{
    tw_msg message;
    for (unsigned i = self->count; i-- > 0;)
        if (tw_recv(self->readers[i].link, &message, 0) != -EAGAIN)
            drop(self, &self->readers[i]);
}

static bool admit(tick_links *self)
{
    tw_link *link;
    if (tw_accept(self->listener, &link, 0) != 0)
        return false;
    drop_the_dead(self);
    if (self->count == TICK_LINKS_MAX) {
        log_line("refused a reader of ticks: a feed serves %d over links", TICK_LINKS_MAX);
        tw_close(link);
    } else {
        self->readers[self->count++] = (tick_link){.link = link, .sent = self->pushed};
    }
    return true;
}

bool tick_links_poll(tick_links *self, bool chores)
{
    if (!self->listener || (!chores && !self->has_unsent))
        return false;
    bool work = chores && admit(self);
    self->has_unsent = false;
    for (unsigned i = self->count; i-- > 0;) {
        tick_link *reader = &self->readers[i];
        if (!is_owed(self, reader) || (reader->is_full && !chores))
            continue;
        uint64_t before = reader->sent;
        int result = send_some(self, reader);
        work |= reader->sent != before;
        reader->is_full = result == -EAGAIN;
        self->has_unsent |= result == 0 && is_owed(self, reader);
        if (result < 0 && !reader->is_full)
            drop(self, reader);
    }
    return work;
}

void tick_links_prepare_wait(tick_links *self)
{
    for (tick_link *reader = self->readers; reader < self->readers + self->count; reader++)
        tw_watch(reader->link, is_owed(self, reader) ? TW_WRITE : 0, 0);
}

void tick_links_count(const tick_links *self, role_counters *out)
{
    out->values[FEED_READERS] = self->count;
    out->values[FEED_SKIPPED] = self->skipped;
}
