/* RDMA CM's identifiers and their events. All but cm_check_address are for the control thread. */
#pragma once

#include "msg/rdma/control.h"
#include "msg/rdma/nic.h"

/* An identifier. Its owner embeds it, zeroed, with `on_event` filled in. */
typedef struct cm_handle {
    /* The event is a copy that has been acknowledged, so the identifier may be closed here. */
    void (*on_event)(struct cm_handle *handle, const struct rdma_cm_event *event);
    struct rdma_cm_id *id;
} cm_handle;

int cm_open(cm_handle *handle, enum rdma_port_space space);
/* Takes over the identifier of a connection request. */
void cm_adopt(cm_handle *handle, struct rdma_cm_id *id);
/* Does nothing if it is not open. */
void cm_close(cm_handle *handle);

/* `address` is a local IP and port. */
int cm_bind(cm_handle *handle, const url_address *address);

/* Passes each waiting event to its identifier's owner. */
void cm_read_events(void);

/* Gives -ENODEV and a sentence for a loopback address, which no RoCE device can serve. */
int cm_check_address(const url_address *address);
