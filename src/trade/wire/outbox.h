/* Numbered messages, kept after they are sent so that they can go again to a new primary or gateway. */
#pragma once

#include "base/common.h"
#include "tickwire/msg.h"

/* It holds the latest `capacity` messages after `first`. Pushing more overwrites the oldest, sent or not. */
typedef struct {
    uint8_t *slots;
    size_t slot_size;
    uint64_t capacity;
    uint64_t first, sent, last;
} outbox;

/* `capacity` is a power of two. */
int outbox_open(outbox *self, uint64_t capacity, size_t message_max);
void outbox_close(outbox *self);

/* Empties it. The next message is `last` + 1. */
void outbox_restart(outbox *self, uint64_t last);

/* Goes on sending from the message after `number`. Returns false, and changes nothing, if that one is not held. */
bool outbox_rewind(outbox *self, uint64_t number);

/* A slot is the message, with its size in the last 8 bytes. */
static inline uint8_t *outbox_slot(const outbox *self, uint64_t number)
{
    return self->slots + (number & (self->capacity - 1)) * self->slot_size;
}

static inline uint64_t *outbox_size_of(const outbox *self, uint8_t *slot)
{
    return (uint64_t *)(void *)(slot + self->slot_size) - 1;
}

/* Room for the next message, which the caller fills in. */
static inline void *outbox_push(outbox *self, size_t size)
{
    uint8_t *slot = outbox_slot(self, ++self->last);
    *outbox_size_of(self, slot) = size;
    return slot;
}

static inline uint64_t outbox_unsent(const outbox *self)
{
    return self->last - self->sent;
}

/* Returns 0 once all is sent, -EAGAIN while the link is full, -EOVERFLOW if some was overwritten, or the link's end. */
static inline int outbox_send(outbox *self, tw_link *link)
{
    if (UNLIKELY(outbox_unsent(self) > self->capacity))
        return -EOVERFLOW;
    for (; self->sent < self->last; self->sent++) {
        uint8_t *slot = outbox_slot(self, self->sent + 1);
        int result = tw_send(link, slot, *outbox_size_of(self, slot), self->sent + 1 < self->last ? TW_MORE : 0);
        if (UNLIKELY(result < 0)) {
            tw_flush(link);
            return result;
        }
    }
    return 0;
}
