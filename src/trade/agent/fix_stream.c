/* The calls behind a FIX connection: to the kernel, or to the stack that bypasses it. */
#include "trade/agent/fix_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/error.h"
#include "base/warm_code.h"

void fix_stream_start(fix_stream *self, int fd)
{
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    self->fd = fd;
}

int fix_stream_connect(fix_stream *self, const socket_address *peer, net_stack *net, uint32_t session)
{
    if (net && peer->storage.ss_family != AF_INET)
        return error_set(-EAFNOSUPPORT, "only IPv4 can bypass the kernel");
    if (net)
        return net_connect(net, (const struct sockaddr_in *)&peer->storage, session, &self->bypass);
    int fd = socket(peer->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        fix_stream_start(self, fd);
    if (fd < 0 || (connect(fd, (const struct sockaddr *)&peer->storage, peer->size) < 0 && errno != EINPROGRESS))
        return error_errno("cannot connect");
    return 0;
}

int fix_stream_is_connected(fix_stream *self, bool is_late)
{
    if (self->bypass)
        return net_is_connected(self->bypass, is_late);
    int failure = ETIMEDOUT;
    socklen_t size = sizeof failure;
    if (poll(&(struct pollfd){.fd = self->fd, .events = POLLOUT}, 1, 0) > 0)
        getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &failure, &size);
    else if (!is_late)
        return 0;
    errno = failure;
    return failure == 0 ? 1 : error_errno("cannot connect");
}

void fix_stream_close(fix_stream *self)
{
    if (self->tls)
        tls_end(self->tls);
    if (self->fd >= 0)
        close(self->fd);
    if (self->bypass)
        net_hang_up(self->bypass);
    self->bypass = NULL;
    self->fd = -1;
    self->input_start = self->input_end = self->output_start = self->output_end = 0;
}

int fix_stream_fill(fix_stream *self)
{
    if (self->input_start > 0) {
        self->input_end -= self->input_start;
        memmove(self->input, self->input + self->input_start, self->input_end);
        self->input_start = 0;
    }
    char *room = self->input + self->input_end;
    size_t room_size = sizeof self->input - self->input_end;
    if (self->tls || self->bypass) {
        int size = self->tls ? tls_read(self->tls, room, room_size) : net_read(self->bypass, room, room_size);
        self->input_end += (size_t)MAX(size, 0);
        return MIN(size, 1);
    }
    ssize_t size = recv(self->fd, room, room_size, 0);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : error_errno("cannot read");
    if (size == 0)
        return error_set(-EPIPE, "the peer closed the connection");
    self->input_end += (size_t)size;
    return 1;
}

int fix_stream_next(fix_stream *self, const char **data)
{
    size_t skipped;
    int size = fix_frame(self->input + self->input_start, self->input_end - self->input_start, &skipped);
    if (size < 0)
        return error_set(size, "the peer sent a message of more than %d bytes", FIX_MESSAGE_MAX);
    *data = self->input + self->input_start + skipped;
    self->input_start += skipped + (size_t)size;
    return size;
}

bool fix_stream_has_next(const fix_stream *self)
{
    size_t skipped;
    return fix_frame(self->input + self->input_start, self->input_end - self->input_start, &skipped) != 0 ||
           (self->tls && tls_has_input(self->tls));
}

KEPT_WARM int fix_stream_flush(fix_stream *self)
{
    if (!fix_stream_has_output(self))
        return 0;
    const char *data = self->output + self->output_start;
    size_t length = self->output_end - self->output_start;
    ssize_t size = UNLIKELY(self->tls) ? tls_write(self->tls, data, length)
                   : self->bypass      ? net_write(self->bypass, data, length)
                                       : send(self->fd, data, length, MSG_NOSIGNAL);
    if (size < 0 && (self->tls || self->bypass))
        return (int)size;
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : error_errno("cannot write");
    self->output_start += (size_t)size;
    if (self->output_start == self->output_end)
        self->output_start = self->output_end = 0;
    return 0;
}

char *fix_stream_compact(fix_stream *self)
{
    if (self->output_start > 0) {
        self->output_end -= self->output_start;
        memmove(self->output, self->output + self->output_start, self->output_end);
        self->output_start = 0;
    }
    return self->output_capacity - self->output_end >= FIX_WRITE_MAX ? self->output + self->output_end : NULL;
}
