/* A port's GIDs, RoCE version, interface and partitions. */
#include <arpa/inet.h>
#include <string.h>

#include "base/number.h"
#include "fabric/host/checks.h"

enum { PKEY_FULL = 0x8000, PKEY_NUMBER = 0x7fff };
enum { REACH_LINK, REACH_IPV6, REACH_IPV4 };

static int gid_reach(const struct in6_addr *gid)
{
    if (IN6_IS_ADDR_V4MAPPED(gid))
        return gid->s6_addr[12] == 169 && gid->s6_addr[13] == 254 ? REACH_LINK : REACH_IPV4;
    return IN6_IS_ADDR_LINKLOCAL(gid) ? REACH_LINK : REACH_IPV6;
}

/* The table has holes, whose attributes cannot be read. Some drivers fill a hole with fe80::. */
static bool read_gid(host *self, const char *path, struct in6_addr *out)
{
    const char *text = tree_peek(&self->tree, path);
    if (text && inet_pton(AF_INET6, text, out) == 1 && !out->s6_addr32[2] && !out->s6_addr32[3])
        return false;
    text = tree_text(&self->tree, path);
    if (text && inet_pton(AF_INET6, text, out) == 1)
        return true;
    if (text && text[0])
        tree_reject(&self->tree, path, "it holds no GID");
    return false;
}

static void read_gids(host *self, port_state *port)
{
    host_port *shown = &port->shown;
    tree_folder table = tree_list(&self->tree, TEXT("%s/gids", port->path));
    port->has_gids = table.exists;
    int best = REACH_LINK;
    FOR_EACH_NAME (name, table) {
        struct in6_addr gid;
        int64_t index;
        if (integer_parse(name, 0, UINT16_MAX, &index) < 0 ||
            !read_gid(self, TEXT("%s/gids/%s", port->path, name), &gid))
            continue;
        const char *type = tree_text(&self->tree, TEXT("%s/gid_attrs/types/%s", port->path, name));
        const char *interface = tree_text(&self->tree, TEXT("%s/gid_attrs/ndevs/%s", port->path, name));
        bool is_v2 = type && strstr(type, "v2");
        port->has_roce_v2 |= is_v2;
        port->has_roce_v1 |= type && strstr(type, "v1");
        /* The first entry belongs to the port's own interface. Later ones may be those of its VLANs. */
        if (interface && !shown->interface[0])
            snprintf(shown->interface, sizeof shown->interface, "%s", interface);
        if (!is_v2 || gid_reach(&gid) <= best)
            continue;
        best = gid_reach(&gid);
        shown->gid_index = (int)index;
        inet_ntop(best == REACH_IPV4 ? AF_INET : AF_INET6, gid.s6_addr + (best == REACH_IPV4 ? 12 : 0), shown->gid,
                  sizeof shown->gid);
    }
}

static tree_folder list_interfaces(host *self, const port_state *port)
{
    return port->card->pci ? tree_list(&self->tree, TEXT("%s/net", port->card->pci)) : (tree_folder){0};
}

/* Older kernels give the port in dev_id alone. */
static bool owns_interface(host *self, const port_state *port, const char *name)
{
    int64_t index = 0;
    if (!tree_number(&self->tree, TEXT("%s/net/%s/dev_port", port->card->pci, name), &index) || !index)
        tree_number(&self->tree, TEXT("%s/net/%s/dev_id", port->card->pci, name), &index);
    return tree_has_folder(&self->tree, TEXT("%s/net/%s", port->card->pci, name)) && index == port->shown.number - 1;
}

void host_read_addresses(host *self, port_state *port)
{
    if (port->is_roce)
        read_gids(self, port);
    tree_folder interfaces = list_interfaces(self, port);
    FOR_EACH_NAME (name, interfaces)
        if (!port->shown.interface[0] && owns_interface(self, port, name) &&
            !tree_text(&self->tree, TEXT("%s/net/%s/parent", port->card->pci, name)))
            snprintf(port->shown.interface, sizeof port->shown.interface, "%s", name);
}

static void check_gids(host *self, const port_state *port)
{
    const char *device = host_word(self, port->card->name);
    const char *mode_path = TEXT("sys/kernel/config/rdma_cm/%s/ports/%d/default_roce_mode", device, port->shown.number);
    const char *mode = tree_text(&self->tree, mode_path);
    if ((mode && strstr(mode, "v1")) || (port->has_roce_v1 && !port->has_roce_v2))
        WARN("roce_v1", port->name,
             port->has_roce_v2 ? TEXT("echo 'RoCE v2' > /%s", mode_path) : "use a card and a driver that have RoCE v2",
             "Connections use RoCE v1, which has no IP header: it cannot be routed, and has neither DSCP nor ECN.");
    else if (port->shown.gid_index != HOST_UNKNOWN)
        INFO("gid_routable", port->name, NULL, "GID index %d is the routable RoCE v2 entry, %s. Give perftest -x %d.",
             port->shown.gid_index, port->shown.gid, port->shown.gid_index);
    else if (port->has_roce_v2)
        WARN("gid_unroutable", port->name,
             TEXT("ip address add ADDRESS/PREFIX dev %s", host_word(self, port->shown.interface)),
             "Every RoCE v2 GID is link-local, so the port has no address for an rdma:// URL.");
    else
        host_unknown(self, "GIDs", TEXT("%s/%s", port->path, port->has_gids ? "gid_attrs/types" : "gids"));
}

static void check_interface_pkeys(host *self, const port_state *port, const bool is_member[PKEY_FULL])
{
    tree_folder interfaces = list_interfaces(self, port);
    int64_t pkey;
    FOR_EACH_NAME (name, interfaces)
        if (owns_interface(self, port, name) &&
            tree_number(&self->tree, TEXT("%s/net/%s/pkey", port->card->pci, name), &pkey) &&
            !is_member[pkey & PKEY_NUMBER])
            FAIL("pkey_missing", port->name,
                 "add the port's GUID to partitions.conf, then: tickwire fabric lint /etc/opensm",
                 "%s is in partition 0x%04x, but the port is no member of it, so nothing passes there.", name,
                 (unsigned)(pkey & PKEY_NUMBER));
}

static void check_pkeys(host *self, const port_state *port)
{
    tree_folder table = tree_list(&self->tree, TEXT("%s/pkeys", port->path));
    bool is_member[PKEY_FULL] = {0}, is_default_full = false, is_whole = table.count > 0;
    int count = 0;
    FOR_EACH_NAME (name, table) {
        int64_t pkey = 0;
        is_whole &= tree_number(&self->tree, TEXT("%s/pkeys/%s", port->path, name), &pkey);
        count += (pkey & PKEY_NUMBER) != 0;
        is_member[pkey & PKEY_NUMBER] = true;
        is_default_full |= pkey == (PKEY_FULL | PKEY_NUMBER);
    }
    if (!is_whole)
        host_unknown(self, "P_Keys", TEXT("%s/pkeys", port->path));
    else if (!count)
        FAIL("pkey_missing", port->name, "tickwire fabric lint /etc/opensm --who",
             "The port is in no partition, so it can reach nobody.");
    else
        check_interface_pkeys(self, port, is_member);
    if (is_default_full)
        INFO("pkey_default_full", port->name, "tickwire fabric check --plan DIR, on a management host",
             "The port is a full member of the default partition (0xffff), so every host can reach it. That is right "
             "for "
             "a management host. Elsewhere it means no partitions, or that OpenSM rejected partitions.conf.");
}

void host_check_addresses(host *self)
{
    FOR_EACH_PORT (port) {
        if (port->is_active && port->is_roce)
            check_gids(self, port);
        if (port->is_active && port->is_infiniband)
            check_pkeys(self, port);
    }
}
