/* Each piece of advice is a function from a laid-out plan to findings. */
#include "fabric/plan/advice.h"

#include <inttypes.h>

#include "fabric/plan/policy.h"
#include "fabric/plan/sizing.h"
#include "fabric/plan/wiring.h"

/* Hosts with two ports were bought to outlive a switch, so one switch is no advice for them. */
static void advise_one_switch(const fabric_plan *plan, findings *out)
{
    int usable = plan->request.switch_ports - plan->request.spare_ports;
    if (!plan->spine_count || (plan->last && plan->has_real_guids) || fabric_plan_host_ports(plan) > plan->host_count ||
        plan->host_count > usable / 2)
        return;
    int64_t saved_ns = fabric_plan_latency(plan, plan->request.is_roce, 3).total_ns -
                       fabric_plan_latency(plan, plan->request.is_roce, 1).total_ns;
    findings_add(out, "one_switch", SEVERITY_INFO, "topology", "plan again with --one-switch, and keep a spare",
                 "%d hosts fit one switch with room to double; that saves %d switches and about %" PRId64
                 " ns between leaves, but its failure stops everything",
                 plan->host_count, fabric_plan_switch_count(plan) - 1, saved_ns);
}

static void advise_placeholders(const fabric_plan *plan, findings *out)
{
    if (plan->spine_count && !plan->has_real_guids && !plan->request.is_roce)
        findings_add(out, "placeholder_guids", SEVERITY_INFO, "root_guids.conf",
                     "list the switches that ibswitches prints, and plan again with --switches",
                     "it holds the simulator's spines as placeholders, so ftree would not route a real fabric");
}

static void advise_managers(const fabric_plan *plan, findings *out)
{
    for (int rank = 0; rank < 2 && !plan->request.is_roce; rank++) {
        const plan_host *host = &plan->hosts[plan->managers[rank]];
        if (host_role_zone(host->role) != ZONE_ANY)
            findings_add(out, "manager_on_busy_host", SEVERITY_INFO, host->name,
                         "add a management host, or keep OpenSM off this host's spinning cores",
                         "this %s host also runs the %s subnet manager", host_role_name(host->role),
                         rank ? "standby" : "master");
    }
}

static void advise_replicas(const fabric_plan *plan, findings *out)
{
    const plan_host *first = NULL, *second = NULL;
    int count = 0;
    for (const plan_host *b = plan->hosts; b < plan->hosts + plan->host_count && plan->spine_count; b++) {
        const plan_host *a = plan->hosts;
        while (a < b && !(a->leaves[0] == b->leaves[0] && plan_hosts_are_replicas(a, b)))
            a++;
        if (a < b && count++ == 0) {
            first = a;
            second = b;
        }
    }
    if (first)
        findings_add(out, "replicas_share_leaf", SEVERITY_INFO, first->partition,
                     "use switches with more ports, which allow more leaves",
                     "%s and %s share %s; in all, %d replicas have no leaf of their own", first->name, second->name,
                     plan->switches[first->leaves[0]].name, count);
}

static void advise_partitions(const fabric_plan *plan, findings *out)
{
    for (const plan_partition *each = plan_partitions; each < plan_partitions + PLAN_PARTITION_COUNT; each++)
        if (!fabric_plan_serves(plan, each) && !plan->request.is_roce)
            findings_add(out, "partition_unserved", SEVERITY_INFO, each->name,
                         "TRADE needs a front, core or gateway, MDATA a market host, and MGMT management or storage",
                         "no host has a role that serves it, so the subnet managers' hosts are its only full members");
}

static void advise_load(const fabric_plan *plan, findings *out)
{
    plan_queues queues = fabric_plan_queues(plan);
    int64_t gbps = (queues.feed_wire_bps + 999999999) / 1000000000, depth = MAX(queues.link_depth, queues.feed_depth);
    if (SIZING_HEADROOM * queues.feed_wire_bps > plan->request.rate->data_gbps * INT64_C(1000000000))
        findings_add(out, "feed_fills_link", SEVERITY_WARNING, "--tick-rate",
                     "choose a faster --rate, or split the feed so that no host takes all of it",
                     "the peak of %" PRId64 " Gb/s needs more than half of a %d Gb/s link", gbps,
                     plan->request.rate->gbps);
    if (depth > SIZING_CARD_DEPTH_MAX)
        findings_add(out, "queue_too_deep", SEVERITY_WARNING, "--stall",
                     "shorten the stall with isolated cores, or split the traffic",
                     "it needs depth=%" PRId64 ", and a typical card allows %d", depth, SIZING_CARD_DEPTH_MAX);
}

static void advise_growth(const fabric_plan *plan, findings *out)
{
    if (plan->replaces_last)
        findings_add(out, "plan_replaced", SEVERITY_INFO, "cables.csv", "cable by the new list",
                     "the folder held a plan for other switches, so this one was laid out anew");
    if (!plan->last)
        return;
    if (plan->request.rate != plan->last->request.rate)
        findings_add(out, "rate_changed", SEVERITY_INFO, "--rate",
                     "give the last plan's rate, unless every link is to change",
                     "the last plan was for %s, and this one is for %s", plan->last->request.rate->name,
                     plan->request.rate->name);
    int first_new, kept = wiring_count_kept(plan, &first_new), added = fabric_plan_cable_count(plan) - kept;
    int removed = fabric_plan_cable_count(plan->last) - kept;
    if (added)
        findings_add(out, "cables_added", SEVERITY_INFO, "cables.csv",
                     "lay them, and install the new OpenSM and host files",
                     "%d cables stay where they are; numbers %d to %d are new; switches to add: %d", kept, first_new,
                     first_new + added - 1, fabric_plan_switch_count(plan) - fabric_plan_switch_count(plan->last));
    if (removed > 0)
        findings_add(out, "cables_removed", SEVERITY_INFO, "cables.csv",
                     "unplug them first, since a new cable may take their ports",
                     "cables of the last plan whose numbers are no longer listed: %d", removed);
}

/* A host whose role has changed keeps its cables. */
static void advise_zones(const fabric_plan *plan, findings *out)
{
    for (const plan_host *host = plan->hosts; host < plan->hosts + plan->host_count; host++)
        for (int port = 0; port < host->port_count; port++) {
            const plan_switch *leaf = &plan->switches[host->leaves[port]];
            if (host_role_zone(host->role) == ZONE_MARKET && leaf->zone == ZONE_TRADING)
                findings_add(
                    out, "zones_share_leaf", SEVERITY_WARNING, host->name,
                    "to move a host, plan once without it and once more with it",
                    "this market-data host shares %s with trading hosts, whose orders may queue behind its ticks",
                    leaf->name);
        }
}

void fabric_plan_advise(const fabric_plan *self, findings *out)
{
    advise_growth(self, out);
    advise_zones(self, out);
    advise_load(self, out);
    advise_one_switch(self, out);
    advise_replicas(self, out);
    advise_partitions(self, out);
    advise_managers(self, out);
    advise_placeholders(self, out);
}
