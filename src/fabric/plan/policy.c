/* The traffic classes and partitions of every plan. */
#include "fabric/plan/policy.h"

#include <stdio.h>

#include "msg/url.h"

const plan_lane plan_lanes[PLAN_LANE_COUNT] = {
    {"order", .sl = 1, .goes_first = true, .weight = 192},
    {"market", .sl = 2, .weight = 192, .share_percent = 80},
    {"bulk", .sl = 3, .weight = 32, .share_percent = 10},
};

/* Two limited members cannot reach each other, so no strategy sees another, and no subscriber can feed another. */
const plan_partition plan_partitions[PLAN_PARTITION_COUNT] = {
    {"TRADE", "trade", 0x10, &plan_lanes[0],
     .members = {[HOST_CORE] = MEMBER_FULL,
                 [HOST_FRONT] = MEMBER_FULL,
                 [HOST_GATEWAY] = MEMBER_FULL,
                 [HOST_STRATEGY] = MEMBER_LIMITED}},
    {"MDATA", "mdata", 0x20, &plan_lanes[1],
     .members = {[HOST_MARKET] = MEMBER_FULL,
                 [HOST_CORE] = MEMBER_LIMITED,
                 [HOST_FRONT] = MEMBER_LIMITED,
                 [HOST_GATEWAY] = MEMBER_LIMITED,
                 [HOST_STRATEGY] = MEMBER_LIMITED,
                 [HOST_STORAGE] = MEMBER_LIMITED}},
    {"MGMT", "mgmt", 0x30, &plan_lanes[2],
     .members = {[HOST_MANAGEMENT] = MEMBER_FULL,
                 [HOST_STORAGE] = MEMBER_FULL,
                 [HOST_CORE] = MEMBER_LIMITED,
                 [HOST_FRONT] = MEMBER_LIMITED,
                 [HOST_GATEWAY] = MEMBER_LIMITED,
                 [HOST_STRATEGY] = MEMBER_LIMITED,
                 [HOST_MARKET] = MEMBER_LIMITED}},
};

int plan_lane_tos(const plan_lane *self)
{
    char query[32];
    msg_options options = options_default;
    snprintf(query, sizeof query, "class=%s", self->name);
    return options_parse(query, USE_LINK, TW_RDMA, &options) < 0 ? -1 : options_tos(&options);
}

int plan_sl_to_vl(int sl)
{
    return sl <= PLAN_LANE_COUNT ? sl : 0;
}

bool fabric_plan_is_manager(const fabric_plan *self, int host)
{
    return host == self->managers[0] || host == self->managers[1];
}

bool fabric_plan_serves(const fabric_plan *self, const plan_partition *partition)
{
    for (int i = 0; i < self->host_count; i++)
        if (partition->members[self->hosts[i].role] == MEMBER_FULL)
            return true;
    return false;
}

plan_membership fabric_plan_membership(const fabric_plan *self, const plan_partition *partition, int host)
{
    if (fabric_plan_is_manager(self, host) && (!partition || !fabric_plan_serves(self, partition)))
        return MEMBER_FULL;
    return partition ? partition->members[self->hosts[host].role] : MEMBER_LIMITED;
}
