/* A link over TCP or RDMA: a session, its present connection, and the paths that can give it another. */
#pragma once

#include "msg/session/endpoint.h"
#include "msg/session/session.h"

typedef struct stream stream;

/* One of the link's two addresses. */
typedef struct {
    stream *stream;
    conn *spare; /* has shaken hands, and waits to be attached */
    control_frame attach;
    size_t attach_received;
    bool refused;
    dialer dialer; /* the connector's; its address is NULL on a path that is not dialled */
} stream_path;

struct stream {
    endpoint end;
    conn *conn; /* NULL while detached */
    session session;
    bool connector, closed;
    bool wants_first_path; /* it came up on alt= only because that answered first */
    int path, reported_path, transport;
    uint64_t reported_resumes, switches;
    ctx_timer timer;
    int64_t deadline_ns; /* to connect by, or to linger until */
    stream_path paths[PATH_COUNT];
};

/* The calls that suit a connection, which may be NULL. */
const link_ops *stream_ops_for(conn *connection);

static inline stream *stream_of(tw_link *link)
{
    return CONTAINER_OF(link, stream, end.link);
}

/* As link_ops', for any connection. */
int stream_recv(tw_link *link, tw_msg *msg);
int stream_send(tw_link *link, const void *data, size_t len, unsigned flags);

/* Writes what the session has, as far as the connection takes it. */
void stream_write(stream *self);
/* Reads once. Gives whether anything happened. */
bool stream_read(stream *self);
/* Acts on the result of a read, once the session has seen its bytes. */
void stream_after_read(stream *self, ssize_t result);
/* Brings the connection, the paths and the timer into line with the session's state. */
void stream_settle(stream *self);
void stream_close(tw_link *link);
