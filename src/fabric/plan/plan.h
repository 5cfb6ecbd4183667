/* The model of a planned fabric: what was asked for, the hosts, and the switches and cables that join them. */
#pragma once

#include "base/common.h"

enum {
    PLAN_NAME_MAX = 64, /* an InfiniBand node description, with its zero byte */
    PLAN_ID_MAX = 32,   /* what ibsim takes as SIM_HOST */
    PLAN_HOSTS_MAX = 4096,
    PLAN_SWITCH_PORTS_MIN = 4,
    PLAN_SWITCH_PORTS_MAX = 128,
    PLAN_SWITCHES_MAX = 2 * PLAN_SWITCH_PORTS_MAX,
    PLAN_MTU = 2048,
    PLAN_PLACEHOLDER_PREFIX = 0x02ee, /* of a GUID; 0x02 marks one that no maker assigns */
    PLAN_HOSTS_PER_OCTET = 250,
    PLAN_HOST_NUMBER_MAX = 256 * PLAN_HOSTS_PER_OCTET,
};

typedef enum {
    HOST_CORE,
    HOST_FRONT,
    HOST_GATEWAY,
    HOST_STRATEGY,
    HOST_MARKET,
    HOST_MANAGEMENT,
    HOST_STORAGE,
    HOST_ROLE_COUNT
} host_role;

/* Trading and market-data hosts never share a leaf. The others fill whatever room is left. */
typedef enum { ZONE_TRADING, ZONE_MARKET, ZONE_ANY, ZONE_COUNT } leaf_zone;

typedef struct {
    const char *name;
    const char *simulated; /* the nearest that ibsim has; NULL for Ethernet */
    int gbps;
    int data_gbps; /* after line coding */
    int code;      /* rate= in partitions.conf */
} plan_rate;

typedef struct {
    char name[PLAN_NAME_MAX];      /* the user's text */
    char id[PLAN_ID_MAX];          /* unique, and safe anywhere without quotes */
    char partition[PLAN_NAME_MAX]; /* of the trading platform, not of the fabric; may be "" */
    host_role role;
    int64_t line;
    int port_count;
    uint64_t guids[2]; /* 0 only on RoCE */
    int leaves[2], leaf_ports[2];
    int number;      /* from 1; it gives the host its addresses */
    int cables[2];   /* the numbers on their labels */
    bool is_kept[2]; /* the cable is where the last plan had it */
} plan_host;

typedef struct {
    char name[PLAN_NAME_MAX];
    char id[PLAN_ID_MAX];
    uint64_t guid;
    leaf_zone zone; /* of a leaf */
    int host_ports;
} plan_switch;

/* A cable from a leaf to a spine. */
typedef struct {
    int number;
    uint8_t leaf_port, spine_port;
} plan_uplink;

typedef struct {
    int switch_ports;
    int spare_ports; /* left free on every switch */
    int min_spines, min_bundle;
    bool is_one_switch;
    bool is_roce;
    bool needs_dual_ports;
    bool may_move_uplinks; /* of the last plan, if nothing fits otherwise */
    const plan_rate *rate;
    const char *config_dir; /* where the subnet managers keep their files */
} plan_request;

typedef struct {
    int64_t orders_per_s, ticks_per_s; /* at the peak */
    int64_t tick_bytes;
    int64_t stall_ns; /* the longest that a reader may be away */
    int64_t fibre_m, microwave_m;
} plan_load;

typedef struct fabric_plan {
    plan_request request;
    plan_load load;
    plan_host *hosts;
    int host_count;
    plan_switch switches[PLAN_SWITCHES_MAX]; /* the leaves, then the spines */
    int leaf_count, spine_count;
    int bundle;                                                        /* cables between each leaf and each spine */
    plan_uplink uplinks[PLAN_SWITCH_PORTS_MAX][PLAN_SWITCH_PORTS_MAX]; /* by leaf, then spine * bundle + strand */
    bool has_real_guids;
    bool has_second_subnets;  /* for second ports */
    int managers[2];          /* the hosts of the master and the standby */
    struct fabric_plan *last; /* the plan that this one grows from, or NULL */
    bool replaces_last;       /* its folder held a plan for other switches */
} fabric_plan;

/* plan.c */
const char *host_role_name(host_role role);
leaf_zone host_role_zone(host_role role);
/* "EDR", "100", "100G" or "100Gb/s". */
int plan_rate_find(const char *text, bool is_roce, const plan_rate **out);
int fabric_plan_host_ports(const fabric_plan *self);
/* Whether both are cores of one named partition. */
bool plan_hosts_are_replicas(const plan_host *a, const plan_host *b);
int fabric_plan_cable_count(const fabric_plan *self);
void fabric_plan_free(fabric_plan *self);

static inline int fabric_plan_switch_count(const fabric_plan *self)
{
    return self->leaf_count + self->spine_count;
}

/* Of each leaf. */
static inline int fabric_plan_uplinks(const fabric_plan *self)
{
    return self->spine_count * self->bundle;
}

static inline const plan_uplink *fabric_plan_uplink(const fabric_plan *self, int leaf, int spine, int strand)
{
    return &self->uplinks[leaf][spine * self->bundle + strand];
}

static inline bool plan_switch_is_real(const plan_switch *self)
{
    return self->guid >> 48 != PLAN_PLACEHOLDER_PREFIX;
}

/* The steps, in order. `request` is set before the hosts are read. */

/* last.c, and optional. Sets `last` from a folder that an earlier plan was written to. */
int fabric_plan_read_last(fabric_plan *self, const char *folder);
void fabric_plan_forget_last(fabric_plan *self);
/* lists.c. `columns` is the user's --columns, or NULL. */
int fabric_plan_read_hosts(fabric_plan *self, const char *path, const char *columns);
/* tree.c. If nothing fits, the sentence says what would. */
int fabric_plan_lay_out(fabric_plan *self);
/* lists.c. With no `path`, new switches get plain names and the simulator's GUIDs. */
int fabric_plan_name_switches(fabric_plan *self, const char *path, const char *columns);
/* folder.c */
int fabric_plan_write(const fabric_plan *self, const char *folder);
