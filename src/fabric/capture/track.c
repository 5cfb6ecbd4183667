/* Adds each frame to its flow, and finds which two flows are one connection. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "fabric/capture/capture.h"
#include "msg/feed/wire.h"
#include "msg/session/handshake.h"

enum { PAIRING_TRIES = 256, MANAGER_QP = 1 };

/* The longest pause, 65535 quanta, lasts 3.4 ms at 10 Gb/s. After a longer silence the hold has ended. */
#define PAUSE_GAP_NS (4 * NS_PER_MS)

static bool starts_with(const frame *seen, const void *magic, size_t size)
{
    return seen->payload_size >= size && memcmp(seen->payload, magic, size) == 0;
}

static bool is_hello(const frame *seen)
{
    return starts_with(seen, &(uint64_t){HANDSHAKE_MAGIC}, sizeof(uint64_t));
}

static bool is_feed(const frame *seen)
{
    return seen->payload_size > offsetof(feed_header, kind) &&
           starts_with(seen, &(uint32_t){FEED_MAGIC}, sizeof(uint32_t));
}

/*
 * A mirror of two ports, or "tcpdump -i any", shows a packet twice. A real retransmission has a new IPv4 id, unless
 * the sender does not count its ids, so a flow must show that it does.
 */
static bool is_sniffer_copy(flow *self, const frame *seen)
{
    if (!seen->ip_id)
        return false;
    uint64_t print = (uint64_t)(seen->psn ^ seen->tcp_seq) << 32 | (uint32_t)seen->opcode << 16 | seen->ip_id;
    if (self->ip_id_varies || (self->frames == 1 && seen->ip_id > 1))
        for (size_t i = 0; i < FLOW_RECENT; i++)
            if (self->recent[i] == print)
                return true;
    self->ip_id_varies |= self->frames && (uint16_t)self->recent[(self->frames - 1) % FLOW_RECENT] != seen->ip_id;
    self->recent[self->frames % FLOW_RECENT] = print;
    return false;
}

/* Returns false for a frame that the sniffer has already shown once. */
static bool count_frame(capture *self, flow *on, const frame *seen)
{
    self->frames_by_carrier[on->carrier]++;
    if (is_sniffer_copy(on, seen)) {
        self->sniffer_copies++;
        return false;
    }
    on->frames++;
    on->bytes += seen->wire_size;
    on->ecn_marks += seen->is_marked;
    on->vlan = seen->vlan;
    /* Congestion notices have a class of their own, so that they overtake the queue that they report. */
    if (seen->dscp >= 0)
        *(seen->meaning & OP_CNP ? &self->cnp_dscps : &on->dscps) |= UINT64_C(1) << seen->dscp;
    if (seen->priority >= 0 && !(seen->meaning & OP_CNP))
        on->priorities |= UINT64_C(1) << seen->priority;
    return true;
}

static void count_ack_time(capture *self, flow *on, int64_t waited_ns)
{
    if (waited_ns < 0)
        return;
    uint64_t time_ns = (uint64_t)waited_ns;
    histogram_add(&self->ack_time_ns, time_ns);
    on->ack_time.min_ns = on->ack_time.count++ ? MIN(on->ack_time.min_ns, time_ns) : time_ns;
    on->ack_time.max_ns = MAX(on->ack_time.max_ns, time_ns);
    on->ack_time.sum_ns += time_ns;
}

static void add_datagram(flow *on, const frame *seen)
{
    on->counts.messages++;
    if (is_feed(seen)) {
        on->own = OWN_FEED;
        on->feed_repairs += seen->payload[offsetof(feed_header, kind)] == FEED_REPAIR;
    }
}

static flow *find_proposal(const flow *sender, uint32_t proposal)
{
    flow *each = sender->route->unpaired;
    for (int tries = 0; each && tries < PAIRING_TRIES; tries++, each = each->next_unpaired)
        if (each->was_proposed && each->proposal == proposal)
            return each;
    return NULL;
}

/* The connection manager's request and reply each name the sender's own QP, to which the other side will send. */
static int add_management(capture *self, const flow *on, const frame *seen)
{
    enum { CLASS_CM = 7, CM_REQUEST = 0x10, CM_REPLY = 0x13, HEADER_SIZE = 24, REQUEST_QP_AT = 32, REPLY_QP_AT = 12 };
    if (seen->payload_size < HEADER_SIZE + REQUEST_QP_AT + 3 || seen->payload[1] != CLASS_CM)
        return 0;
    const uint8_t *body = seen->payload + HEADER_SIZE;
    uint16_t attribute = load_be16(seen->payload + 16);
    flow *forth, *back;
    if (attribute == CM_REQUEST) {
        back = flows_find_back(&self->flows, on, load_be24(body + REQUEST_QP_AT));
        if (back && back->was_proposed && back->proposal == load_be32(body))
            return 0;
        TRY(flows_start(&self->flows, seen, true, load_be24(body + REQUEST_QP_AT), &back));
        back->was_proposed = true;
        back->proposal = load_be32(body);
        flow_offer(back);
    } else if (attribute == CM_REPLY && (forth = find_proposal(on, load_be32(body + 4)))) {
        TRY(flows_start(&self->flows, seen, true, load_be24(body + REPLY_QP_AT), &back));
        flow_pair(forth, back);
    }
    return 0;
}

/* A packet names only the QP that it goes to. So, with the set-up unseen, an answer is matched by its PSN. */
static void pair_by_psn(flow *answering, const frame *seen)
{
    flow *match = NULL, *each = answering->route->back ? answering->route->back->unpaired : NULL;
    for (int tries = 0; each && tries < PAIRING_TRIES; tries++, each = each->next_unpaired) {
        if (each == answering || !each->requests || !sequence_expects(each->requests, seen))
            continue;
        if (match)
            return; /* a wrong guess would invent loss */
        match = each;
    }
    if (match)
        flow_pair(answering, match);
}

static void add_response(capture *self, flow *on, const frame *seen)
{
    answer_kind kind = answer_kind_of(seen);
    on->carried.naks += kind == ANSWER_SEQUENCE_NAK || kind == ANSWER_FATAL_NAK;
    on->carried.rnr_naks += kind == ANSWER_RNR;
    if (kind == ANSWER_FATAL_NAK) {
        on->carried.fatal_naks++;
        on->carried.fatal_code = seen->syndrome & 31;
    }
    if (!on->peer)
        pair_by_psn(on, seen);
    if (on->peer && on->peer->requests)
        count_ack_time(self, on->peer, sequence_answer(on->peer->requests, seen, &on->peer->counts));
}

static int add_request(flow *on, const frame *seen)
{
    if (!on->requests && !(on->requests = calloc(1, sizeof *on->requests)))
        return error_set(-ENOMEM, "not enough memory for the flows");
    if (!on->peer)
        flow_offer(on);
    if (seen->meaning & OP_SEND && is_hello(seen))
        on->own = OWN_LINK;
    sequence_request(on->requests, seen, &on->counts);
    return 0;
}

static int add_rdma(capture *self, const frame *seen)
{
    self->rdma_frames++;
    self->grh_frames += seen->has_grh;
    flow *on = flows_find(&self->flows, seen, seen->qp);
    if (!on)
        TRY(flows_start(&self->flows, seen, false, seen->qp, &on));
    if (!count_frame(self, on, seen))
        return 0;
    on->is_connected |= !!(seen->meaning & (OP_REQUEST | OP_RESPONSE));
    on->carried.cnps += !!(seen->meaning & OP_CNP);
    if (seen->meaning & OP_REQUEST)
        return add_request(on, seen);
    if (seen->meaning & OP_RESPONSE) {
        add_response(self, on, seen);
    } else if (seen->meaning & OP_SEND) {
        add_datagram(on, seen);
        return seen->qp == MANAGER_QP ? add_management(self, on, seen) : 0;
    }
    return 0;
}

enum { MPA_HEADER_SIZE = 20 };

static bool is_iwarp_start(const frame *seen)
{
    return seen->payload_size >= MPA_HEADER_SIZE &&
           (starts_with(seen, "MPA ID Req Frame", 16) || starts_with(seen, "MPA ID Rep Frame", 16));
}

/* An iWARP record is a length, that many bytes, padding to 4 and a CRC. Its third byte says if a message ends. */
static void count_iwarp_messages(flow *on, const frame *seen)
{
    enum { DDP_LAST = 0x40 };
    for (uint32_t at; (at = on->tcp.next_record - seen->tcp_seq) < seen->tcp_size;) {
        if ((size_t)at + 3 > seen->payload_size)
            return;
        on->counts.messages += !!(seen->payload[at + 2] & DDP_LAST);
        on->tcp.next_record += (uint32_t)align_up(2U + load_be16(seen->payload + at), 4) + 4;
    }
}

static void add_segment(flow *on, const frame *seen)
{
    uint32_t end = seen->tcp_seq + seen->tcp_size;
    if (on->tcp.has_records && !on->tcp.has_markers)
        count_iwarp_messages(on, seen);
    if (!on->tcp.started || (int32_t)(end - on->tcp.next) > 0) {
        on->tcp.started = true;
        on->tcp.next = end;
        if (!on->tcp.timed_ns) {
            on->tcp.timed_ns = seen->time_ns;
            on->tcp.timed_end = end;
        }
    } else if (seen->tcp_size > 1 || end != on->tcp.next) { /* a keepalive repeats the last byte */
        on->counts.retransmits++;
        on->counts.resent++;
    }
}

static int start_tcp(capture *self, const frame *seen, uint32_t id, flow **out)
{
    flow *forth, *back;
    TRY(flows_start(&self->flows, seen, false, id, &forth));
    TRY(flows_start(&self->flows, seen, true, id << 16 | id >> 16, &back));
    flow_pair(forth, back);
    forth->is_connected = back->is_connected = true;
    if (is_hello(seen))
        forth->own = OWN_LINK;
    else
        forth->carrier = back->carrier = CARRIER_IWARP;
    *out = forth;
    return 0;
}

/* Other TCP connections get no flow, and so cost no memory. */
static int add_tcp(capture *self, const frame *seen)
{
    enum { MPA_MARKERS = 0x80 };
    uint32_t id = (uint32_t)seen->source_port << 16 | seen->destination_port;
    flow *on = flows_find(&self->flows, seen, id);
    if (!on && (is_hello(seen) || is_iwarp_start(seen)))
        TRY(start_tcp(self, seen, id, &on));
    if (!on || !count_frame(self, on, seen))
        return 0;
    if (seen->tcp_flags & TCP_FLAG_SYN) {
        memset(&on->tcp, 0, sizeof on->tcp);
        return 0;
    }
    if (!on->tcp.started && is_iwarp_start(seen)) {
        on->tcp.has_records = true;
        on->tcp.next_record = seen->tcp_seq + MPA_HEADER_SIZE + load_be16(seen->payload + 18);
        /* The flag asks the other side to put markers among its records, and we do not follow those. */
        on->peer->tcp.has_markers = seen->payload[16] & MPA_MARKERS;
    }
    if (seen->tcp_size)
        add_segment(on, seen);
    flow *answered = on->peer;
    if (seen->tcp_flags & TCP_FLAG_ACK && answered->tcp.timed_ns &&
        (int32_t)(seen->tcp_ack - answered->tcp.timed_end) >= 0) {
        count_ack_time(self, answered, seen->time_ns - answered->tcp.timed_ns);
        answered->tcp.timed_ns = 0;
    }
    return 0;
}

static int add_udp_feed(capture *self, const frame *seen)
{
    flow *on = flows_find(&self->flows, seen, seen->destination_port);
    if (!on)
        TRY(flows_start(&self->flows, seen, false, seen->destination_port, &on));
    if (count_frame(self, on, seen))
        add_datagram(on, seen);
    return 0;
}

static void add_pause(pause_record *self, const frame *seen, uint8_t priority_bit)
{
    if (seen->resumed & priority_bit)
        self->is_held = false;
    if (!(seen->priorities & priority_bit))
        return;
    if (!self->is_held || seen->time_ns - self->last_ns > PAUSE_GAP_NS)
        self->held_since_ns = seen->time_ns;
    self->is_held = true;
    self->count++;
    self->last_ns = seen->time_ns;
    self->longest_hold_ns = MAX(self->longest_hold_ns, seen->time_ns - self->held_since_ns);
    memcpy(self->sender, seen->source_mac, MAC_SIZE);
}

static void add_dcbx(capture *self, const frame *seen)
{
    self->dcbx.frames++;
    self->dcbx.priorities |= seen->priorities;
    if (seen->is_willing)
        return;
    if (self->dcbx.has_firm)
        self->dcbx.disputed_priorities |= self->dcbx.firm_priorities ^ seen->priorities;
    self->dcbx.has_firm = true;
    self->dcbx.firm_priorities = seen->priorities;
}

int capture_add(capture *self, const frame *seen)
{
    self->first_ns = self->frames++ ? MIN(self->first_ns, seen->time_ns) : seen->time_ns;
    self->last_ns = MAX(self->last_ns, seen->time_ns);
    self->sniffer_drops += seen->sniffer_drops;
    switch (seen->kind) {
    case FRAME_RDMA:
        return add_rdma(self, seen);
    case FRAME_TCP:
        return add_tcp(self, seen);
    case FRAME_UDP:
        return is_feed(seen) ? add_udp_feed(self, seen) : 0;
    case FRAME_PAUSE:
        self->pause_frames++;
        add_pause(&self->link_pauses, seen, 1);
        break;
    case FRAME_PFC:
        self->pfc_frames++;
        for (int i = 0; i < PRIORITY_COUNT; i++)
            add_pause(&self->priority_pauses[i], seen, (uint8_t)(1 << i));
        break;
    case FRAME_DCBX:
        add_dcbx(self, seen);
        break;
    case FRAME_SHORT:
        self->short_frames++;
        break;
    case FRAME_OTHER:
        break;
    }
    return 0;
}

static void add_to_totals(capture *self, const flow *each)
{
    self->complaints.naks += each->carried.naks;
    self->complaints.rnr_naks += each->carried.rnr_naks;
    self->complaints.cnps += each->carried.cnps;
    self->counts.messages += each->counts.messages;
    self->counts.retransmits += each->counts.retransmits;
    self->counts.resent += each->counts.resent;
    self->counts.timeouts += each->counts.timeouts;
    self->counts.reordered += each->counts.reordered;
    self->counts.lost += each->counts.lost;
    self->counts.missed += each->counts.missed;
    self->counts.unexplained += each->counts.unexplained;
    self->ecn_marks += each->ecn_marks;
    self->own_frames += each->own ? each->frames : 0;
}

void capture_finish(capture *self)
{
    for (size_t i = 0; i < self->flows.count; i++) {
        flow *each = self->flows.items[i];
        if (each->requests)
            sequence_finish(each->requests, &each->counts);
        if (each->peer && each->peer->own == OWN_LINK)
            each->own = OWN_LINK;
        /* If the capture lacks the other direction, a retransmission may answer a NAK, so it counts as no timeout. */
        if (!each->peer || !each->peer->frames) {
            each->counts.timeouts = 0;
            if (each->counts.retransmits)
                each->counts.reordered = 0;
        }
        if (!each->peer && each->is_connected) {
            each->route->unpaired_dscps |= each->dscps;
            each->route->unpaired_priorities |= each->priorities;
        }
        add_to_totals(self, each);
    }
}

void capture_free(capture *self)
{
    flows_free(&self->flows);
}
