#include "msg/rdma/cm.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

typedef struct {
    ctx_module base;
    list_node nics;
    tw_ctx *ctx;
    struct rdma_event_channel *channel;
    ctx_source events;
} cm_module;

static cm_module *module_of(const tw_ctx *ctx)
{
    return (cm_module *)ctx->modules[MODULE_RDMA];
}

static void module_poll(ctx_module *base)
{
    list_node *nics = &((cm_module *)base)->nics;
    for (list_node *node = nics->next, *next; node != nics; node = next) {
        next = node->next;
        nic_poll(CONTAINER_OF(node, nic, node));
    }
}

static void module_arm(ctx_module *base)
{
    LIST_EACH(node, &((cm_module *)base)->nics)
    {
        nic_arm(CONTAINER_OF(node, nic, node));
    }
}

static void module_destroy(ctx_module *base)
{
    cm_module *self = (cm_module *)base;
    for (list_node *node; (node = list_pop(&self->nics));) {
        nic *device = CONTAINER_OF(node, nic, node);
        device->retired = true;
        nic_release(device);
    }
    ctx_source_remove(self->ctx, &self->events);
    if (self->channel)
        rdma_destroy_event_channel(self->channel);
    self->ctx->modules[MODULE_RDMA] = NULL;
    free(self);
}

/* Destroying an identifier waits for its events to be acknowledged, so each is copied and acknowledged first. */
static void module_on_events(ctx_source *source, unsigned events)
{
    (void)events;
    cm_module *self = CONTAINER_OF(source, cm_module, events);
    struct rdma_cm_event *original;
    for (int count = 0; count < CTX_BATCH && rdma_get_cm_event(self->channel, &original) == 0; count++) {
        struct rdma_cm_event event = *original;
        uint8_t data[UINT8_MAX];
        if (event.id->ps == RDMA_PS_TCP && event.param.conn.private_data)
            event.param.conn.private_data =
                memcpy(data, event.param.conn.private_data, event.param.conn.private_data_len);
        cm_handle *handle = (event.event == RDMA_CM_EVENT_CONNECT_REQUEST ? event.listen_id : event.id)->context;
        rdma_ack_cm_event(original);
        handle->on_event(handle, &event);
        ctx_hurry(self->ctx);
    }
}

static int channel_error(void)
{
    if (errno == EACCES || errno == EPERM || errno == ENOMEM || errno == EMFILE || errno == ENFILE)
        return error_errno("cannot open /dev/infiniband/rdma_cm");
    return error_set(-ENODEV, "this host has no RDMA device, or its rdma_ucm module is not loaded. ibv_devices lists "
                              "the devices; without one, use tcp:// or the RDMA lab");
}

static int module_open(tw_ctx *ctx)
{
    cm_module *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for RDMA");
    *self = (cm_module){.base = {.poll = module_poll, .arm = module_arm, .destroy = module_destroy},
                        .ctx = ctx,
                        .channel = rdma_create_event_channel(),
                        .events.ready = module_on_events};
    list_init(&self->nics);
    ctx->modules[MODULE_RDMA] = &self->base;
    int result = self->channel ? nic_watch(ctx, &self->events, self->channel->fd) : channel_error();
    if (result < 0)
        module_destroy(&self->base);
    return result;
}

int cm_open(tw_ctx *ctx, cm_handle *handle, enum rdma_port_space space)
{
    if (!module_of(ctx))
        TRY(module_open(ctx));
    if (rdma_create_id(module_of(ctx)->channel, &handle->id, handle, space) < 0)
        return error_errno("cannot make an RDMA CM identifier");
    return 0;
}

void cm_adopt(cm_handle *handle, struct rdma_cm_id *id)
{
    handle->id = id;
    id->context = handle;
}

void cm_close(cm_handle *handle)
{
    if (handle->id)
        rdma_destroy_id(handle->id);
    handle->id = NULL;
}

int cm_check_address(const url_address *address)
{
    const struct sockaddr_in *ip4 = (const struct sockaddr_in *)&address->socket;
    const struct sockaddr_in6 *ip6 = (const struct sockaddr_in6 *)&address->socket;
    bool loopback = ip4->sin_family == AF_INET ? ntohl(ip4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                                               : IN6_IS_ADDR_LOOPBACK(&ip6->sin6_addr);
    if (loopback)
        return error_set(-ENODEV, "a loopback address has no RDMA device: use the IP of an IPoIB or RoCE interface");
    return 0;
}

int cm_bind(cm_handle *handle, const url_address *address)
{
    TRY(cm_check_address(address));
    if (rdma_bind_addr(handle->id, (struct sockaddr *)&address->socket) == 0)
        return 0;
    if (errno == ENODEV || errno == EADDRNOTAVAIL)
        return error_set(-ENODEV, "no RDMA device of this host has the address %s", address->text);
    return error_errno("cannot bind %s", address->text);
}

int cm_nic(tw_ctx *ctx, const cm_handle *handle, nic **out)
{
    if (!handle->id->verbs)
        return error_set(-ENODEV, "the local address names no RDMA device");
    return nic_get(ctx, &module_of(ctx)->nics, handle->id->verbs, out);
}
