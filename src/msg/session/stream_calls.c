/* A stream link's side of the public calls, and its reading and writing. */
#include "msg/copy.h"
#include "msg/session/stream_rdma.h"

/* A failed write is left for the read to find, so that the peer's last messages are not lost. */
void stream_write(stream *self)
{
    const void *data;
    size_t size;
    while (self->conn && (size = session_output(&self->session, &data))) {
        ssize_t written = conn_write(self->conn, data, size);
        if (written < 0)
            conn_notify(self->conn);
        else
            session_wrote(&self->session, (size_t)written);
        if (written != (ssize_t)size)
            return;
    }
}

/* As stream_write, for a plain session whose unsent frames are these bytes. */
static inline void write_burst(stream *self, const char *frames, size_t size)
{
    self->session.burst_end = self->session.head;
    ssize_t written = conn_write(self->conn, frames, size);
    if (LIKELY(written >= 0))
        self->session.sent += (size_t)written;
    else
        conn_notify(self->conn);
}

static void take_input(stream *self, ssize_t size)
{
    if (size > 0)
        session_read(&self->session, (size_t)size);
    stream_after_read(self, size);
}

bool stream_read(stream *self)
{
    void *buffer;
    ssize_t size = 0;
    if (self->conn) {
        size_t room = session_input(&self->session, &buffer);
        size = conn_read(self->conn, buffer, room);
    }
    if (size)
        take_input(self, size);
    return size != 0;
}

static int recv_nothing(stream *self)
{
    if (self->session.peer_last_frame)
        return endpoint_drained(&self->end);
    return self->session.ending ? endpoint_ended(&self->end, self->session.ending) : -EAGAIN;
}

/* `size` is the result of a read that has been made, or 0. */
__attribute__((noinline)) static int recv_any(stream *self, tw_msg *msg, ssize_t size)
{
    session *state = &self->session;
    if (size)
        take_input(self, size);
    while (!session_has_message(state)) {
        session_release(state);
        if (!stream_read(self))
            return recv_nothing(self);
    }
    session_take(state, msg);
    if (UNLIKELY(!state->plain))
        stream_write(self);
    return 0;
}

/* For an idle session, released. */
__attribute__((noinline)) static int recv_bytes(stream *self, tw_msg *msg)
{
    session *state = &self->session;
    ssize_t size = conn_read(self->conn, state->rx, state->rx_room);
    if (LIKELY(session_take_lone(state, (size_t)size, msg)))
        return 0;
    return size ? recv_any(self, msg, size) : -EAGAIN;
}

__attribute__((noinline)) int stream_recv(tw_link *link, tw_msg *msg)
{
    stream *self = stream_of(link);
    if (!session_is_idle(&self->session))
        return recv_any(self, msg, 0);
    session_release(&self->session);
    return recv_bytes(self, msg);
}

/* Room comes from acknowledgements, which a program that only sends has not read yet. */
COLD static int make_room(stream *self, size_t len)
{
    session *state = &self->session;
    stream_write(self);
    if (state->limit && len <= state->terms.max_msg && stream_read(self) && session_has_room(state, len))
        return 0;
    return endpoint_refuse(&self->end, len, state->terms.max_msg, state->ending, state->last_frame);
}

static inline void send_frame(stream *self, char *payload, size_t len, unsigned flags)
{
    session *state = &self->session;
    bool alone = !session_has_output(state);
    session_commit(state, payload, len);
    if ((flags & TW_MORE) && state->head - state->sent < terms_batch(&state->terms))
        link_flush_later(&self->end.link);
    else if (alone && self->conn->transport == TW_RDMA && stream_send_lone(self, payload, len))
        state->sent = state->burst_end = state->head;
    else if (LIKELY(state->plain))
        write_burst(self, session_tx_at(state, state->sent), state->head - state->sent);
    else
        stream_write(self);
}

__attribute__((noinline)) int stream_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    stream *self = stream_of(link);
    if (UNLIKELY(!session_has_room(&self->session, len)))
        TRY(make_room(self, len));
    char *payload = session_payload(&self->session);
    copy_message(payload, data, len);
    send_frame(self, payload, len, flags);
    return 0;
}

static int stream_claim(tw_link *link, size_t max, void **buf)
{
    stream *self = stream_of(link);
    if (UNLIKELY(!session_has_room(&self->session, max))) {
        self->session.claimed = 0;
        TRY(make_room(self, max));
    }
    *buf = session_payload(&self->session);
    self->session.claimed = max + 1;
    return 0;
}

static int stream_commit(tw_link *link, size_t len, unsigned flags)
{
    stream *self = stream_of(link);
    session *state = &self->session;
    if (UNLIKELY(state->ending))
        return endpoint_ended(&self->end, state->ending);
    if (UNLIKELY(len >= state->claimed))
        return link_bad_commit(link, len);
    send_frame(self, session_tx_at(state, state->head) + sizeof(frame_header), len, flags);
    return 0;
}

static int stream_flush(tw_link *link)
{
    stream *self = stream_of(link);
    stream_write(self);
    return self->session.ending ? endpoint_ended(&self->end, self->session.ending) : 0;
}

static int stream_shutdown(tw_link *link)
{
    stream *self = stream_of(link);
    session *state = &self->session;
    if (state->generation) {
        session_finish(state, FRAME_END);
        stream_write(self);
        stream_read(self);
        if (state->acked == state->head)
            return 0;
    }
    return state->ending ? endpoint_ended(&self->end, state->ending) : -EAGAIN;
}

static uint32_t events_of(const session *state)
{
    if (state->ending)
        return TW_READ | TW_WRITE | TW_ENDED;
    bool readable = session_has_message(state) || state->peer_last_frame;
    bool writable = state->last_frame ? state->acked == state->head : session_has_room(state, state->terms.max_msg);
    return (readable ? TW_READ : 0) | (writable ? TW_WRITE : 0);
}

static uint32_t stream_ready(tw_link *link, uint32_t wanted)
{
    stream *self = stream_of(link);
    if (wanted & (TW_READ | TW_WRITE) & ~events_of(&self->session))
        stream_read(self);
    return events_of(&self->session);
}

static int stream_stat(tw_link *link, const char *key, int64_t *value)
{
    const stream *self = stream_of(link);
    const session *state = &self->session;
    const link_stat rows[] = {
        {"up", state->generation && !state->ending},
        {"connected", state->state == SESSION_ATTACHED && !state->ending},
        {"encrypted", self->conn && self->conn->seal},
        {"ending", state->ending},
        {"transport", self->transport},
        {"max_msg", state->generation ? state->terms.max_msg : hello_from_options(&link->url.options).max_msg},
        {"buffer", state->terms.ring_size},
        {"sent", (int64_t)state->sent_count},
        {"received", (int64_t)state->received_count},
        {"unacknowledged", (int64_t)(state->head - state->acked)},
        {"resumes", (int64_t)state->resumes},
        {"resume_ns", state->terms.resume_ns},
        {"switches", (int64_t)self->switches},
        {"path", self->reported_path},
        {"standby", self->paths[!self->path].spare != NULL},
    };
    int result = link_stat_find(rows, COUNT_OF(rows), key, value);
    return result < 0 && self->conn && self->conn->ops->stat ? self->conn->ops->stat(self->conn, key, value) : result;
}

#define STREAM_OPS(receiver, sender)                                                                                   \
    {                                                                                                                  \
        .recv = (receiver), .send = (sender), .claim = stream_claim, .commit = stream_commit, .flush = stream_flush,   \
        .shutdown = stream_shutdown, .ready = stream_ready, .stat = stream_stat, .close = stream_close                 \
    }

const link_ops *stream_ops_for(conn *connection)
{
    static const link_ops bytes = STREAM_OPS(stream_recv, stream_send);
    static const link_ops rdma[2][2] = {
        {STREAM_OPS(stream_recv_sent, stream_send_sent), STREAM_OPS(stream_recv_sent_sealed, stream_send_sent_sealed)},
        {STREAM_OPS(stream_recv_written, stream_send_written),
         STREAM_OPS(stream_recv_written_sealed, stream_send_written_sealed)}};
    if (!connection || connection->transport != TW_RDMA)
        return &bytes;
    return &rdma[rc_is_one_sided(rc_of(connection))][connection->seal != NULL];
}
