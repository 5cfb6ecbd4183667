#include "fabric/capture/frame.h"

#include <netinet/in.h>
#include <pcap/dlt.h>
#include <string.h>

#include "base/clock.h"

enum {
    TYPE_IPV4 = 0x0800,
    TYPE_VLAN = 0x8100,
    TYPE_IPV6 = 0x86dd,
    TYPE_MAC_CONTROL = 0x8808,
    TYPE_OUTER_VLAN = 0x88a8,
    TYPE_LLDP = 0x88cc,
    TYPE_ROCE_V1 = 0x8915,
    ROCE_V2_PORT = 4791,
};

enum { SERVICE_RC = 0, SERVICE_UC = 1, SERVICE_UD = 3, SERVICE_CNP = 4, SERVICE_XRC = 5 };

/* By the low five bits of an opcode. */
static const uint8_t operations[32] = {
    [0x00] = OP_REQUEST | OP_SEND,
    [0x01] = OP_REQUEST | OP_SEND,
    [0x02] = OP_REQUEST | OP_SEND | OP_ENDS,
    [0x03] = OP_REQUEST | OP_SEND | OP_ENDS | OP_IMMEDIATE,
    [0x04] = OP_REQUEST | OP_SEND | OP_ENDS,
    [0x05] = OP_REQUEST | OP_SEND | OP_ENDS | OP_IMMEDIATE,
    [0x06] = OP_REQUEST, /* writes */
    [0x07] = OP_REQUEST,
    [0x08] = OP_REQUEST | OP_ENDS,
    [0x09] = OP_REQUEST | OP_ENDS,
    [0x0a] = OP_REQUEST | OP_ENDS,
    [0x0b] = OP_REQUEST | OP_ENDS,
    [0x0c] = OP_REQUEST | OP_ENDS | OP_READ,
    [0x0d] = OP_RESPONSE | OP_READ | OP_SYNDROME,
    [0x0e] = OP_RESPONSE | OP_READ,
    [0x0f] = OP_RESPONSE | OP_READ | OP_SYNDROME | OP_ENDS,
    [0x10] = OP_RESPONSE | OP_READ | OP_SYNDROME | OP_ENDS,
    [0x11] = OP_RESPONSE | OP_SYNDROME, /* acknowledgements */
    [0x12] = OP_RESPONSE | OP_SYNDROME,
    [0x13] = OP_REQUEST | OP_ENDS, /* atomics */
    [0x14] = OP_REQUEST | OP_ENDS,
    [0x16] = OP_REQUEST | OP_SEND | OP_ENDS | OP_IMMEDIATE,
    [0x17] = OP_REQUEST | OP_SEND | OP_ENDS | OP_IMMEDIATE,
    [0x1c] = OP_REQUEST | OP_ENDS, /* flush and atomic write */
    [0x1d] = OP_REQUEST | OP_ENDS,
};

/* While decoding, the payload is all that has not been read yet. */
static const uint8_t *skip(frame *self, size_t size)
{
    const uint8_t *at = self->payload;
    if (self->payload_size < size) {
        self->payload_size = 0;
        return NULL;
    }
    self->payload += size;
    self->payload_size -= size;
    return at;
}

/* For a header without which the frame cannot be judged. */
static const uint8_t *take(frame *self, size_t size)
{
    const uint8_t *at = skip(self, size);
    if (!at)
        self->kind = FRAME_SHORT;
    return at;
}

static uint8_t opcode_meaning(uint8_t opcode)
{
    uint8_t operation = operations[opcode & 31];
    switch (opcode >> 5) {
    case SERVICE_RC:
    case SERVICE_UC:
    case SERVICE_XRC:
        return operation;
    case SERVICE_UD: /* a datagram's PSN counts all that its sender sends, to anyone, so gaps mean nothing */
        return operation & (OP_SEND | OP_ENDS | OP_IMMEDIATE);
    case SERVICE_CNP:
        return OP_CNP;
    default:
        return 0;
    }
}

static void decode_transport(frame *self, carrier over)
{
    const uint8_t *header = take(self, 12);
    if (!header)
        return;
    self->kind = FRAME_RDMA;
    self->carrier = over;
    self->opcode = header[0];
    self->meaning = opcode_meaning(header[0]);
    self->is_marked |= over == CARRIER_INFINIBAND && header[4] & 0x80;
    self->qp = load_be24(header + 5);
    self->wants_ack = header[8] & 0x80;
    self->psn = load_be24(header + 9);

    if (self->opcode >> 5 == SERVICE_UD)
        skip(self, 8);
    if (self->opcode >> 5 == SERVICE_XRC && self->meaning & OP_REQUEST)
        skip(self, 4);
    if (self->meaning & OP_IMMEDIATE)
        skip(self, 4);
    if (self->meaning & OP_SYNDROME && (header = take(self, 4)))
        self->syndrome = header[0];
    if (self->meaning & OP_REQUEST && self->meaning & OP_READ && (header = take(self, 16)))
        self->read_size = load_be32(header + 12);
}

static void decode_infiniband(frame *self)
{
    enum { NEXT_TRANSPORT = 2, NEXT_GRH = 3 };
    const uint8_t *route = take(self, 8);
    if (!route || (route[1] & 3) < NEXT_TRANSPORT)
        return;
    self->priority = (int8_t)(route[1] >> 4);
    memcpy(self->destination, route + 2, 2);
    memcpy(self->source, route + 6, 2);
    self->has_grh = (route[1] & 3) == NEXT_GRH;
    if (!self->has_grh || take(self, 40))
        decode_transport(self, CARRIER_INFINIBAND);
}

static void decode_udp(frame *self)
{
    const uint8_t *header = take(self, 8);
    if (!header)
        return;
    self->kind = FRAME_UDP;
    self->carrier = CARRIER_UDP;
    self->destination_port = load_be16(header + 2);
    if (self->destination_port == ROCE_V2_PORT)
        decode_transport(self, CARRIER_ROCE_V2);
}

static void decode_tcp(frame *self, size_t sent_size)
{
    const uint8_t *header = take(self, 20);
    size_t header_size = header ? (size_t)(header[12] >> 4) * 4 : 0;
    if (header_size < 20 || header_size > sent_size)
        return;
    skip(self, header_size - 20);
    self->kind = FRAME_TCP;
    self->carrier = CARRIER_TCP;
    self->source_port = load_be16(header);
    self->destination_port = load_be16(header + 2);
    self->tcp_seq = load_be32(header + 4);
    self->tcp_ack = load_be32(header + 8);
    self->tcp_flags = header[13];
    self->tcp_size = (uint32_t)(sent_size - header_size);
}

static void decode_over_ip(frame *self, uint8_t protocol, uint8_t tos, size_t sent_size)
{
    self->dscp = (int8_t)(tos >> 2);
    self->is_marked = (tos & 3) == ECN_CONGESTED;
    self->payload_size = MIN(self->payload_size, sent_size);
    if (protocol == IPPROTO_UDP)
        decode_udp(self);
    else if (protocol == IPPROTO_TCP)
        decode_tcp(self, sent_size);
}

static void decode_ipv4(frame *self)
{
    const uint8_t *header = take(self, 20);
    size_t header_size = header ? (size_t)(header[0] & 15) * 4 : 0;
    if (header_size < 20 || load_be16(header + 6) & 0x1fff /* a later fragment */ || !take(self, header_size - 20))
        return;
    memset(self->source + 10, 0xff, 2);
    memset(self->destination + 10, 0xff, 2);
    memcpy(self->source + 12, header + 12, 4);
    memcpy(self->destination + 12, header + 16, 4);
    self->ip_id = load_be16(header + 4);
    /* With segmentation offload the length may be left at 0. */
    size_t total = load_be16(header + 2);
    decode_over_ip(self, header[9], header[1], total >= header_size ? total - header_size : self->payload_size);
}

/* A GRH has the layout of an IPv6 header. */
static const uint8_t *take_ipv6_header(frame *self)
{
    const uint8_t *header = take(self, 40);
    if (header) {
        memcpy(self->source, header + 8, ADDRESS_SIZE);
        memcpy(self->destination, header + 24, ADDRESS_SIZE);
    }
    return header;
}

static void decode_ipv6(frame *self)
{
    const uint8_t *header = take_ipv6_header(self);
    if (!header)
        return;
    uint8_t next = header[6];
    size_t sent_size = load_be16(header + 4);
    while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) {
        const uint8_t *extension = take(self, 8);
        if (!extension || !take(self, (size_t)extension[1] * 8))
            return;
        next = extension[0];
        sent_size -= MIN(sent_size, (size_t)extension[1] * 8 + 8);
    }
    decode_over_ip(self, next, (uint8_t)(load_be16(header) >> 4), sent_size);
}

static void decode_mac_control(frame *self)
{
    enum { CONTROL_PAUSE = 0x0001, CONTROL_PFC = 0x0101 };
    const uint8_t *header = take(self, 4), *times;
    if (header && load_be16(header) == CONTROL_PAUSE) {
        self->kind = FRAME_PAUSE;
        self->priorities = load_be16(header + 2) ? 0xff : 0;
    } else if (header && load_be16(header) == CONTROL_PFC && (times = take(self, 2 * PRIORITY_COUNT))) {
        self->kind = FRAME_PFC;
        for (int i = 0; i < PRIORITY_COUNT; i++)
            *(load_be16(times + 2 * i) ? &self->priorities : &self->resumed) |= (uint8_t)(header[3] & 1 << i);
    }
}

static void decode_lldp(frame *self)
{
    enum { TLV_ORGANISATION = 127, IEEE_PFC = 0x0080c20b };
    for (const uint8_t *header; (header = skip(self, 2)) && header[0] >> 1;) {
        size_t size = load_be16(header) & 511;
        const uint8_t *value = skip(self, size);
        if (value && header[0] >> 1 == TLV_ORGANISATION && size >= 6 && load_be32(value) == IEEE_PFC) {
            self->kind = FRAME_DCBX;
            self->is_willing = value[4] & 0x80;
            self->priorities = value[5];
        }
    }
}

static void decode_by_type(frame *self, uint16_t type)
{
    while (type == TYPE_VLAN || type == TYPE_OUTER_VLAN) {
        const uint8_t *tag = take(self, 4);
        if (!tag)
            return;
        if (self->vlan < 0) { /* switches queue by the outer tag */
            self->vlan = (int16_t)(load_be16(tag) & 0xfff);
            self->priority = (int8_t)(tag[0] >> 5);
        }
        type = load_be16(tag + 2);
    }
    if (type == TYPE_IPV4)
        decode_ipv4(self);
    else if (type == TYPE_IPV6)
        decode_ipv6(self);
    else if (type == TYPE_MAC_CONTROL)
        decode_mac_control(self);
    else if (type == TYPE_LLDP)
        decode_lldp(self);
    else if (type == TYPE_ROCE_V1 && take_ipv6_header(self))
        decode_transport(self, CARRIER_ROCE_V1);
}

static void decode_link(frame *self, size_t header_size, size_t source_at, size_t type_at)
{
    const uint8_t *header = take(self, header_size);
    if (header) {
        self->source_mac = header + source_at;
        decode_by_type(self, load_be16(header + type_at));
    }
}

static void decode_ethernet(frame *self)
{
    decode_link(self, 14, 6, 12);
}

static void decode_cooked(frame *self)
{
    decode_link(self, 16, 6, 14);
}

static void decode_cooked_v2(frame *self)
{
    decode_link(self, 20, 12, 0);
}

static void decode_raw_ip(frame *self)
{
    decode_by_type(self, self->payload_size && self->payload[0] >> 4 == 6 ? TYPE_IPV6 : TYPE_IPV4);
}

static void decode_erf(frame *self)
{
    enum { ERF_ETHERNET = 2, ERF_INFINIBAND = 21, ERF_MORE_HEADERS = 0x80 };
    const uint8_t *header = take(self, 16);
    if (!header)
        return;
    for (const uint8_t *last = header + 8; *last & ERF_MORE_HEADERS;)
        if (!(last = take(self, 8)))
            return;
    int type = header[8] & ~ERF_MORE_HEADERS;
    if (type != ERF_INFINIBAND && type != ERF_ETHERNET)
        return;
    /* Its own clock, in seconds as 32.32 bits, is finer than that of the file around it. */
    uint64_t stamp;
    memcpy(&stamp, header, sizeof stamp);
    self->time_ns = (int64_t)((stamp >> 32) * NS_PER_S + ((stamp & UINT32_MAX) * NS_PER_S >> 32));
    self->sniffer_drops = load_be16(header + 12);
    self->wire_size = load_be16(header + 14);
    if (type == ERF_INFINIBAND)
        decode_infiniband(self);
    else if (take(self, 2))
        decode_ethernet(self);
}

typedef void link_decoder(frame *self);

static link_decoder *decoder_of(int link_type)
{
    static const struct {
        int type;
        link_decoder *decode;
    } links[] = {
        {DLT_EN10MB, decode_ethernet},       {DLT_ERF, decode_erf},
        {DLT_INFINIBAND, decode_infiniband}, {DLT_LINUX_SLL, decode_cooked},
        {DLT_LINUX_SLL2, decode_cooked_v2},  {DLT_RAW, decode_raw_ip},
    };
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (links[i].type == link_type)
            return links[i].decode;
    return NULL;
}

bool frame_reads_link(int link_type)
{
    return decoder_of(link_type) != NULL;
}

void frame_decode(frame *out, int link_type, const uint8_t *bytes, size_t size, uint32_t wire_size, int64_t time_ns)
{
    *out = (frame){.time_ns = time_ns,
                   .wire_size = wire_size,
                   .vlan = -1,
                   .priority = -1,
                   .dscp = -1,
                   .payload = bytes,
                   .payload_size = size};
    link_decoder *decode = decoder_of(link_type);
    if (decode)
        decode(out);
}
