#include "msg/rdma/cm.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"

/* Destroying an identifier waits for its events to be acknowledged, so each is copied and acknowledged first. */
void cm_read_events(void)
{
    struct rdma_cm_event *original;
    for (int count = 0; count < CTX_BATCH && rdma_get_cm_event(control_channel(), &original) == 0; count++) {
        struct rdma_cm_event event = *original;
        uint8_t data[UINT8_MAX];
        if (event.id->ps == RDMA_PS_TCP && event.param.conn.private_data)
            event.param.conn.private_data =
                memcpy(data, event.param.conn.private_data, event.param.conn.private_data_len);
        cm_handle *handle = (event.event == RDMA_CM_EVENT_CONNECT_REQUEST ? event.listen_id : event.id)->context;
        rdma_ack_cm_event(original);
        if (event.event == RDMA_CM_EVENT_DEVICE_REMOVAL && event.id->verbs)
            nics_fail(event.id->verbs, "it was removed");
        handle->on_event(handle, &event);
    }
}

int cm_open(cm_handle *handle, enum rdma_port_space space)
{
    if (rdma_create_id(control_channel(), &handle->id, handle, space) < 0)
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
