/* report.md: the plan in words, with the assumption behind each figure. */
#include <string.h>

#include "base/number.h"
#include "fabric/plan/advice.h"
#include "fabric/plan/sizing.h"
#include "fabric/plan/writers.h"

static void put_markdown(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out, strchr("\\`*[]<>|&!#~", *text) ? "\\%c" : "%c", *text);
}

void plan_write_shape(FILE *out, const fabric_plan *plan)
{
    fprintf(out, "%d hosts on ", plan->host_count);
    if (plan->spine_count)
        fprintf(out, "%d leaves and %d spines", plan->leaf_count, plan->spine_count);
    else
        fputs("one switch", out);
    fprintf(out, " of %d ports, with %d cables of %s %s.", plan->request.switch_ports, fabric_plan_cable_count(plan),
            plan->request.rate->name, plan_network_of(plan->request.is_roce)->name);
}

static void put_advice(FILE *out, const fabric_plan *plan)
{
    findings advice = {0};
    fabric_plan_advise(plan, &advice);
    for (size_t i = 0; i < advice.count; i++) {
        fputs(i ? "- **" : "\n- **", out);
        put_markdown(out, advice.items[i].subject);
        fputs("**: ", out);
        put_markdown(out, advice.items[i].message);
        fprintf(out, ". Advice: %s.\n", advice.items[i].fix);
    }
    findings_free(&advice);
}

static void put_layout(FILE *out, const fabric_plan *plan)
{
    static const char *const zones[] = {[ZONE_TRADING] = "trading", [ZONE_MARKET] = "market data", [ZONE_ANY] = "all"};
    int uplinks = fabric_plan_uplinks(plan);
    fputs("\n## Layout\n\n| Leaf | For | Host ports | Uplinks | Free ports |\n|---|---|---|---|---|\n", out);
    for (const plan_switch *leaf = plan->switches; leaf < plan->switches + plan->leaf_count; leaf++) {
        fputs("| ", out);
        put_markdown(out, leaf->name);
        fprintf(out, " | %s | %d | %d | %d |\n", zones[leaf->zone], leaf->host_ports, uplinks,
                plan->request.switch_ports - leaf->host_ports - uplinks);
    }
    if (plan->spine_count)
        fprintf(out,
                "\nNo leaf has more host ports than uplinks (1:1). Losing a spine costs 1/%d of the uplinks, and the "
                "spines have ports for %d more leaves.\n",
                plan->spine_count, plan->request.switch_ports / plan->bundle - plan->leaf_count);
    for (int rank = 0; rank < 2 && !plan->request.is_roce; rank++) {
        fputs(rank ? ", and the standby on " : "\nThe master subnet manager runs on ", out);
        put_markdown(out, plan->hosts[plan->managers[rank]].name);
        fputs(rank ? ".\n" : "", out);
    }
}

static void put_comparison(FILE *out, const fabric_plan *plan)
{
    int switches = fabric_plan_switch_count(plan), hops = plan->spine_count ? 3 : 1;
    int ports = 2 * fabric_plan_cable_count(plan);
    int64_t infiniband_ns = fabric_plan_latency(plan, false, hops).total_ns;
    int64_t roce_ns = fabric_plan_latency(plan, true, hops).total_ns;
    fprintf(out,
            "\n## InfiniBand or RoCE\n\n| At this size | InfiniBand | RoCE v2 |\n|---|---|---|\n"
            "| Longest path, one way | %" PRId64 " ns | %" PRId64 " ns |\n"
            "| No loss | credits on every link, always on | PFC and ECN, which must agree on %d ports |\n"
            "| Settings kept on | 2 subnet managers | %d switch%s and %d hosts |\n"
            "| Isolation | P_Keys, with limited members | VLANs; keeping strategies apart needs ACLs |\n"
            "| Multicast | routed by the subnet manager | IGMP snooping and a querier%s |\n"
            "| Exchange links | need an Ethernet card as well | can share the switches |\n\n",
            infiniband_ns, roce_ns, ports, switches, switches == 1 ? "" : "es", plan->host_count,
            plan->spine_count ? ", across the leaves" : "");
    if (plan->spine_count && plan->host_count > plan->request.switch_ports)
        fprintf(out,
                "**InfiniBand suits this size.** These hosts need two levels, where it saves %" PRId64
                " ns a crossing, and where a PFC pause can spread from leaf to leaf.\n",
                roce_ns - infiniband_ns);
    else
        fprintf(out,
                "**Either suits this size.** These hosts could share one switch, where RoCE is simple to keep "
                "lossless and costs %" PRId64 " ns more a crossing. Choose InfiniBand if that time matters more than "
                "running a second kind of network.\n",
                fabric_plan_latency(plan, true, 1).total_ns - fabric_plan_latency(plan, false, 1).total_ns);
}

static void put_queues(FILE *out, const fabric_plan *plan)
{
    const plan_load *load = &plan->load;
    plan_queues queues = fabric_plan_queues(plan);
    char stall[DECIMAL_TEXT_MAX], gbps[DECIMAL_TEXT_MAX];
    fprintf(out,
            "\n## Queues\n\nThe peak is taken as %" PRId64 " orders a second on one link and %" PRId64
            " ticks a second of %" PRId64 " bytes, one to a packet, which is %s Gb/s on the wire. A reader may stall "
            "for %s us. Depths and the history round up to a power of two, and never fall below the defaults.\n\n",
            load->orders_per_s, load->ticks_per_s, load->tick_bytes,
            decimal_format(gbps, queues.feed_wire_bps / 1000000, 3, 0), decimal_format(stall, load->stall_ns, 3, 0));
    fputs("| End | URL options | From |\n|---|---|---|\n", out);
    fprintf(out, "| Order link, both ends | `class=order&depth=%" PRId64 "` | %d x orders a second x stall |\n",
            queues.link_depth, SIZING_HEADROOM);
    fprintf(out, "| Subscriber | `class=market&depth=%" PRId64 "` | %d x ticks a second x stall |\n", queues.feed_depth,
            SIZING_HEADROOM);
    fprintf(out,
            "| Publisher | `class=market&rate=%" PRId64 "M&history=%" PRId64 "` | %d x ticks a second x %" PRId64
            " bytes a datagram; %d ms of ticks |\n",
            queues.feed_rate >> 20, queues.feed_history, SIZING_HEADROOM, queues.datagram_bytes, SIZING_HISTORY_MS);
    fputs("\nA full link makes its sender wait. A full subscriber drops ticks, and gets them again from the history.\n",
          out);
}

static void put_hop(FILE *out, const fabric_plan *plan, const char *name, int64_t near_ns, int64_t far_ns)
{
    fprintf(out, "| %s | %" PRId64 " |", name, near_ns);
    if (plan->spine_count)
        fprintf(out, " %" PRId64 " |", far_ns);
    fputc('\n', out);
}

static void put_latency(FILE *out, const fabric_plan *plan)
{
    const plan_network *network = plan_network_of(plan->request.is_roce);
    plan_latency near = fabric_plan_latency(plan, plan->request.is_roce, 1);
    plan_latency far = fabric_plan_latency(plan, plan->request.is_roce, 3);
    fputs("\n## Latency budget\n\nThese are **assumptions, not measurements**, and leave out all software.\n\n", out);
    for (int is_roce = 0; is_roce < 2; is_roce++) {
        const plan_network *each = plan_network_of(is_roce);
        fprintf(out,
                "- %s: %d ns in each adapter with its PCIe, %d ns in each cut-through switch, %d bytes of headers.\n",
                each->name, each->adapter_ns, each->switch_ns, each->header_bytes);
    }
    fprintf(out, "- An order of %d bytes, host cables of %d m and uplinks of %d m, at %d ns a metre.\n\n",
            SIZING_ORDER_BYTES, SIZING_HOST_CABLE_M, SIZING_UPLINK_M, SIZING_CABLE_NS_PER_M);
    fprintf(out, "| One way on %s, in ns | Within a leaf |%s\n", network->name,
            plan->spine_count ? " Across a spine |\n|---|---|---|" : "\n|---|---|");
    put_hop(out, plan, "Sending adapter", network->adapter_ns, network->adapter_ns);
    put_hop(out, plan, "Putting the packet on the wire", near.wire_ns, far.wire_ns);
    put_hop(out, plan, "Leaf", network->switch_ns, network->switch_ns);
    if (plan->spine_count) {
        put_hop(out, plan, "Spine", 0, network->switch_ns);
        put_hop(out, plan, "Far leaf", 0, network->switch_ns);
    }
    put_hop(out, plan, "Cables", near.cables_ns, far.cables_ns);
    put_hop(out, plan, "Receiving adapter", network->adapter_ns, network->adapter_ns);
    put_hop(out, plan, "**Total**", near.total_ns, far.total_ns);
    put_hop(out, plan, "Behind a full packet of another class at every output", near.total_ns + near.queued_ns,
            far.total_ns + far.queued_ns);
    fputs("\nAn order pays this for each step between hosts, and twice for a replica's answer.\n", out);
}

static void put_leg(FILE *out, const char *medium, int64_t length_m, int64_t one_way_ns)
{
    char length[DECIMAL_TEXT_MAX], one_way[DECIMAL_TEXT_MAX], both_ways[DECIMAL_TEXT_MAX];
    if (length_m)
        fprintf(out, "| %s | %s | %s | %s |\n", medium, decimal_format(length, length_m, 3, 0),
                decimal_format(one_way, (one_way_ns + 50) / 100, 1, 1),
                decimal_format(both_ways, (2 * one_way_ns + 50) / 100, 1, 1));
}

static void put_long_distance(FILE *out, const plan_load *load)
{
    if (!load->fibre_m && !load->microwave_m)
        return;
    fputs("\n## Long distance\n\n| Leg | km | One way, us | Round trip, us |\n|---|---|---|---|\n", out);
    put_leg(out, "Fibre", load->fibre_m, plan_fibre_ns(load->fibre_m));
    put_leg(out, "Microwave", load->microwave_m, plan_microwave_ns(load->microwave_m));
    fprintf(out,
            "\nThis assumes %d ns a km in fibre, and %d ns in air with %d ns of radios every %d km. Link credits and "
            "PFC do not reach that far, so cross it with `tcp://` or `udp://`. Microwave is narrow and fades in rain: "
            "give it a fibre path as `alt=`.\n",
            SIZING_FIBRE_PS_PER_M, SIZING_MICROWAVE_PS_PER_M, SIZING_RADIO_NS, SIZING_RADIO_SPAN_KM);
}

void plan_write_report(FILE *out, const fabric_plan *plan)
{
    fputs("# Fabric plan\n\n", out);
    plan_write_shape(out, plan);
    fputc('\n', out);
    put_advice(out, plan);
    put_layout(out, plan);
    put_comparison(out, plan);
    put_queues(out, plan);
    put_latency(out, plan);
    put_long_distance(out, &plan->load);
}
