/* The fake librdmacm: identifiers, their events, connecting and joining. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "model.h"

enum { FIRST_FREE_PORT = 40000, REQUEST_DATA_SIZE = 56, REPLY_DATA_SIZE = 196, NO_LISTENER = 8, BY_CONSUMER = 28 };
enum { PARTITION_RATE = 10 };

typedef struct {
    struct rdma_event_channel base;
    list_node events;
} fake_events;

typedef struct {
    struct rdma_cm_event base;
    list_node node;
    char data[REPLY_DATA_SIZE];
} fake_event;

struct rdma_event_channel *rdma_create_event_channel(void)
{
    FALLIBLE(NULL);
    if (world.limits.absent)
        return errno = ENODEV, NULL;
    fake_events *channel = fake_object_new(sizeof *channel);
    channel->base.fd = signal_open();
    list_init(&channel->events);
    return &channel->base;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    LOCKED;
    LIST_EACH(node, &world.ids)
    {
        REQUIRE(CONTAINER_OF(node, fake_id, node)->base.channel != channel, "a channel outlives its identifiers");
    }
    close(channel->fd);
    fake_object_free(channel);
}

struct rdma_cm_event *id_report(fake_id *id, enum rdma_cm_event_type type, int status)
{
    fake_event *event = fake_allocate(sizeof *event);
    event->base = (struct rdma_cm_event){.id = &id->base, .listen_id = id->listener, .event = type, .status = status};
    list_append(&((fake_events *)id->base.channel)->events, &event->node);
    signal_raise(id->base.channel->fd);
    return &event->base;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    SLOW_LOCKED;
    if (!signal_take(channel->fd))
        return -1;
    *event = &CONTAINER_OF(list_pop(&((fake_events *)channel)->events), fake_event, node)->base;
    fake_id *id = (fake_id *)(*event)->id;
    id->unacknowledged++;
    id->listener = NULL;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    LOCKED;
    ((fake_id *)event->id)->unacknowledged--;
    free(event);
    return 0;
}

fake_id *id_new(struct rdma_event_channel *channel, void *context, enum rdma_port_space space)
{
    fake_id *id = fake_object_new(sizeof *id);
    *id = (fake_id){.base = {.channel = channel, .context = context, .ps = space, .port_num = 1}, .socket = -1};
    list_append(&world.ids, &id->node);
    return id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context, enum rdma_port_space ps)
{
    CONTROL(-1);
    *id = &id_new(channel, context, ps)->base;
    return 0;
}

/* Its events that nobody has read go with it. */
static void id_free(fake_id *id)
{
    list_node *events = &((fake_events *)id->base.channel)->events;
    for (list_node *node = events->next, *next; node != events; node = next) {
        fake_event *event = CONTAINER_OF(node, fake_event, node);
        next = node->next;
        if (event->base.id == &id->base) {
            signal_take(id->base.channel->fd);
            list_remove(node);
            free(event);
        }
    }
    if (id->socket >= 0)
        close(id->socket);
    list_remove(&id->node);
    fake_object_free(id);
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    SLOW_LOCKED;
    REQUIRE(!id->qp && !((fake_id *)id)->unacknowledged, "an identifier outlives its pair and its events");
    for (list_node *node = world.ids.next, *next; node != &world.ids; node = next) {
        next = node->next;
        if (CONTAINER_OF(node, fake_id, node)->listener == id)
            id_free(CONTAINER_OF(node, fake_id, node));
    }
    id_free((fake_id *)id);
    return 0;
}

/* Binds or connects a socket at the name that stands for a port. */
static int socket_call(int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t), int socket, uint16_t port)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "tickwire-fake-rdma-%ld-%u", world.fabric, port);
    return call(socket, (struct sockaddr *)&name, sizeof name);
}

static int socket_open(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    CONTROL(-1);
    if (world.removed)
        return errno = ENODEV, -1;
    id->route.addr.src_sin = *(struct sockaddr_in *)addr;
    id->verbs = &world.device.context;
    return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    CONTROL(-1);
    int socket = socket_open();
    uint16_t asked = ntohs(id->route.addr.src_sin.sin_port), port = asked ? asked : FIRST_FREE_PORT;
    while (socket_call(bind, socket, port) < 0) {
        if (asked || !++port)
            return close(socket), errno = EADDRINUSE, -1;
    }
    listen(socket, backlog);
    world.counts.listens++;
    id->route.addr.src_sin.sin_port = htons(port);
    ((fake_id *)id)->listening = true;
    card_watch((fake_id *)id, socket);
    return 0;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return id->route.addr.src_sin.sin_port;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr, int timeout_ms)
{
    CONTROL(-1);
    if (world.removed)
        return errno = EHOSTUNREACH, -1;
    id->route.addr.dst_sin = *(struct sockaddr_in *)dst_addr;
    id->verbs = &world.device.context;
    id_report((fake_id *)id, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    return 0;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    FALLIBLE(-1);
    REQUIRE(optlen == 1 && !((fake_id *)id)->resolved, "an option is one byte, set before the route is resolved");
    *(optname == RDMA_OPTION_ID_TOS ? &world.counts.tos : &world.counts.ack_timeout) = *(uint8_t *)optval;
    return 0;
}

static bool routes_are_stalled(void)
{
    LOCKED;
    return world.routes_stalled;
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
    while (routes_are_stalled())
        usleep(1000);
    CONTROL(-1);
    ((fake_id *)id)->resolved = true;
    id_report((fake_id *)id, world.cut ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ROUTE_RESOLVED,
              -ETIMEDOUT * world.cut);
    return 0;
}

static void greet(fake_id *id, packet_kind kind, const struct rdma_conn_param *terms)
{
    const fake_qp *qp = (const fake_qp *)id->base.qp;
    REQUIRE(qp && qp->receives_posted, "receives are posted before connecting");
    REQUIRE(terms->rnr_retry_count == 0 && terms->retry_count < 7,
            "no retry goes on for ever or hides a lack of credit");
    REQUIRE(terms->private_data_len <= REQUEST_DATA_SIZE, "private data fits a request");
    card_transmit(id, kind, 0, terms->private_data, terms->private_data_len);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    CONTROL(-1);
    world.counts.connects++;
    int socket = socket_open();
    if (socket_call(connect, socket, ntohs(id->route.addr.dst_sin.sin_port)) < 0) {
        close(socket);
        id_report((fake_id *)id, RDMA_CM_EVENT_REJECTED, NO_LISTENER);
        return 0;
    }
    card_watch((fake_id *)id, socket);
    greet((fake_id *)id, REQUEST, conn_param);
    return 0;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    CONTROL(-1);
    greet((fake_id *)id, REPLY, conn_param);
    return 0;
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    SLOW_LOCKED;
    card_transmit((fake_id *)id, REJECT, 0, private_data, private_data_len);
    return 0;
}

int rdma_disconnect(struct rdma_cm_id *id)
{
    SLOW_LOCKED;
    qp_fail((fake_qp *)id->qp);
    shutdown(((fake_id *)id)->socket, SHUT_WR);
    return 0;
}

void id_on_packet(fake_id *id, const fake_packet *packet, size_t size)
{
    static const enum rdma_cm_event_type types[] = {[REQUEST] = RDMA_CM_EVENT_CONNECT_REQUEST,
                                                    [REPLY] = RDMA_CM_EVENT_ESTABLISHED,
                                                    [REJECT] = RDMA_CM_EVENT_REJECTED,
                                                    [READY] = RDMA_CM_EVENT_ESTABLISHED};
    fake_event *event = (fake_event *)id_report(id, types[packet->kind], packet->kind == REJECT ? BY_CONSUMER : 0);
    id->base.verbs = &world.device.context;
    id->established = event->base.event == RDMA_CM_EVENT_ESTABLISHED;
    if (id->established && id->base.qp)
        ((fake_qp *)id->base.qp)->may_send = true;
    if (packet->kind == REPLY)
        card_transmit(id, READY, 0, NULL, 0);
    if (packet->kind != READY) {
        event->base.param.conn.private_data = memcpy(event->data, packet->payload, size);
        event->base.param.conn.private_data_len = packet->kind == REQUEST ? REQUEST_DATA_SIZE : REPLY_DATA_SIZE;
    }
}

/* As on a real fabric, the peer's hang-up leaves this side's pair running. */
void id_on_hang_up(fake_id *id)
{
    if (id->listener)
        id_free(id);
    else if (!id->ended)
        id->ended = id_report(id, id->established ? RDMA_CM_EVENT_DISCONNECTED : RDMA_CM_EVENT_REJECTED, 0) != NULL;
}

/* As OpenSM: a group keeps the rate that it was made with, which is its first joiner's unless the join names one. */
static int rate_of_group(const fake_id *joiner)
{
    REQUIRE(joiner->base.ps == RDMA_PS_UDP || world.limits.infiniband, "IPoIB's port space is for InfiniBand");
    LIST_EACH(node, &world.ids)
    {
        const fake_id *id = CONTAINER_OF(node, fake_id, node);
        if (id->member && id->group == joiner->group)
            return id->group_rate;
    }
    return joiner->base.ps == RDMA_PS_IPOIB || !world.limits.infiniband ? PARTITION_RATE : world.rate;
}

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
    CONTROL(-1);
    fake_id *self = (fake_id *)id;
    REQUIRE(id->qp && !self->group, "a pair joins one group, and leaves it before it joins again");
    self->group = ((struct sockaddr_in *)addr)->sin_addr.s_addr;
    self->group_rate = rate_of_group(self);
    self->member = !world.cut && world.rate >= self->group_rate;
    world.counts.joins++;
    struct rdma_ud_param *group =
        &id_report(self, self->member ? RDMA_CM_EVENT_MULTICAST_JOIN : RDMA_CM_EVENT_MULTICAST_ERROR,
                   -ETIMEDOUT * world.cut)
             ->param.ud;
    *group = (struct rdma_ud_param){.private_data = context, .qp_num = MULTICAST_QP, .qkey = FAKE_QKEY};
    group->ah_attr = (struct ibv_ah_attr){.is_global = 1, .grh.dgid.global.interface_id = self->group};
    return 0;
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
    SLOW_LOCKED;
    ((fake_id *)id)->group = 0;
    ((fake_id *)id)->member = false;
    return 0;
}
