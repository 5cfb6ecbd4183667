/* Decodes the headers of one captured frame. It keeps no state, and never reads past the captured bytes. */
#pragma once

#include "base/common.h"

typedef enum {
    CARRIER_INFINIBAND,
    CARRIER_ROCE_V1,
    CARRIER_ROCE_V2,
    CARRIER_IWARP, /* the decoder says CARRIER_TCP: only a connection's first bytes tell them apart */
    CARRIER_TCP,
    CARRIER_UDP,
    CARRIER_COUNT,
} carrier;

typedef enum {
    FRAME_OTHER,
    FRAME_SHORT, /* it ends within a header that we need */
    FRAME_RDMA,  /* it has a base transport header */
    FRAME_TCP,
    FRAME_UDP,
    FRAME_PAUSE,
    FRAME_PFC,
    FRAME_DCBX,
} frame_kind;

/* What an opcode means. */
enum {
    OP_REQUEST = 1,  /* it takes the next PSN of a connection */
    OP_RESPONSE = 2, /* it bears the PSN of the request that it answers */
    OP_ENDS = 4,     /* the last packet of a message */
    OP_SEND = 8,
    OP_READ = 16,
    OP_SYNDROME = 32,
    OP_IMMEDIATE = 64, /* or a key to invalidate, which is as long */
    OP_CNP = 128,
};

enum { ADDRESS_SIZE = 16, MAC_SIZE = 6, PRIORITY_COUNT = 8, ECN_CONGESTED = 3, TCP_FLAG_SYN = 2, TCP_FLAG_ACK = 16 };

typedef struct {
    frame_kind kind;
    carrier carrier;
    int64_t time_ns;
    uint32_t wire_size;
    uint16_t sniffer_drops; /* before this frame, if the format says */

    /* A GID or an IPv6 address; an IPv4 address in its mapped form; or a LID in the first two bytes. */
    uint8_t source[ADDRESS_SIZE], destination[ADDRESS_SIZE];
    const uint8_t *source_mac; /* NULL if the link type has none */
    int16_t vlan;              /* these three are -1 if absent */
    int8_t priority;           /* the VLAN tag's, or InfiniBand's SL */
    int8_t dscp;
    bool is_marked, has_grh;
    uint16_t ip_id; /* 0 if absent */

    uint8_t opcode, meaning, syndrome;
    bool wants_ack;
    uint32_t qp, psn, read_size;

    uint16_t source_port, destination_port;
    uint8_t tcp_flags;
    uint32_t tcp_seq, tcp_ack, tcp_size; /* the size as sent, which may be more than was captured */

    uint8_t priorities; /* a bit for each that a pause frame stops, or for which DCBX announces PFC */
    uint8_t resumed;    /* a bit for each that a pause frame lets go */
    bool is_willing;    /* DCBX: the sender will take its neighbour's setting */

    const uint8_t *payload;
    size_t payload_size;
} frame;

/* Link types are libpcap's DLT_ values. */
bool frame_reads_link(int link_type);
void frame_decode(frame *out, int link_type, const uint8_t *bytes, size_t size, uint32_t wire_size, int64_t time_ns);

static inline uint16_t load_be16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t load_be24(const uint8_t *at)
{
    return (uint32_t)at[0] << 16 | load_be16(at + 1);
}

static inline uint32_t load_be32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | load_be24(at + 1);
}
