#include "bench/wire/network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/namespace.h"

#define LANES_NETWORK UINT32_C(0x0a630000) /* 10.99.PATH.0/24 */

static void name_end(char out[IF_NAMESIZE], unsigned path, bool is_far)
{
    snprintf(out, IF_NAMESIZE, "%s%u", is_far ? "far" : "near", path % WIRE_PATHS_MAX);
}

int network_add_pair(unsigned path, pid_t far)
{
    char near_name[IF_NAMESIZE], far_name[IF_NAMESIZE], pid[16];
    name_end(near_name, path, false);
    name_end(far_name, path, true);
    snprintf(pid, sizeof pid, "%d", far);
    if (wire_paths[path].is_call_to_call) {
        TRY(IP("tuntap", "add", near_name, "mode", "tap"));
        TRY(IP("tuntap", "add", far_name, "mode", "tap"));
        return IP("link", "set", far_name, "netns", pid);
    }
    return IP("link", "add", near_name, "type", "veth", "peer", "name", far_name, "netns", pid);
}

/* A veth leaves checksums unfinished, which no wire does, and a stack outside the kernel would drop such packets. */
static int finish_checksums(const char *interface)
{
    struct ethtool_value setting = {.cmd = ETHTOOL_STXCSUM, .data = 0};
    struct ifreq request = {.ifr_data = (void *)&setting};
    memcpy(request.ifr_name, interface, IF_NAMESIZE);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int result = fd >= 0 && ioctl(fd, SIOCETHTOOL, &request) == 0
                     ? 0
                     : error_errno("cannot turn off the checksum offload of %s", interface);
    if (fd >= 0)
        close(fd);
    return result;
}

int network_bring_up(wire_lane *lane, bool is_far)
{
    char address[INET_ADDRSTRLEN + 3];
    lane->far.s_addr = htonl(LANES_NETWORK | lane->path << 8 | 1);
    lane->near.s_addr = htonl(LANES_NETWORK | lane->path << 8 | 2);
    name_end(lane->interface, lane->path, is_far);
    snprintf(address, sizeof address, "%s/24", inet_ntoa(is_far ? lane->far : lane->near));
    TRY(IP("address", "add", address, "dev", lane->interface));
    TRY(IP("link", "set", lane->interface, "up"));
    return is_far && !wire_paths[lane->path].is_call_to_call ? finish_checksums(lane->interface) : 0;
}

int network_find_interface(struct in_addr address, char interface[IF_NAMESIZE])
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return error_errno("cannot list the network interfaces");
    interface[0] = '\0';
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
            ((const struct sockaddr_in *)(const void *)each->ifa_addr)->sin_addr.s_addr == address.s_addr)
            snprintf(interface, IF_NAMESIZE, "%s", each->ifa_name);
    freeifaddrs(all);
    return interface[0] ? 0
                        : error_set(-EADDRNOTAVAIL, "no interface of this host has the address %s", inet_ntoa(address));
}
