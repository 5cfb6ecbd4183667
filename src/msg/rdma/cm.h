/* A context's share of RDMA CM: one event channel, the identifiers on it, and the devices that they lead to. */
#pragma once

#include <rdma/rdma_cma.h>

#include "msg/rdma/nic.h"

/* An identifier. Its owner embeds it, zeroed, with `on_event` filled in. */
typedef struct cm_handle {
    /* The event is a copy that has been acknowledged, so the identifier may be closed here. */
    void (*on_event)(struct cm_handle *handle, const struct rdma_cm_event *event);
    struct rdma_cm_id *id;
} cm_handle;

/* Fails with -ENODEV and a sentence if the host has no RDMA device. */
int cm_open(tw_ctx *ctx, cm_handle *handle, enum rdma_port_space space);
/* Takes over the identifier of a connection request. */
void cm_adopt(cm_handle *handle, struct rdma_cm_id *id);
/* Does nothing if it is not open. */
void cm_close(cm_handle *handle);

/* `address` is a local IP and port. */
int cm_bind(cm_handle *handle, const url_address *address);
/* The device of an identifier that has been bound, resolved or adopted. */
int cm_nic(tw_ctx *ctx, const cm_handle *handle, nic **out);

/* Gives -ENODEV and a sentence for a loopback address, which no RoCE device can serve. */
int cm_check_address(const url_address *address);
