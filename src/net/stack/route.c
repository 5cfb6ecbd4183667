#include "net/stack/route.h"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int ask_by_ioctl(unsigned long request, void *argument)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int result = fd >= 0 && ioctl(fd, request, argument) == 0 ? 0 : error_errno("cannot ask the kernel");
    if (fd >= 0)
        close(fd);
    return result;
}

int interface_read(const char *name, interface_facts *out)
{
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    out->index = (int)if_nametoindex(name);
    if (!out->index)
        return error_set(-ENODEV, "this host has no such interface");
    TRY(ask_by_ioctl(SIOCGIFHWADDR, &request));
    if (request.ifr_hwaddr.sa_family != ARPHRD_ETHER)
        return error_set(-ENOTSUP, "it is not an Ethernet interface");
    memcpy(out->mac, request.ifr_hwaddr.sa_data, MAC_SIZE);
    TRY(ask_by_ioctl(SIOCGIFMTU, &request));
    out->mtu = (unsigned)request.ifr_mtu;
    if (out->mtu > NET_MTU_MAX)
        return error_set(-ENOTSUP, "its MTU is %u, and frames over %d would be lost: ip link set %s mtu %d", out->mtu,
                         NET_MTU_MAX, name, NET_MTU_MAX);
    return 0;
}

typedef union {
    struct nlmsghdr head;
    char bytes[1024];
} netlink_answer;

/* The kernel answers within the call that sends. */
static int ask_by_netlink(const void *request, size_t size, netlink_answer *answer, const char *what)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE), result = 0;
    if (fd < 0 || send(fd, request, size, 0) < 0 || recv(fd, answer, sizeof *answer, 0) < 0 ||
        (answer->head.nlmsg_type == NLMSG_ERROR && (errno = -((struct nlmsgerr *)NLMSG_DATA(answer))->error)))
        result = error_errno("%s", what);
    if (fd >= 0)
        close(fd);
    return result;
}

int route_find(uint32_t peer, route *out)
{
    struct {
        struct nlmsghdr head;
        struct rtmsg body;
        struct rtattr attribute;
        uint32_t address;
    } request = {{.nlmsg_len = sizeof request, .nlmsg_type = RTM_GETROUTE, .nlmsg_flags = NLM_F_REQUEST},
                 {.rtm_family = AF_INET, .rtm_dst_len = 32},
                 {RTA_LENGTH(sizeof peer), RTA_DST},
                 peer};
    netlink_answer answer = {.head = {0}};
    TRY(ask_by_netlink(&request, sizeof request, &answer, "cannot find a route"));
    *out = (route){.next_hop = peer};
    size_t end = MIN(answer.head.nlmsg_len, sizeof answer);
    for (size_t at = NLMSG_SPACE(sizeof(struct rtmsg)); at + RTA_LENGTH(sizeof peer) <= end;) {
        const struct rtattr *each = (const void *)(answer.bytes + at);
        void *field = each->rta_type == RTA_OIF       ? (void *)&out->interface
                      : each->rta_type == RTA_PREFSRC ? &out->source
                      : each->rta_type == RTA_GATEWAY ? &out->next_hop
                                                      : NULL;
        if (field)
            memcpy(field, each + 1, sizeof peer);
        at += align_up(MAX(each->rta_len, sizeof *each), RTA_ALIGNTO);
    }
    return out->source ? 0 : error_set(-EADDRNOTAVAIL, "the interface that leads there has no IPv4 address");
}

int route_across_tap(const char *name, route *out)
{
    struct ifreq request = {0};
    struct sockaddr_in own;
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    if (ask_by_ioctl(SIOCGIFADDR, &request) < 0)
        return error_set(-EADDRNOTAVAIL, "%s has no IPv4 address", name);
    memcpy(&own, &request.ifr_addr, sizeof own);
    *out = (route){(int)if_nametoindex(name), htonl(ntohl(own.sin_addr.s_addr) + 1), own.sin_addr.s_addr};
    return 0;
}

int route_find_neighbour(const route *way, const char *interface, uint8_t mac[MAC_SIZE])
{
    struct arpreq known = {0};
    memcpy(&known.arp_pa, &(struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {way->next_hop}},
           sizeof known.arp_pa);
    snprintf(known.arp_dev, sizeof known.arp_dev, "%s", interface);
    bool is_known = ask_by_ioctl(SIOCGARP, &known) == 0 && known.arp_flags & ATF_COM;
    if (is_known)
        memcpy(mac, known.arp_ha.sa_data, MAC_SIZE);
    if (is_known && known.arp_flags & ATF_PERM)
        return 1; /* What follows would make the operator's entry an ordinary one. */
    struct {
        struct nlmsghdr head;
        struct ndmsg body;
        struct rtattr attribute;
        uint32_t address;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = RTM_NEWNEIGH,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
                 {.ndm_family = AF_INET, .ndm_ifindex = way->interface, .ndm_flags = NTF_USE},
                 {RTA_LENGTH(sizeof way->next_hop), NDA_DST},
                 way->next_hop};
    netlink_answer answer;
    int result = ask_by_netlink(&request, sizeof request, &answer, "cannot ask for the next hop's MAC address");
    return is_known ? 1 : result;
}
