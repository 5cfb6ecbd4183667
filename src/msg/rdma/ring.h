/*
 * One-sided delivery. Each end has a ring of slots that the other fills by RDMA WRITE, and polls it in memory.
 *
 * A piece ends where its slot ends, with a trailer. The card has promised to place a WRITE's bytes in order, so a
 * trailer with the awaited number shows that the whole piece is there. A trailer also returns credit.
 *
 * The rest goes in notes, which are SENDs that each state everything afresh: the ring's key, the switch from SENDs to
 * WRITEs, credit when no trailer carries it, and a reader's wish to sleep. For a sleeper the writer rings a bell with
 * each WRITE, by adding an immediate word. Until a note grants that wish, the reader only naps.
 */
#pragma once

#include "msg/rdma/poller.h"

enum { RING_SLOT_SIZE = 1024, RING_SLOTS_MAX = 4096, RING_STREAM = 0x8000 };

typedef struct {
    uint32_t read;   /* pieces that the writer has read from its own ring */
    uint16_t size;   /* with RING_STREAM unless it is a lone message */
    uint16_t number; /* of the piece, from 1 */
} ring_trailer;
ASSERT_SIZE(ring_trailer, 8);

enum { RING_PIECE_MAX = RING_SLOT_SIZE - sizeof(ring_trailer) };

typedef struct {
    uint64_t address;
    uint32_t key, slots;
    uint32_t read;
    uint32_t wish;    /* counts the sender's changes of mind, and is odd while it wants bells */
    uint32_t granted; /* the last of the receiver's wishes that the sender has heard */
    uint32_t writing; /* whatever the sender has after this note comes by WRITE */
} ring_note;
ASSERT_SIZE(ring_note, 32);

typedef struct {
    const char *trailers; /* the first slot's; NULL until the ring is exposed */
    uint32_t mask, read, reported;
    uint32_t plain_unreported; /* a lone message needs no bookkeeping while read - reported is below this */
    uint64_t peer_trailers;    /* the address of its first slot's */
    uint32_t peer_key, peer_mask, written;
    uint32_t peer_read, peer_read_noted; /* by the last trailer and the last note, either of which may be the later */
    uint32_t plain_size_max;             /* as rc_conn's */
    uint32_t offset;                     /* within the bytes that the oldest unread piece stands for */
    bool reading, writing, note_due;

    uint32_t wish, granted, peer_wish, bells;
    uint32_t polls_awake;
    int64_t awake_ns, nap_ns;
    poller_watch watch;
    ctx_timer nap;
    errand exposing;
    const struct ibv_mr *exposed; /* the control thread's answer */
    char staging[RING_SLOT_SIZE];
} rc_ring;

static inline const char *ring_next_trailer(const rc_ring *self)
{
    return self->trailers + (size_t)(self->read & self->mask) * RING_SLOT_SIZE;
}

/* Whether the next piece is there. The acquire pairs with the card's placing of the WRITE's last bytes. */
static inline bool ring_peek(const rc_ring *self, ring_trailer *out)
{
    uint16_t awaited = (uint16_t)(self->read + 1);
    uint64_t word = __atomic_load_n((const uint64_t *)(const void *)ring_next_trailer(self), __ATOMIC_ACQUIRE);
    __builtin_memcpy(out, &word, sizeof word);
    return out->number == awaited;
}

/* Puts the trailer after the `size` bytes that are in `staging`, and gives where in the peer's ring they all go. */
static inline uint64_t ring_finish_piece(rc_ring *self, size_t size, uint16_t kind)
{
    uint32_t written = self->written, read = self->reported = self->read;
    uint64_t target = self->peer_trailers + (uint64_t)(written & self->peer_mask) * RING_SLOT_SIZE - size;
    self->written = ++written;
    /* Field by field, which takes fewer instructions than putting a word together. */
    char *trailer = self->staging + size;
    __builtin_memcpy(trailer + offsetof(ring_trailer, read), &read, sizeof read);
    __builtin_memcpy(trailer + offsetof(ring_trailer, size), &(uint16_t){(uint16_t)(size | kind)}, sizeof(uint16_t));
    __builtin_memcpy(trailer + offsetof(ring_trailer, number), &(uint16_t){(uint16_t)written}, sizeof(uint16_t));
    return target;
}

static inline uint32_t ring_room(const rc_ring *self)
{
    uint32_t unread = MIN(self->written - self->peer_read, self->written - self->peer_read_noted);
    return unread > self->peer_mask ? 0 : self->peer_mask + 1 - unread;
}

static inline bool ring_owes_note(const rc_ring *self)
{
    return self->note_due || self->read - self->reported > self->mask / 2;
}

static inline bool ring_rings_bells(const rc_ring *self)
{
    return self->peer_wish & 1;
}
