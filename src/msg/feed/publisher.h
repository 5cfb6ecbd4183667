/*
 * The multicast publisher as a pure state machine: it makes no system call, reads no clock, and allocates only at
 * the start. It packs messages into numbered datagrams, keeps them for repair, paces them and sends heartbeats.
 */
#pragma once

#include "msg/feed/wire.h"

enum { PUBLISHER_REPAIR_QUEUE = 4096, PUBLISHER_AUDIENCE_MAX = 256 };

typedef struct {
    feed_wire wire;
    uint64_t session;
    size_t history_packets, history_bytes;
    int64_t rate; /* bytes a second, or 0 */
} publisher_config;

typedef struct {
    uint64_t position; /* in the history, counting bytes from the start */
    int64_t repaired_ns;
    uint32_t size;
    bool queued;
} kept_packet;

typedef struct {
    uint64_t id, wanted; /* the first packet that it has neither received nor given up */
    int64_t heard_ns;
} audience_member;

typedef struct {
    publisher_config config;
    size_t max_datagram; /* the owner sets it before the first claim, and may lower it */
    char *history;
    kept_packet *kept;
    uint64_t oldest, packet, seq; /* the first packet kept, and the next packet and message to be sent */
    uint64_t position;            /* where the open datagram is being built */
    size_t open_size;             /* 0 if there is none */
    bool open_due;                /* it is finished, but the network has not taken it */

    int64_t first_ns, paced_until_ns, heartbeat_ns, heartbeat_gap_ns, retry_ns;
    bool ending;
    int64_t roll_calls; /* heartbeats since it began to end */

    uint64_t repair_queue[PUBLISHER_REPAIR_QUEUE];
    uint64_t repair_first, repair_end;
    int64_t repair_paced_until_ns;
    audience_member audience[PUBLISHER_AUDIENCE_MAX];
    size_t audience_count;

    int64_t requests, repairs, heartbeats;
} feed_publisher;

/* `self` is zeroed. Release it even if this fails. */
int publisher_init(feed_publisher *self, const publisher_config *config);
void publisher_release(feed_publisher *self);

static inline size_t publisher_max_msg(const feed_publisher *self)
{
    return self->max_datagram / 8 * 8 - sizeof(feed_header) - sizeof(feed_record);
}

/* Room for a message of at most publisher_max_msg bytes, or NULL while pacing or the network holds it back. */
void *publisher_claim(feed_publisher *self, size_t max, int64_t now_ns);
/* Adds the claimed message to the open datagram, which goes out when it is full or flushed. */
void publisher_commit(feed_publisher *self, size_t length);
void publisher_flush(feed_publisher *self, int64_t now_ns);
/* Whether a claim of any size would succeed, unless the network then refuses. */
bool publisher_is_writable(const feed_publisher *self, int64_t now_ns);
/* When pacing next allows a datagram. */
int64_t publisher_paced_until(const feed_publisher *self);

void publisher_input(feed_publisher *self, const void *datagram, size_t size, int64_t now_ns);
/* Sends the repairs, heartbeat or held datagram that are due. */
void publisher_tick(feed_publisher *self, int64_t now_ns);
int64_t publisher_deadline(const feed_publisher *self);

/* Asks for everyone's report. True once every subscriber that has been heard lately has all the messages. */
bool publisher_finish(feed_publisher *self, int64_t now_ns);
/* How many subscribers have been heard lately, and by how many packets the last of them trails. */
size_t publisher_audience(feed_publisher *self, int64_t now_ns, uint64_t *lag);
