/* The keys of [process], and how it must fit the rest of the cluster. */
#include <string.h>

#include "trade/cluster/keys.h"

#define AT(member) offsetof(process_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    {"cpu", KEY_INTEGER, AT(cpu), .help = "the core to pin it to", .preset = UNSET, .max = 1023},
    {"wait", KEY_CHOICE, AT(wait), .help = "auto sleeps, but not in trading hours on a core of its own; spin never does",
     .choices = {"auto", "spin"}},
    {"spin", KEY_DURATION, AT(spin_ns), .help = "sleep after spinning this long, at any hour; 0 on a shared core",
     .preset = 2 * NS_PER_MS, .max = KEY_HOUR_NS},
    {"launcher", KEY_TEXT, AT(launcher), .help = "how 'run' and 'drill' reach its host, such as 'ssh b'"},
    {"network", KEY_CHOICE, AT(network), .help = "what carries its FIX sessions and the multicast that it reads",
     .choices = {"sockets", "xdp", "dpdk", "tap"}},
    {"interface", KEY_TEXT, AT(interface), .help = "with xdp, up to four interfaces; otherwise the kernel's tap"},
    {"xdp_mode", KEY_CHOICE, AT(xdp_mode), .help = "generic is for a driver that has no XDP",
     .choices = {"native", "generic"}},
    {"dpdk", KEY_TEXT, AT(dpdk), .help = "DPDK's arguments, which leave it one port, such as -a 0000:3b:00.0"},
    {"decoys", KEY_CHOICE, AT(decoys), .help = "keep the card warm with frames that the first switch drops",
     .choices = {"no", "yes"}},
    {0},
};
/* clang-format on */

int process_net_config(const process_section *self, net_config *out)
{
    *out = (net_config){.kind = (net_kind)self->network,
                        .is_generic = self->xdp_mode,
                        .sends_decoys = self->decoys,
                        .dpdk_arguments = self->dpdk};
    return net_parse_interfaces(self->interface ? self->interface : "", &out->interfaces);
}

/* A file that speaks of a way past the kernel must never end up on sockets. */
static int check_network(const cluster *layout, const process_section *self, const char **key)
{
    if (self->network != NET_XDP && self->xdp_mode)
        return key_refuse(key, "xdp_mode", "it needs 'network = xdp'");
    if ((self->network == NET_DPDK) != (self->dpdk != NULL))
        return key_refuse(key, self->dpdk ? "dpdk" : "network", "'dpdk' and 'network = dpdk' go together");
    if (self->network == NET_SOCKETS && (self->interface || self->decoys))
        return key_refuse(key, self->interface ? "interface" : "decoys", "it needs 'network = xdp' or 'dpdk'");
    if (self->network == NET_SOCKETS)
        return 0;
    if (!self->interface)
        return key_refuse(key, "network", "it needs 'interface'");
    net_config config;
    *key = "interface";
    TRY(process_net_config(self, &config));
    if (self->network != NET_XDP && config.interfaces.count > 1)
        return error_set(-EINVAL, "%s takes one interface in a process", self->network == NET_DPDK ? "DPDK" : "a tap");
    *key = "network";
    const feed_section *feed = CLUSTER_FIRST(feed_section, layout);
    bool has_feed = process_has_role(layout, self, SECTION_FEED);
    FOR_EACH_OF (strategy_section, strategy, layout) {
        if (cluster_process_of(layout, &strategy->head) != self)
            continue;
        if (strategy->command)
            return error_set(-EINVAL, "a strategy's 'command' is a program of its own, which uses kernel sockets");
        if (has_feed && feed->publish && strncmp(feed->publish, "udp:", strlen("udp:")) == 0)
            return error_set(-EINVAL, "its strategy would take the udp:// group that its feed publishes on");
    }
    if (!has_feed && !process_has_role(layout, self, SECTION_GATEWAY) &&
        !process_has_role(layout, self, SECTION_STRATEGY))
        return error_set(-EINVAL, "only a gateway, a feed or a strategy can bypass the kernel, and it runs none");
    *key = NULL;
    return 0;
}

static int check(const cluster *layout, const section *head, const char **key)
{
    TRY(check_network(layout, SECTION_AS(process_section, head), key));
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        if (process_has_role(layout, SECTION_AS(process_section, head), kind))
            return 0;
    return error_set(-EINVAL, "no role names it as its 'process'");
}

const section_type process_section_type = {
    .help = "One 'tickwire node': a thread that runs the roles which name it.",
    .size = sizeof(process_section),
    .keys = keys,
    .check = check,
};
