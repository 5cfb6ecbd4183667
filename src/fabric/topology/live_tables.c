/* Reads back what the subnet manager has programmed: P_Keys, SL2VL, arbitration, routes and its path answers. */
#include <infiniband/mad.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fabric/topology/live.h"

enum { BLOCK_ENTRIES = 32, ROUTE_BLOCK_LIDS = 64, LOW_FIRST_BLOCK = 1, HIGH_FIRST_BLOCK = 3 };
/* Where a PathRecord keeps the fields that we use, and their bits in a query's mask. */
enum { PATH_TO_LID = 40, PATH_FROM_LID = 42, PATH_NUMBER = 49, PATH_PKEY = 50, PATH_SL = 53, PATH_MTU = 54 };
enum { PATH_MASK = 1 << 4 | 1 << 5 | 1 << 12 | 1 << 13 };

static void take_pkeys(const question *asked, uint8_t *answer)
{
    port_tables *tables = asked->subject;
    if (!answer)
        tables->pkeys_reading = READING_FAILED;
    for (size_t i = 0; answer && i < BLOCK_ENTRIES; i++)
        pkey_set_add(&tables->pkeys, (uint16_t)(answer[2 * i] << 8 | answer[2 * i + 1]));
}

static void take_sl2vl(const question *asked, uint8_t *answer)
{
    port_tables *tables = asked->subject;
    if (!answer)
        tables->qos_reading = READING_FAILED;
    for (int sl = 0; answer && sl < SERVICE_LEVELS; sl++)
        tables->qos.sl2vl[sl] = answer[sl / 2] >> (sl % 2 ? 0 : 4) & 15;
}

static void take_arbitration(const question *asked, uint8_t *answer)
{
    topo_port *port = asked->subject;
    int block = (int)(asked->modifier >> 16);
    bool is_high = block >= HIGH_FIRST_BLOCK;
    int left = (is_high ? port->high_capacity : port->low_capacity) - (block % 2 ? 0 : BLOCK_ENTRIES);
    if (!answer)
        port->tables->qos_reading = READING_FAILED;
    for (size_t i = 0; answer && (int)i < MIN(left, BLOCK_ENTRIES); i++)
        arbitration_add(is_high ? &port->tables->qos.high : &port->tables->qos.low, answer[2 * i] & 15,
                        answer[2 * i + 1]);
}

static unsigned switch_port_number(const topo_port *port)
{
    return node_is_switch(port->node) ? (unsigned)port->number : 0;
}

/* `half` is 0 for each table's first 32 entries, and 1 for the rest. */
static void ask_arbitration(fabric_asker *asker, const topology *fabric, topo_port *port, int half)
{
    question asked = {.route = port_route(fabric, port),
                      .attribute = IB_ATTR_VL_ARBITRATION,
                      .on_answer = take_arbitration,
                      .subject = port};
    for (int block = LOW_FIRST_BLOCK; block <= HIGH_FIRST_BLOCK; block += 2) {
        asked.modifier = (unsigned)(block + half) << 16 | switch_port_number(port);
        if ((block == LOW_FIRST_BLOCK ? port->low_capacity : port->high_capacity) > half * BLOCK_ENTRIES)
            asker_ask(asker, &asked);
    }
}

/*
 * A switch has an SL2VL table for each pair of ports, too many to read. Taking the next active port as the way in
 * covers every port once in each direction.
 */
static unsigned next_active_port(const topo_port *port)
{
    const topo_node *node = port->node;
    for (size_t step = 1; step < node->port_slots; step++) {
        const topo_port *other = node->ports[((size_t)port->number + step) % node->port_slots];
        if (other && other->number && port_is_active(other))
            return (unsigned)other->number;
    }
    return 0;
}

static void ask_tables(fabric_asker *asker, const topology *fabric, topo_port *port)
{
    question asked = {.route = port_route(fabric, port),
                      .attribute = IB_ATTR_SLVL_TABLE,
                      .on_answer = take_sl2vl,
                      .subject = port->tables};
    if (node_is_switch(port->node))
        asked.modifier = next_active_port(port) << 8 | (unsigned)port->number;
    port->tables->qos_reading = READING_DONE;
    asker_ask(asker, &asked);
    ask_arbitration(asker, fabric, port, 0);
    /* A switch's copy of a host's keys matters only where the switch filters by it. */
    if (!node_is_host(port->node) && !(port->is_enforcing && node_is_host(port->peer->node)))
        return;
    port->tables->pkeys_reading = READING_DONE;
    asked.attribute = IB_ATTR_PKEY_TBL;
    asked.on_answer = take_pkeys;
    for (int block = 0; block * BLOCK_ENTRIES < MIN(port->pkey_capacity, PKEYS_MAX); block++) {
        asked.modifier = switch_port_number(port) << 16 | (unsigned)block;
        asker_ask(asker, &asked);
    }
}

static void take_path(const question *asked, uint8_t *answer)
{
    path_answer *path = asked->subject;
    path->is_answered = answer;
    path->sl = answer ? answer[PATH_SL] & 15 : 0;
    path->mtu_bytes = answer ? mtu_code_bytes(answer[PATH_MTU] & 63) : 0;
}

static void put_16(uint8_t *at, int value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static void note_member(topology *fabric, const topo_port *port, uint16_t key)
{
    path_answer *path = fabric->paths, *end = path + fabric->path_count;
    while (path < end && path->pkey != (key & PKEY_DEFAULT))
        path++;
    if (path == fabric->paths + PATHS_MAX)
        return;
    fabric->path_count += path == end;
    path->pkey = key & PKEY_DEFAULT;
    if (!path->from && key & PKEY_FULL)
        path->from = port;
    else if (!path->to)
        path->to = port;
}

/* The tables say which VL an SL takes. Only the subnet manager can say which SL a partition's traffic is given. */
static int read_paths(fabric_asker *asker, topology *fabric)
{
    const topo_port *master = topology_master(fabric);
    if (!master || !master->lid || !fabric->local_port || !port_is_active(fabric->local_port))
        return 0;
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *port = fabric->ports[i];
        for (int k = 0; port->tables && node_is_host(port->node) && k < port->tables->pkeys.count; k++)
            note_member(fabric, port, port->tables->pkeys.keys[k]);
    }
    for (path_answer *path = fabric->paths; path < fabric->paths + fabric->path_count; path++) {
        if (!path->from || !path->to)
            continue;
        question asked = {.kind = ASK_ADMINISTRATOR,
                          .lid = master->lid,
                          .attribute = IB_SA_ATTR_PATHRECORD,
                          .mask = PATH_MASK,
                          .data[PATH_NUMBER] = 1,
                          .on_answer = take_path,
                          .subject = path};
        put_16(asked.data + PATH_FROM_LID, path->from->lid);
        put_16(asked.data + PATH_TO_LID, path->to->lid);
        put_16(asked.data + PATH_PKEY, path->pkey | PKEY_FULL);
        asker_ask(asker, &asked);
    }
    return asker_wait(asker);
}

int live_read_tables(fabric_asker *asker, topology *fabric)
{
    for (size_t i = 0; i < fabric->port_count; i++) {
        topo_port *port = fabric->ports[i];
        if (!port->peer || !port_is_active(port) || port->node->is_aggregator || port->peer->node->is_aggregator)
            continue;
        if (!(port->tables = calloc(1, sizeof *port->tables)))
            return error_set(-ENOMEM, "not enough memory for the fabric's tables");
        ask_tables(asker, fabric, port);
    }
    /* Answers may overtake each other, and the order of an arbitration table matters. */
    TRY(asker_wait(asker));
    for (size_t i = 0; i < fabric->port_count; i++)
        if (fabric->ports[i]->tables)
            ask_arbitration(asker, fabric, fabric->ports[i], 1);
    TRY(asker_wait(asker));
    return read_paths(asker, fabric);
}

static void take_routes(const question *asked, uint8_t *answer)
{
    topo_node *node = asked->subject;
    if (answer)
        memcpy(node->forwarding + (size_t)asked->modifier * ROUTE_BLOCK_LIDS, answer, ROUTE_BLOCK_LIDS);
}

int live_read_routes(fabric_asker *asker, topology *fabric)
{
    for (size_t i = 0; i < fabric->node_count; i++) {
        topo_node *node = fabric->nodes[i];
        size_t blocks = align_up((size_t)node->forwarding_size, ROUTE_BLOCK_LIDS) / ROUTE_BLOCK_LIDS;
        if (blocks && !(node->forwarding = calloc(blocks, ROUTE_BLOCK_LIDS)))
            return error_set(-ENOMEM, "not enough memory for the fabric's routes");
        for (unsigned block = 0; block < blocks; block++)
            asker_ask(asker, &(question){.route = node->route,
                                         .attribute = IB_ATTR_LINEARFORWTBL,
                                         .modifier = block,
                                         .on_answer = take_routes,
                                         .subject = node});
    }
    return asker_wait(asker);
}
