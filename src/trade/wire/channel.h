/* A link with a queue in front, for the small frames that must not be lost to back pressure. */
#pragma once

#include "base/waiter.h"
#include "trade/wire/frame.h"

/* All zero is closed. */
typedef struct {
    tw_link *link;
    uint8_t *queue;
    size_t start, end, capacity;
    int error; /* the link's ending, or -ENOBUFS once the peer is CHANNEL_QUEUE_MAX behind; it stays */
} channel;

enum { CHANNEL_QUEUE_MAX = 16 << 20 };

/* What to say of a core that has closed this many links in a row without a frame. */
enum { HANG_UPS_MAX = 3 };
#define HANG_UPS_TEXT "closes every link unanswered, so it is full or of an earlier release of Tickwire: see its log"

/* Takes over the link, and watches it so that it wakes the context. */
void channel_open(channel *self, tw_link *link);
void channel_close(channel *self);

/* Sends the frame, or queues it behind those that wait. A failure comes out of channel_recv. */
void channel_post(channel *self, const void *frame, size_t size);
void channel_post_head(channel *self, frame_head head);

/* Sends what it can of the queue. Returns whether it is now empty. */
bool channel_drain(channel *self);

/* Whether nothing waits, so that the caller may send on the link itself without overtaking. */
static inline bool channel_clear(channel *self)
{
    return LIKELY(self->start == self->end) || channel_drain(self);
}

/* Returns 0 with a message, -EAGAIN, or the reason why the channel is over. */
static inline int channel_recv(channel *self, tw_msg *message)
{
    channel_clear(self);
    int result = tw_recv(self->link, message, 0);
    return result == -EAGAIN && self->error ? self->error : result;
}

/* Before sleeping: wake when there is room, if the queue or the caller (`has_more`) has something to send. */
void channel_prepare_wait(channel *self, bool has_more);
