/* Reads a live fabric: libibnetdisc walks it, and then we ask each port for what the checks need. */
#pragma once

#include "fabric/topology/asker.h"

enum {
    LIVE_COUNTERS = 1, /* error counters, and whether each LID can be reached */
    LIVE_TABLES = 2,   /* P_Key, SL2VL and arbitration tables, and a path in each partition */
    LIVE_ROUTES = 4,   /* forwarding tables */
};

/* `where` is from local_port_find. `out` starts empty, and the caller frees it whatever the result. */
int topology_read_live(const local_port *where, unsigned parts, topology *out);

/* How a directed packet gets to the port. An adapter must be entered by the very port that is meant. */
directed_route port_route(const topology *fabric, const topo_port *port);
/* Asks for the port's `manager` and `manager_priority`. */
void manager_ask(fabric_asker *asker, const topology *fabric, topo_port *port);

/* The steps of topology_read_live that come after discovery. */
int live_read_counters(fabric_asker *asker, topology *fabric);
int live_read_tables(fabric_asker *asker, topology *fabric);
int live_read_routes(fabric_asker *asker, topology *fabric);

static inline int mtu_code_bytes(unsigned code)
{
    return code >= 1 && code <= 5 ? 128 << code : 0;
}
