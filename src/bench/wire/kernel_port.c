/* The far end on kernel sockets, with the stamps of SO_TIMESTAMPING: the driver's, or the card's own. */
#include <time.h> /* errqueue.h needs it first */

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/error.h"
#include "bench/wire/paths.h"

enum { WARMING_DATAGRAMS = 4, WARMING_BYTES = 256 };

typedef struct {
    far_port port;
    int ticks, listener, orders, loopback;
    bool uses_hardware;
    struct in_addr trader;
} kernel_port;

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0 ? 0 : error_errno("cannot set a socket's option");
}

static int stamp_sending(int fd, bool uses_hardware)
{
    int kind = uses_hardware ? SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE
                             : SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    return set_option(fd, SOL_SOCKET, SO_TIMESTAMPING, kind | SOF_TIMESTAMPING_OPT_TSONLY);
}

static ssize_t read_stamped(const kernel_port *self, int fd, struct iovec bytes, int flags, int64_t *stamp_ns)
{
    _Alignas(struct cmsghdr) char control[256];
    struct msghdr message = {
        .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t size = recvmsg(fd, &message, flags | MSG_DONTWAIT);
    *stamp_ns = 0;
    for (struct cmsghdr *each = size < 0 ? NULL : CMSG_FIRSTHDR(&message); each; each = CMSG_NXTHDR(&message, each))
        if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_TIMESTAMPING) {
            struct scm_timestamping stamps;
            memcpy(&stamps, CMSG_DATA(each), sizeof stamps);
            struct timespec time = stamps.ts[self->uses_hardware ? 2 : 0];
            *stamp_ns = time.tv_sec * NS_PER_S + time.tv_nsec;
        }
    return size;
}

static int send_tick(far_port *base, const void *data, size_t size)
{
    return send(((kernel_port *)base)->ticks, data, size, 0) >= 0 ? 0 : error_errno("cannot send a tick");
}

static int tick_stamp(far_port *base, int64_t *stamp_ns)
{
    const kernel_port *self = (kernel_port *)base;
    return read_stamped(self, self->ticks, (struct iovec){0}, MSG_ERRQUEUE, stamp_ns) >= 0;
}

static int accept_trader(kernel_port *self)
{
    struct sockaddr_in peer = {0};
    int fd = accept4(self->listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}, SOCK_CLOEXEC);
    if (fd >= 0 && peer.sin_addr.s_addr != self->trader.s_addr) {
        close(fd);
        return 0;
    }
    self->orders = fd;
    return fd < 0 ? 0 : set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

static int read_orders(far_port *base, void *buffer, size_t room, int64_t *stamp_ns)
{
    kernel_port *self = (kernel_port *)base;
    if (self->orders < 0)
        return accept_trader(self);
    ssize_t size = read_stamped(self, self->orders, (struct iovec){buffer, room}, 0, stamp_ns);
    if (size == 0)
        return error_set(-ECHILD, "the trader closed its connection");
    return size > 0 ? (int)size : errno == EAGAIN || errno == EINTR ? 0 : error_errno("cannot read an order");
}

static int write_report(far_port *base, const void *data, size_t size)
{
    return send(((kernel_port *)base)->orders, data, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size
               ? 0
               : error_set(-ECHILD, "the trader has stopped reading");
}

static void warm(far_port *base)
{
    const kernel_port *self = (kernel_port *)base;
    char bytes[WARMING_BYTES] = {0};
    int64_t unused;
    for (int i = 0; i < WARMING_DATAGRAMS; i++) {
        send(self->loopback, bytes, sizeof bytes, 0);
        read_stamped(self, self->loopback, (struct iovec){bytes, sizeof bytes}, 0, &unused);
        read_stamped(self, self->loopback, (struct iovec){0}, MSG_ERRQUEUE, &unused);
    }
}

static void close_port(far_port *base)
{
    kernel_port *self = (kernel_port *)base;
    const int fds[] = {self->ticks, self->listener, self->orders, self->loopback};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(self);
}

static int open_ticks(kernel_port *self, const wire_lane *lane)
{
    struct sockaddr_in group = {.sin_family = AF_INET, .sin_port = htons(lane->port), .sin_addr = lane->group};
    self->ticks = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (self->ticks < 0 || setsockopt(self->ticks, IPPROTO_IP, IP_MULTICAST_IF, &lane->far, sizeof lane->far) != 0 ||
        connect(self->ticks, (struct sockaddr *)&group, sizeof group) != 0)
        return error_errno("cannot send multicast on %s", lane->interface);
    TRY(set_option(self->ticks, IPPROTO_IP, IP_MULTICAST_LOOP, 0));
    return stamp_sending(self->ticks, self->uses_hardware);
}

/* A socket that is connected to itself. */
static int open_loopback(kernel_port *self)
{
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    self->loopback = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (self->loopback < 0 || bind(self->loopback, (struct sockaddr *)&own, sizeof own) != 0 ||
        getsockname(self->loopback, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0 ||
        connect(self->loopback, (struct sockaddr *)&own, sizeof own) != 0)
        return error_errno("cannot use loopback");
    return stamp_sending(self->loopback, false);
}

/* The connection inherits the listener's stamping, so its first bytes have a stamp too. */
static int open_listener(kernel_port *self, const wire_lane *lane)
{
    socket_address address = {.size = sizeof(struct sockaddr_in)};
    *(struct sockaddr_in *)&address.storage =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(lane->port), .sin_addr = lane->far};
    TRY(self->listener = address_listen(&address, 1));
    return set_option(self->listener, SOL_SOCKET, SO_TIMESTAMPING,
                      self->uses_hardware ? SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE
                                          : SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE);
}

int kernel_port_open(const wire_lane *lane, bool uses_hardware, far_port **out)
{
    kernel_port *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    *self = (kernel_port){.port = {send_tick, tick_stamp, read_orders, write_report, warm, close_port},
                          .ticks = -1,
                          .listener = -1,
                          .orders = -1,
                          .loopback = -1,
                          .uses_hardware = uses_hardware,
                          .trader = lane->near};
    *out = &self->port;
    TRY(open_ticks(self, lane));
    TRY(open_loopback(self));
    return open_listener(self, lane);
}
