/* Sets up RDMA connections through RDMA CM, on both the connecting and the listening side. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/rdma/rc.h"

enum {
    GREETING_MAGIC = 0x43525754, /* "TWRC" */
    GREETING_VERSION = 1,
    RESOLVE_TIMEOUT_MS = 2000,
    RETRY_COUNT = 6, /* 7 means for ever on Soft-RoCE */
    ACK_TIMEOUT_UNIT_NS = 4096,
    LISTEN_BACKLOG = 1024,
};

/* Soft-RoCE stalls whenever its host does, so it gets longer. */
#define ACK_TIMEOUT_NS (64 * NS_PER_MS)
#define SOFTWARE_ACK_TIMEOUT_NS (1000 * NS_PER_MS)

typedef enum { REFUSED_NOT, REFUSED_VERSION, REFUSED_RESOURCES } refusal;

/* The private data of a request, a reply or a rejection. */
typedef struct {
    uint32_t magic;
    uint8_t version; /* the highest that the sender speaks */
    uint8_t refusal;
    uint16_t features; /* none yet. Bit 0 is kept for delivery by RDMA WRITE. */
    uint32_t depth;    /* receives posted, which is the first credit */
} greeting;
ASSERT_SIZE(greeting, 12);

typedef struct {
    conn_acceptor base;
    cm_handle cm;
    list_node requests; /* connections that have no queue pair yet */
    msg_options options;
    bool removed; /* its device has gone, and the owner has not been told */
} acceptor;

static greeting greeting_make(uint32_t depth, refusal why)
{
    return (greeting){.magic = GREETING_MAGIC, .version = GREETING_VERSION, .refusal = (uint8_t)why, .depth = depth};
}

/* The fabric pads private data, so it may be longer than what was sent. */
static bool greeting_read(const struct rdma_cm_event *event, greeting *out)
{
    if (!event->param.conn.private_data || event->param.conn.private_data_len < sizeof *out)
        return false;
    memcpy(out, event->param.conn.private_data, sizeof *out);
    return out->magic == GREETING_MAGIC && out->version >= GREETING_VERSION;
}

static int set_byte_option(const rc_conn *self, int option, uint8_t value, const char *name)
{
    if (rdma_set_option(self->rings.cm.id, RDMA_OPTION_ID, option, &value, sizeof value) < 0)
        return error_errno("cannot set the RDMA %s", name);
    return 0;
}

/* Finds the device, and sets the timeout, which the wire holds as a power of two. */
static int rc_attach(rc_conn *self)
{
    TRY(pair_attach(&self->rings, self->base.ctx));
    int64_t timeout_ns = self->ack_timeout_ns;
    if (!timeout_ns)
        timeout_ns = self->rings.device->software ? SOFTWARE_ACK_TIMEOUT_NS : ACK_TIMEOUT_NS;
    uint8_t exponent = 1; /* 0 would mean no timeout */
    while (exponent < 31 && (int64_t)ACK_TIMEOUT_UNIT_NS << exponent < timeout_ns)
        exponent++;
    /* Kernels before 5.1 lack the option, which matters only if the user chose a value. */
    int result = set_byte_option(self, RDMA_OPTION_ID_ACK_TIMEOUT, exponent, "ACK timeout");
    return self->ack_timeout_ns ? result : 0;
}

/* Posts the receives, and then calls rdma_connect or rdma_accept. */
static int rc_greet(rc_conn *self, int (*send)(struct rdma_cm_id *, struct rdma_conn_param *))
{
    pair_shape shape = {IBV_QPT_RC, self->depth, self->depth, RC_SLOT_SIZE};
    TRY(pair_create(&self->rings, shape));
    greeting ours = greeting_make(self->rings.receive_depth, REFUSED_NOT);
    struct rdma_conn_param terms = {
        .private_data = &ours, .private_data_len = sizeof ours, .retry_count = RETRY_COUNT, .rnr_retry_count = 0};
    /* A peer that gives up at this moment causes EINVAL, which must not look final. */
    if (send(self->rings.cm.id, &terms) < 0)
        return error_set(-ECONNABORTED, "RDMA CM could not make the connection: %s", strerror(errno));
    return 0;
}

static int on_address(rc_conn *self)
{
    TRY(rc_attach(self));
    /* The route carries the class, for both directions. */
    if (self->tos >= 0)
        TRY(set_byte_option(self, RDMA_OPTION_ID_TOS, (uint8_t)self->tos, "type of service"));
    if (rdma_resolve_route(self->rings.cm.id, RESOLVE_TIMEOUT_MS) < 0)
        return error_set(-EHOSTUNREACH, "no RDMA route to the peer: %s", strerror(errno));
    return 0;
}

static int address_error(int number)
{
    if (number == ENODEV || number == EADDRNOTAVAIL)
        return error_set(-ENODEV, "the route to the peer does not go through an RDMA device");
    return error_set(-EHOSTUNREACH, "cannot resolve the peer's RDMA address: %s", strerror(number));
}

static int on_established(rc_conn *self, const struct rdma_cm_event *event)
{
    greeting theirs;
    bool connector = !self->connected;
    self->connected = true;
    if (connector && !greeting_read(event, &theirs))
        return error_set(-EPROTO, "the peer is not a Tickwire listener");
    if (connector)
        self->peer_depth = theirs.depth;
    rc_start(self);
    return 0;
}

static int on_rejected(const struct rdma_cm_event *event)
{
    greeting theirs;
    if (!greeting_read(event, &theirs))
        return error_set(-ECONNREFUSED, "the RDMA connection was refused (reason %d): is anybody listening there?",
                         event->status);
    if (theirs.refusal == REFUSED_VERSION)
        return error_set(-EPROTO, "the listener speaks version %u of the RDMA protocol, and not ours", theirs.version);
    return error_set(-ECONNREFUSED, "the listener has no RDMA resources for another link: check its memlock limit");
}

static int rc_step(rc_conn *self, const struct rdma_cm_event *event)
{
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return on_address(self);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return rc_greet(self, rdma_connect);
    case RDMA_CM_EVENT_ESTABLISHED:
        return on_established(self, event);
    case RDMA_CM_EVENT_ADDR_ERROR:
        return address_error(-event->status);
    case RDMA_CM_EVENT_ROUTE_ERROR:
        return error_set(-EHOSTUNREACH, "no RDMA route to the peer (%s): check the subnet manager and the partition",
                         strerror(-event->status));
    case RDMA_CM_EVENT_UNREACHABLE:
        return error_set(-EHOSTUNREACH, "the peer's RDMA device does not answer");
    case RDMA_CM_EVENT_REJECTED:
        return on_rejected(event);
    case RDMA_CM_EVENT_DISCONNECTED:
        return error_set(-ECONNRESET, "the peer hung up");
    default:
        return error_set(-ECONNRESET, "the connection ended with %s", rdma_event_str(event->event));
    }
}

static void rc_on_event(cm_handle *handle, const struct rdma_cm_event *event)
{
    rc_conn *self = rc_of_handle(handle);
    int result = self->rings.error ? 0 : rc_step(self, event);
    if (result < 0)
        pair_fail(&self->rings, result);
}

static int rc_prepare(tw_ctx *ctx, const msg_options *options, rc_conn **out)
{
    TRY(rc_new(ctx, out));
    rc_conn *self = *out;
    self->rings.cm.on_event = rc_on_event;
    self->depth = options->depth ? (uint32_t)options->depth : RC_DEPTH;
    self->tos = options_tos(options);
    self->ack_timeout_ns = options->ack_timeout_ns;
    return 0;
}

static int rc_resolve(rc_conn *self, const url_address *address, const url_address *from)
{
    cm_handle *cm = &self->rings.cm;
    TRY(cm_open(self->base.ctx, cm, RDMA_PS_TCP));
    TRY(cm_check_address(address));
    if (from->transport)
        TRY(cm_bind(cm, from));
    struct sockaddr *source = from->transport ? rdma_get_local_addr(cm->id) : NULL;
    if (rdma_resolve_addr(cm->id, source, (struct sockaddr *)&address->socket, RESOLVE_TIMEOUT_MS) < 0)
        return address_error(errno);
    ctx_hurry(self->base.ctx);
    return 0;
}

static int transport_connect(tw_ctx *ctx, const url_address *address, const msg_options *options, conn **out)
{
    rc_conn *self;
    TRY(rc_prepare(ctx, options, &self));
    int result = rc_resolve(self, address, &options->from);
    if (result < 0)
        conn_close(&self->base);
    else
        *out = &self->base;
    return result;
}

static void refuse(struct rdma_cm_id *id, refusal why)
{
    greeting ours = greeting_make(0, why);
    rdma_reject(id, &ours, sizeof ours);
}

static void acceptor_on_request(acceptor *self, const struct rdma_cm_event *event)
{
    greeting theirs;
    rc_conn *request;
    bool understood = greeting_read(event, &theirs);
    if (!understood || rc_prepare(self->base.ctx, &self->options, &request) < 0) {
        refuse(event->id, understood ? REFUSED_RESOURCES : REFUSED_VERSION);
        rdma_destroy_id(event->id);
        return;
    }
    cm_adopt(&request->rings.cm, event->id);
    request->peer_depth = theirs.depth;
    list_append(&self->requests, &request->waiting);
    conn_acceptor_notify(&self->base);
}

static void acceptor_on_event(cm_handle *handle, const struct rdma_cm_event *event)
{
    acceptor *self = CONTAINER_OF(handle, acceptor, cm);
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        acceptor_on_request(self, event);
    } else if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        cm_close(handle);
        self->removed = true;
        conn_acceptor_notify(&self->base);
    }
}

static int rc_answer(rc_conn *self)
{
    if (self->rings.error)
        return -ECONNABORTED;
    TRY(rc_attach(self));
    TRY(rc_greet(self, rdma_accept));
    self->connected = true;
    ctx_hurry(self->base.ctx);
    return 0;
}

static int acceptor_accept(conn_acceptor *base, conn **out)
{
    acceptor *self = CONTAINER_OF(base, acceptor, base);
    if (self->removed) {
        self->removed = false;
        return error_set(-ENODEV, "the listener's RDMA device was removed");
    }
    for (list_node *node; (node = list_pop(&self->requests));) {
        rc_conn *request = CONTAINER_OF(node, rc_conn, waiting);
        int result = rc_answer(request);
        if (result == 0) {
            *out = &request->base;
            return 0;
        }
        refuse(request->rings.cm.id, REFUSED_RESOURCES);
        conn_close(&request->base);
        if (result != -ECONNABORTED)
            return result;
    }
    return -EAGAIN;
}

static void acceptor_close(conn_acceptor *base)
{
    acceptor *self = CONTAINER_OF(base, acceptor, base);
    for (list_node *node; (node = list_pop(&self->requests));)
        conn_close(&CONTAINER_OF(node, rc_conn, waiting)->base);
    cm_close(&self->cm);
    free(self);
}

static int acceptor_start(acceptor *self, const url_address *address)
{
    TRY(cm_open(self->base.ctx, &self->cm, RDMA_PS_TCP));
    TRY(cm_bind(&self->cm, address));
    if (rdma_listen(self->cm.id, LISTEN_BACKLOG) < 0)
        return error_errno("cannot listen on %s", address->text);
    self->base.port = ntohs(rdma_get_src_port(self->cm.id));
    return 0;
}

static int transport_listen(tw_ctx *ctx, const url_address *address, const msg_options *options, conn_acceptor **out)
{
    acceptor *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA listener");
    *self = (acceptor){.base = {.accept = acceptor_accept, .close = acceptor_close, .ctx = ctx},
                       .cm.on_event = acceptor_on_event,
                       .options = *options};
    list_init(&self->requests);
    int result = acceptor_start(self, address);
    if (result < 0)
        acceptor_close(&self->base);
    else
        *out = &self->base;
    return result;
}

const conn_transport rdma_transport = {.connect = transport_connect, .listen = transport_listen};
