/* What a process that bypasses the kernel needs of this host: its module, its privileges, its interfaces and its card.
 */
#include <fnmatch.h>
#include <inttypes.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/host/checks.h"

enum { QUEUES_CHEAP = 2 };

static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; *at; at += strcspn(at, " "), at += strspn(at, " "))
        if (strcspn(at, " ") == length && strncmp(at, word, length) == 0)
            return true;
    return false;
}

static const char *driver_of(host *self, const char *device)
{
    return host_field(self, tree_text(&self->tree, TEXT("%s/uevent", device)), "DRIVER=");
}

static bool is_ambient(const char *line)
{
    return strncmp(line, "AmbientCapabilities", strlen("AmbientCapabilities")) == 0;
}

static bool unit_grants(host *self, const char *process, const char *capability)
{
    const char *const instances[] = {"", process};
    for (size_t i = 0; i < COUNT_OF(instances); i++) {
        const char *folder = TEXT("etc/systemd/system/tickwire@%s.service.d", instances[i]);
        tree_folder files = tree_list(&self->tree, folder);
        FOR_EACH_NAME (name, files) {
            const char *text = fnmatch("*.conf", name, 0) == 0
                                   ? tree_filtered(&self->tree, TEXT("%s/%s", folder, name), is_ambient)
                                   : NULL;
            if (text && strstr(text, capability))
                return true;
        }
    }
    return false;
}

static bool is_effective(const char *line)
{
    return strncmp(line, "CapEff:", strlen("CapEff:")) == 0;
}

static void check_privileges(host *self, const host_bypass *bypass)
{
    static const struct {
        const char *name;
        int bit;
    } needs[] = {{"CAP_NET_ADMIN", 12}, {"CAP_NET_RAW", 13}, {"CAP_PERFMON", 38}, {"CAP_BPF", 39}};
    enum { SYS_ADMIN_BIT = 21, FIRST_PART_OF_SYS_ADMIN = 38 };
    const char *field = host_field(self, tree_filtered(&self->tree, "proc/self/status", is_effective), "CapEff:");
    if (!field) {
        host_unknown(self, "privileges", "proc/self/status");
        return;
    }
    uint64_t held = strtoull(field, NULL, 16);
    const char *all = "", *missing = "";
    for (size_t i = 0; i < (bypass->config.kind == NET_XDP ? COUNT_OF(needs) : 1); i++) {
        bool has = held >> needs[i].bit & 1 || (needs[i].bit >= FIRST_PART_OF_SYS_ADMIN && held >> SYS_ADMIN_BIT & 1);
        all = TEXT("%s%s%s", all, i ? " " : "", needs[i].name);
        if (!has && !unit_grants(self, bypass->process, needs[i].name))
            missing = TEXT("%s %s", missing, needs[i].name);
    }
    if (missing[0])
        WARN("bypass_privilege", bypass->process,
             TEXT("put CapabilityBoundingSet=%s and AmbientCapabilities= with the same list under [Service] in "
                  "/etc/systemd/system/tickwire@%s.service.d/bypass.conf",
                  all, host_word(self, bypass->process)),
             "Neither this user nor the process's unit has%s, so it cannot start.", missing);
}

/* Gives whether there is any sense in further checks. */
static bool check_interface(host *self, const char *name, net_kind kind)
{
    const char *path = TEXT("sys/class/net/%s", name), *word = host_word(self, name);
    const char *make_tap =
        TEXT("ip tuntap add %s mode tap, give it the card's IP address, and name the card in 'dpdk'", word);
    int64_t type, mtu, flags;
    if (!tree_has_folder(&self->tree, path)) {
        FAIL("bypass_interface", name, kind == NET_DPDK ? make_tap : "ip link", "This host has no such interface.");
        return false;
    }
    if (host_need_number(self, "interfaces", TEXT("%s/type", path), &type) && type != ARPHRD_ETHER) {
        FAIL("bypass_interface", name, "use 'network = sockets' there", "It is not an Ethernet interface.");
        return false;
    }
    if (kind == NET_DPDK && !tree_text(&self->tree, TEXT("%s/tun_flags", path)))
        FAIL("bypass_interface", name, make_tap, "It is not a tap, through which the kernel shares DPDK's card.");
    if (host_need_number(self, "interfaces", TEXT("%s/mtu", path), &mtu) && mtu > NET_MTU_MAX)
        FAIL("bypass_interface", name, TEXT("ip link set %s mtu %d", word, NET_MTU_MAX),
             "Its MTU is %" PRId64 ", and frames over %d would be lost.", mtu, NET_MTU_MAX);
    if (host_need_number(self, "interfaces", TEXT("%s/flags", path), &flags) && !(flags & IFF_UP))
        FAIL("bypass_interface", name, TEXT("ip link set %s up", word), "It is switched off.");
    if (tree_has_folder(&self->tree, TEXT("%s/master", path)))
        FAIL("bypass_interface", name, "use an interface that has its own IP address",
             "It is a member of a bond or a bridge, so no route leaves by it.");
    return true;
}

static void check_xdp_interface(host *self, const char *name, bool is_generic)
{
    const char *path = TEXT("sys/class/net/%s", name), *driver = driver_of(self, TEXT("%s/device", path));
    const char *fewer = TEXT("ethtool -L %s combined %d", host_word(self, name), QUEUES_CHEAP);
    tree_folder queues = tree_list(&self->tree, TEXT("%s/queues", path));
    unsigned count = 0;
    FOR_EACH_NAME (queue, queues)
        if (fnmatch("rx-*", queue, 0) == 0) {
            tree_copy_name(&self->tree, TEXT("%s/queues", path), queue);
            count++;
        }
    if (count > NET_QUEUES_MAX)
        FAIL("xdp_queues", name, fewer, "It has %u receive queues, and at most %d are polled.", count, NET_QUEUES_MAX);
    else if (count > QUEUES_CHEAP)
        INFO("xdp_queues", name, fewer, "Each of its %u receive queues is polled, and locks 10 MiB.", count);
    if (is_generic)
        INFO("xdp_copies", name, "remove 'xdp_mode', if the driver has XDP",
             "In generic mode the kernel builds its own packet first, and each frame is copied.");
    else if (!driver || !is_among(driver, "i40e ice igc ixgbe mlx5_core"))
        INFO("xdp_copies", name, NULL, "%s is not known to work without copying. The process's log says what it got.",
             driver ? TEXT("The driver %s", driver) : "A virtual interface");
}

static void check_xdp(host *self)
{
    const char *protocols = host_need(self, "AF_XDP", "proc/net/protocols");
    if (protocols && !host_field(self, protocols, "XDP"))
        FAIL("xdp_missing", "kernel", "boot Linux 5.9 or later, built with CONFIG_XDP_SOCKETS", "It has no AF_XDP.");
}

static void check_dpdk_card(host *self, const char *address)
{
    const char *path = TEXT("sys/bus/pci/devices/%s", address), *driver = driver_of(self, path);
    if (!tree_has_folder(&self->tree, path))
        FAIL("dpdk_card", address, "dpdk-devbind.py --status", "This host has no such PCI device.");
    else if (!driver || !is_among(driver, "vfio-pci igb_uio uio_pci_generic mlx5_core mlx4_core"))
        FAIL("dpdk_card", address,
             TEXT("modprobe vfio-pci && dpdk-devbind.py --bind vfio-pci %s", host_word(self, address)),
             "It has %s, so DPDK cannot take it.", driver ? TEXT("the driver %s", driver) : "no driver");
}

static void check_dpdk(host *self, const host_bypass *bypass)
{
    tree_folder words = tree_split(&self->tree, bypass->dpdk, " \t=,");
    bool needs_pages = true;
    FOR_EACH_NAME (word, words) {
        needs_pages &= strcmp(word, "--no-huge") != 0;
        if (strcmp(word, "--vdev") == 0)
            INFO("dpdk_virtual", bypass->process, NULL, "Its port is a virtual device, not a card that DPDK drives.");
        const char *address = word + (strncmp(word, "-a", 2) == 0 ? 2 : 0);
        if (fnmatch("????:??:??.?", address, 0) == 0)
            check_dpdk_card(self, address);
        else if (fnmatch("??:??.?", address, 0) == 0)
            check_dpdk_card(self, TEXT("0000:%s", address));
    }
    tree_folder sizes = needs_pages ? tree_list(&self->tree, "sys/kernel/mm/hugepages") : (tree_folder){0};
    FOR_EACH_NAME (size, sizes) {
        int64_t pages;
        if (tree_number(&self->tree, TEXT("sys/kernel/mm/hugepages/%s/nr_hugepages", size), &pages) && pages > 0)
            return;
    }
    if (needs_pages)
        FAIL("dpdk_huge_pages", bypass->process, "sysctl vm.nr_hugepages=128, and put that in /etc/sysctl.d",
             "No huge pages are reserved, and DPDK keeps its frames in them.");
}

static void check_unshared(host *self, const host_bypass *bypass, const char *name)
{
    for (const host_bypass *other = self->request.bypasses; other < bypass; other++)
        for (unsigned i = 0; i < other->config.interfaces.count; i++)
            if (strcmp(other->config.interfaces.names[i], name) == 0)
                FAIL("bypass_shared", name,
                     "put their roles in one process, or give each an interface; or name this host's with --process",
                     "Both %s and %s want it, and an interface serves one process.", other->process, bypass->process);
}

void host_check_bypass(host *self)
{
    for (const host_bypass *each = self->request.bypasses; each < self->request.bypasses + self->request.bypass_count;
         each++) {
        const net_config *config = &each->config;
        const net_module *module;
        if (tree_is_live(&self->tree) && net_load(config->kind, NULL, &module) < 0)
            FAIL("bypass_module", each->process, "install the libraries that bypass.md lists", "It cannot start: %s.",
                 error_text());
        check_privileges(self, each);
        for (unsigned i = 0; i < config->interfaces.count; i++) {
            const char *name = config->interfaces.names[i];
            check_unshared(self, each, name);
            if (check_interface(self, name, config->kind) && config->kind == NET_XDP)
                check_xdp_interface(self, name, config->is_generic);
        }
        if (config->kind == NET_XDP)
            check_xdp(self);
        else
            check_dpdk(self, each);
    }
}
