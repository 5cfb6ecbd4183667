/* What a plan's folder expects of the fabric: its plan.json and cables.csv, read back. */
#pragma once

#include "fabric/topology/model.h"

/* Texts live as long as the plan. */

typedef struct {
    const char *name;
    uint64_t guid; /* the simulator's, unless the plan was given the real ones */
} expected_switch;

typedef struct {
    const char *name;
    bool may_manage;
    pkey_set pkeys;
} expected_host;

typedef struct {
    const expected_host *host; /* with `guid`, the port's, for a host's cable */
    uint64_t guid;
    const expected_switch *from; /* for an uplink */
    const expected_switch *to;
    int from_port, to_port;
} expected_cable;

typedef struct {
    const char *host, *simulator_id, *folder;
    uint64_t guid;
} expected_manager;

typedef struct {
    const char *name;
    int pkey, sl;
} expected_partition;

enum { EXPECTED_MANAGERS = 2 };

typedef struct {
    const char *folder;
    lane_speed speed;
    int width, mtu_bytes, high_limit, order_sl, market_sl;
    qos_tables qos;
    expected_manager managers[EXPECTED_MANAGERS]; /* the master, then the standby */
    expected_partition partitions[PATHS_MAX];
    expected_switch *switches;
    expected_host *hosts;
    expected_cable *cables;
    size_t partition_count, switch_count, host_count, cable_count, cable_capacity;
    hash_map hosts_by_guid, switches_by_name;
    struct json_t *document;
} expected_fabric;

/* `folder` must outlive the plan. `out` starts all zero, and the caller frees it whatever the result. */
int expected_read(const char *folder, expected_fabric *out);
void expected_free(expected_fabric *self);
