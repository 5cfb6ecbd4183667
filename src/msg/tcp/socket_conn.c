#include "msg/tcp/socket_conn.h"

#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

/* After a failure such as a full descriptor table, the listening socket stays readable: do not spin on it. */
#define ACCEPT_PAUSE_NS (20 * NS_PER_MS)

typedef struct {
    conn conn;
    ctx_source source;
    bool connecting;
    int failure; /* the errno value that broke it */
} socket_conn;

typedef struct {
    conn_acceptor acceptor;
    ctx_source source;
    ctx_timer pause;
    int transport;
    int (*take)(int fd);
} socket_acceptor;

static socket_conn *socket_of(conn *connection)
{
    return CONTAINER_OF(connection, socket_conn, conn);
}

/* The kernel tells a socket's error only once. `number` is 0 at the end of the stream. */
COLD static ssize_t socket_fail(socket_conn *self, int number)
{
    if (!self->failure)
        self->failure = number;
    if (!self->failure)
        return error_set(-ECONNRESET, "the peer hung up without closing the link");
    errno = self->failure;
    error_write_errno(self->connecting ? "cannot connect" : "the connection broke");
    return self->failure == ETIMEDOUT ? -ETIMEDOUT : -ECONNRESET;
}

static ssize_t socket_read(conn *connection, void *buffer, size_t size)
{
    socket_conn *self = socket_of(connection);
    if (UNLIKELY(self->connecting))
        return self->failure ? socket_fail(self, 0) : 0;
    ssize_t got = recv(self->source.fd, buffer, size, 0);
    if (got > 0)
        return got;
    if (got == 0 || (errno != EAGAIN && errno != EINTR))
        return socket_fail(self, got ? errno : 0);
    ctx_source_missed(connection->ctx, &self->source);
    return 0;
}

static ssize_t socket_write(conn *connection, const void *data, size_t size)
{
    socket_conn *self = socket_of(connection);
    if (UNLIKELY(self->connecting))
        return self->failure ? socket_fail(self, 0) : 0;
    ssize_t sent = send(self->source.fd, data, size, MSG_NOSIGNAL);
    if (LIKELY(sent == (ssize_t)size))
        return sent;
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        return socket_fail(self, errno);
    ctx_source_change(connection->ctx, &self->source, POLLIN | POLLOUT);
    ctx_hurry(connection->ctx);
    return MAX(sent, 0);
}

static void socket_ready(ctx_source *source, unsigned events)
{
    socket_conn *self = CONTAINER_OF(source, socket_conn, source);
    if (self->connecting && !self->failure) {
        socklen_t size = sizeof self->failure;
        getsockopt(source->fd, SOL_SOCKET, SO_ERROR, &self->failure, &size);
        self->connecting = self->failure != 0;
    }
    if (events & POLLOUT)
        ctx_source_change(self->conn.ctx, source, POLLIN);
    conn_notify(&self->conn);
}

/* A library that replaces sockets may not know the request; its close then has to do. */
static bool socket_drained(conn *connection)
{
    int unacknowledged = 0;
    return ioctl(socket_of(connection)->source.fd, SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0;
}

static void socket_name_peer(conn *connection, char out[LINK_PEER_SIZE])
{
    int fd = socket_of(connection)->source.fd;
    socket_address address = {.size = sizeof address.storage};
    struct ucred process;
    socklen_t size = sizeof process;
    if (connection->transport == TW_SHM && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &process, &size) == 0)
        snprintf(out, LINK_PEER_SIZE, "pid %d", (int)process.pid);
    else if (getpeername(fd, (struct sockaddr *)&address.storage, &address.size) == 0)
        snprintf(out, LINK_PEER_SIZE, "%.*s", LINK_PEER_SIZE - 1, address_format(&address).text);
}

int socket_conn_release(conn *connection)
{
    socket_conn *self = socket_of(connection);
    int fd = self->source.fd;
    ctx_task_cancel(&connection->task);
    ctx_source_remove(connection->ctx, &self->source);
    free(self);
    return fd;
}

static void socket_close(conn *connection)
{
    close(socket_conn_release(connection));
}

/* Gives zeroed memory with a registered source at `source_offset`. */
static int watch_socket(tw_ctx *ctx, int fd, unsigned events, size_t size, size_t source_offset, void **out)
{
    char *memory = calloc(1, size);
    int result = memory ? ctx_source_add(ctx, (ctx_source *)(void *)(memory + source_offset), fd, events)
                        : error_set(-ENOMEM, "not enough memory for a socket");
    if (result < 0) {
        free(memory);
        close(fd);
        return result;
    }
    *out = memory;
    return 0;
}

int socket_conn_open(tw_ctx *ctx, int fd, int transport, bool connecting, conn **out)
{
    static const conn_ops ops = {.read = socket_read,
                                 .write = socket_write,
                                 .drained = socket_drained,
                                 .name_peer = socket_name_peer,
                                 .close = socket_close};
    void *memory;
    TRY(watch_socket(ctx, fd, connecting ? POLLOUT : POLLIN, sizeof(socket_conn), offsetof(socket_conn, source),
                     &memory));
    socket_conn *self = memory;
    self->conn = (conn){.ops = &ops, .ctx = ctx, .transport = transport};
    self->source.ready = socket_ready;
    self->connecting = connecting;
    *out = &self->conn;
    return 0;
}

static int acceptor_accept(conn_acceptor *acceptor, conn **out)
{
    socket_acceptor *self = CONTAINER_OF(acceptor, socket_acceptor, acceptor);
    int fd = self->source.events ? self->take(self->source.fd) : -EAGAIN;
    if (fd < 0 && fd != -EAGAIN) {
        ctx_source_change(acceptor->ctx, &self->source, 0);
        ctx_timer_set(acceptor->ctx, &self->pause, clock_now_ns() + ACCEPT_PAUSE_NS);
    }
    return fd < 0 ? fd : socket_conn_open(acceptor->ctx, fd, self->transport, false, out);
}

static void acceptor_resume(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    socket_acceptor *self = CONTAINER_OF(timer, socket_acceptor, pause);
    ctx_source_change(self->acceptor.ctx, &self->source, POLLIN);
}

static void acceptor_ready(ctx_source *source, unsigned events)
{
    (void)events;
    conn_acceptor_notify(&CONTAINER_OF(source, socket_acceptor, source)->acceptor);
}

static void acceptor_close(conn_acceptor *acceptor)
{
    socket_acceptor *self = CONTAINER_OF(acceptor, socket_acceptor, acceptor);
    ctx_timer_cancel(&self->pause);
    ctx_source_close(acceptor->ctx, &self->source);
    free(self);
}

int socket_acceptor_open(tw_ctx *ctx, int fd, int transport, int (*take)(int fd), conn_acceptor **out)
{
    void *memory;
    TRY(watch_socket(ctx, fd, POLLIN, sizeof(socket_acceptor), offsetof(socket_acceptor, source), &memory));
    socket_acceptor *self = memory;
    self->acceptor = (conn_acceptor){.accept = acceptor_accept, .close = acceptor_close, .ctx = ctx};
    self->source.ready = acceptor_ready;
    self->pause.fire = acceptor_resume;
    self->transport = transport;
    self->take = take;
    *out = &self->acceptor;
    return 0;
}
