/* The headers of the frames that the stack reads and writes: IPv4 with no options, on Ethernet with no tag. */
#pragma once

#include <netinet/in.h>
#include <string.h>

#include "net/net.h"

enum { MAC_SIZE = 6, ETHERNET_IPV4 = 0x0800, IPV4_PLAIN = 0x45, IPV4_FRAGMENT_BITS = 0x3fff, IPV4_WHOLE = 0x4000 };

/* Every number is in network order. */
typedef struct __attribute__((packed)) {
    uint8_t to[MAC_SIZE], from[MAC_SIZE];
    uint16_t type;
} ethernet_head;

typedef struct __attribute__((packed)) {
    uint8_t version, tos;
    uint16_t size, id, fragment;
    uint8_t ttl, protocol;
    uint16_t checksum;
    uint32_t from, to;
} ipv4_head;

/* A TCP segment starts with the same two ports. */
typedef struct __attribute__((packed, may_alias)) {
    ethernet_head ethernet;
    ipv4_head ip;
    uint16_t from_port, to_port, size, checksum;
} udp_frame;

typedef struct __attribute__((packed, may_alias)) tcp_frame {
    ethernet_head ethernet;
    ipv4_head ip;
    uint16_t from_port, to_port;
    uint32_t seq, ack;
    uint8_t words, flags;
    uint16_t window, checksum, urgent;
} tcp_frame;

enum {
    FRAME_MAX = sizeof(ethernet_head) + NET_MTU_MAX,
    FRAME_MIN = 60,
    TRANSPORT_AT = sizeof(ethernet_head) + sizeof(ipv4_head),
};

/* Where a frame is going, as one word. It is never 0. xdp/filter.c makes the same word in the kernel. */
static inline uint64_t flow_of(uint8_t protocol, uint32_t address, uint16_t port)
{
    return (uint64_t)protocol << 48 | (uint64_t)port << 32 | address;
}

/* 0 for a frame that only the kernel can read. */
static inline uint64_t flow_of_frame(const udp_frame *frame, size_t size)
{
    if (size < sizeof *frame || frame->ethernet.type != htons(ETHERNET_IPV4) || frame->ip.version != IPV4_PLAIN ||
        frame->ip.fragment & htons(IPV4_FRAGMENT_BITS))
        return 0;
    return flow_of(frame->ip.protocol, frame->ip.to, frame->to_port);
}

/* The Internet checksum of `data`, which starts at an even place, and of a partial `sum`. Right data give 0. */
static inline uint16_t checksum_of(const void *data, size_t size, uint64_t sum)
{
    const uint8_t *at = data;
    uint64_t word, carries = 0;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        carries += __builtin_add_overflow(sum, word, &sum);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | at[size - 1];
    carries += __builtin_add_overflow(sum, word, &sum);
    sum = (sum >> 32) + (uint32_t)sum + carries;
    for (int i = 0; i < 3; i++)
        sum = (sum >> 16) + (uint16_t)sum;
    return (uint16_t)~sum;
}

/* Of a TCP segment or a UDP datagram of `size` bytes. */
static inline uint16_t transport_checksum(const ipv4_head *ip, const void *transport, size_t size)
{
    return checksum_of(transport, size, (uint64_t)ip->from + ip->to + htons((uint16_t)(size + ip->protocol)));
}

/* Fills in the size and the checksums of a segment whose `size` bytes follow it. Its checksums must be 0. */
static inline void tcp_frame_finish(tcp_frame *frame, size_t size)
{
    frame->ip.size = htons((uint16_t)(sizeof *frame - sizeof frame->ethernet + size));
    frame->ip.checksum = checksum_of(&frame->ip, sizeof frame->ip, 0);
    frame->checksum = transport_checksum(&frame->ip, (char *)frame + TRANSPORT_AT, sizeof *frame - TRANSPORT_AT + size);
}
