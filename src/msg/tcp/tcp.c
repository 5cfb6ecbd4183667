/*
 * tcp://. Only the oldest socket calls are used (no accept4, no flags in socket's type), because the libraries that
 * put sockets on RDMA or on a kernel bypass pass anything newer to the kernel.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "msg/tcp/socket_conn.h"

/* The peer's kernel answers these probes, so they find a dead host in 30 s and never mistake a pause for one. */
enum { KEEPALIVE_IDLE_S = 10, KEEPALIVE_INTERVAL_S = 5, KEEPALIVE_PROBES = 4 };

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value);
}

static int fail_and_close(int fd, int code)
{
    close(fd);
    return code;
}

static int socket_tune(int fd)
{
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0 || set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) != 0)
        return fail_and_close(fd, error_errno("cannot set a socket's options"));
    return fd;
}

static int socket_open(const url_address *address, const msg_options *options)
{
    bool v6 = address->socket.ss_family == AF_INET6;
    int fd = socket(address->socket.ss_family, SOCK_STREAM, 0), tos = options_tos(options);
    if (fd < 0)
        return error_errno("cannot open a socket");
    if (tos >= 0 && set_option(fd, v6 ? IPPROTO_IPV6 : IPPROTO_IP, v6 ? IPV6_TCLASS : IP_TOS, tos) != 0)
        return fail_and_close(fd, error_errno("cannot set ToS %d", tos));
    /* On a connector too: one that retries on its own host can be given the very port that the listener needs. */
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    return socket_tune(fd);
}

/* With nobody listening on a local port, the kernel may pick that port as the source, and join the socket to itself. */
static bool is_own_peer(int fd, const url_address *address)
{
    struct sockaddr_storage own = {0};
    socklen_t size = sizeof own;
    return getsockname(fd, (struct sockaddr *)&own, &size) == 0 && size == address->socket_size &&
           memcmp(&own, &address->socket, size) == 0;
}

static int tcp_connect(tw_ctx *ctx, const url_address *address, const msg_options *options, conn **out)
{
    int fd = socket_open(address, options);
    TRY(fd);
    const url_address *from = &options->from;
    if (from->transport && bind(fd, (const struct sockaddr *)&from->socket, from->socket_size) != 0) {
        error_write_errno("cannot use from=%s", from->text);
        return fail_and_close(fd, -EINVAL);
    }
    if (connect(fd, (const struct sockaddr *)&address->socket, address->socket_size) != 0 && errno != EINPROGRESS) {
        error_write_errno("cannot connect");
        return fail_and_close(fd, -ECONNREFUSED);
    }
    if (is_own_peer(fd, address)) {
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
        return fail_and_close(fd, error_set(-ECONNREFUSED, "cannot connect: nobody is listening"));
    }
    return socket_conn_open(ctx, fd, TW_TCP, true, out);
}

/* An accepted socket has its listener's ToS. */
static int tcp_take(int listener)
{
    int fd = accept(listener, NULL, NULL);
    if (fd >= 0)
        return socket_tune(fd);
    bool is_local = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS;
    return is_local ? error_errno("cannot accept a connection") : -EAGAIN;
}

static int tcp_listen(tw_ctx *ctx, const url_address *address, const msg_options *options, conn_acceptor **out)
{
    int fd = socket_open(address, options);
    TRY(fd);
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    if (bind(fd, (const struct sockaddr *)&address->socket, address->socket_size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0)
        return fail_and_close(fd, error_errno("cannot listen"));
    TRY(socket_acceptor_open(ctx, fd, TW_TCP, tcp_take, out));
    (*out)->port = address_port(&bound);
    return 0;
}

const conn_transport tcp_transport = {.connect = tcp_connect, .listen = tcp_listen};
