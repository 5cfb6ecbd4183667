/* A multicast feed's way to the network: side A and, with alt=, side B. Each datagram goes out on both. */
#pragma once

#include "msg/feed/datagram.h"
#include "msg/feed/wire.h"
#include "msg/link.h"

typedef struct {
    datagram_port *ports[2];
    size_t count;
    size_t last; /* the side that gave the last datagram */
    int64_t send_errors;
} feed_sides;

/* `notified` runs as each port's task, whose `owner` is the link. Close them even if this fails. */
int sides_open(feed_sides *self, tw_link *link, bool publisher, void (*notified)(ctx_task *task));
void sides_close(feed_sides *self);

static inline tw_link *sides_link_of(ctx_task *task)
{
    return CONTAINER_OF(task, datagram_port, task)->owner;
}

/* For a state machine. */
feed_wire sides_wire(feed_sides *self, const msg_url *url);

/* As datagram_ops.receive, taking the sides in turn. Inline, because each return after a system call is mispredicted.
 */
static inline size_t sides_receive(feed_sides *self, void *buffer)
{
    for (size_t i = 0; i < self->count; i++) {
        self->last = self->last + 1 < self->count ? self->last + 1 : 0;
        size_t size = self->ports[self->last]->ops->receive(self->ports[self->last], buffer);
        if (size > 0)
            return size;
    }
    return 0;
}

void sides_arm(feed_sides *self);

/* The largest datagram that every side which has been up can send, or 0 if none is up now. */
size_t sides_max_datagram(const feed_sides *self);
/* 0 while any side may still work. Otherwise the error, with its sentence. */
int sides_error(const feed_sides *self, const tw_link *link);
/* Answers "sides_up", "rejoins" and "send_errors". */
int sides_stat(const feed_sides *self, const char *key, int64_t *value);
