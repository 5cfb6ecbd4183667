/*
 * The multicast subscriber as a pure state machine: it makes no system call, reads no clock, and allocates only at
 * the start. It puts datagrams in order, drops repeats, asks for what is missing and follows publisher restarts.
 * A and B sides need nothing more: whichever copy of a datagram comes first is kept.
 */
#pragma once

#include "base/random.h"
#include "msg/feed/wire.h"
#include "tickwire/msg.h"

typedef struct {
    feed_wire wire;
    uint64_t id;                 /* random; it also seeds the delays that keep subscribers from asking together */
    size_t window, max_datagram; /* how many datagrams it can hold, and their largest size */
    int64_t repair_timeout_ns;   /* how long to go on asking with no result; -1: for ever */
} subscriber_config;

typedef struct {
    feed_header *datagram; /* NULL while it is missing */
    uint32_t size, asked;
    int64_t ask_ns;
} window_slot;

typedef struct {
    subscriber_config config;
    random_source random;
    int64_t joined_ns;
    char *pool;
    feed_header **spare; /* a stack, so that a feed without gaps keeps using the same few cache lines */
    size_t spare_count;
    window_slot *slots;

    uint64_t session; /* 0 until a publisher is heard */
    /* Packets: next <= complete <= end. Those before `complete` have come, or have been given up. */
    uint64_t next, complete, end, lost_below;
    uint64_t next_seq, end_seq;
    size_t stored;
    window_slot reading; /* the datagram whose messages are being given out */
    size_t read_offset;
    window_slot successor; /* a new publisher's first datagram, held until the old one's messages are out */
    bool successor_is_late, in_gap;
    uint64_t rival; /* an earlier session that is still heard, and since when with no word from ours */
    int64_t rival_since_ns;
    unsigned later_version; /* of the first datagram that was too new to read, or 0 */

    int64_t now_ns, heard_ns, ask_ns, asked_ns, stalled_ns, report_ns;
    int64_t received, gaps, lost, restarts, requests, suppressed, repaired, duplicates, overruns, rejected;
} feed_subscriber;

/* `self` is zeroed. Release it even if this fails. */
int subscriber_init(feed_subscriber *self, const subscriber_config *config, int64_t now_ns);
void subscriber_release(feed_subscriber *self);

/* Where to put the next datagram, or NULL until more messages have been taken: the network can hold it meanwhile. */
void *subscriber_buffer(const feed_subscriber *self);
/* Takes the datagram in that buffer. True if it brought new messages. */
bool subscriber_input(feed_subscriber *self, size_t size, int64_t now_ns);
/* Asks for what is missing, gives up, or reports, as is due. */
void subscriber_tick(feed_subscriber *self, int64_t now_ns);
int64_t subscriber_deadline(const feed_subscriber *self);

/* 0 with a message that is valid until the next call, -EAGAIN, -EOVERFLOW or -ESTALE. It sets no sentence. */
int subscriber_next(feed_subscriber *self, tw_msg *msg);
/* Whether subscriber_next would not give -EAGAIN. */
bool subscriber_has_news(const feed_subscriber *self);
/* Tells the publisher not to wait for us. */
void subscriber_leave(feed_subscriber *self);
