#include "msg/rdma/multicast.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/link.h"
#include "msg/rdma/pair.h"

enum {
    ROUTE_HEADER_SIZE = 40, /* the device puts it before each datagram */
    RECEIVE_DEPTH = 512,
    SEND_DEPTH = 64,
    INFINIBAND_GROUP_MTU = 2048, /* OpenSM's default. A join does not tell the group's, and the port's may be more. */
    TAG_MAGIC = 0x5754 << 16,
};

#define REJOIN_FIRST_NS NS_PER_MS
#define REJOIN_LONGEST_NS NS_PER_S

struct multicast {
    pair rings;
    struct ibv_send_wr request; /* its address handle is set once the group is joined */
    struct ibv_sge buffer;
    ctx_task *notice;
    bool holding;    /* the owner still has the oldest unread slot */
    bool blocked;    /* a send was refused */
    bool member;     /* it has asked to join */
    bool rejoin_due; /* the pause after a failure is over */
    uint32_t size_max;

    tw_ctx *ctx;
    ctx_timer rejoin;
    int64_t rejoin_pause_ns, joins;
    url_address group, from;
    uint32_t depth;
    int tos;
};

static bool multicast_can_send(const multicast *self)
{
    return self->request.wr.ud.ah && !self->rings.error && pair_send_room(&self->rings);
}

static void multicast_rejoin_later(multicast *self)
{
    if (list_linked(&self->rejoin.node) || self->rejoin_due)
        return;
    ctx_timer_set(self->ctx, &self->rejoin, clock_now_ns() + self->rejoin_pause_ns);
    self->rejoin_pause_ns = MIN(self->rejoin_pause_ns * 2, REJOIN_LONGEST_NS);
}

static void multicast_on_progress(pair *rings)
{
    multicast *self = CONTAINER_OF(rings, multicast, rings);
    if (UNLIKELY(rings->error))
        multicast_rejoin_later(self);
    bool unblocked = self->blocked && multicast_can_send(self);
    self->blocked &= !unblocked;
    if (unblocked || rings->receives_filled - rings->receives_read > self->holding)
        ctx_task_defer(self->ctx, self->notice);
}

/* The rejoin itself waits for the next receive, because it frees the slot that the owner may be holding. */
static void multicast_on_rejoin_timer(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    multicast *self = CONTAINER_OF(timer, multicast, rejoin);
    self->rejoin_due = true;
    ctx_task_defer(self->ctx, self->notice);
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
    self->rejoin_pause_ns = REJOIN_FIRST_NS;
    self->joins++;
    self->blocked = true; /* so that the owner hears of the join */
    multicast_on_progress(&self->rings);
    return 0;
}

static void multicast_on_event(cm_handle *handle, const struct rdma_cm_event *event)
{
    multicast *self = CONTAINER_OF(handle, multicast, rings.cm);
    bool joined = event->event == RDMA_CM_EVENT_MULTICAST_JOIN && !self->request.wr.ud.ah;
    int result = joined ? multicast_on_joined(self, &event->param.ud)
                        : error_set(-ENETRESET, "%s (status %d)", rdma_event_str(event->event), event->status);
    if (result < 0)
        pair_fail(&self->rings, result);
}

static int multicast_join(multicast *self)
{
    pair *rings = &self->rings;
    struct ibv_port_attr port = {0};
    TRY(cm_open(self->ctx, &rings->cm, RDMA_PS_UDP));
    TRY(cm_bind(&rings->cm, &self->from));
    TRY(pair_attach(rings, self->ctx));
    errno = ibv_query_port(rings->device->verbs, rings->cm.id->port_num, &port);
    if (errno)
        return error_errno("cannot read the RDMA port's MTU");
    uint32_t mtu = 128u << port.active_mtu;
    if (!self->size_max)
        self->size_max = port.link_layer == IBV_LINK_LAYER_ETHERNET ? mtu : MIN(mtu, INFINIBAND_GROUP_MTU);
    uint32_t slot_size = (uint32_t)align_up(ROUTE_HEADER_SIZE + MAX(mtu, self->size_max), CACHE_LINE);
    TRY(pair_create(rings, (pair_shape){IBV_QPT_UD, self->depth, SEND_DEPTH, slot_size}));
    if (rdma_join_multicast(rings->cm.id, (struct sockaddr *)&self->group.socket, NULL) < 0)
        return error_errno("cannot join the group");
    self->member = true;
    ctx_hurry(self->ctx);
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
    self->member = self->rejoin_due = false;
}

/* A new subnet manager, a failed pair and a replaced device are all cured by starting afresh. */
static COLD void multicast_rejoin(multicast *self)
{
    multicast_leave(self);
    int result = multicast_join(self);
    if (result < 0)
        pair_fail(&self->rings, result);
}

int multicast_open(tw_ctx *ctx, const url_address *group, const msg_options *options, ctx_task *notice, multicast **out)
{
    if (!options->from.transport)
        return error_set(-EINVAL, "an RDMA feed needs from=, the IP of the local IPoIB or RoCE interface");
    multicast *self = aligned_alloc(PAIR_ALIGNMENT, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA feed");
    /* The fabric knows a group by its IP alone, so the port travels as the immediate word. */
    *self = (multicast){.rings = {.on_progress = multicast_on_progress, .cm.on_event = multicast_on_event},
                        .request = {.sg_list = &self->buffer,
                                    .num_sge = 1,
                                    .opcode = IBV_WR_SEND_WITH_IMM,
                                    .imm_data = TAG_MAGIC | url_port(&group->socket)},
                        .notice = notice,
                        .ctx = ctx,
                        .rejoin.fire = multicast_on_rejoin_timer,
                        .rejoin_pause_ns = REJOIN_FIRST_NS,
                        .group = *group,
                        .from = options->from,
                        .depth = options->depth ? (uint32_t)options->depth : RECEIVE_DEPTH,
                        .tos = options_tos(options)};
    int result = multicast_join(self);
    if (result < 0)
        multicast_close(self);
    else
        *out = self;
    return result;
}

void multicast_close(multicast *self)
{
    multicast_leave(self);
    free(self);
}

size_t multicast_size_max(const multicast *self)
{
    return self->size_max;
}

static void multicast_poll(multicast *self)
{
    if (self->rings.queues)
        pair_poll(&self->rings);
}

int multicast_send(multicast *self, const void *data, size_t size)
{
    if (UNLIKELY(!multicast_can_send(self))) {
        multicast_poll(self);
        multicast_on_progress(&self->rings);
    }
    if (LIKELY(multicast_can_send(self))) {
        pair_load_send(&self->rings, &self->request, data, (uint32_t)size);
        if (LIKELY(pair_post(&self->rings, &self->request)))
            return 0;
    }
    self->blocked = true;
    return -EAGAIN;
}

size_t multicast_receive(multicast *self, const void **data)
{
    pair *rings = &self->rings;
    rings->receives_read += self->holding;
    self->holding = false;
    for (uint32_t strangers = 0; strangers <= rings->receive_depth; strangers++, rings->receives_read++) {
        if (UNLIKELY(rings->receives_read - rings->receives_reposted >= rings->repost_batch))
            pair_repost(rings);
        if (!pair_has_unread(rings))
            multicast_poll(self);
        if (!pair_has_unread(rings))
            break;
        uint32_t index = rings->receives_read & (rings->receive_depth - 1);
        pair_arrival arrival = rings->arrivals[index];
        if (LIKELY(arrival.immediate == self->request.imm_data && arrival.size > ROUTE_HEADER_SIZE)) {
            self->holding = true;
            *data = pair_slot(rings, index) + ROUTE_HEADER_SIZE;
            return arrival.size - ROUTE_HEADER_SIZE;
        }
    }
    if (UNLIKELY(self->rejoin_due))
        multicast_rejoin(self);
    multicast_on_progress(rings);
    return 0;
}

int multicast_stat(const multicast *self, const char *key, int64_t *value)
{
    const link_stat rows[] = {{"rdma_joins", self->joins},
                              {"rdma_joined", self->request.wr.ud.ah && !self->rings.error}};
    return link_stat_find(rows, COUNT_OF(rows), key, value) == 0 ? 0 : pair_stat(&self->rings, key, value);
}
