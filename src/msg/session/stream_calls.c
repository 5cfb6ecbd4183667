/* A stream link's side of the public calls, and its reading and writing. */
#include "msg/copy.h"
#include "msg/session/stream.h"

/* A failed write is left for the read to find, so that the peer's last messages are not lost. */
void stream_write(stream *self)
{
    const void *data;
    size_t size;
    while (self->conn && (size = session_output(&self->session, &data))) {
        ssize_t written = self->conn->ops->write(self->conn, data, size);
        if (written < 0)
            conn_notify(self->conn);
        else
            session_wrote(&self->session, (size_t)written);
        if (written != (ssize_t)size)
            return;
    }
}

/* As stream_write, for the usual case of data alone. */
static inline void write_data(stream *self)
{
    session *state = &self->session;
    if (UNLIKELY(!state->plain)) {
        stream_write(self);
        return;
    }
    state->burst_end = state->head;
    ssize_t written = self->conn->ops->write(self->conn, session_tx_at(state, state->sent), state->head - state->sent);
    if (LIKELY(written >= 0))
        state->sent += (size_t)written;
    else
        conn_notify(self->conn);
}

static inline bool read_once(stream *self)
{
    session *state = &self->session;
    if (UNLIKELY(!self->conn))
        return false;
    void *buffer;
    size_t room = session_input(state, &buffer);
    ssize_t size = self->conn->ops->read(self->conn, buffer, room);
    if (size == 0)
        return false;
    if (UNLIKELY(size < 0 || !session_read(state, buffer, (size_t)size)))
        stream_after_read(self, size);
    return true;
}

bool stream_read(stream *self)
{
    return read_once(self);
}

static int recv_nothing(stream *self)
{
    if (self->session.peer_last_frame)
        return endpoint_drained(&self->end);
    return self->session.ending ? endpoint_ended(&self->end, self->session.ending) : -EAGAIN;
}

static int stream_recv(tw_link *link, tw_msg *msg)
{
    stream *self = stream_of(link);
    session *state = &self->session;
    if (!session_has_message(state)) {
        session_release(state);
        do {
            if (!read_once(self))
                return recv_nothing(self);
        } while (UNLIKELY(!session_has_message(state)));
        link_activate(link);
    }
    session_take(state, msg);
    if (UNLIKELY(!state->plain))
        stream_write(self);
    return 0;
}

/* Room comes from acknowledgements, which a program that only sends has not read yet. */
COLD static int make_room(stream *self, size_t len)
{
    session *state = &self->session;
    stream_write(self);
    if (state->limit && len <= state->terms.max_msg && read_once(self) && session_has_room(state, len))
        return 0;
    return endpoint_refuse(&self->end, len, state->terms.max_msg, state->ending, state->last_frame);
}

static inline void send_frame(stream *self, char *payload, size_t len, unsigned flags)
{
    session *state = &self->session;
    session_commit(state, payload, len);
    if ((flags & TW_MORE) && state->head - state->sent < terms_batch(&state->terms))
        link_flush_later(&self->end.link);
    else
        write_data(self);
}

static int stream_send(tw_link *link, const void *data, size_t len, unsigned flags)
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
        read_once(self);
        if (state->acked == state->head)
            return 0;
    }
    return state->ending ? endpoint_ended(&self->end, state->ending) : -EAGAIN;
}

static uint32_t events_of(const session *state)
{
    bool readable = session_has_message(state) || state->ending || state->peer_last_frame;
    bool writable = session_has_room(state, state->terms.max_msg) || state->ending || state->last_frame;
    return (readable ? TW_READ : 0) | (writable ? TW_WRITE : 0);
}

static uint32_t stream_ready(tw_link *link, uint32_t wanted)
{
    stream *self = stream_of(link);
    if (wanted & (TW_READ | TW_WRITE) & ~events_of(&self->session))
        read_once(self);
    return events_of(&self->session);
}

static int stream_stat(tw_link *link, const char *key, int64_t *value)
{
    const stream *self = stream_of(link);
    const session *state = &self->session;
    const link_stat rows[] = {
        {"up", state->generation && !state->ending},
        {"connected", state->state == SESSION_ATTACHED && !state->ending},
        {"ending", state->ending},
        {"transport", self->transport},
        {"max_msg", state->generation ? state->terms.max_msg : hello_from_options(&link->url.options).max_msg},
        {"buffer", state->terms.ring_size},
        {"sent", (int64_t)state->sent_count},
        {"received", (int64_t)state->received_count},
        {"unacknowledged", (int64_t)(state->head - state->acked)},
        {"resumes", (int64_t)state->resumes},
        {"switches", (int64_t)self->switches},
        {"path", self->reported_path},
        {"standby", self->paths[!self->path].spare != NULL},
    };
    int result = link_stat_find(rows, COUNT_OF(rows), key, value);
    return result < 0 && self->conn && self->conn->ops->stat ? self->conn->ops->stat(self->conn, key, value) : result;
}

const link_ops stream_ops = {
    .recv = stream_recv,
    .send = stream_send,
    .claim = stream_claim,
    .commit = stream_commit,
    .flush = stream_flush,
    .shutdown = stream_shutdown,
    .ready = stream_ready,
    .stat = stream_stat,
    .close = stream_close,
};
