/*
 * A multicast feed's datagrams. Each starts with a feed_header, and everything goes to the group, so that subscribers
 * hear each other's requests and share each repair.
 *
 *     DATA, REPAIR   header, then for each message a feed_record and its bytes, padded to 8
 *     HEARTBEAT      header alone; `packet` and `seq` are the next to be sent, which exposes a lost tail
 *     REPORT         header, then up to FEED_RANGES_MAX feed_ranges that the subscriber lacks
 */
#pragma once

#include "base/common.h"

enum { FEED_VERSION = 1, FEED_VERSION_SHIFT = 24 };

#define FEED_MAGIC (UINT32_C(0x465754) | (uint32_t)FEED_VERSION << FEED_VERSION_SHIFT) /* "TWF", then the version */
#define FEED_NUMBER_MAX (UINT64_C(1) << 62)

typedef enum { FEED_DATA = 1, FEED_REPAIR, FEED_HEARTBEAT, FEED_REPORT } feed_kind;

enum {
    FEED_ENDING = 1,  /* heartbeat: the publisher is shutting down, and wants a report from everyone */
    FEED_LEAVING = 2, /* report: the subscriber is closing */
};

enum { FEED_RANGES_MAX = 12, FEED_ASK_MAX = 256, FEED_KEY_SIZE = 16 };

typedef struct {
    uint32_t magic;
    uint8_t kind, flags;
    uint16_t channel; /* the URL's port, because an RDMA group has none */
    uint64_t tag;     /* SipHash of the datagram with this field zero, under key_file=; otherwise 0 */
    uint64_t session; /* the publisher's start on the wall clock, so that a later one is greater */
    uint64_t packet;  /* counts data datagrams from 1. In a report: the first that is still wanted. */
    uint64_t seq;     /* of the first message. In a report: the subscriber's id. */
    uint32_t held;    /* how many packets before `packet` the publisher can still repair */
    uint32_t age_us;  /* since the first message, or UINT32_MAX if longer */
} feed_header;
ASSERT_SIZE(feed_header, 48);

typedef struct {
    uint32_t length, reserved;
} feed_record;
ASSERT_SIZE(feed_record, 8);

typedef struct {
    uint64_t first, count;
} feed_range;
ASSERT_SIZE(feed_range, 16);

static inline size_t feed_record_bytes(size_t length)
{
    return sizeof(feed_record) + align_up(length, 8);
}

/* What the two state machines are given in place of a network. */
typedef struct {
    /* Gives -EAGAIN if the datagram could not be taken now. */
    int (*transmit)(void *context, const void *datagram, size_t size);
    void *context;
    uint16_t channel;
    bool keyed;
    uint8_t key[FEED_KEY_SIZE];
} feed_wire;

/* Fills in the magic, the channel and the tag, and transmits. */
int feed_wire_send(const feed_wire *self, feed_header *datagram, size_t size);

/* Whether the datagram is well formed and belongs to this feed. If it holds data, `messages` says how many. */
bool feed_wire_accepts(const feed_wire *self, const feed_header *datagram, size_t size, uint32_t *messages);
/* The version of a datagram from this feed's publisher, if that is later than ours, or else 0. Every version keeps the
 * header's first four fields. It zeroes the tag. */
unsigned feed_wire_later_version(const feed_wire *self, feed_header *datagram, size_t size);
/* Whether it bears our key's tag, or we have no key. It zeroes the tag. */
bool feed_wire_trusts(const feed_wire *self, feed_header *datagram, size_t size);
