/* OpenSM's four files. No text of the user's goes into them, only GUIDs and ids. */
#include "fabric/plan/writers.h"

#define HEADING "# Written by 'tickwire fabric plan'. After any change, run 'tickwire fabric lint'.\n"

enum { MTU_CODE = 4 };
_Static_assert(128 << MTU_CODE == PLAN_MTU, "OpenSM takes an MTU as a code");

static void put_arbitration(FILE *out, bool goes_first)
{
    const char *separator = goes_first ? "" : ",";
    if (goes_first)
        fputs("qos_vlarb_high ", out);
    else
        fprintf(out, "qos_vlarb_low 0:%d", PLAN_DEFAULT_WEIGHT);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        if (lane->goes_first == goes_first) {
            fprintf(out, "%s%d:%d", separator, plan_sl_to_vl(lane->sl), lane->weight);
            separator = ",";
        }
    fputc('\n', out);
}

static void put_options(FILE *out, const fabric_plan *plan, int rank)
{
    const char *folder = plan->request.config_dir;
    fprintf(out, HEADING "# For the %s, planned on %s. It names no port, so it works on any management host.\n",
            rank ? "standby" : "master", plan->hosts[plan->managers[rank]].id);
    fprintf(out, "sm_priority %d\n\n", PLAN_MASTER_PRIORITY - rank);
    fputs("# A standby takes over about 2 s after the master dies. The defaults take nearly a minute.\n"
          "sminfo_polling_timeout 500\npolling_retry_number 2\n\n",
          out);
    if (plan->spine_count)
        fprintf(out,
                "# With the roots named, ftree outlasts a lost uplink. If it does give up, updn cannot deadlock.\n"
                "routing_engine ftree,updn\nroot_guid_file %s/root_guids.conf\n\n",
                folder);
    else
        fputs("# One switch has one path between any two hosts.\nrouting_engine minhop\n\n", out);
    fprintf(out, "partition_config_file %s/partitions.conf\n\n", folder);
    fprintf(out,
            "# Each class has a virtual lane, and so buffers, of its own. Orders go first. 3 means VL0 to VL3.\n"
            "qos TRUE\nqos_policy_file %s/qos-policy.conf\nmax_op_vls 3\nqos_sl2vl ",
            folder);
    for (int sl = 0; sl < PLAN_SL_COUNT; sl++)
        fprintf(out, "%d%c", plan_sl_to_vl(sl), sl + 1 < PLAN_SL_COUNT ? ',' : '\n');
    fprintf(out, "qos_high_limit %d\n", PLAN_HIGH_LIMIT);
    put_arbitration(out, true);
    put_arbitration(out, false);
    fputs("\n# Errors reach the log at once.\nforce_log_flush TRUE\n", out);
}

void plan_write_master(FILE *out, const fabric_plan *plan)
{
    put_options(out, plan, 0);
}

void plan_write_standby(FILE *out, const fabric_plan *plan)
{
    put_options(out, plan, 1);
}

/* A line for each port keeps far below the 4,096 bytes that void the file. The ';' must share the last one's line. */
static void put_members(FILE *out, const fabric_plan *plan, const plan_partition *partition)
{
    const plan_host *last = NULL;
    for (int i = 0; i < plan->host_count; i++) {
        const plan_host *host = &plan->hosts[i];
        plan_membership member = fabric_plan_membership(plan, partition, i);
        bool is_listed = partition ? member != MEMBER_NONE : member == MEMBER_FULL; /* ALL has the rest */
        for (int port = 0; is_listed && port < host->port_count; port++) {
            if (last)
                fprintf(out, ", # %s", last->id);
            fprintf(out, "\n    " PLAN_GUID "=%s", host->guids[port], member == MEMBER_FULL ? "full" : "limited");
            last = host;
        }
    }
    fprintf(out, " ;%s%s\n", last ? " # " : "", last ? last->id : "");
}

void plan_write_partitions(FILE *out, const fabric_plan *plan)
{
    int rate = plan->request.rate->code;
    fprintf(out,
            HEADING
            "# One syntax error here makes every host a full member of the default partition.\n"
            "# Members are port GUIDs. mtu=%d is %d bytes, and rate=%d is %d Gb/s: a slower port cannot join.\n\n",
            MTU_CODE, PLAN_MTU, rate, plan->request.rate->gbps);
    fprintf(out, "Default=0x%04x, ipoib, mtu=%d, sl=0 : ALL=limited, ALL_SWITCHES=full, SELF=full,", PLAN_DEFAULT_PKEY,
            MTU_CODE);
    put_members(out, plan, NULL);
    for (const plan_partition *each = plan_partitions; each < plan_partitions + PLAN_PARTITION_COUNT; each++) {
        fprintf(out, "\n%s=0x%04x, ipoib, mtu=%d, rate=%d, sl=%d :", each->name, (unsigned)each->pkey, MTU_CODE, rate,
                each->lane->sl);
        put_members(out, plan, each);
    }
}

static void put_level(FILE *out, const char *name, int sl)
{
    fprintf(out, "    qos-level\n        name: %s\n        sl: %d\n        mtu-limit: %d\n    end-qos-level\n", name,
            sl, MTU_CODE);
}

static void put_rule(FILE *out, const char *match, const plan_lane *lane)
{
    fprintf(out, "    qos-match-rule\n        %s\n        qos-level-name: %s\n    end-qos-match-rule\n", match,
            lane->name);
}

void plan_write_qos_policy(FILE *out, const fabric_plan *plan)
{
    (void)plan;
    char match[32];
    fputs(HEADING "qos-levels\n", out);
    put_level(out, "DEFAULT", 0);
    for (int i = 0; i < PLAN_LANE_COUNT; i++)
        put_level(out, plan_lanes[i].name, plan_lanes[i].sl);
    fputs("end-qos-levels\n\n# The first match wins: a link's class=, and failing that its partition.\n"
          "qos-match-rules\n",
          out);
    for (int i = 0; i < PLAN_LANE_COUNT; i++) {
        snprintf(match, sizeof match, "qos-class: %d", plan_lane_tos(&plan_lanes[i]));
        put_rule(out, match, &plan_lanes[i]);
    }
    for (int i = 0; i < PLAN_PARTITION_COUNT; i++) {
        snprintf(match, sizeof match, "pkey: 0x%04x", (unsigned)plan_partitions[i].pkey);
        put_rule(out, match, plan_partitions[i].lane);
    }
    fputs("end-qos-match-rules\n", out);
}

void plan_write_roots(FILE *out, const fabric_plan *plan)
{
    fputs(plan->has_real_guids ? "# The node GUIDs of the spines.\n"
                               : "# PLACEHOLDERS: these are the simulator's spines. For a real fabric, plan again with "
                                 "--switches.\n",
          out);
    for (int i = plan->leaf_count; i < fabric_plan_switch_count(plan); i++)
        fprintf(out, PLAN_GUID "\n", plan->switches[i].guid);
}
