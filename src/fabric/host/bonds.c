/* Bonded Ethernet ports. A card shows a bond as one port with one member's rate, which stays active while any is up. */
#include <string.h>

#include "base/number.h"
#include "fabric/host/checks.h"

static const char *net_text(host *self, const char *interface, const char *name)
{
    return tree_text(&self->tree, TEXT("sys/class/net/%s/%s", host_word(self, interface), name));
}

static bond_member read_member(host *self, const char *name, const char *aggregator)
{
    const char *link = net_text(self, name, "bonding_slave/mii_status"), *state = net_text(self, name, "operstate");
    const char *joined = net_text(self, name, "bonding_slave/ad_aggregator_id");
    /* Without link monitoring, the bond calls a dead member up. */
    bond_member member = {.name = name,
                          .is_up = (link || state) && (!link || strcmp(link, "up") == 0) &&
                                   (!state || !strstr(state, "down")),
                          .is_aggregated = !aggregator || !aggregator[0] || !joined || strcmp(aggregator, joined) == 0};
    /* The speed of an interface that is down cannot be read. */
    const char *speed = member.is_up ? net_text(self, name, "speed") : NULL;
    if (!speed || integer_parse(speed, 1, INT32_MAX, &member.rate_mbps) < 0)
        member.rate_mbps = HOST_UNKNOWN;
    return member;
}

static void read_bond(host *self, const char *interface, host_bond *bond)
{
    const char *members = net_text(self, interface, "bonding/slaves");
    if (!members)
        return;
    const char *mode = net_text(self, interface, "bonding/mode");
    bond->mode = mode ? TEXT("%.*s", (int)strcspn(mode, " "), mode) : "unknown";
    bond->shares_load = mode && strcmp(bond->mode, "active-backup") != 0 && strcmp(bond->mode, "broadcast") != 0;
    const char *aggregator =
        strcmp(bond->mode, "802.3ad") == 0 ? net_text(self, interface, "bonding/ad_aggregator") : NULL;
    tree_folder names = tree_split(&self->tree, members, " ");
    FOR_EACH_NAME (name, names)
        if (name[0] && bond->count < BOND_MEMBERS_MAX)
            bond->members[bond->count++] = read_member(self, name, aggregator);
}

static int64_t bond_rate_mbps(const port_state *port)
{
    int64_t sum = 0;
    for (const bond_member *each = port->bond.members; each < port->bond.members + port->bond.count; each++)
        if (each->is_up && each->is_aggregated)
            sum += each->rate_mbps == HOST_UNKNOWN ? MAX(port->link_rate_mbps, 0) : each->rate_mbps;
    return sum ? sum : port->link_rate_mbps;
}

void host_read_bonds(host *self)
{
    for (size_t i = 0; i < self->port_count; i++) {
        port_state *port = &self->ports[i];
        size_t sharers = 0, earlier = 0;
        for (size_t k = 0; k < self->port_count; k++)
            if (strcmp(self->ports[k].shown.interface, port->shown.interface) == 0) {
                sharers++;
                earlier += k < i;
            }
        if (!port->shown.interface[0] || port->is_infiniband || earlier)
            continue;
        read_bond(self, port->shown.interface, &port->bond);
        /* Where each member is still a port of its own, the card has not joined them, and RDMA uses one at a time. */
        if (port->bond.shares_load && sharers == 1)
            port->shown.rate_mbps = bond_rate_mbps(port);
    }
}

static void check_member(host *self, const port_state *port, const bond_member *member, int64_t fastest_mbps)
{
    const char *bond = port->shown.interface;
    if (!member->is_up)
        WARN("bond_member_down", member->name,
             TEXT("ip link set %s up, then check its cable and the switch's port", host_word(self, member->name)),
             "This member of %s has no link, which the state of %s does not show. The bond has lost its share of the "
             "rate, or its spare.",
             bond, port->name);
    else if (!member->is_aggregated)
        WARN("bond_member_idle", member->name, "put the switch's ports for all members into one LACP group",
             "This member of %s has a link, but is outside the group that carries the traffic.", bond);
    else if (member->rate_mbps != HOST_UNKNOWN && member->rate_mbps < fastest_mbps)
        WARN("bond_member_slow", member->name, "reseat or replace its cable, and check the speed of the switch's port",
             "This member of %s runs at %g Gb/s, and another at %g. A link's rate depends on which one it is given.",
             bond, (double)member->rate_mbps / 1000, (double)fastest_mbps / 1000);
}

void host_check_bonds(host *self)
{
    FOR_EACH_PORT (port) {
        const host_bond *bond = &port->bond;
        int64_t fastest_mbps = 0;
        for (size_t i = 0; i < bond->count; i++)
            fastest_mbps = MAX(fastest_mbps, bond->members[i].rate_mbps);
        for (size_t i = 0; i < bond->count; i++)
            check_member(self, port, &bond->members[i], fastest_mbps);
        if (bond->mode && bond->count < 2)
            WARN("bond_alone", port->shown.interface,
                 TEXT("ip link set INTERFACE master %s", host_word(self, port->shown.interface)),
                 "The bond has %s member, so nothing can take over.", bond->count ? "one" : "no");
        if (!bond->mode && strstr(port->card->name, "_bond"))
            host_unknown(self, "bond members",
                         TEXT("sys/class/net/%s/bonding/slaves", host_word(self, port->shown.interface)));
    }
}
