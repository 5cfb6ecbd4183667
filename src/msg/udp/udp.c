/*
 * A multicast group on a plain non-blocking UDP socket, which also runs over IPoIB and under VMA or Onload. Past the
 * kernel the socket still joins the group and sends, and only the reading differs.
 */
#include <ifaddrs.h>
#include <linux/filter.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "msg/feed/datagram.h"
#include "msg/feed/wire.h"
#include "net/net.h"

enum { RECEIVE_BUFFER_DEFAULT = 8 << 20, IPV4_UDP_HEADERS = 28, IPV6_UDP_HEADERS = 48, DATAGRAM_MIN = 512 };

typedef struct {
    datagram_port port;
    ctx_source source;
    int fd;
    int sender;  /* a publisher's second socket, or -1 */
    bool unread; /* notified, and not read since */
    url_address group;
    net_group *bypass;
    bool has_warned;
} udp_port;

static _Thread_local net_stack *thread_bypass;

void udp_port_bypass(net_stack *stack)
{
    thread_bypass = stack;
}

static udp_port *udp_of(datagram_port *port)
{
    return CONTAINER_OF(port, udp_port, port);
}

static int udp_send(datagram_port *port, const void *data, size_t size)
{
    udp_port *self = udp_of(port);
    if (self->sender >= 0 && LIKELY(sendto(self->sender, data, size, 0, NULL, 0) >= 0))
        return 0;
    if (self->sender >= 0 && (errno == EAGAIN || errno == ENOBUFS))
        return -EAGAIN;
    if (sendto(self->fd, data, size, 0, (const struct sockaddr *)&self->group.socket, self->group.socket_size) >= 0)
        return 0;
    return errno == ENOBUFS ? -EAGAIN : error_negative(errno);
}

static size_t udp_receive(datagram_port *port, void *buffer)
{
    udp_port *self = udp_of(port);
    self->unread = false;
    ssize_t size = recv(self->fd, buffer, DATAGRAM_MAX, 0);
    if (size < 0)
        ctx_source_missed(port->ctx, &self->source);
    /* An empty datagram is not "none". It is passed on as one byte, which is no feed's. */
    return size < 0 ? 0 : MAX((size_t)size, 1);
}

/* The socket gets what never crosses the wire: a publisher's datagrams on this host, and our own reports. */
COLD static size_t receive_stray(udp_port *self, void *buffer)
{
    ssize_t size = recv(self->fd, buffer, DATAGRAM_MAX, 0);
    self->unread = size >= 0;
    if (size < 0)
        ctx_source_change(self->port.ctx, &self->source, POLLIN);
    feed_header head = {0};
    memcpy(&head, buffer, MIN((size_t)MAX(size, 0), sizeof head));
    bool is_report = head.magic == FEED_MAGIC && head.kind == FEED_REPORT;
    if (size > 0 && !is_report && !self->has_warned) {
        self->has_warned = true;
        log_line("%s: datagrams come through the kernel, so they are from this host or in fragments", self->group.text);
    }
    return size < 0 ? 0 : MAX((size_t)size, 1);
}

static size_t bypass_receive(datagram_port *port, void *buffer)
{
    udp_port *self = udp_of(port);
    size_t size = net_receive(self->bypass, buffer);
    return size == 0 && UNLIKELY(self->unread) ? receive_stray(self, buffer) : size;
}

/* The process waits on the frames themselves, with net_arm. */
static void bypass_arm(datagram_port *port)
{
    (void)port;
}

static void udp_arm(datagram_port *port)
{
    udp_of(port)->unread = false;
    ctx_source_change(port->ctx, &udp_of(port)->source, POLLIN);
}

/* The source stays on for a feed that keeps reading, which saves two system calls on every sleep. */
static void udp_ready(ctx_source *source, unsigned events)
{
    (void)events;
    udp_port *self = CONTAINER_OF(source, udp_port, source);
    if (self->unread)
        ctx_source_change(self->port.ctx, source, 0);
    self->unread = true;
    datagram_notify(&self->port);
}

static void udp_close(datagram_port *port)
{
    udp_port *self = udp_of(port);
    ctx_source_remove(port->ctx, &self->source);
    if (self->bypass)
        net_leave(self->bypass);
    if (self->fd >= 0)
        close(self->fd);
    if (self->sender >= 0)
        close(self->sender);
    free(self);
}

static const datagram_ops udp_ops = {.send = udp_send, .receive = udp_receive, .arm = udp_arm, .close = udp_close};
static const datagram_ops bypass_ops = {
    .send = udp_send, .receive = bypass_receive, .arm = bypass_arm, .close = udp_close};

static bool is_same_host(const struct sockaddr *a, const void *b)
{
    if (!a || a->sa_family != ((const struct sockaddr *)b)->sa_family)
        return false;
    if (a->sa_family == AF_INET)
        return ((const struct sockaddr_in *)a)->sin_addr.s_addr == ((const struct sockaddr_in *)b)->sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)a)->sin6_addr,
                              &((const struct sockaddr_in6 *)b)->sin6_addr);
}

/* The default route is seldom the market data network, so the interface is never guessed. */
static int find_interface(const url_address *from, struct ifreq *request)
{
    struct ifaddrs *all;
    if (!from->transport)
        return error_set(-EINVAL, "a udp:// feed needs from=, the IP address of the interface to use");
    if (getifaddrs(&all) != 0)
        return error_errno("cannot list the network interfaces");
    for (const struct ifaddrs *each = all; each && !request->ifr_name[0]; each = each->ifa_next)
        if (is_same_host(each->ifa_addr, &from->socket))
            strncpy(request->ifr_name, each->ifa_name, sizeof request->ifr_name - 1);
    freeifaddrs(all);
    return request->ifr_name[0] ? 0
                                : error_set(-EADDRNOTAVAIL, "no interface of this host has the address %s", from->text);
}

static int set_option(const udp_port *self, int level, int name, int value, const char *what)
{
    return setsockopt(self->fd, level, name, &value, sizeof value) == 0 ? 0 : error_errno("cannot set %s", what);
}

static bool choose_interface(int fd, bool ipv6, const url_address *from, int interface)
{
    if (ipv6)
        return setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, &interface, sizeof interface) == 0;
    struct ip_mreqn request = {.imr_address = ((const struct sockaddr_in *)&from->socket)->sin_addr,
                               .imr_ifindex = interface};
    return setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &request, sizeof request) == 0;
}

static int join_ipv4(udp_port *self, const url_address *from, int interface)
{
    struct ip_mreqn request = {.imr_multiaddr = ((const struct sockaddr_in *)&self->group.socket)->sin_addr,
                               .imr_address = ((const struct sockaddr_in *)&from->socket)->sin_addr,
                               .imr_ifindex = interface};
    /* Otherwise the socket would also hear this group on interfaces that other sockets have joined. */
    set_option(self, IPPROTO_IP, IP_MULTICAST_ALL, 0, "IP_MULTICAST_ALL");
    if (!choose_interface(self->fd, false, from, interface) ||
        setsockopt(self->fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof request) != 0)
        return error_errno("cannot join the group on %s", from->text);
    return 0;
}

static int join_ipv6(udp_port *self, const url_address *from, int interface)
{
    struct sockaddr_in6 *group = (struct sockaddr_in6 *)&self->group.socket;
    struct ipv6_mreq request = {.ipv6mr_multiaddr = group->sin6_addr, .ipv6mr_interface = (unsigned)interface};
    group->sin6_scope_id = (uint32_t)interface;
    if (!choose_interface(self->fd, true, from, interface) ||
        setsockopt(self->fd, IPPROTO_IPV6, IPV6_JOIN_GROUP, &request, sizeof request) != 0)
        return error_errno("cannot join the group on %s", from->text);
    return 0;
}

/* A publisher's own data would bury the reports in its socket. Where the filter is refused, it only reads more. */
static void hear_only_reports(const udp_port *self)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, sizeof(struct udphdr) + offsetof(feed_header, kind)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FEED_REPORT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog program = {.len = COUNT_OF(steps), .filter = steps};
    setsockopt(self->fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

static int tune(udp_port *self, const datagram_config *config, bool ipv6)
{
    const msg_options *options = config->options;
    int tos = options_tos(options), level = ipv6 ? IPPROTO_IPV6 : IPPROTO_IP;
    TRY(set_option(self, SOL_SOCKET, SO_REUSEADDR, 1, "SO_REUSEADDR"));
    TRY(set_option(self, level, ipv6 ? IPV6_MULTICAST_HOPS : IP_MULTICAST_TTL, (int)options->ttl, "ttl="));
    if (tos >= 0)
        TRY(set_option(self, level, ipv6 ? IPV6_TCLASS : IP_TOS, tos, "the traffic class"));
    if (config->publisher) {
        hear_only_reports(self);
        return 0;
    }
    return set_option(self, SOL_SOCKET, SO_RCVBUF, options->buffer ? (int)options->buffer : RECEIVE_BUFFER_DEFAULT,
                      "buffer=");
}

static bool copy_option(int from, int to, int level, int name)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(from, level, name, &value, &size) == 0 && setsockopt(to, level, name, &value, size) == 0;
}

/*
 * Only a connected socket keeps its route, which Linux otherwise builds anew for each multicast datagram. But it hears
 * nothing from the group, so it is a second socket. Without it, as when the interface is down, the first one sends.
 */
static void open_sender(udp_port *self, const url_address *from, int interface)
{
    bool ipv6 = self->group.socket.ss_family == AF_INET6;
    int level = ipv6 ? IPPROTO_IPV6 : IPPROTO_IP;
    int fd = socket(self->group.socket.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    if (choose_interface(fd, ipv6, from, interface) &&
        copy_option(self->fd, fd, level, ipv6 ? IPV6_MULTICAST_HOPS : IP_MULTICAST_TTL) &&
        copy_option(self->fd, fd, level, ipv6 ? IPV6_TCLASS : IP_TOS) &&
        connect(fd, (const struct sockaddr *)&self->group.socket, self->group.socket_size) == 0)
        self->sender = fd;
    else
        close(fd);
}

static int join_bypass(udp_port *self, const datagram_config *config, const char *interface)
{
    if (self->group.socket.ss_family != AF_INET)
        return error_set(-EAFNOSUPPORT, "only IPv4 can bypass the kernel");
    size_t room = config->options->buffer ? (size_t)config->options->buffer : RECEIVE_BUFFER_DEFAULT;
    self->port.ops = &bypass_ops;
    return net_join(thread_bypass, interface, (const struct sockaddr_in *)&self->group.socket, room, &self->bypass);
}

static int start(udp_port *self, const datagram_config *config)
{
    bool ipv6 = self->group.socket.ss_family == AF_INET6;
    struct ifreq request = {0};
    TRY(find_interface(config->from, &request));
    self->fd = socket(self->group.socket.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (self->fd < 0 || ioctl(self->fd, SIOCGIFMTU, &request) != 0)
        return error_errno("cannot open a UDP socket on %s", request.ifr_name);
    int payload = request.ifr_mtu - (ipv6 ? IPV6_UDP_HEADERS : IPV4_UDP_HEADERS);
    self->port.max_size = (size_t)MIN(MAX(payload, DATAGRAM_MIN), DATAGRAM_MAX);
    TRY(tune(self, config, ipv6));
    if (thread_bypass && !config->publisher)
        TRY(join_bypass(self, config, request.ifr_name));
    int interface = (int)if_nametoindex(request.ifr_name);
    TRY((ipv6 ? join_ipv6 : join_ipv4)(self, config->from, interface));
    if (bind(self->fd, (const struct sockaddr *)&self->group.socket, self->group.socket_size) != 0)
        return error_errno("cannot bind to the group's port");
    if (config->publisher)
        open_sender(self, config->from, interface);
    return ctx_source_add(self->port.ctx, &self->source, self->fd, POLLIN);
}

int udp_port_open(tw_ctx *ctx, const datagram_config *config, datagram_port **out)
{
    udp_port *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a socket");
    *self = (udp_port){.port = {.ops = &udp_ops, .ctx = ctx, .up = true},
                       .source.ready = udp_ready,
                       .fd = -1,
                       .sender = -1,
                       .group = *config->group};
    int result = start(self, config);
    if (result < 0)
        udp_close(&self->port);
    else
        *out = &self->port;
    return result;
}
