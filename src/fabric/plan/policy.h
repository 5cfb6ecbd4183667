/* Who may talk to whom, and what goes first: the tables behind OpenSM's files, the RoCE settings and the report. */
#pragma once

#include "fabric/plan/plan.h"

enum {
    PLAN_LANE_COUNT = 3,
    PLAN_PARTITION_COUNT = 3,
    PLAN_SL_COUNT = 16,
    PLAN_DEFAULT_PKEY = 0x7fff,
    PLAN_FULL_MEMBER = 0x8000,
    PLAN_MASTER_PRIORITY = 14, /* the standby has one less, and 15 is left for a planned handover */
    PLAN_DEFAULT_WEIGHT = 32,  /* of VL 0, which takes whatever has no class */
    PLAN_HIGH_LIMIT = 240,     /* 4 KiB units of orders before the rest get a turn; 255 could starve them */
};

/* One class= of the library. Its service level is also its virtual lane. */
typedef struct {
    const char *name;
    int sl;
    bool goes_first;
    int weight;        /* in arbitration, in units of 64 bytes */
    int share_percent; /* on RoCE, of what those that go first leave */
} plan_lane;

typedef enum { MEMBER_NONE, MEMBER_LIMITED, MEMBER_FULL } plan_membership;

typedef struct {
    const char *name;
    const char *interface;
    int pkey; /* also the second byte of its subnet, and its VLAN on RoCE */
    const plan_lane *lane;
    plan_membership members[HOST_ROLE_COUNT];
} plan_partition;

extern const plan_lane plan_lanes[PLAN_LANE_COUNT];
extern const plan_partition plan_partitions[PLAN_PARTITION_COUNT];

/* The ToS byte that the library sends for this class, which on InfiniBand is the QoS class. */
int plan_lane_tos(const plan_lane *self);
int plan_sl_to_vl(int sl);
/* Whether some host is a full member by its role. */
bool fabric_plan_serves(const fabric_plan *self, const plan_partition *partition);
/* With no `partition`, in the default one. The subnet managers are full wherever nobody else would be. */
plan_membership fabric_plan_membership(const fabric_plan *self, const plan_partition *partition, int host);
bool fabric_plan_is_manager(const fabric_plan *self, int host);
