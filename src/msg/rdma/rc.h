/*
 * A connection's bytes over a reliable (RC) queue pair. connect.c sets it up, and rc.c moves the data.
 *
 * A SEND holds up to one slot: either bytes of the stream, or a lone message. That stands for the whole data frame
 * which would carry it, so neither header nor padding is sent, and the receiver makes them up if it needs them.
 *
 * The immediate word is little-endian. Bit 0 is RC_STREAM. The rest returns credit: it is the number of receives that
 * the sender has posted again since the start, modulo 2^31. A lone message has the word only when that number has
 * changed, and with no data it goes on an empty SEND. So a SEND never finds the receiver not ready, and the queue pair
 * runs with no retries for that.
 */
#pragma once

#include "msg/conn.h"
#include "msg/rdma/pair.h"

enum { RC_SLOT_SIZE = 1024, RC_DEPTH = 64 };
enum { RC_LONE_MESSAGE = 0, RC_STREAM = 1 };

typedef struct {
    pair rings;
    conn base;
    /* A small lone message needs no bookkeeping until the counts of sends and of reads reach these. */
    uint32_t plain_sends_end, plain_reads_end;
    struct ibv_send_wr request;
    struct ibv_sge buffer;
    struct ibv_wc completion;

    uint32_t peer_depth;
    uint32_t credit_announced; /* the last count sent in an immediate word */
    uint32_t read_offset;      /* within the bytes that the oldest unread slot stands for */
    bool connected;            /* the peer may have to be told of a hang-up */
    bool open;                 /* connected, and not failed */
    bool blocked;              /* the owner waits for room to write... */
    bool draining;             /* ...or, with this too, for its sends to finish */
    ctx_task chores;
    ctx_timer probe;
    uint32_t sends_at_probe;
    int64_t copied_sends, credit_sends, probes, stalls;

    /* For connect.c. */
    list_node waiting;
    uint32_t depth;
    int tos;
    int64_t ack_timeout_ns;
} rc_conn;

static inline rc_conn *rc_of(conn *base)
{
    return CONTAINER_OF(base, rc_conn, base);
}

static inline rc_conn *rc_of_handle(cm_handle *handle)
{
    return CONTAINER_OF(handle, rc_conn, rings.cm);
}

/* Free it with conn_close. */
int rc_new(tw_ctx *ctx, rc_conn **out);
/* The connection is established, so it may send. */
void rc_start(rc_conn *self);
