/* plan.json: what 'fabric check --plan' and 'fabric drill' expect of the fabric, beyond its cables. */
#include "fabric/plan/document.h"
#include "fabric/plan/sizing.h"
#include "fabric/plan/writers.h"

enum { LINK_WIDTH = 4 };

static json_t *json_guid(uint64_t guid)
{
    return guid ? json_sprintf(PLAN_GUID, guid) : json_null();
}

static json_t *json_managers(const fabric_plan *plan)
{
    json_t *list = json_array();
    for (int rank = 0; rank < 2 && !plan->request.is_roce; rank++) {
        const plan_host *host = &plan->hosts[plan->managers[rank]];
        json_array_append_new(list, json_pack("{so ss so si ss}", "host", json_text(host->name), "sim_id", host->id,
                                              "port_guid", json_guid(host->guids[0]), "priority",
                                              PLAN_MASTER_PRIORITY - rank, "folder", rank ? "standby" : "."));
    }
    return list;
}

static json_t *json_classes(void)
{
    json_t *list = json_array();
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        json_array_append_new(list, json_pack("{ss si si si}", "name", lane->name, "tos", plan_lane_tos(lane), "sl",
                                              lane->sl, "vl", plan_sl_to_vl(lane->sl)));
    return list;
}

static json_t *json_partitions(void)
{
    json_t *list = json_array();
    for (const plan_partition *each = plan_partitions; each < plan_partitions + PLAN_PARTITION_COUNT; each++)
        json_array_append_new(list, json_pack("{ss si ss si}", "name", each->name, "pkey", each->pkey, "class",
                                              each->lane->name, "sl", each->lane->sl));
    return list;
}

static json_t *json_sl2vl(void)
{
    json_t *list = json_array();
    for (int sl = 0; sl < PLAN_SL_COUNT; sl++)
        json_array_append_new(list, json_integer(plan_sl_to_vl(sl)));
    return list;
}

static json_t *json_arbitration(bool goes_first)
{
    json_t *list = goes_first ? json_array() : json_pack("[{si si}]", "vl", 0, "weight", PLAN_DEFAULT_WEIGHT);
    for (const plan_lane *lane = plan_lanes; lane < plan_lanes + PLAN_LANE_COUNT; lane++)
        if (lane->goes_first == goes_first)
            json_array_append_new(list, json_pack("{si si}", "vl", plan_sl_to_vl(lane->sl), "weight", lane->weight));
    return list;
}

static json_t *json_switches(const fabric_plan *plan)
{
    json_t *list = json_array();
    for (int i = 0; i < fabric_plan_switch_count(plan); i++) {
        const plan_switch *each = &plan->switches[i];
        json_array_append_new(list,
                              json_pack("{so ss ss so}", "name", json_text(each->name), "sim_id", each->id, "level",
                                        i < plan->leaf_count ? "leaf" : "spine", "guid", json_guid(each->guid)));
    }
    return list;
}

static json_t *json_host(const fabric_plan *plan, int index)
{
    const plan_host *host = &plan->hosts[index];
    json_t *guids = json_array();
    for (int port = 0; port < host->port_count; port++)
        json_array_append_new(guids, json_guid(host->guids[port]));
    json_t *pkeys = json_pack("[i]", PLAN_DEFAULT_PKEY | (fabric_plan_is_manager(plan, index) ? PLAN_FULL_MEMBER : 0));
    for (const plan_partition *each = plan_partitions; each < plan_partitions + PLAN_PARTITION_COUNT; each++) {
        plan_membership member = fabric_plan_membership(plan, each, index);
        if (member != MEMBER_NONE)
            json_array_append_new(pkeys, json_integer(each->pkey | (member == MEMBER_FULL ? PLAN_FULL_MEMBER : 0)));
    }
    return json_pack("{so si ss ss so so}", "host", json_text(host->name), "number", host->number, "sim_id", host->id,
                     "role", host_role_name(host->role), "port_guids", guids, "pkeys", pkeys);
}

static json_t *json_queues(const fabric_plan *plan)
{
    plan_queues queues = fabric_plan_queues(plan);
    return json_pack("{sI sI sI sI}", "link_depth", (json_int_t)queues.link_depth, "feed_depth",
                     (json_int_t)queues.feed_depth, "feed_rate", (json_int_t)queues.feed_rate, "feed_history",
                     (json_int_t)queues.feed_history);
}

json_t *fabric_plan_json(const fabric_plan *plan)
{
    const plan_request *request = &plan->request;
    json_t *hosts = json_array();
    for (int i = 0; i < plan->host_count; i++)
        json_array_append_new(hosts, json_host(plan, i));
    return json_pack("{si ss ss ss si si si si sb sb so so so so so so si so so so}", "version", PLAN_VERSION,
                     "network", request->is_roce ? "roce" : "infiniband", "routing",
                     request->is_roce ? "ecmp" : (plan->spine_count ? "ftree" : "minhop"), "rate", request->rate->name,
                     "rate_gbps", request->rate->gbps, "width", LINK_WIDTH, "mtu", PLAN_MTU, "switch_ports",
                     request->switch_ports, "placeholder_guids", !plan->has_real_guids, "second_subnets",
                     plan->has_second_subnets, "managers", json_managers(plan), "classes", json_classes(), "partitions",
                     json_partitions(), "sl2vl", json_sl2vl(), "vlarb_high", json_arbitration(true), "vlarb_low",
                     json_arbitration(false), "high_limit", PLAN_HIGH_LIMIT, "switches", json_switches(plan), "hosts",
                     hosts, "queues", json_queues(plan));
}
