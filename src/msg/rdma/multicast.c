/* A feed's datagram port over an unreliable (UD) queue pair, joined to its group through RDMA CM. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/feed/datagram.h"
#include "msg/rdma/pair.h"

enum {
    ROUTE_HEADER_SIZE = 40, /* the device puts it before each datagram */
    RECEIVE_DEPTH = 512,
    SEND_DEPTH = 64,
    INFINIBAND_GROUP_MTU = 2048, /* OpenSM's default. A join does not tell the group's, and the port's may be more. */
};

/* The immediate word. A member hears its own datagrams, and this lets a publisher drop them unread. */
enum { FROM_PUBLISHER = 0x70775401, FROM_SUBSCRIBER = 0x73775401 };

#define REJOIN_FIRST_NS NS_PER_MS
#define REJOIN_LONGEST_NS NS_PER_S

typedef struct {
    pair rings;
    datagram_port base;
    struct ibv_send_wr request; /* the control thread fills in the group, once it is joined */
    struct ibv_sge buffer;

    bool closed;
    ctx_timer rejoin;
    int64_t rejoin_pause_ns;
    int64_t give_up_ns; /* if it has not been up by then */
    url_address group, from;
    uint32_t depth;
    int tos;
} multicast;

static multicast *multicast_of(datagram_port *base)
{
    return CONTAINER_OF(base, multicast, base);
}

static multicast *multicast_of_pair(pair *rings)
{
    return CONTAINER_OF(rings, multicast, rings);
}

/* The next three run on the control thread. */
static int multicast_on_event(pair *rings, const struct rdma_cm_event *event)
{
    multicast *self = multicast_of_pair(rings);
    if (event->event != RDMA_CM_EVENT_MULTICAST_JOIN || rings->made.ready)
        return error_set(-ENETUNREACH,
                         "cannot join the group (%s, status %d): check the subnet manager, the partition, and that the "
                         "port has the rate and MTU of the partition's IPoIB group",
                         rdma_event_str(event->event), event->status);
    const struct rdma_ud_param *group = &event->param.ud;
    struct ibv_ah_attr path = group->ah_attr;
    /* RDMA CM applies a ToS only to connections. On InfiniBand the group's own service level still holds. */
    if (self->tos >= 0)
        path.grh.traffic_class = (uint8_t)self->tos;
    self->request.wr.ud.ah = rings->made.address = ibv_create_ah(rings->made.domain->protection, &path);
    if (!rings->made.address)
        return error_errno("cannot make an address handle for the group");
    self->request.wr.ud.remote_qpn = group->qp_num;
    self->request.wr.ud.remote_qkey = group->qkey;
    pair_report_ready(rings);
    return 0;
}

/*
 * On InfiniBand a group that is made in UDP's port space takes its first joiner's rate, which locks slower hosts out.
 * In IPoIB's it takes the partition's. RoCE has only the former.
 */
static int multicast_bind(multicast *self, struct ibv_port_attr *port)
{
    cm_handle *cm = &self->rings.made.cm;
    TRY(cm_open(cm, RDMA_PS_UDP));
    TRY(cm_bind(cm, &self->from));
    if (!cm->id->verbs)
        return error_set(-ENODEV, "the local address names no RDMA device");
    errno = ibv_query_port(cm->id->verbs, cm->id->port_num, port);
    if (errno)
        return error_errno("cannot read the RDMA port's MTU");
    if (port->link_layer == IBV_LINK_LAYER_ETHERNET)
        return 0;
    cm_close(cm);
    TRY(cm_open(cm, RDMA_PS_IPOIB));
    return cm_bind(cm, &self->from);
}

static int multicast_join(pair *rings)
{
    multicast *self = multicast_of_pair(rings);
    datagram_port *base = &self->base;
    struct ibv_port_attr port = {0};
    TRY(multicast_bind(self, &port));
    TRY(pair_attach(rings));
    size_t mtu = (size_t)128 << port.active_mtu;
    if (!base->max_size)
        base->max_size = port.link_layer == IBV_LINK_LAYER_ETHERNET ? mtu : MIN(mtu, INFINIBAND_GROUP_MTU);
    size_t slot_size = align_up(ROUTE_HEADER_SIZE + MAX(mtu, base->max_size), CACHE_LINE);
    TRY(pair_create(rings, (pair_shape){IBV_QPT_UD, self->depth, SEND_DEPTH, (uint32_t)slot_size, false}));
    if (rdma_join_multicast(rings->made.cm.id, (struct sockaddr *)&self->group.socket, NULL) < 0)
        return error_errno("cannot join the group");
    rings->made.group = (struct sockaddr *)&self->group.socket;
    return 0;
}

static void multicast_on_ready(pair *rings)
{
    multicast *self = multicast_of_pair(rings);
    self->base.up = true;
    self->base.rejoins += self->give_up_ns < 0;
    self->give_up_ns = -1;
    self->rejoin_pause_ns = REJOIN_FIRST_NS;
    datagram_notify(&self->base);
}

static void multicast_on_progress(pair *rings)
{
    multicast *self = multicast_of_pair(rings);
    if (UNLIKELY(rings->error) && !list_linked(&self->rejoin.node)) {
        self->base.up = false;
        ctx_timer_set(self->base.ctx, &self->rejoin, clock_now_ns() + self->rejoin_pause_ns);
        self->rejoin_pause_ns = MIN(self->rejoin_pause_ns * 2, REJOIN_LONGEST_NS);
    }
    if (pair_has_unread(rings) || rings->error)
        datagram_notify(&self->base);
}

/* A new subnet manager, a failed pair and a replaced device are all cured by starting afresh. */
static void multicast_on_rejoin(ctx_timer *timer, int64_t now_ns)
{
    multicast *self = CONTAINER_OF(timer, multicast, rejoin);
    if (self->give_up_ns >= 0 && now_ns >= self->give_up_ns) {
        self->base.error = self->rings.error;
        snprintf(self->base.sentence, sizeof self->base.sentence, "%s", self->rings.sentence);
        datagram_notify(&self->base);
    }
    pair_close(&self->rings);
}

static void multicast_on_closed(pair *rings)
{
    multicast *self = multicast_of_pair(rings);
    if (self->closed) {
        free(self);
        return;
    }
    pair_init(rings, rings->kind, rings->poller);
    if (!self->base.error)
        pair_open(rings);
}

static int multicast_send(datagram_port *base, const void *data, size_t size)
{
    multicast *self = multicast_of(base);
    if (UNLIKELY(base->up && !pair_send_room(&self->rings))) {
        pair_poll(&self->rings);
        multicast_on_progress(&self->rings);
    }
    if (UNLIKELY(!base->up || !pair_send_room(&self->rings)))
        return -EAGAIN;
    if (UNLIKELY(size == 0 || size > base->max_size))
        return -EMSGSIZE;
    pair_load_send(&self->rings, &self->request, data, (uint32_t)size, false);
    return LIKELY(pair_post(&self->rings, &self->request)) ? 0 : -EAGAIN;
}

/* Reposting waits for a call that finds nothing, so that it delays no datagram, unless the queue is running low. */
static size_t multicast_receive(datagram_port *base, void *buffer)
{
    multicast *self = multicast_of(base);
    pair *rings = &self->rings;
    size_t size = 0;
    if (UNLIKELY(!rings->ready))
        return 0;
    while (!size) {
        if (!pair_has_unread(rings))
            pair_poll(rings);
        if (!pair_has_unread(rings))
            break;
        uint32_t index = rings->receives_read++ & (rings->receive_depth - 1);
        pair_arrival arrival = rings->arrivals[index];
        bool echo = arrival.immediate == FROM_PUBLISHER && self->request.imm_data == FROM_PUBLISHER;
        if (LIKELY(!echo && arrival.size > ROUTE_HEADER_SIZE)) {
            size = arrival.size - ROUTE_HEADER_SIZE;
            memcpy(buffer, pair_slot(rings, index) + ROUTE_HEADER_SIZE, size);
        }
    }
    uint32_t spent = rings->receives_read - rings->receives_reposted;
    if (UNLIKELY(spent > 0 && spent >= (size ? rings->receive_depth / 4 : rings->repost_batch)))
        pair_repost(rings);
    return size;
}

/* The context arms the completion queue, and each datagram gives notice. */
static void multicast_arm(datagram_port *base)
{
    (void)base;
}

static void multicast_close(datagram_port *base)
{
    multicast *self = multicast_of(base);
    self->closed = true;
    ctx_timer_cancel(&self->rejoin);
    if (!self->rings.closed)
        pair_close(&self->rings);
}

int rdma_port_open(tw_ctx *ctx, const datagram_config *config, datagram_port **out)
{
    static const datagram_ops ops = {
        .send = multicast_send, .receive = multicast_receive, .arm = multicast_arm, .close = multicast_close};
    static const pair_kind kind = {.begin = multicast_join,
                                   .on_event = multicast_on_event,
                                   .on_ready = multicast_on_ready,
                                   .on_progress = multicast_on_progress,
                                   .on_closed = multicast_on_closed};
    const msg_options *options = config->options;
    poller *owner;
    TRY(poller_get(ctx, &owner));
    if (!config->from->transport)
        return error_set(-EINVAL, "an RDMA feed needs from=, the IP of the local IPoIB or RoCE interface");
    multicast *self = aligned_alloc(PAIR_ALIGNMENT, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA feed");
    *self = (multicast){.base = {.ops = &ops, .ctx = ctx},
                        .request = {.sg_list = &self->buffer,
                                    .num_sge = 1,
                                    .opcode = IBV_WR_SEND_WITH_IMM,
                                    .imm_data = config->publisher ? FROM_PUBLISHER : FROM_SUBSCRIBER},
                        .rejoin.fire = multicast_on_rejoin,
                        .rejoin_pause_ns = REJOIN_FIRST_NS,
                        .give_up_ns = deadline_after(clock_now_ns(), options->connect_timeout_ns),
                        .group = *config->group,
                        .from = *config->from,
                        .depth = options->depth ? (uint32_t)options->depth : RECEIVE_DEPTH,
                        .tos = options_tos(options)};
    pair_init(&self->rings, &kind, owner);
    int result = pair_open_now(&self->rings);
    if (result < 0)
        multicast_close(&self->base);
    else
        *out = &self->base;
    return result;
}
