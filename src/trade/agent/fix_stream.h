/* A non-blocking TCP connection that carries FIX, with a buffer each way. */
#pragma once

#include "base/address.h"
#include "net/net.h"
#include "trade/agent/tls.h"
#include "trade/fix/writer.h"

enum { FIX_STREAM_INPUT = 16 * FIX_MESSAGE_MAX };

typedef struct {
    char *output; /* the owner's */
    size_t output_capacity, output_start, output_end;
    tls_client *tls;        /* the owner's, who shakes hands; NULL for plain TCP */
    net_connection *bypass; /* or NULL */
    int fd;                 /* -1 when closed, and past the kernel */
    size_t input_start, input_end;
    char input[FIX_STREAM_INPUT];
} fix_stream;

/* Takes over a non-blocking socket, and turns Nagle's algorithm off. */
void fix_stream_start(fix_stream *self, int fd);
/* Starts to connect, through the kernel if `net` is NULL. `session` is for net_connect. */
int fix_stream_connect(fix_stream *self, const socket_address *peer, net_stack *net, uint32_t session);
/* Gives 1, 0 while it is still trying, or an error. With `is_late` it is never 0. */
int fix_stream_is_connected(fix_stream *self, bool is_late);
void fix_stream_close(fix_stream *self);

/* Past the kernel, net_arm does this for every connection. */
static inline void fix_stream_wait(const fix_stream *self, waiter *sleep, short events)
{
    if (!self->bypass)
        waiter_add(sleep, self->fd, events);
}

/* At most one system call. Returns 1 if bytes came, 0 if none did, or an error, which is -EPIPE for a clean end. */
int fix_stream_fill(fix_stream *self);
/* The next buffered message, valid until the next fill. Returns its size, 0 if there is none, or an error. */
int fix_stream_next(fix_stream *self, const char **data);
/* Whether there is more to take, though the socket may show nothing. */
bool fix_stream_has_next(const fix_stream *self);

/* Writes what the socket will take. */
int fix_stream_flush(fix_stream *self);
char *fix_stream_compact(fix_stream *self);

static inline bool fix_stream_has_output(const fix_stream *self)
{
    return self->output_end != 0;
}

/* Room for FIX_WRITE_MAX bytes, or NULL. The caller then adds the message's size to `output_end`. */
static inline char *fix_stream_claim(fix_stream *self)
{
    return LIKELY(self->output_capacity - self->output_end >= FIX_WRITE_MAX) ? self->output + self->output_end
                                                                             : fix_stream_compact(self);
}
