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
    struct ibv_send_wr request; /* its address handle is set once the group is joined */
    struct ibv_sge buffer;

    bool member; /* it has asked to join */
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

static void multicast_on_progress(pair *rings)
{
    multicast *self = CONTAINER_OF(rings, multicast, rings);
    if (UNLIKELY(rings->error) && !list_linked(&self->rejoin.node)) {
        self->base.up = false;
        ctx_timer_set(self->base.ctx, &self->rejoin, clock_now_ns() + self->rejoin_pause_ns);
        self->rejoin_pause_ns = MIN(self->rejoin_pause_ns * 2, REJOIN_LONGEST_NS);
    }
    if (pair_has_unread(rings) || rings->error)
        datagram_notify(&self->base);
}

static int multicast_on_joined(multicast *self, const struct rdma_ud_param *group)
{
    struct ibv_ah_attr path = group->ah_attr;
    /* RDMA CM applies a ToS only to connections. On InfiniBand the group's own service level still holds. */
    if (self->tos >= 0)
        path.grh.traffic_class = (uint8_t)self->tos;
    self->request.wr.ud.ah = ibv_create_ah(self->rings.device->domain, &path);
    if (!self->request.wr.ud.ah)
        return error_errno("cannot make an address handle for the group");
    self->request.wr.ud.remote_qpn = group->qp_num;
    self->request.wr.ud.remote_qkey = group->qkey;
    self->base.up = true;
    self->base.rejoins += self->give_up_ns < 0;
    self->give_up_ns = -1;
    self->rejoin_pause_ns = REJOIN_FIRST_NS;
    datagram_notify(&self->base);
    return 0;
}

static void multicast_on_event(cm_handle *handle, const struct rdma_cm_event *event)
{
    multicast *self = CONTAINER_OF(handle, multicast, rings.cm);
    if (self->rings.error)
        return;
    int result = event->event == RDMA_CM_EVENT_MULTICAST_JOIN && !self->base.up
                     ? multicast_on_joined(self, &event->param.ud)
                     : error_set(-ENETUNREACH,
                                 "cannot join the group (%s, status %d): check the subnet manager, the partition, and "
                                 "that the port has the group's rate and MTU",
                                 rdma_event_str(event->event), event->status);
    if (result < 0)
        pair_fail(&self->rings, result);
}

static int multicast_join(multicast *self)
{
    pair *rings = &self->rings;
    datagram_port *base = &self->base;
    struct ibv_port_attr port = {0};
    TRY(cm_open(base->ctx, &rings->cm, RDMA_PS_UDP));
    if (!self->from.transport)
        return error_set(-EINVAL, "an RDMA feed needs from=, the IP of the local IPoIB or RoCE interface");
    TRY(cm_bind(&rings->cm, &self->from));
    TRY(pair_attach(rings, base->ctx));
    errno = ibv_query_port(rings->device->verbs, rings->cm.id->port_num, &port);
    if (errno)
        return error_errno("cannot read the RDMA port's MTU");
    size_t mtu = (size_t)128 << port.active_mtu;
    if (!base->max_size)
        base->max_size = port.link_layer == IBV_LINK_LAYER_ETHERNET ? mtu : MIN(mtu, INFINIBAND_GROUP_MTU);
    size_t slot_size = align_up(ROUTE_HEADER_SIZE + MAX(mtu, base->max_size), CACHE_LINE);
    TRY(pair_create(rings, (pair_shape){IBV_QPT_UD, self->depth, SEND_DEPTH, (uint32_t)slot_size}));
    if (rdma_join_multicast(rings->cm.id, (struct sockaddr *)&self->group.socket, NULL) < 0)
        return error_errno("cannot join the group");
    self->member = true;
    ctx_hurry(base->ctx);
    return 0;
}

static void multicast_leave(multicast *self)
{
    if (self->member)
        rdma_leave_multicast(self->rings.cm.id, (struct sockaddr *)&self->group.socket);
    pair_stop(&self->rings);
    if (self->request.wr.ud.ah)
        ibv_destroy_ah(self->request.wr.ud.ah);
    pair_close(&self->rings);
    ctx_timer_cancel(&self->rejoin);
    self->request.wr.ud.ah = NULL;
    self->member = false;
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
    multicast_leave(self);
    int result = self->base.error ? 0 : multicast_join(self);
    if (result < 0)
        pair_fail(&self->rings, result);
}

static void multicast_poll(multicast *self)
{
    if (self->rings.queues)
        pair_poll(&self->rings);
}

static int multicast_send(datagram_port *base, const void *data, size_t size)
{
    multicast *self = multicast_of(base);
    if (UNLIKELY(!pair_send_room(&self->rings))) {
        multicast_poll(self);
        multicast_on_progress(&self->rings);
    }
    if (UNLIKELY(!base->up || !pair_send_room(&self->rings)))
        return -EAGAIN;
    if (UNLIKELY(size == 0 || size > base->max_size))
        return -EMSGSIZE;
    pair_load_send(&self->rings, &self->request, data, (uint32_t)size);
    return LIKELY(pair_post(&self->rings, &self->request)) ? 0 : -EAGAIN;
}

/* Reposting waits for a call that finds nothing, so that it delays no datagram, unless the queue is running low. */
static size_t multicast_receive(datagram_port *base, void *buffer)
{
    multicast *self = multicast_of(base);
    pair *rings = &self->rings;
    size_t size = 0;
    while (!size) {
        if (!pair_has_unread(rings))
            multicast_poll(self);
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
    multicast_leave(self);
    free(self);
}

int rdma_port_open(tw_ctx *ctx, const datagram_config *config, datagram_port **out)
{
    static const datagram_ops ops = {
        .send = multicast_send, .receive = multicast_receive, .arm = multicast_arm, .close = multicast_close};
    const msg_options *options = config->options;
    multicast *self = aligned_alloc(PAIR_ALIGNMENT, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA feed");
    *self = (multicast){.rings = {.on_progress = multicast_on_progress, .cm.on_event = multicast_on_event},
                        .base = {.ops = &ops, .ctx = ctx},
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
    int result = multicast_join(self);
    if (result < 0)
        multicast_close(&self->base);
    else
        *out = &self->base;
    return result;
}
