/*
 * A ring with one writer and one reader, in mirrored memory that the other side may scribble on.
 *
 * A record is an atomic 8-byte header and its payload. The header holds a tag made from the record's position, so
 * last lap's headers never look valid, the reader never writes the ring, and a small message is one cache line.
 * Last lap's payload could look valid, so the writer checks the next header's slot before it publishes.
 * A record ends on a line boundary unless more follow in its batch. A batch's first header is stored last, which
 * keeps the reader off lines that are still being written.
 */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

/* A header is: tag (32 bits), the mask that rounds the record's end up (6 bits), length (26 bits). */
enum {
    RING_HEADER = 8,
    RING_LENGTH_BITS = 26,
    RING_END = (1 << RING_LENGTH_BITS) - 1,
    RING_PACKED = 7,
    RING_PADDED = 63
};

/* Positions start here, so that zeroed memory holds no valid header. */
#define RING_START (UINT64_C(1) << 30)

typedef _Atomic uint64_t ring_slot;

typedef struct {
    char *memory;
    uint64_t mask, position;
} ring_cursor;

typedef struct {
    ring_cursor at;
    ring_slot *held; /* the first header of the batch, or NULL */
    uint64_t held_header;
} ring_writer;

static inline ring_slot *ring_slot_at(const ring_cursor *at, uint64_t position)
{
    return (ring_slot *)(void *)(at->memory + (position & at->mask));
}

static inline char *ring_payload(const ring_cursor *at)
{
    return at->memory + (at->position & at->mask) + RING_HEADER;
}

/* A position is a multiple of 8, so its tag starts at bit 32. The fields are added because that is one instruction. */
static inline uint64_t ring_header(uint64_t position, uint64_t length, uint64_t rounding)
{
    return (position << 29) + (rounding << RING_LENGTH_BITS) + length;
}

static inline bool ring_header_is_for(uint64_t header, uint64_t position)
{
    return (uint32_t)(header >> 32) == (uint32_t)(position >> 3);
}

static inline uint64_t ring_length(uint64_t header)
{
    return header & RING_END;
}

static inline bool ring_is_packed(uint64_t header)
{
    return !(header & UINT64_C(1) << 31);
}

static inline uint64_t ring_after(uint64_t position, uint64_t length, uint64_t rounding)
{
    return (position + RING_HEADER + length + rounding) & ~rounding;
}

/* Makes sure that the reader will stop at `position`. */
static inline void ring_guard(const ring_cursor *at, uint64_t position)
{
    ring_slot *slot = ring_slot_at(at, position);
    uint64_t old = atomic_load_explicit(slot, memory_order_relaxed);
    if (UNLIKELY(ring_header_is_for(old, position)))
        atomic_store_explicit(slot, ~old, memory_order_relaxed);
}

/* Publishes the payload that has been written, and gives the next position. No batch may be open. */
static inline uint64_t ring_publish(ring_cursor at, uint64_t length)
{
    uint64_t next = ring_after(at.position, length, RING_PADDED);
    ring_guard(&at, next);
    /* Pairs with the acquire in ring_peek. */
    atomic_store_explicit(ring_slot_at(&at, at.position), ring_header(at.position, length, RING_PADDED),
                          memory_order_release);
    return next;
}

/*
 * Takes the lines of the next `size` bytes from the reader's cache, all but the first, which it is watching. They must
 * be free. It takes a store: Zen processors do nothing for a prefetch of a line that both cores hold.
 */
static inline void ring_take_lines(const ring_cursor *at, uint64_t size)
{
    char *start = (char *)ring_slot_at(at, at->position);
    for (uint64_t offset = CACHE_LINE; offset < size; offset += CACHE_LINE)
        atomic_store_explicit((ring_slot *)(void *)(start + offset), 0, memory_order_relaxed);
}

/* Opens a batch with the payload that has been written. */
static inline void ring_open_batch(ring_writer *self, uint64_t length)
{
    self->held = ring_slot_at(&self->at, self->at.position);
    self->held_header = ring_header(self->at.position, length, RING_PACKED);
    self->at.position = ring_after(self->at.position, length, RING_PACKED);
}

/* Adds the payload that has been written to the open batch, and gives the next position. */
static inline uint64_t ring_append(ring_cursor at, uint64_t length, uint64_t rounding)
{
    atomic_store_explicit(ring_slot_at(&at, at.position), ring_header(at.position, length, rounding),
                          memory_order_relaxed);
    return ring_after(at.position, length, rounding);
}

/* Publishes the open batch. */
static inline void ring_flush(ring_writer *self)
{
    ring_guard(&self->at, self->at.position);
    atomic_store_explicit(self->held, self->held_header, memory_order_release); /* Pairs with ring_peek. */
    self->held = NULL;
}

/* Publishes the mark that the reader never passes. No batch may be open. */
static inline void ring_end(ring_writer *self)
{
    uint64_t position = self->at.position;
    atomic_store_explicit(ring_slot_at(&self->at, position), ring_header(position, RING_END, 0), memory_order_release);
}

/* Reads the header once. Its length is the writer's word, and must be bounded before ring_skip. */
static inline bool ring_peek(const ring_cursor *at, uint64_t *header)
{
    *header = atomic_load_explicit(ring_slot_at(at, at->position), memory_order_acquire);
    return ring_header_is_for(*header, at->position);
}

/* Whether the next record has been published, and is of just this shape. */
static inline bool ring_peek_for(const ring_cursor *at, uint64_t length, uint64_t rounding)
{
    return atomic_load_explicit(ring_slot_at(at, at->position), memory_order_acquire) ==
           ring_header(at->position, length, rounding);
}

static inline void ring_skip(ring_cursor *at, uint64_t header)
{
    at->position = ring_after(at->position, ring_length(header), (uint32_t)header >> RING_LENGTH_BITS | RING_PACKED);
}
