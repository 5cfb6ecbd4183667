/*
 * The yardstick: a plain ring between two processes, with one slot of 128 bytes (more for a long message) per message
 * and a sequence word at its start. It has no flow control, cannot sleep and trusts its peer.
 */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "base/common.h"

enum { PLAIN_RING_BYTES = 256 << 10, PLAIN_SLOT_BYTES = 128, PLAIN_MESSAGE_MAX = 64 << 10 };

typedef struct {
    _Atomic uint64_t seq;
    char data[];
} plain_slot;

typedef struct {
    char *memory;
    size_t offset;
    uint64_t seq;
} plain_ring;

static inline plain_slot *plain_ring_next(plain_ring *self, size_t size)
{
    size_t slot_size = align_up(sizeof(plain_slot) + size, PLAIN_SLOT_BYTES);
    if (self->offset + slot_size > PLAIN_RING_BYTES)
        self->offset = 0;
    plain_slot *slot = (void *)(self->memory + self->offset);
    self->offset += slot_size;
    self->seq++;
    return slot;
}

static inline void plain_ring_send(plain_ring *self, const void *data, size_t size)
{
    plain_slot *slot = plain_ring_next(self, size);
    memcpy(slot->data, data, size);
    atomic_store_explicit(&slot->seq, self->seq, memory_order_release);
}

/* Gives NULL if the peer has been silent for some seconds. */
static inline const void *plain_ring_receive(plain_ring *self, size_t size)
{
    plain_slot *slot = plain_ring_next(self, size);
    for (uint64_t spins = UINT64_C(1) << 35; spins > 0; spins--)
        if (atomic_load_explicit(&slot->seq, memory_order_acquire) == self->seq)
            return slot->data;
    return NULL;
}
