/*
 * The far end on DPDK's memif. That link loses nothing, so this answers TCP with no more state than the two sequence
 * numbers. ARP is left to the kernel behind the tap.
 */
#include <limits.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "base/clock.h"
#include "bench/wire/paths.h"
#include "net/stack/packet.h"

enum { TCP_HEAD = sizeof(tcp_frame) - TRANSPORT_AT, UDP_HEAD = sizeof(udp_frame) - TRANSPORT_AT };

typedef struct {
    far_port port;
    const net_frames *frames;
    struct device *device;
    udp_frame tick;
    tcp_frame reply; /* with the next numbers; all zero until the trader calls */
    bool has_data;
    int64_t tick_ns; /* or 0 once it has been asked for */
} memif_port;

void memif_write_arguments(char *out, size_t size, const wire_lane *lane, bool is_far)
{
    snprintf(out, size, "--no-huge --no-pci -m 64 --vdev=net_memif,role=%s,socket-abstract=no,socket=%s/memif",
             is_far ? "server" : "client", lane->folder);
}

static void finish_ip(ipv4_head *ip, size_t transport_size)
{
    ip->size = htons((uint16_t)(sizeof *ip + transport_size));
    ip->checksum = checksum_of(ip, sizeof *ip, 0);
}

static int send_tick(far_port *base, const void *data, size_t size)
{
    memif_port *self = (memif_port *)base;
    self->tick_ns = clock_wall_ns();
    udp_frame *frame = self->frames->claim(self->device);
    if (!frame)
        return error_set(-ENOBUFS, "memif has no room for a tick");
    *frame = self->tick;
    frame->size = htons((uint16_t)(UDP_HEAD + size));
    finish_ip(&frame->ip, UDP_HEAD + size);
    memcpy(frame + 1, data, size);
    frame->checksum = transport_checksum(&frame->ip, (char *)frame + TRANSPORT_AT, UDP_HEAD + size);
    self->frames->send(self->device, sizeof *frame + size);
    return 0;
}

static int tick_stamp(far_port *base, int64_t *stamp_ns)
{
    memif_port *self = (memif_port *)base;
    *stamp_ns = self->tick_ns;
    self->tick_ns = 0;
    return *stamp_ns != 0;
}

static int send_segment(memif_port *self, uint8_t flags, const void *data, size_t size)
{
    tcp_frame *frame = self->frames->claim(self->device);
    if (!frame)
        return error_set(-ENOBUFS, "memif has no room for a report");
    *frame = self->reply;
    frame->flags = flags;
    finish_ip(&frame->ip, TCP_HEAD + size);
    memcpy(frame + 1, data, size);
    frame->checksum = transport_checksum(&frame->ip, (char *)frame + TRANSPORT_AT, TCP_HEAD + size);
    self->frames->send(self->device, sizeof *frame + size);
    self->reply.seq = htonl(ntohl(self->reply.seq) + (uint32_t)size + !!(flags & TH_SYN));
    return 0;
}

static int write_report(far_port *base, const void *data, size_t size)
{
    return send_segment((memif_port *)base, TH_ACK | TH_PUSH, data, size);
}

static int accept_call(memif_port *self, const tcp_frame *call)
{
    self->reply = (tcp_frame){.ethernet.type = call->ethernet.type,
                              .ip = {IPV4_PLAIN, .ttl = 1, IPPROTO_TCP, .from = call->ip.to, call->ip.from},
                              .from_port = call->to_port,
                              .to_port = call->from_port,
                              .ack = htonl(ntohl(call->seq) + 1),
                              .words = TCP_HEAD / 4 << 4,
                              .window = UINT16_MAX};
    memcpy(self->reply.ethernet.to, call->ethernet.from, MAC_SIZE);
    memcpy(self->reply.ethernet.from, call->ethernet.to, MAC_SIZE);
    return send_segment(self, TH_SYN | TH_ACK, "", 0);
}

static int read_orders(far_port *base, void *buffer, size_t room, int64_t *stamp_ns)
{
    memif_port *self = (memif_port *)base;
    size_t size;
    if (!self->has_data)
        self->frames->chores(self->device, clock_now_ns());
    const tcp_frame *frame;
    while ((frame = self->frames->receive(self->device, &size)) &&
           (!flow_of_frame((const udp_frame *)frame, size) || frame->ip.protocol != IPPROTO_TCP))
        if (!self->has_data)
            self->frames->decline(self->device);
    if (!frame)
        return 0;
    if (frame->flags & TH_SYN)
        return accept_call(self, frame);
    size_t head = (size_t)(frame->words >> 4) * 4, length = ntohs(frame->ip.size) - sizeof frame->ip;
    const char *segment = (const char *)frame + TRANSPORT_AT;
    if (TRANSPORT_AT + length > size || head > length || length - head > room ||
        transport_checksum(&frame->ip, segment, length) != 0)
        return error_set(-ECHILD, "the trader sent a damaged segment");
    if (frame->seq != self->reply.ack || length == head)
        return 0;
    memcpy(buffer, segment + head, length - head);
    self->reply.ack = htonl(ntohl(frame->seq) + (uint32_t)(length - head));
    self->has_data = true;
    *stamp_ns = clock_wall_ns();
    return (int)(length - head);
}

static void close_port(far_port *base)
{
    memif_port *self = (memif_port *)base;
    if (self->device)
        self->frames->close(self->device);
    free(self);
}

int memif_port_open(const wire_lane *lane, bool uses_hardware, far_port **out)
{
    (void)uses_hardware;
    const net_module *module;
    TRY(net_load(NET_DPDK, NULL, &module));
    memif_port *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    uint32_t group = ntohl(lane->group.s_addr);
    *self = (memif_port){
        .port = {send_tick, tick_stamp, read_orders, write_report, NULL, close_port},
        .frames = &module->frames,
        .tick = {
            .ethernet = {{1, 0, 0x5e, group >> 16 & 0x7f, group >> 8 & 0xff, group & 0xff}, {2}, htons(ETHERNET_IPV4)},
            .ip = {IPV4_PLAIN, .ttl = 1, IPPROTO_UDP, .from = lane->far.s_addr, lane->group.s_addr},
            .from_port = htons(lane->port),
            .to_port = htons(lane->port)}};
    *out = &self->port;
    char arguments[2 * PATH_MAX];
    memif_write_arguments(arguments, sizeof arguments, lane, true);
    net_config config = {.kind = NET_DPDK, .dpdk_arguments = arguments};
    return net_result(module, self->frames->open(&config, lane->interface, &self->device));
}
