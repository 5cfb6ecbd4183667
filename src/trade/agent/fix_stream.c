/* Addresses, and the system calls behind a FIX connection. */
#include "trade/agent/fix_stream.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number.h"

int fix_address_resolve(const char *text, fix_address *out)
{
    const char *colon = strrchr(text, ':');
    char host[NI_MAXHOST];
    int64_t port;
    if (!colon || colon == text || integer_parse(colon + 1, 0, UINT16_MAX, &port) < 0)
        return error_set(-EINVAL, "\"%s\" is not host:port, with a port up to 65535", text);
    size_t bracket = text[0] == '[' && colon[-1] == ']';
    fix_text_copy((fix_text){text + bracket, (size_t)(colon - text) - 2 * bracket}, host, sizeof host);

    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(host, colon + 1, &wanted, &found);
    if (failure || !found)
        return error_set(-EINVAL, "cannot resolve \"%s\": %s", text, gai_strerror(failure));
    /* Of a name with both kinds of address, IPv4 is the one that a venue listens on. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found; other && chosen->ai_family != AF_INET; other = other->ai_next)
        chosen = other->ai_family == AF_INET ? other : chosen;
    memcpy(&out->storage, chosen->ai_addr, chosen->ai_addrlen);
    out->size = chosen->ai_addrlen;
    freeaddrinfo(found);
    return 0;
}

void fix_stream_start(fix_stream *self, int fd)
{
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    self->fd = fd;
}

void fix_stream_close(fix_stream *self)
{
    if (self->fd >= 0)
        close(self->fd);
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
    ssize_t size = recv(self->fd, self->input + self->input_end, sizeof self->input - self->input_end, 0);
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
    return fix_frame(self->input + self->input_start, self->input_end - self->input_start, &skipped) != 0;
}

int fix_stream_flush(fix_stream *self)
{
    if (!fix_stream_has_output(self))
        return 0;
    ssize_t size =
        send(self->fd, self->output + self->output_start, self->output_end - self->output_start, MSG_NOSIGNAL);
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
