#include "fabric/topology/live.h"

#include <infiniband/ibnetdisc.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    CAPABILITY_MANAGER = 1 << 1,
    PHYSICAL_DISABLED = 3,
    DISCOVERY_IN_FLIGHT = 4,
};

static int field(uint8_t *attribute, enum MAD_FIELDS name)
{
    return (int)mad_get_field(attribute, 0, name);
}

static void copy_rate(topo_port *port, ibnd_port_t *found, uint8_t *owner_info)
{
    static const int widths[] = {[1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2};
    size_t width = (size_t)field(found->info, IB_PORT_LINK_WIDTH_ACTIVE_F);
    port->width = width < COUNT_OF(widths) ? widths[width] : 0;
    port_speeds speeds = speeds_decode(found->info, owner_info);
    bool is_fdr10 = speeds.active == SPEED_QDR && field(found->ext_info, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1;
    port->speed = is_fdr10 ? SPEED_FDR10 : speeds.active;
    port->enabled_speed = speeds.enabled;
}

static void copy_port(topo_port *port, ibnd_port_t *found)
{
    uint8_t *info = found->info;
    ibnd_node_t *node = found->node;
    port->guid = port_is_endpoint(port) ? found->guid : 0;
    port->state = (port_state)MIN(field(info, IB_PORT_STATE_F), STATE_ACTIVE);
    if (port->state == STATE_UNKNOWN) /* it gave no PortInfo */
        return;
    uint8_t *owner_info = node_is_switch(port->node) && node->ports[0] ? node->ports[0]->info : info;
    copy_rate(port, found, owner_info);
    port->is_disabled = field(info, IB_PORT_PHYS_STATE_F) == PHYSICAL_DISABLED;
    port->mtu_bytes = mtu_code_bytes((unsigned)field(info, IB_PORT_NEIGHBOR_MTU_F));
    int vls = field(info, IB_PORT_OPER_VLS_F);
    port->data_vls = vls ? MIN(1 << (vls - 1), 15) : 0;
    port->high_limit = field(info, IB_PORT_VL_HIGH_LIMIT_F);
    port->low_capacity = field(info, IB_PORT_VL_ARBITRATION_LOW_CAP_F);
    port->high_capacity = field(info, IB_PORT_VL_ARBITRATION_HIGH_CAP_F);
    if (!port_is_endpoint(port)) {
        port->is_enforcing = field(info, IB_PORT_PART_EN_INB_F) || field(info, IB_PORT_PART_EN_OUTB_F);
        port->pkey_capacity = field(node->switchinfo, IB_SW_PARTITION_ENFORCE_CAP_F);
        return;
    }
    port->pkey_capacity = field(node->info, IB_NODE_PARTITION_CAP_F);
    port->has_lid = true;
    port->lid = found->base_lid;
    port->lmc = found->lmc;
    port->manager_lid = field(info, IB_PORT_SMLID_F);
    port->claims_manager = field(owner_info, IB_PORT_CAPMASK_F) & CAPABILITY_MANAGER;
}

static int copy_node(topology *fabric, ibnd_node_t *found)
{
    topo_node *node;
    node_kind kind = found->type == IB_NODE_SWITCH ? NODE_SWITCH
                     : found->type == IB_NODE_CA   ? NODE_ADAPTER
                                                   : NODE_ROUTER;
    TRY(topology_node(fabric, found->guid, kind, &node));
    node->is_declared = true;
    node_describe(node, found->nodedesc, strnlen(found->nodedesc, IB_SMP_DATA_SIZE));
    node->route.hops = (uint8_t)MIN(found->path_portid.drpath.cnt, ROUTE_HOPS_MAX);
    memcpy(node->route.exits, found->path_portid.drpath.p + 1, node->route.hops);
    node->can_enforce =
        field(found->switchinfo, IB_SW_PARTITION_ENF_INB_F) || field(found->switchinfo, IB_SW_PARTITION_ENF_OUTB_F);
    node->forwarding_size = kind == NODE_SWITCH ? field(found->switchinfo, IB_SW_LINEAR_FDB_TOP_F) + 1 : 0;
    for (int number = 0; number <= MIN(found->numports, PORT_NUMBER_MAX); number++) {
        if (!found->ports[number])
            continue;
        topo_port *port;
        TRY(topology_port(fabric, node, number, &port));
        copy_port(port, found->ports[number]);
    }
    return 0;
}

static topo_port *find_port(const topology *fabric, uint64_t node_guid, int number)
{
    const topo_node *node = hash_map_get(&fabric->nodes_by_key, HASH_NUMBER(node_guid));
    return node ? node_port(node, number) : NULL;
}

static int by_description(const void *a, const void *b)
{
    const ibnd_node_t *first = *(ibnd_node_t *const *)a, *second = *(ibnd_node_t *const *)b;
    int order = strverscmp(first->nodedesc, second->nodedesc);
    return order ? order : (first->guid > second->guid) - (first->guid < second->guid);
}

/* In the order of their names, so that a report reads the same from any host and in every run. */
static int copy_nodes(topology *fabric, ibnd_fabric_t *found)
{
    size_t count = 0;
    for (ibnd_node_t *node = found->nodes; node; node = node->next)
        count++;
    ibnd_node_t **sorted = calloc(count + 1, sizeof(ibnd_node_t *));
    if (!sorted)
        return error_set(-ENOMEM, "not enough memory for the fabric");
    count = 0;
    for (ibnd_node_t *node = found->nodes; node; node = node->next) {
        node->nodedesc[sizeof node->nodedesc - 1] = 0; /* An older libibnetdisc has no byte to spare for this. */
        sorted[count++] = node;
    }
    qsort(sorted, count, sizeof(ibnd_node_t *), by_description);
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++)
        result = copy_node(fabric, sorted[i]);
    free(sorted);
    return result;
}

static int copy_links(topology *fabric, ibnd_fabric_t *found)
{
    for (size_t i = 0, count = fabric->port_count; i < count; i++) {
        topo_port *near = fabric->ports[i];
        const ibnd_port_t *remote = ibnd_find_node_guid(found, near->node->guid)->ports[near->number]->remoteport;
        topo_port *far = remote ? find_port(fabric, remote->node->guid, remote->portnum) : NULL;
        if (far && far != near)
            TRY(topology_link(fabric, &near, &far));
    }
    fabric->local_port = find_port(fabric, found->from_node->guid, found->from_portnum);
    return 0;
}

static int discover(local_port where, topology *fabric)
{
    struct ibnd_config settings = {.max_smps = DISCOVERY_IN_FLIGHT, .flags = IBND_CONFIG_MLX_EPI};
    ibnd_fabric_t *found = ibnd_discover_fabric(where.device, where.port, NULL, &settings);
    int result = found && found->from_node ? copy_nodes(fabric, found)
                                           : error_set(-EIO,
                                                       "cannot walk the fabric from %s port %d: that takes root "
                                                       "and the ib_umad module",
                                                       where.device, where.port);
    if (result == 0)
        result = copy_links(fabric, found);
    ibnd_destroy_fabric(found);
    return result;
}

static directed_route route_through(const topo_port *exit)
{
    directed_route route = exit->node->route;
    if (route.hops < ROUTE_HOPS_MAX)
        route.exits[route.hops++] = (uint8_t)exit->number;
    return route;
}

directed_route port_route(const topology *fabric, const topo_port *port)
{
    bool is_direct = node_is_switch(port->node) || port == fabric->local_port || !port->peer;
    return is_direct ? port->node->route : route_through(port->peer);
}

typedef struct {
    const topology *fabric;
    topo_port *port;
} far_end;

static void take_far_end(const question *asked, uint8_t *answer)
{
    far_end *far = asked->subject;
    if (answer)
        far->port =
            find_port(far->fabric, mad_get_field64(answer, 0, IB_NODE_GUID_F), field(answer, IB_NODE_LOCAL_PORT_F));
}

/* libibnetdisc takes two nodes with one GUID for the same, and drops the cable of one. Asking again brings it back. */
static int find_dropped_links(fabric_asker *asker, topology *fabric)
{
    for (size_t i = 0, count = fabric->port_count; i < count; i++) {
        topo_port *near = fabric->ports[i];
        if (near->peer || near->state < STATE_INIT || port_is_endpoint(near))
            continue;
        far_end far = {.fabric = fabric};
        asker_ask(asker, &(question){.route = route_through(near),
                                     .attribute = IB_ATTR_NODE_INFO,
                                     .on_answer = take_far_end,
                                     .subject = &far});
        TRY(asker_wait(asker));
        if (far.port && far.port != near)
            TRY(topology_link(fabric, &near, &far.port));
    }
    return 0;
}

static void take_manager(const question *asked, uint8_t *answer)
{
    topo_port *port = asked->subject;
    port->manager = answer ? (manager_state)(MANAGER_IDLE + (field(answer, IB_SMINFO_STATE_F) & 3)) : MANAGER_NONE;
    if (answer)
        port->manager_priority = field(answer, IB_SMINFO_PRIO_F);
}

void manager_ask(fabric_asker *asker, const topology *fabric, topo_port *port)
{
    asker_ask(asker, &(question){.route = port_route(fabric, port),
                                 .attribute = IB_ATTR_SMINFO,
                                 .on_answer = take_manager,
                                 .subject = port});
}

static int ask_all(fabric_asker *asker, unsigned parts, topology *fabric)
{
    TRY(find_dropped_links(asker, fabric));
    TRY(topology_finish(fabric));
    for (size_t i = 0; i < fabric->port_count; i++)
        if (fabric->ports[i]->claims_manager)
            manager_ask(asker, fabric, fabric->ports[i]);
    TRY(asker_wait(asker));
    if (parts & LIVE_COUNTERS)
        TRY(live_read_counters(asker, fabric));
    if (parts & LIVE_TABLES)
        TRY(live_read_tables(asker, fabric));
    return parts & LIVE_ROUTES ? live_read_routes(asker, fabric) : 0;
}

int topology_read_live(const local_port *where, unsigned parts, topology *out)
{
    out->is_live = true;
    TRY(discover(*where, out));
    fabric_asker *asker;
    TRY(asker_open(where, &asker));
    int result = ask_all(asker, parts, out);
    asker_close(asker);
    return result;
}
