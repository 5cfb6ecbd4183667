/*
 * A connection's bytes. lwIP alone keeps TCP's state. But when it would send a write at once, the frame is made here
 * from that state and goes first. lwIP then gets the same bytes, for retransmission, and its first copy is dropped.
 */
#include "net/stack/connection.h"

enum { DECOY_BYTES = 192, ETHERNET_EXPERIMENTAL = 0x88b5 };
_Static_assert(CONNECTION_INPUT >= 2 * TCP_WND, "the input holds a window, and is seldom moved");

static bool is_sent_already;
static connection *last_writer;

__attribute__((noinline)) static void send_frame(port *by, void *frame, size_t size)
{
    if (UNLIKELY(size < FRAME_MIN))
        memset((char *)frame + size, 0, FRAME_MIN - size);
    device_send(by->device, MAX(size, FRAME_MIN));
}

/* What cannot be sent is as good as lost on the way, and TCP sends it again. */
err_t segments_output(struct netif *wire, struct pbuf *packet, const ip4_addr_t *to)
{
    (void)wire, (void)to;
    uint16_t from_port;
    if (is_sent_already || packet->tot_len > NET_MTU_MAX ||
        pbuf_copy_partial(packet, &from_port, sizeof from_port, sizeof(ipv4_head)) != sizeof from_port)
        return ERR_OK;
    FOR_EACH_CONNECTION (each) {
        tcp_frame *frame = each->flow && each->head.from_port == from_port ? device_claim(each->port->device) : NULL;
        if (!frame)
            continue;
        frame->ethernet = each->head.ethernet;
        size_t size = pbuf_copy_partial(packet, (char *)frame + sizeof frame->ethernet, packet->tot_len, 0);
        send_frame(each->port, frame, sizeof frame->ethernet + size);
        break;
    }
    return ERR_OK;
}

err_t segments_input(void *argument, struct tcp_pcb *pcb, struct pbuf *bytes, err_t error)
{
    (void)pcb, (void)error;
    connection *self = argument;
    the_stack.has_news = true;
    if (!bytes) {
        connection_end(self, -EPIPE);
        return ERR_OK;
    }
    if (self->input_end + bytes->tot_len > CONNECTION_INPUT) {
        self->input_end -= self->input_start;
        memmove(self->input, self->input + self->input_start, self->input_end);
        self->input_start = 0;
    }
    self->input_end += pbuf_copy_partial(bytes, self->input + self->input_end, bytes->tot_len, 0);
    pbuf_free(bytes);
    connections_owe_ack();
    return ERR_OK;
}

bool connections_take(uint64_t flow, const tcp_frame *frame, size_t size)
{
    FOR_EACH_CONNECTION (each) {
        if (each->flow != flow)
            continue;
        if (size < sizeof *frame || frame->ip.from != each->head.ip.to || frame->from_port != each->head.to_port ||
            each->state == TCP_RESOLVING)
            return true;
        if (UNLIKELY(each->state == TCP_DIALING)) {
            size_t length = MIN(ntohs(frame->ip.size) - sizeof frame->ip, size - TRANSPORT_AT);
            each->has_seen_damage = transport_checksum(&frame->ip, (const char *)frame + TRANSPORT_AT, length) != 0;
        }
        lwip_port_input(frame, size);
        return true;
    }
    return false;
}

COLD static int failure_of(const connection *self, const char *what)
{
    if (self->error == -EPIPE)
        return error_set(-EPIPE, "the peer closed the connection");
    errno = -self->error;
    return error_errno("%s", what);
}

int connection_read(net_connection *base, void *data, size_t size)
{
    connection *self = (connection *)base;
    if (self->input_start == self->input_end)
        stack_poll(self->port, NULL, NULL);
    size = MIN(size, self->input_end - self->input_start);
    if (size == 0)
        return UNLIKELY(self->state == TCP_ENDED && self->input_start == self->input_end)
                   ? failure_of(self, "cannot read")
                   : 0;
    memcpy(data, self->input + self->input_start, size);
    self->input_start += size;
    if (self->input_start == self->input_end)
        self->input_start = self->input_end = 0;
    the_stack.has_news |= self->input_end > 0 || self->state == TCP_ENDED;
    if (self->pcb)
        tcp_recved(self->pcb, (u16_t)size);
    return (int)size;
}

/* Whether tcp_write would take it as one segment, and tcp_output would send that and nothing else. */
static bool can_go_ahead(const struct tcp_pcb *pcb, size_t size)
{
    return pcb->state == ESTABLISHED && !pcb->unsent && pcb->snd_nxt == pcb->snd_lbb && size <= pcb->mss &&
           size <= pcb->snd_wnd_max / 2 && size <= pcb->snd_buf && pcb->snd_queuelen + 1 < TCP_SND_QUEUELEN &&
           pcb->snd_nxt - pcb->lastack + size <= MIN(pcb->snd_wnd, pcb->cwnd);
}

static void write_head(const connection *self, tcp_frame *frame)
{
    const struct tcp_pcb *pcb = self->pcb;
    *frame = self->head;
    frame->seq = htonl(pcb->snd_nxt);
    frame->ack = htonl(pcb->rcv_nxt);
    frame->window = htons(TCPWND_MIN16(RCV_WND_SCALE(pcb, pcb->rcv_ann_wnd)));
}

/* Not inlined, so that warming runs the very instructions that an order does. */
__attribute__((noinline)) static tcp_frame *make_segment(connection *self, const void *data, size_t size)
{
    tcp_frame *frame = can_go_ahead(self->pcb, size) ? device_claim(self->port->device) : NULL;
    if (UNLIKELY(!frame))
        return NULL;
    self->head.ip.id++;
    write_head(self, frame);
    memcpy(frame + 1, data, size);
    tcp_frame_finish(frame, size);
    return frame;
}

/* Past its limit of segments lwIP takes nothing of a write, so a smaller one is tried. */
static int write_through_lwip(struct tcp_pcb *pcb, const void *data, size_t size)
{
    u16_t taken = (u16_t)MIN(size, tcp_sndbuf(pcb));
    while (taken > 0 && tcp_write(pcb, data, taken, TCP_WRITE_FLAG_COPY) != ERR_OK)
        taken = taken > pcb->mss ? taken / 2 : 0;
    tcp_output(pcb);
    return taken;
}

int connection_adopt(net_connection *base, const void *data, size_t size)
{
    connection *self = (connection *)base;
    if (UNLIKELY(!self->pcb))
        return failure_of(self, "cannot write");
    is_sent_already = true;
    int taken = write_through_lwip(self->pcb, data, size);
    is_sent_already = false;
    if (LIKELY((size_t)taken == size))
        return taken;
    /* The bytes have left, and could not be sent again. */
    connection_end(self, -ENOMEM);
    tcp_abort(self->pcb);
    return failure_of(self, "cannot write");
}

int connection_write(net_connection *base, const void *data, size_t size)
{
    connection *self = (connection *)base;
    if (UNLIKELY(!self->pcb))
        return failure_of(self, "cannot write");
    tcp_frame *frame = LIKELY(size > 0) ? make_segment(self, data, size) : NULL;
    if (LIKELY(frame))
        send_frame(self->port, frame, sizeof *frame + size);
    last_writer = self;
    the_stack.has_sent = true;
    return LIKELY(frame) ? connection_adopt(base, data, size) : write_through_lwip(self->pcb, data, size);
}

/* The segments all bear one IP id, which RFC 6864 allows for those that may not be fragmented. */
unsigned connection_lend(net_connection *base, size_t size, tcp_frame *head)
{
    const connection *self = (connection *)base;
    const struct tcp_pcb *pcb = self->pcb;
    *head = self->head;
    if (pcb)
        write_head(self, head);
    head->ip.id = 0;
    head->ip.fragment = htons(IPV4_WHOLE);
    if (!pcb || !can_go_ahead(pcb, size))
        return 0;
    size_t window = MIN(pcb->snd_wnd, pcb->cwnd) - (pcb->snd_nxt - pcb->lastack);
    return (unsigned)MIN(MIN(window, pcb->snd_buf) / size, (size_t)(TCP_SND_QUEUELEN - 1 - pcb->snd_queuelen));
}

void connection_pass_frame(net_connection *base, const void *frame, size_t size)
{
    port *by = ((connection *)base)->port;
    void *room = device_claim(by->device);
    if (room && size <= FRAME_MAX)
        send_frame(by, memcpy(room, frame, size), size);
}

/* A decoy is addressed to the interface itself, so a switch drops it. It holds nothing of the connection. */
void connections_warm(void)
{
    static const char nothing[DECOY_BYTES];
    connection *self = last_writer;
    tcp_frame *frame = self && self->pcb ? make_segment(self, nothing, sizeof nothing) : NULL;
    if (!frame)
        return;
    if (!the_stack.sends_decoys) {
        device_warm(self->port->device);
        return;
    }
    *frame = (tcp_frame){.ethernet.type = htons(ETHERNET_EXPERIMENTAL)};
    memcpy(frame->ethernet.to, self->port->facts.mac, MAC_SIZE);
    memcpy(frame->ethernet.from, self->port->facts.mac, MAC_SIZE);
    send_frame(self->port, frame, sizeof *frame + sizeof nothing);
}
