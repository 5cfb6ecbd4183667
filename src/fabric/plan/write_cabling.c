/* The cabling, three ways: a list for the installer, a count for the buyer and a topology for ibsim. */
#include "base/text/csv_write.h"
#include "fabric/plan/writers.h"

static void put_end(csv_writer *csv, const char *name, int port, uint64_t guid)
{
    char text[24] = "";
    if (guid)
        snprintf(text, sizeof text, PLAN_GUID, guid);
    csv_put_text(csv, name);
    csv_put_integer(csv, port);
    csv_put_text(csv, text);
}

static void put_switch_end(csv_writer *csv, const fabric_plan *plan, int index, int port)
{
    put_end(csv, plan->switches[index].name, port,
            plan_switch_is_real(&plan->switches[index]) ? plan->switches[index].guid : 0);
}

static void begin_cable(csv_writer *csv, int number, const char *kind)
{
    csv_put_integer(csv, number);
    csv_put_text(csv, kind);
}

static void end_cable(csv_writer *csv, const fabric_plan *plan, int index, int port)
{
    put_switch_end(csv, plan, index, port);
    csv_put_text(csv, plan->request.rate->name);
    csv_end_row(csv);
}

void plan_write_cables(FILE *out, const fabric_plan *plan)
{
    csv_writer csv = {.out = out};
    fputs("cable,kind,from,from_port,from_guid,to,to_port,to_guid,rate\n", out);
    for (const plan_host *host = plan->hosts; host < plan->hosts + plan->host_count; host++)
        for (int port = 0; port < host->port_count; port++) {
            begin_cable(&csv, host->cables[port], "host");
            put_end(&csv, host->name, port + 1, host->guids[port]);
            end_cable(&csv, plan, host->leaves[port], host->leaf_ports[port]);
        }
    for (int leaf = 0; leaf < plan->leaf_count; leaf++)
        for (int uplink = 0; uplink < fabric_plan_uplinks(plan); uplink++) {
            const plan_uplink *cable = &plan->uplinks[leaf][uplink];
            begin_cable(&csv, cable->number, "uplink");
            put_switch_end(&csv, plan, leaf, cable->leaf_port);
            end_cable(&csv, plan, plan->leaf_count + uplink / plan->bundle, cable->spine_port);
        }
}

void plan_write_parts(FILE *out, const fabric_plan *plan)
{
    int host_ports = fabric_plan_host_ports(plan), dual = host_ports - plan->host_count;
    const struct {
        const char *name;
        int count, ports;
    } parts[] = {
        {"leaf switch", plan->leaf_count, plan->request.switch_ports},
        {"spine switch", plan->spine_count, plan->request.switch_ports},
        {"single-port adapter", plan->host_count - dual, 1},
        {"dual-port adapter", dual, 2},
        {"host cable", host_ports, 0},
        {"uplink cable", plan->leaf_count * fabric_plan_uplinks(plan), 0},
    };
    fputs("part,count,ports,rate\n", out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].count)
            fprintf(out, "%s,%d,%.0d,%s\n", parts[i].name, parts[i].count, parts[i].ports, plan->request.rate->name);
}

/*
 * ibsim gives port N the node's GUID plus N. So a second port with any other GUID becomes an adapter of its own,
 * which is also how cards since ConnectX-4 show theirs.
 */
typedef struct {
    char id[PLAN_ID_MAX + sizeof "~2"];
    int port;
} simulated_port;

static bool is_one_adapter(const plan_host *host)
{
    return host->port_count == 1 || host->guids[1] == host->guids[0] + 1;
}

static simulated_port simulate_port(const plan_host *host, int port)
{
    bool is_apart = port > 0 && !is_one_adapter(host);
    simulated_port result = {.port = is_apart ? 1 : port + 1};
    snprintf(result.id, sizeof result.id, "%s%s", host->id, is_apart ? "~2" : "");
    return result;
}

/* ibsim has no way to escape a quote, so one becomes an apostrophe. */
static void put_node(FILE *out, const char *kind, int ports, const char *id, const char *name)
{
    fprintf(out, "%s %d \"%s\" # \"", kind, ports, id);
    for (; *name; name++)
        fputc(*name == '"' ? '\'' : *name, out);
    fputs("\"\n", out);
}

static void put_link(FILE *out, const fabric_plan *plan, int port, const char *peer, int peer_port)
{
    fprintf(out, "[%d] \"%s\"[%d] # lid 0 4x%s\n", port, peer, peer_port, plan->request.rate->simulated);
}

static void put_simulated_switch(FILE *out, const fabric_plan *plan, int index)
{
    const plan_switch *self = &plan->switches[index];
    fprintf(out, "\nsysimgguid=" PLAN_GUID "\nswitchguid=" PLAN_GUID "\n", self->guid, self->guid);
    put_node(out, "Switch", plan->request.switch_ports, self->id, self->name);
    for (const plan_host *host = plan->hosts; host < plan->hosts + plan->host_count; host++)
        for (int port = 0; port < host->port_count; port++)
            if (host->leaves[port] == index) {
                simulated_port end = simulate_port(host, port);
                put_link(out, plan, host->leaf_ports[port], end.id, end.port);
            }
    bool is_leaf = index < plan->leaf_count;
    for (int peer = 0; peer < (is_leaf ? plan->spine_count : plan->leaf_count); peer++)
        for (int strand = 0; strand < plan->bundle; strand++) {
            const plan_uplink *cable =
                fabric_plan_uplink(plan, is_leaf ? index : peer, is_leaf ? peer : index - plan->leaf_count, strand);
            if (is_leaf)
                put_link(out, plan, cable->leaf_port, plan->switches[plan->leaf_count + peer].id, cable->spine_port);
            else
                put_link(out, plan, cable->spine_port, plan->switches[peer].id, cable->leaf_port);
        }
}

static void put_simulated_host(FILE *out, const fabric_plan *plan, const plan_host *host)
{
    for (int port = 0; port < host->port_count; port++) {
        simulated_port end = simulate_port(host, port);
        if (end.port == 1) {
            uint64_t node_guid = host->guids[port] - 1;
            fprintf(out, "\nsysimgguid=" PLAN_GUID "\ncaguid=" PLAN_GUID "\n", host->guids[0] - 1, node_guid);
            put_node(out, "Ca", is_one_adapter(host) ? host->port_count : 1, end.id, host->name);
        }
        fprintf(out, "# port GUID " PLAN_GUID "\n", host->guids[port]);
        put_link(out, plan, end.port, plan->switches[host->leaves[port]].id, host->leaf_ports[port]);
    }
}

void plan_write_ibsim(FILE *out, const fabric_plan *plan)
{
    int switches = fabric_plan_switch_count(plan);
    fprintf(out, "# Written by 'tickwire fabric plan'. Run it with: ibsim -s -N %d -S %d -P %d ibsim.topo\n",
            fabric_plan_host_ports(plan) + switches, switches,
            fabric_plan_host_ports(plan) + switches * (plan->request.switch_ports + 1));
    /* A client that sets no SIM_HOST attaches to the first node, which should be the master. */
    put_simulated_host(out, plan, &plan->hosts[plan->managers[0]]);
    for (int i = 0; i < plan->host_count; i++)
        if (i != plan->managers[0])
            put_simulated_host(out, plan, &plan->hosts[i]);
    for (int i = 0; i < switches; i++)
        put_simulated_switch(out, plan, i);
}
