#include "fabric/plan/wiring.h"

#include <string.h>

#include "base/error.h"

static void inherit_host(plan_host *host, const plan_host *was)
{
    host->number = was->number;
    for (int port = 0; port < host->port_count; port++) {
        host->is_kept[port] = was->cables[port] != 0;
        host->cables[port] = was->cables[port];
        host->leaves[port] = was->leaves[port];
        host->leaf_ports[port] = was->leaf_ports[port];
    }
}

/* A host is known by its name, so that its card can be replaced; or else by its card, so that it can be renamed. */
static void match_hosts(fabric_plan *self)
{
    const fabric_plan *last = self->last;
    bool is_matched[PLAN_HOSTS_MAX] = {0};
    for (int by_card = 0; by_card < 2; by_card++)
        for (plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
            for (int i = 0; i < last->host_count && !host->number; i++) {
                const plan_host *was = &last->hosts[i];
                bool is_same =
                    by_card ? was->guids[0] && was->guids[0] == host->guids[0] : strcasecmp(was->name, host->name) == 0;
                if (is_same && !is_matched[i]) {
                    is_matched[i] = true;
                    inherit_host(host, was);
                }
            }
}

int wiring_inherit(fabric_plan *self)
{
    const fabric_plan *last = self->last;
    int number = 0;
    for (plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
        host->number = host->cables[0] = host->cables[1] = 0;
    self->has_second_subnets = fabric_plan_host_ports(self) > self->host_count || (last && last->has_second_subnets);
    if (last) {
        match_hosts(self);
        self->request.min_spines = MAX(self->request.min_spines, last->spine_count);
        self->request.min_bundle = last->bundle;
    }
    /* A new host does not get the address of one that this plan removes, which may still be running. */
    for (int i = 0; last && i < last->host_count; i++)
        number = MAX(number, last->hosts[i].number);
    for (plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
        if (!host->number)
            host->number = ++number;
    return number <= PLAN_HOST_NUMBER_MAX
               ? 0
               : error_set(-ERANGE, "the subnets have no address left; --fresh numbers the hosts anew");
}

static int highest_cable(const fabric_plan *plan)
{
    int highest = 0;
    for (int i = 0; plan && i < plan->host_count; i++)
        highest = MAX(highest, MAX(plan->hosts[i].cables[0], plan->hosts[i].cables[1]));
    for (int leaf = 0; plan && leaf < plan->leaf_count; leaf++)
        for (int i = 0; i < fabric_plan_uplinks(plan); i++)
            highest = MAX(highest, plan->uplinks[leaf][i].number);
    return highest;
}

typedef struct {
    bool is_taken[PLAN_SWITCHES_MAX][PLAN_SWITCH_PORTS_MAX + 1];
} port_map;

static void keep_cables(fabric_plan *self, port_map *ports)
{
    const fabric_plan *last = self->last;
    for (const plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
        for (int port = 0; port < host->port_count; port++)
            if (host->is_kept[port])
                ports->is_taken[host->leaves[port]][host->leaf_ports[port]] = true;
    for (int leaf = 0; leaf < last->leaf_count; leaf++)
        for (int i = 0; i < fabric_plan_uplinks(last); i++) {
            int spine = i / last->bundle;
            if (i % last->bundle >= self->bundle)
                continue;
            plan_uplink kept = self->uplinks[leaf][spine * self->bundle + i % last->bundle] = last->uplinks[leaf][i];
            ports->is_taken[leaf][kept.leaf_port] = true;
            ports->is_taken[self->leaf_count + spine][kept.spine_port] = true;
        }
}

/* Takes the first free port, counting from `port` by `step`. The layout has left room for it. */
static uint8_t take_port(port_map *ports, int at_switch, int port, int step)
{
    while (ports->is_taken[at_switch][port])
        port += step;
    ports->is_taken[at_switch][port] = true;
    return (uint8_t)port;
}

/* Uplinks take a leaf's highest ports, so that hosts can be added below them. */
static void add_uplinks(fabric_plan *self, port_map *ports, int leaf, int *number)
{
    plan_uplink *uplinks = self->uplinks[leaf];
    for (int i = fabric_plan_uplinks(self) - 1; i >= 0; i--)
        if (!uplinks[i].number)
            uplinks[i].leaf_port = take_port(ports, leaf, self->request.switch_ports, -1);
    for (int i = 0; i < fabric_plan_uplinks(self); i++)
        if (!uplinks[i].number) {
            uplinks[i].spine_port = take_port(ports, self->leaf_count + i / self->bundle, 1, 1);
            uplinks[i].number = ++*number;
        }
}

void wiring_finish(fabric_plan *self)
{
    port_map ports = {0};
    int number = highest_cable(self->last);
    memset(self->uplinks, 0, sizeof self->uplinks);
    if (self->last)
        keep_cables(self, &ports);
    for (plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
        for (int port = 0; port < host->port_count; port++)
            if (!host->is_kept[port]) {
                /* In a first plan, the ports follow the order in which the layout placed the hosts. */
                host->leaf_ports[port] =
                    take_port(&ports, host->leaves[port], self->last ? 1 : host->leaf_ports[port], 1);
                host->cables[port] = ++number;
            }
    for (int leaf = 0; leaf < self->leaf_count; leaf++)
        add_uplinks(self, &ports, leaf, &number);
}

int wiring_count_kept(const fabric_plan *self, int *first_new)
{
    *first_new = highest_cable(self->last) + 1;
    return fabric_plan_cable_count(self) - MAX(highest_cable(self) + 1 - *first_new, 0);
}
