/* Sets up an RDMA connection through RDMA CM. All but the last function run on the control thread. */
#include "msg/rdma/connect.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    GREETING_MAGIC = 0x43525754, /* "TWRC" */
    GREETING_VERSION = 2,
    RESOLVE_TIMEOUT_MS = 2000,
    RETRY_COUNT = 6, /* 7 means for ever on Soft-RoCE */
    ACK_TIMEOUT_UNIT_NS = 4096,
};

/* Soft-RoCE stalls whenever its host does, so it gets longer. */
#define ACK_TIMEOUT_NS (64 * NS_PER_MS)
#define SOFTWARE_ACK_TIMEOUT_NS (1000 * NS_PER_MS)

/* The fabric pads private data, so it may be longer than what was sent. */
static bool greeting_copy(const struct rdma_cm_event *event, rc_greeting *out)
{
    if (!event->param.conn.private_data || event->param.conn.private_data_len < sizeof *out)
        return false;
    memcpy(out, event->param.conn.private_data, sizeof *out);
    return out->magic == GREETING_MAGIC;
}

int rc_read_greeting(const struct rdma_cm_event *event, rc_greeting *out)
{
    if (!greeting_copy(event, out))
        return error_set(-EPROTO, "the peer is not a Tickwire listener");
    if (out->version != GREETING_VERSION)
        return error_set(-EPROTO,
                         "the peer speaks version %u of the RDMA protocol, and this end %d: run one release of "
                         "Tickwire at both",
                         out->version, GREETING_VERSION);
    return 0;
}

void rc_refuse(struct rdma_cm_id *id, rc_refusal why)
{
    rc_greeting ours = {.magic = GREETING_MAGIC, .version = GREETING_VERSION, .refusal = (uint8_t)why};
    rdma_reject(id, &ours, sizeof ours);
}

static void take_greeting(rc_conn *self, const rc_greeting *theirs)
{
    self->peer_depth = theirs->depth;
    self->peer_offers_ring = theirs->features & RC_OFFERS_RING;
}

static int set_byte_option(const rc_conn *self, int option, uint8_t value, const char *name)
{
    if (rdma_set_option(self->rings.made.cm.id, RDMA_OPTION_ID, option, &value, sizeof value) < 0)
        return error_errno("cannot set the RDMA %s", name);
    return 0;
}

/* Finds the device, and sets the timeout, which the wire holds as a power of two. */
static int rc_attach(rc_conn *self)
{
    TRY(pair_attach(&self->rings));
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
    pair_shape shape = {IBV_QPT_RC, self->depth, self->depth, RC_SLOT_SIZE, self->offers_ring};
    TRY(pair_create(&self->rings, shape));
    rc_greeting ours = {.magic = GREETING_MAGIC,
                        .version = GREETING_VERSION,
                        .features = self->offers_ring ? RC_OFFERS_RING : 0,
                        .depth = self->rings.receive_depth};
    struct rdma_conn_param terms = {
        .private_data = &ours, .private_data_len = sizeof ours, .retry_count = RETRY_COUNT, .rnr_retry_count = 0};
    /* A peer that gives up at this moment causes EINVAL, which must not look final. */
    if (send(self->rings.made.cm.id, &terms) < 0)
        return error_set(-ECONNABORTED, "RDMA CM could not make the connection: %s", strerror(errno));
    return 0;
}

static int on_address(rc_conn *self)
{
    TRY(rc_attach(self));
    /* The route carries the class, for both directions. */
    if (self->tos >= 0)
        TRY(set_byte_option(self, RDMA_OPTION_ID_TOS, (uint8_t)self->tos, "type of service"));
    if (rdma_resolve_route(self->rings.made.cm.id, RESOLVE_TIMEOUT_MS) < 0)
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
    rc_greeting theirs;
    if (!self->dials)
        return 0;
    self->rings.made.connected = true;
    TRY(rc_read_greeting(event, &theirs));
    take_greeting(self, &theirs);
    pair_report_ready(&self->rings);
    return 0;
}

static int on_rejected(const struct rdma_cm_event *event)
{
    rc_greeting theirs;
    if (!greeting_copy(event, &theirs))
        return error_set(-ECONNREFUSED, "the RDMA connection was refused (reason %d): is anybody listening there?",
                         event->status);
    TRY(rc_read_greeting(event, &theirs));
    return error_set(-ECONNREFUSED, "the listener has no RDMA resources for another link: check its memlock limit");
}

static int rc_on_event(pair *rings, const struct rdma_cm_event *event)
{
    rc_conn *self = rc_of_pair(rings);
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

static int rc_resolve(rc_conn *self)
{
    cm_handle *cm = &self->rings.made.cm;
    TRY(cm_open(cm, RDMA_PS_TCP));
    if (self->from.transport)
        TRY(cm_bind(cm, &self->from));
    struct sockaddr *source = self->from.transport ? rdma_get_local_addr(cm->id) : NULL;
    if (rdma_resolve_addr(cm->id, source, (struct sockaddr *)&self->target, RESOLVE_TIMEOUT_MS) < 0)
        return address_error(errno);
    return 0;
}

/* It is ready at once, because the connector's first SEND can overtake the event that says so. */
static int rc_answer(rc_conn *self)
{
    int result = rc_attach(self);
    if (result == 0)
        result = rc_greet(self, rdma_accept);
    if (result < 0) {
        rc_refuse(self->rings.made.cm.id, REFUSED_RESOURCES);
        return result;
    }
    self->rings.made.connected = true;
    pair_report_ready(&self->rings);
    return 0;
}

static int rc_begin(pair *rings)
{
    rc_conn *self = rc_of_pair(rings);
    return self->dials ? rc_resolve(self) : rc_answer(self);
}

static int rc_prepare(poller *owner, const msg_options *options, rc_conn **out)
{
    static const pair_kind kind = {.begin = rc_begin,
                                   .on_event = rc_on_event,
                                   .on_ready = rc_on_ready,
                                   .on_progress = rc_on_progress,
                                   .on_closed = rc_on_closed};
    TRY(rc_new(owner, &kind, out));
    rc_conn *self = *out;
    self->depth = options->depth ? (uint32_t)options->depth : RC_DEPTH;
    self->tos = options_tos(options);
    self->ack_timeout_ns = options->ack_timeout_ns;
    self->offers_ring =
        options->delivery == DELIVERY_WRITE || (options->delivery == DELIVERY_AUTO && options->wait == WAIT_SPIN);
    return 0;
}

int rc_adopt(poller *owner, const msg_options *options, struct rdma_cm_id *request, const rc_greeting *theirs,
             rc_conn **out)
{
    TRY(rc_prepare(owner, options, out));
    cm_adopt(&(*out)->rings.made.cm, request);
    (*out)->target = request->route.addr.dst_storage;
    take_greeting(*out, theirs);
    (*out)->offers_ring &= (*out)->peer_offers_ring;
    return 0;
}

/* Only the first use of a from= waits, so that a wrong one fails the call that names it. */
static int rc_connect(tw_ctx *ctx, const url_address *address, const msg_options *options, conn **out)
{
    poller *owner;
    rc_conn *self;
    TRY(poller_get(ctx, &owner));
    TRY(cm_check_address(address));
    TRY(rc_prepare(owner, options, &self));
    self->dials = true;
    self->target = address->socket;
    self->from = options->from;
    int result = 0;
    if (options->from.transport && poller_note_source(owner, &options->from))
        result = pair_open_now(&self->rings);
    else
        pair_open(&self->rings);
    if (result < 0)
        conn_close(&self->base);
    else
        *out = &self->base;
    return result;
}

const conn_transport rdma_transport = {.connect = rc_connect, .listen = rc_listen};
