/* A fabric as plain data. Readers fill it, from saved text or from the wire, and checks only look at it. */
#pragma once

#include "base/hash_map.h"
#include "fabric/topology/speed.h"

enum {
    TOPOLOGY_NODES_MAX = 49151, /* a subnet's unicast LIDs */
    TOPOLOGY_PORTS_MAX = 1 << 20,
    PORT_NUMBER_MAX = 254,
    DESCRIPTION_BYTES = 200, /* 64 on the wire, but a node name map may give longer ones */
    PORT_NAME_BYTES = DESCRIPTION_BYTES + 32,
    ROUTE_HOPS_MAX = 63,
    SERVICE_LEVELS = 16,
    ARBITRATION_ENTRIES_MAX = 64,
    PKEYS_MAX = 256,
    PKEY_FULL = 0x8000,
    PKEY_DEFAULT = 0x7fff,
    PATHS_MAX = 32,
};

typedef enum { NODE_ADAPTER, NODE_SWITCH, NODE_ROUTER } node_kind;
typedef enum { STATE_UNKNOWN, STATE_DOWN, STATE_INIT, STATE_ARMED, STATE_ACTIVE } port_state;
/* The last four are in the order of SMInfo's states. */
typedef enum { MANAGER_NONE, MANAGER_IDLE, MANAGER_DISCOVERING, MANAGER_STANDBY, MANAGER_MASTER } manager_state;
typedef enum { READING_NOT_ASKED, READING_FAILED, READING_DONE } reading_state;

typedef enum {
    COUNTER_SYMBOL_ERRORS,
    COUNTER_LINK_RECOVERIES,
    COUNTER_LINK_DOWNED,
    COUNTER_RECEIVE_ERRORS,
    COUNTER_REMOTE_ERRORS,
    COUNTER_RELAY_ERRORS,
    COUNTER_DISCARDS,
    COUNTER_SEND_CONSTRAINT,
    COUNTER_RECEIVE_CONSTRAINT,
    COUNTER_INTEGRITY_ERRORS,
    COUNTER_BUFFER_OVERRUNS,
    COUNTER_COUNT
} port_counter;

/* The entries that have a weight, in order. */
typedef struct {
    int count;
    struct {
        uint8_t vl, weight;
    } entries[ARBITRATION_ENTRIES_MAX];
} arbitration_table;

typedef struct {
    uint8_t sl2vl[SERVICE_LEVELS];
    arbitration_table low, high;
} qos_tables;

/* The keys in use, sorted by partition: their places in the port's table mean nothing. */
typedef struct {
    int count;
    uint16_t keys[PKEYS_MAX];
} pkey_set;

typedef struct {
    reading_state pkeys_reading, qos_reading;
    pkey_set pkeys;
    qos_tables qos;
} port_tables;

/* The ports by which a directed packet leaves each node on its way. */
typedef struct {
    uint8_t hops, exits[ROUTE_HOPS_MAX];
} directed_route;

typedef struct topo_node topo_node;
typedef struct topo_port topo_port;

/* A field that the reader could not learn is zero. */
struct topo_port {
    topo_node *node;
    topo_port *peer;
    topo_port *twin; /* the same GUID and port number, seen on another cable */
    size_t index;    /* in topology.ports */
    int number;      /* a switch's port 0 has its LID and its GUID */
    uint64_t guid;
    int lid, lmc;
    bool has_lid; /* whether `lid` was read, for 0 says that none was assigned */
    int width;
    lane_speed speed;

    /* Only a live fabric gives the rest. */
    port_state state;
    bool is_disabled, is_unreachable, is_enforcing, claims_manager;
    lane_speed enabled_speed;
    int mtu_bytes, data_vls, high_limit, manager_lid;
    int pkey_capacity, low_capacity, high_capacity;
    manager_state manager;
    int manager_priority;
    reading_state counters_reading;
    uint16_t counters[COUNTER_COUNT];
    port_tables *tables;
};

struct topo_node {
    size_t index; /* in topology.nodes */
    node_kind kind;
    uint64_t guid;
    char description[DESCRIPTION_BYTES];
    bool is_declared;     /* it has a record of its own, and is not only the far end of a cable */
    bool shares_its_name; /* set by topology_finish, as are the next three */
    bool is_aggregator;   /* a switch's own adapter for collective operations: not a host */
    bool is_leaf;
    int host_links;
    topo_port **ports; /* by number, with gaps */
    size_t port_slots;

    directed_route route;
    bool can_enforce;
    uint8_t *forwarding; /* a switch's exit for each LID below `forwarding_size` */
    int forwarding_size;
};

/* What the subnet manager answered when asked for a path within a partition. */
typedef struct {
    uint16_t pkey;
    const topo_port *from, *to;
    bool is_answered;
    int sl, mtu_bytes;
} path_answer;

/* All zero is empty. */
typedef struct {
    topo_node **nodes;
    topo_port **ports;
    topo_port **links; /* one end of each cable: the host's, if it has one */
    size_t node_count, node_capacity, port_count, port_capacity, link_count, link_capacity;
    hash_map nodes_by_key, ports_by_guid; /* the second is set by topology_finish, and holds the first of each GUID */

    bool is_live;
    const topo_port *local_port;
    path_answer paths[PATHS_MAX];
    int path_count;

    size_t error_lines; /* of saved text: ibnetdiscover's own complaints, and lines that mean nothing to us */
    char first_error[240];
} topology;

/* Finds the node or port, or adds it. `key` is the GUID where the text gives one. */
int topology_node(topology *self, uint64_t key, node_kind kind, topo_node **out);
int topology_port(topology *self, topo_node *node, int number, topo_port **out);
/* Records a cable, once. An end that has another cable already is replaced by a twin. */
int topology_link(topology *self, topo_port **near, topo_port **far);
/* Works out what follows from the whole: a reader's last step. */
int topology_finish(topology *self);
void topology_free(topology *self);

size_t topology_count(const topology *self, node_kind kind);
/* The port of the master subnet manager, or NULL. */
const topo_port *topology_master(const topology *self);

void node_describe(topo_node *self, const char *text, size_t length);
/* NULL if it is not known. */
topo_port *node_port(const topo_node *self, int number);
/* The description, with the GUID if that alone would not tell which node is meant. Both return `out`. */
const char *node_name(const topo_node *self, char out[PORT_NAME_BYTES]);
const char *port_name(const topo_port *self, char out[PORT_NAME_BYTES]);

static inline bool node_is_switch(const topo_node *self)
{
    return self->kind == NODE_SWITCH;
}

static inline bool node_is_host(const topo_node *self)
{
    return !node_is_switch(self) && !self->is_aggregator;
}

/* Whether it has a LID and a GUID of its own, which a switch's outer ports have not. */
static inline bool port_is_endpoint(const topo_port *self)
{
    return !node_is_switch(self->node) || self->number == 0;
}

static inline bool port_joins_switches(const topo_port *self)
{
    return self->peer && self->peer->node != self->node && node_is_switch(self->node) &&
           node_is_switch(self->peer->node);
}

/* Whether a live port and its cable carry data. */
bool port_is_active(const topo_port *self);
/* A LID's owner for the port: itself, or its switch's port 0. It may be NULL. */
const topo_port *port_endpoint(const topo_port *self);

/* Keeps the set sorted. A key that it has, an unused entry and one too many are ignored. */
void pkey_set_add(pkey_set *self, uint16_t key);
bool pkey_set_has(const pkey_set *self, uint16_t key);
/* An entry with no weight is ignored. */
void arbitration_add(arbitration_table *self, int vl, int weight);
