/*
 * The shm feed's memory: a ring that one publisher writes and any number of subscribers copy from, unseen.
 *
 * A record starts on a cache line, with its header, so a small message costs one line transfer. The header's stamp
 * first says "message N will be here" and then "message N is here". A waiting reader therefore needs one load, and any
 * other value tells it that it has been lapped. Stamps are salted so that an old payload does not look like one.
 * A racing reader may copy torn bytes: it finds that out from `valid_from` afterwards.
 */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

enum { BROADCAST_VERSION = 1, BROADCAST_VERSION_SHIFT = 56 };

/* "\0TWFEED", then the version */
#define BROADCAST_MAGIC (UINT64_C(0x44454546575400) | (uint64_t)BROADCAST_VERSION << BROADCAST_VERSION_SHIFT)

enum {
    BROADCAST_SUBSCRIBERS_MAX = 256,
    BROADCAST_BELL_WORDS = BROADCAST_SUBSCRIBERS_MAX / 64,
    BROADCAST_CONTROL_BYTES = 64 << 10, /* a whole page on every machine; the ring follows */
    BROADCAST_STRIDES = 8,              /* the ring is reclaimed an eighth at a time, so `valid_from` seldom changes */
};

typedef struct {
    _Atomic uint64_t stamp;
    _Atomic uint64_t length;
} broadcast_header;

/* Positions count bytes from the feed's start. Lines are two apart, because processors fetch them in pairs. */
typedef struct {
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t valid_from;
    _Atomic uint64_t recent;                        /* a record one to two strides old, where a lapped reader resumes */
    _Atomic int64_t first_message_ns;               /* on clock_now_ns, or 0 */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t sent; /* messages */
    /* A bit for each subscriber that wants a byte on its socket. The only part that subscribers write. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t bells[BROADCAST_BELL_WORDS];
} broadcast_control;
ASSERT_SIZE(broadcast_control, 384);

/* The publisher sends this with the memory's descriptor. */
typedef struct {
    uint64_t magic, salt;
    uint64_t ring_bytes, max_msg;
    uint64_t position, seq; /* of the next message */
} broadcast_hello;
ASSERT_SIZE(broadcast_hello, 48);

/* The subscriber's first and only words. A publisher answers any version, and the subscriber judges its hello. */
typedef struct {
    uint8_t version; /* the highest that the subscriber reads */
    uint8_t seat, spins, reserved;
} broadcast_greeting;
ASSERT_SIZE(broadcast_greeting, 4);

static inline uint64_t broadcast_awaited(uint64_t salt, uint64_t seq)
{
    return salt ^ (seq << 1);
}

static inline uint64_t broadcast_published(uint64_t salt, uint64_t seq)
{
    return broadcast_awaited(salt, seq) ^ 1;
}

static inline size_t broadcast_record_bytes(size_t length)
{
    return align_up(sizeof(broadcast_header) + length, CACHE_LINE);
}

typedef struct {
    broadcast_control *control;
    char *ring;
    size_t ring_bytes; /* a power of two */
} broadcast_memory;

static inline broadcast_header *broadcast_header_at(const broadcast_memory *memory, uint64_t position)
{
    return (broadcast_header *)(void *)(memory->ring + (position & (memory->ring_bytes - 1)));
}

/* `protection` is the ring's. Unmap even if this fails. */
int broadcast_map(broadcast_memory *memory, int fd, size_t ring_bytes, int protection);
void broadcast_unmap(broadcast_memory *memory);

enum { BROADCAST_SPACE_MAX = 16 };

/*
 * Each subscriber listens at a numbered seat, and a new publisher calls at every seat before it sends anything. So a
 * waiting subscriber needs no timer, and misses nothing even of a publisher that lives for a microsecond. Returns
 * `out`.
 */
const char *broadcast_seat_space(char out[BROADCAST_SPACE_MAX], unsigned seat);
