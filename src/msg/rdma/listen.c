/* An RDMA listener. The control thread holds its identifier, and hands each request to the context's thread. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "msg/rdma/connect.h"

enum { LISTEN_BACKLOG = 1024 };

typedef struct rc_acceptor {
    conn_acceptor base;
    poller *poller;
    msg_options options;
    list_node requests; /* connections that have no queue pair yet */
    bool closed;
    errand closing;

    /* The control thread's. */
    cm_handle cm;
    url_address address;
    control_retry again;
} rc_acceptor;

static void context_take_request(errand *job)
{
    rc_conn *request = CONTAINER_OF(job, rc_conn, rings.opening);
    rc_acceptor *self = request->acceptor;
    if (self->closed) {
        conn_close(&request->base);
        return;
    }
    list_append(&self->requests, &request->waiting);
    conn_acceptor_notify(&self->base);
}

static void take_request(rc_acceptor *self, const struct rdma_cm_event *event)
{
    rc_greeting theirs;
    rc_conn *request;
    bool understood = rc_read_greeting(event, &theirs) == 0;
    if (!understood || rc_adopt(self->poller, &self->options, event->id, &theirs, &request) < 0) {
        rc_refuse(event->id, understood ? REFUSED_RESOURCES : REFUSED_VERSION);
        rdma_destroy_id(event->id);
        return;
    }
    request->acceptor = self;
    errand_post(&self->poller->news, &request->rings.opening, context_take_request);
}

static int start_listening(void *argument)
{
    rc_acceptor *self = argument;
    int result = cm_open(&self->cm, RDMA_PS_TCP);
    if (result == 0 && (result = cm_bind(&self->cm, &self->address)) == 0 &&
        rdma_listen(self->cm.id, LISTEN_BACKLOG) < 0)
        result = error_errno("cannot listen on %s", self->address.text);
    if (result < 0) {
        cm_close(&self->cm);
        return result;
    }
    /* IPv6 keeps its port in the same place. */
    ((struct sockaddr_in *)&self->address.socket)->sin_port = rdma_get_src_port(self->cm.id);
    return 0;
}

static void listen_again(control_retry *again)
{
    rc_acceptor *self = CONTAINER_OF(again, rc_acceptor, again);
    cm_close(&self->cm);
    if (start_listening(self) < 0)
        control_retry_later(again);
}

/* After a bond's failover the address is on another port, and after a removal it will be on a new device. */
static void take_event(cm_handle *handle, const struct rdma_cm_event *event)
{
    rc_acceptor *self = CONTAINER_OF(handle, rc_acceptor, cm);
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
        take_request(self, event);
    else if (event->event == RDMA_CM_EVENT_ADDR_CHANGE || event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
        listen_again(&self->again);
}

static int acceptor_accept(conn_acceptor *base, conn **out)
{
    rc_acceptor *self = CONTAINER_OF(base, rc_acceptor, base);
    for (list_node *node; (node = list_pop(&self->requests));) {
        rc_conn *request = CONTAINER_OF(node, rc_conn, waiting);
        if (!request->rings.error) {
            pair_open(&request->rings);
            *out = &request->base;
            return 0;
        }
        conn_close(&request->base);
    }
    return -EAGAIN;
}

static void context_free(errand *job)
{
    rc_acceptor *self = CONTAINER_OF(job, rc_acceptor, closing);
    self->poller->unfinished--;
    free(self);
}

static void control_close(errand *job)
{
    rc_acceptor *self = CONTAINER_OF(job, rc_acceptor, closing);
    list_remove(&self->again.node);
    cm_close(&self->cm);
    errand_post(&self->poller->news, job, context_free);
}

static void acceptor_close(conn_acceptor *base)
{
    rc_acceptor *self = CONTAINER_OF(base, rc_acceptor, base);
    for (list_node *node; (node = list_pop(&self->requests));)
        conn_close(&CONTAINER_OF(node, rc_conn, waiting)->base);
    self->closed = true;
    self->poller->unfinished++;
    control_post(&self->closing, control_close);
}

static int start_and_tell_port(void *argument)
{
    rc_acceptor *self = argument;
    TRY(start_listening(self));
    self->base.port = ntohs(rdma_get_src_port(self->cm.id));
    return 0;
}

int rc_listen(tw_ctx *ctx, const url_address *address, const msg_options *options, conn_acceptor **out)
{
    poller *owner;
    TRY(poller_get(ctx, &owner));
    rc_acceptor *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA listener");
    *self = (rc_acceptor){.base = {.accept = acceptor_accept, .close = acceptor_close, .ctx = ctx},
                          .poller = owner,
                          .options = *options,
                          .cm.on_event = take_event,
                          .address = *address,
                          .again.run = listen_again};
    list_init(&self->requests);
    int result = control_call(start_and_tell_port, self);
    if (result < 0)
        free(self);
    else
        *out = &self->base;
    return result;
}
