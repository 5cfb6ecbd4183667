/* Takes ticks from a feed, or over a link where the URL is tcp://, and counts what it misses. */
#pragma once

#include "trade/wire/ticks.h"

/* All zero is closed. */
typedef struct {
    tw_link *link;   /* NULL once it can never work again */
    uint64_t last;   /* the number of the last tick, or 0 if the next may have any */
    bool has_missed; /* the owner clears it */
    bool is_greeted, has_complained;
    uint64_t ticks, gaps, lost, restarts;
    tw_ctx *ctx;
    char *link_url; /* NULL on a feed */
} tick_reader;

static inline bool url_is_tcp(const char *url)
{
    return strncmp(url, "tcp://", strlen("tcp://")) == 0;
}

int tick_reader_open(tick_reader *self, tw_ctx *ctx, const char *url);
void tick_reader_close(tick_reader *self);

/* Whether it will hear the next tick that is published. */
bool tick_reader_is_up(tick_reader *self);
/* Before sleeping. `wants_up` also wakes the owner when tick_reader_is_up turns true. */
void tick_reader_watch(tick_reader *self, bool wants_ticks, bool wants_up);

typedef enum { TICK_READ_NOTHING, TICK_READ_NEWS, TICK_READ_TICK } tick_read;

int tick_reader_take_other(tick_reader *self, int received, const tw_msg *message);

/*
 * Only while it has a link. Returns a tick_read, or once an error with a sentence if the publisher has another key or
 * is of another release.
 */
static inline int tick_reader_next(tick_reader *self, tick_frame *out)
{
    tw_msg message;
    int received = tw_recv(self->link, &message, 0);
    if (LIKELY(received == -EAGAIN))
        return TICK_READ_NOTHING;
    if (UNLIKELY(received != 0 || frame_head_of(&message).kind != FRAME_TICK ||
                 !frame_read(&message, out, sizeof *out)))
        return tick_reader_take_other(self, received, &message);
    uint64_t number = self->link_url ? out->head.number : message.seq;
    if (UNLIKELY(number > self->last + 1) && self->last) {
        self->lost += number - self->last - 1;
        self->gaps += self->link_url != NULL; /* A feed has said so itself. */
        self->has_missed = true;
    }
    self->last = number;
    self->ticks++;
    out->tick.symbol[TW_SYMBOL_SIZE - 1] = '\0';
    return TICK_READ_TICK;
}
