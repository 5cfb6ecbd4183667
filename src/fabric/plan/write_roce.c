/* What takes OpenSM's place on Ethernet: one mapping of DSCP to priority, with PFC and ECN, for hosts and switches. */
#include "fabric/plan/writers.h"

enum {
    CNP_DSCP = 48,                 /* congestion notices, which must overtake the queue that they report */
    ECN_MIN_BYTES_PER_GBPS = 1500, /* marking starts at 12 us of queue */
    ECN_MAX_BYTES_PER_GBPS = 15000,
    PRIORITY_COUNT = 8,
};

static int lane_dscp(const plan_lane *lane)
{
    return plan_lane_tos(lane) >> 2;
}

/* What cards and switches do by default, so a port that was missed still agrees. */
static int dscp_priority(int dscp)
{
    return dscp >> 3;
}

static int default_share_percent(void)
{
    int rest = 100;
    for (int i = 0; i < PLAN_LANE_COUNT; i++)
        rest -= plan_lanes[i].share_percent;
    return rest;
}

void plan_write_roce_switch(FILE *out, const fabric_plan *plan)
{
    int gbps = plan->request.rate->gbps;
    fputs("class,dscp,priority,pfc,ecn_min_bytes,ecn_max_bytes,scheduling,share_percent\n", out);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        fprintf(out, "%s,%d,%d,on,%d,%d,%s,%.0d\n", lane->name, lane_dscp(lane), dscp_priority(lane_dscp(lane)),
                gbps * ECN_MIN_BYTES_PER_GBPS, gbps * ECN_MAX_BYTES_PER_GBPS, lane->goes_first ? "strict" : "weighted",
                lane->share_percent);
    fprintf(out, "cnp,%d,%d,off,,,strict,\ndefault,0,0,off,,,weighted,%d\n", CNP_DSCP, dscp_priority(CNP_DSCP),
            default_share_percent());
}

static void put_scheduling(FILE *out)
{
    fputs("    dcb ets set dev \"$dev\" prio-tc", out);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        fprintf(out, " %d:%d", priority, priority);
    fputs(" \\\n        tc-tsa all:strict 0:ets", out);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        fprintf(out, " %d:%s", dscp_priority(lane_dscp(lane)), lane->goes_first ? "strict" : "ets");
    fprintf(out, " tc-bw all:0 0:%d", default_share_percent());
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        fprintf(out, " %d:%d", dscp_priority(lane_dscp(lane)), lane->share_percent);
    fputc('\n', out);
}

void plan_write_roce_host(FILE *out, const fabric_plan *plan)
{
    (void)plan;
    fputs("#!/bin/sh\n"
          "# Sets DSCP, PFC and ECN to match switch-qos.csv. Run it at each boot: host-qos.sh INTERFACE...\n"
          "set -eu\n"
          ": \"${1:?name the interface of each RDMA port}\"\n"
          "for dev; do\n"
          "    ethtool -A \"$dev\" rx off tx off || true # a pause of the whole link would stop orders too\n",
          out);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        fprintf(out, "    dcb app replace dev \"$dev\" dscp-prio %d:%d # class=%s\n", lane_dscp(lane),
                dscp_priority(lane_dscp(lane)), lane->name);
    fprintf(out, "    dcb app replace dev \"$dev\" dscp-prio %d:%d # congestion notices\n", CNP_DSCP,
            dscp_priority(CNP_DSCP));
    fputs("    dcb pfc set dev \"$dev\" prio-pfc all:off", out);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        fprintf(out, " %d:on", dscp_priority(lane_dscp(lane)));
    fputc('\n', out);
    put_scheduling(out);
    fputs("    # Only the vendor's driver has these files. With the kernel's own, ECN is a firmware setting.\n"
          "    ecn=${SYSFS:-/sys}/class/net/$dev/ecn\n"
          "    if [ -d \"$ecn\" ]; then\n",
          out);
    fprintf(out, "        echo %d >\"$ecn/roce_np/cnp_dscp\"\n", CNP_DSCP);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        fprintf(out, "        echo 1 | tee \"$ecn/roce_np/enable/%d\" >\"$ecn/roce_rp/enable/%d\"\n",
                dscp_priority(lane_dscp(lane)), dscp_priority(lane_dscp(lane)));
    fputs("    else\n"
          "        printf '%s\\n' \"$dev: ECN was not set; check ROCE_CC_PRIO_MASK_P1 with mstconfig\" >&2\n"
          "    fi\n"
          "done\n",
          out);
}
