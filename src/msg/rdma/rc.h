/*
 * A connection's bytes over a reliable (RC) queue pair. connect.c sets it up, and rc.c moves the data.
 *
 * A SEND holds up to one slot: either bytes of the stream, or a lone message. That stands for the whole data frame
 * which would carry it, so neither header nor padding is sent, and the receiver makes them up if it needs them.
 *
 * The immediate word is little-endian. Its low two bits are an rc_kind. The rest returns credit: it is the number of
 * receives that the sender has posted again since the start, modulo 2^30. A lone message has the word only when that
 * number has changed, and with no data it goes on an empty SEND. So a SEND never finds the receiver not ready, and the
 * queue pair runs with no retries for that.
 *
 * Each direction may move, once, from SENDs to WRITEs into the reader's ring: see ring.h.
 */
#pragma once

#include "msg/conn.h"
#include "msg/rdma/pair.h"
#include "msg/rdma/ring.h"

enum { RC_SLOT_SIZE = 1024, RC_DEPTH = 64 };
typedef enum { RC_LONE_MESSAGE, RC_STREAM, RC_NOTE, RC_BELL } rc_kind;
enum { RC_KIND_BITS = 2 };

typedef struct {
    pair rings;
    conn base;
    /* A small lone message needs no bookkeeping until the counts of sends and of reads reach these. */
    uint32_t plain_sends_end, plain_reads_end;
    uint32_t plain_size_max; /* of such a SEND; 0 once data goes by WRITE */
    struct ibv_send_wr request, *refused;
    struct ibv_sge buffer;
    struct ibv_wc completion;

    uint32_t peer_depth;
    uint32_t credit_announced; /* the last count sent in an immediate word */
    uint32_t read_offset;      /* within the bytes that the oldest unread slot stands for */
    bool open;                 /* connected, and not failed */
    bool blocked;              /* the owner waits for room to write... */
    bool draining;             /* ...or, with this too, for its sends to finish */
    ctx_task chores;
    ctx_timer probe;
    uint32_t sends_at_probe;
    int64_t copied_sends, credit_sends, probes, stalls, notes;
    rc_ring ring;

    /* For connect.c and listen.c. */
    struct rc_acceptor *acceptor;
    list_node waiting;
    bool dials, offers_ring, peer_offers_ring;
    uint32_t depth;
    int tos;
    int64_t ack_timeout_ns;
    struct sockaddr_storage target;
    url_address from;
} rc_conn;

static inline rc_conn *rc_of(conn *base)
{
    return CONTAINER_OF(base, rc_conn, base);
}

static inline rc_conn *rc_of_pair(pair *rings)
{
    return CONTAINER_OF(rings, rc_conn, rings);
}

static inline rc_kind rc_kind_of(uint32_t immediate)
{
    return (rc_kind)(immediate & ((1 << RC_KIND_BITS) - 1));
}

/* Whether data goes by WRITE in both directions. The connection's owner is notified when that begins. */
static inline bool rc_is_one_sided(const rc_conn *self)
{
    return self->ring.reading && self->ring.writing;
}

/* On either thread. Free it with conn_close. */
int rc_new(poller *owner, const pair_kind *kind, rc_conn **out);
/* For its pair_kind. */
void rc_on_ready(pair *rings);
void rc_on_progress(pair *rings);
void rc_on_closed(pair *rings);

/* Posts read slots again, and sends any credit or note that is owed. */
void rc_settle(rc_conn *self);

/* In ring.c. */

/* Exposes a ring to the peer, if both ends want that and the card allows it. */
void ring_offer(rc_conn *self);
/* The caller must send it. */
ring_note ring_make_note(rc_conn *self);
void ring_take_note(rc_conn *self, const char *bytes, size_t size);
