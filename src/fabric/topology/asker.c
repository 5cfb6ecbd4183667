#include "fabric/topology/asker.h"

#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    IN_FLIGHT_MAX = 4, /* OpenSM's own default: management packets have no flow control, and switches drop a flood */
    TIMEOUT_MS = 500,
    RETRIES = 2,
    PATIENCE_MS = 10000, /* the kernel reports timeouts itself, so this is for one that never does */
    PACKET_BYTES = 1024,
    PHYSICAL_LINK_UP = 5,
    PERMISSIVE_LID = 0xffff,
    CAPABILITY_NO_SUBNET_MANAGEMENT = 1 << 10, /* IsSMdisabled */
};

static const struct {
    int class, data_offset, queue_pair;
} kinds[] = {
    [ASK_BY_ROUTE] = {IB_SMI_DIRECT_CLASS, IB_SMP_DATA_OFFS, 0},
    [ASK_BY_LID] = {IB_SMI_CLASS, IB_SMP_DATA_OFFS, 0},
    [ASK_COUNTERS] = {IB_PERFORMANCE_CLASS, IB_PC_DATA_OFFS, 1},
    [ASK_ADMINISTRATOR] = {IB_SA_CLASS, IB_SA_DATA_OFFS, 1},
};

struct fabric_asker {
    struct ibmad_port
        *ports[2]; /* by queue pair. A card with several planes has a device for each; otherwise they are one. */
    void *opened;
    int hurry_ms, failure, in_flight;
    struct {
        question asked;
        uint32_t id;
    } slots[IN_FLIGHT_MAX];
};

/* 0 for a port that is of no use, and more for a better one. */
static int port_merit(const umad_port_t *port)
{
    if (!port || strcmp(port->link_layer, "Ethernet") == 0)
        return 0;
    int merit = port->state == STATE_ACTIVE ? 3 : port->phys_state == PHYSICAL_LINK_UP ? 2 : 1;
    /* A virtual function, or the data device of a card with several planes, cannot walk the fabric by itself. */
    return 2 * merit + !(be32toh(port->capmask) & CAPABILITY_NO_SUBNET_MANAGEMENT);
}

int local_port_find(local_port *where)
{
    char devices[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
    int count = umad_get_cas_names(devices, UMAD_MAX_DEVICES), best = 0;
    const local_port wanted = *where;
    for (int i = 0; i < count; i++) {
        umad_ca_t device;
        if ((wanted.device[0] && strcmp(wanted.device, devices[i]) != 0) || umad_get_ca(devices[i], &device) < 0)
            continue;
        for (int number = 0; number <= device.numports && number < UMAD_CA_MAX_PORTS; number++) {
            int merit = wanted.port && wanted.port != number ? 0 : port_merit(device.ports[number]);
            if (merit <= best)
                continue;
            best = merit;
            memcpy(where->device, devices[i], sizeof where->device);
            where->port = number;
        }
        umad_release_ca(&device);
    }
    if (best == 0)
        return error_set(-ENODEV, "this host has no InfiniBand port%s, so nothing was checked",
                         wanted.device[0] || wanted.port ? " of that device and number" : "");
    return 0;
}

#ifdef TICKWIRE_HAS_MAD_PORT_PAIRS
#define OPEN_NEEDS "root and the ib_umad module"

static bool open_ports(fabric_asker *self, local_port where, int *classes, int count)
{
    struct ibmad_ports_pair *pair = self->opened = mad_rpc_open_port2(where.device, where.port, classes, count, 1);
    if (pair) {
        self->ports[0] = pair->smi.port;
        self->ports[1] = pair->gsi.port;
    }
    return pair;
}

static void close_ports(fabric_asker *self)
{
    mad_rpc_close_port2(self->opened);
}
#else
#define OPEN_NEEDS                                                                                                     \
    "root and the ib_umad module, and on a card with an SMI device of its own, a build with a newer rdma-core"

static bool open_ports(fabric_asker *self, local_port where, int *classes, int count)
{
    self->opened = self->ports[0] = self->ports[1] = mad_rpc_open_port(where.device, where.port, classes, count);
    return self->opened;
}

static void close_ports(fabric_asker *self)
{
    mad_rpc_close_port(self->opened);
}
#endif

static struct ibmad_port *port_for(const fabric_asker *self, const question *asked)
{
    return self->ports[kinds[asked->kind].queue_pair];
}

int asker_open(const local_port *where, fabric_asker **out)
{
    int classes[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        classes[i] = kinds[i].class;
    fabric_asker *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory to ask the fabric");
    if (open_ports(self, *where, classes, COUNT_OF(classes)))
        return 0;
    free(self);
    *out = NULL;
    return error_set(-EACCES, "cannot open %s port %d for management: that takes " OPEN_NEEDS, where->device,
                     where->port);
}

void asker_close(fabric_asker *self)
{
    if (self)
        close_ports(self);
    free(self);
}

void asker_hurry(fabric_asker *self, int timeout_ms)
{
    self->hurry_ms = timeout_ms;
}

static void finish(fabric_asker *self, int slot, uint8_t *answer)
{
    self->slots[slot].asked.on_answer(&self->slots[slot].asked, answer);
    self->slots[slot] = self->slots[--self->in_flight];
}

static void receive(fabric_asker *self)
{
    _Alignas(uint64_t) uint8_t packet[PACKET_BYTES];
    int length = IB_MAD_SIZE;
    /* Every question ends in an answer or a timeout, so it is safe to wait on the port of any one of them. */
    int result = umad_recv(mad_rpc_portid(port_for(self, &self->slots[0].asked)), packet, &length,
                           self->hurry_ms ? self->hurry_ms : PATIENCE_MS);
    if (result < 0) {
        /* umad_recv turns a poll that a signal broke into EIO, and a stopped process that continues meets that. */
        if (errno == EINTR)
            return;
        while (self->in_flight)
            finish(self, 0, NULL);
        return;
    }
    uint8_t *mad = umad_get_mad(packet);
    uint32_t id = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F); /* the kernel owns the upper half */
    for (int slot = 0; slot < self->in_flight; slot++) {
        if (self->slots[slot].id != id)
            continue;
        bool is_good = umad_status(packet) == 0 && mad_get_field(mad, 0, IB_DRSMP_STATUS_F) == 0;
        finish(self, slot, is_good ? mad + kinds[self->slots[slot].asked.kind].data_offset : NULL);
        return;
    }
}

static int send_question(fabric_asker *self, question *asked, uint32_t id)
{
    _Alignas(uint64_t) uint8_t packet[PACKET_BYTES] = {0};
    ib_rpc_t call = {.mgtclass = kinds[asked->kind].class,
                     .method = IB_MAD_METHOD_GET,
                     .attr = {asked->attribute, asked->modifier},
                     .dataoffs = kinds[asked->kind].data_offset,
                     .datasz = QUESTION_DATA_BYTES,
                     .trid = id,
                     .mask = asked->mask};
    ib_portid_t to = {.lid = asked->lid, .qp = (uint32_t)kinds[asked->kind].queue_pair};
    to.qkey = to.qp ? IB_DEFAULT_QP1_QKEY : 0;
    to.drpath = (ib_dr_path_t){.cnt = asked->route.hops, .drslid = PERMISSIVE_LID, .drdlid = PERMISSIVE_LID};
    memcpy(to.drpath.p + 1, asked->route.exits, asked->route.hops);
    int length = mad_build_pkt(packet, &call, &to, NULL, asked->data);
    if (length < 0)
        return -1;
    struct ibmad_port *port = port_for(self, asked);
    return umad_send(mad_rpc_portid(port), mad_rpc_class_agent(port, call.mgtclass), packet, length,
                     self->hurry_ms ? self->hurry_ms : TIMEOUT_MS, self->hurry_ms ? 0 : RETRIES);
}

void asker_ask(fabric_asker *self, const question *asked)
{
    while (self->in_flight == IN_FLIGHT_MAX)
        receive(self);
    int slot = self->in_flight++;
    self->slots[slot].asked = *asked;
    self->slots[slot].id = (uint32_t)mad_trid();
    if (send_question(self, &self->slots[slot].asked, self->slots[slot].id) < 0) {
        self->failure = errno ? errno : EIO;
        finish(self, slot, NULL);
    }
}

int asker_wait(fabric_asker *self)
{
    while (self->in_flight)
        receive(self);
    return self->failure ? error_set(-self->failure, "cannot send to the fabric: %s", strerror(self->failure)) : 0;
}
