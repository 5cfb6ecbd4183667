/* What mlnx_qos, dcb and ethtool -S print about one Ethernet interface. */
#pragma once

#include "fabric/host/tree.h"

enum { DSCP_COUNT = 64, PRIORITY_COUNT = 8 };

typedef enum { SWITCH_UNKNOWN, SWITCH_OFF, SWITCH_ON } nic_switch;

typedef struct {
    nic_switch trusts_dscp, pfc[PRIORITY_COUNT], ecn[PRIORITY_COUNT];
    uint8_t priorities[DSCP_COUNT]; /* a bit for each priority that the DSCP is mapped to */
    bool has_map, is_from_dcb, has_tos;
    int tos; /* that the card forces on all RDMA traffic */
} nic_qos;

typedef struct {
    uint64_t storm_warnings, storm_errors, link_pauses, port_discards, damaged;
    uint64_t pauses_received[PRIORITY_COUNT], pauses_sent[PRIORITY_COUNT], discards[PRIORITY_COUNT];
    uint64_t packets[PRIORITY_COUNT];
    bool has_pauses, has_storms;
} nic_statistics;

/* Each leaves the lines that it understood, and no others, as the tree's note of that name. */
int nic_qos_read(host_tree *tree, const char *path, const char *note, nic_qos *out);
int nic_statistics_read(host_tree *tree, const char *path, const char *note, nic_statistics *out);
