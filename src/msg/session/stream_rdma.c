#include "msg/session/stream_rdma.h"

#include "msg/rdma/rc_fast.h"

/* A sealed message is copied before it is opened, since the peer's card could change it between check and use. */
RC_INLINE int recv_lone(tw_link *link, tw_msg *msg, bool by_ring, bool sealed)
{
    stream *self = stream_of(link);
    session *state = &self->session;
    if (UNLIKELY(!session_is_idle(state) || (sealed && !seal_is_idle(self->conn->seal))))
        return stream_recv(link, msg);
    rc_conn *rc = rc_of(self->conn);
    rc_lone lone = {0};
    rc_outcome outcome;
    while (UNLIKELY((outcome = rc_poll_lone(rc, &lone, by_ring)) != RC_LONE))
        if (outcome != RC_AGAIN)
            return outcome == RC_NOTHING ? -EAGAIN : stream_recv(link, msg);
    size_t len = lone.size - (sealed ? CIPHER_TAG_SIZE : 0);
    if (UNLIKELY(!session_may_take(state, len))) {
        rc_leave_lone(rc, lone, by_ring);
        return stream_recv(link, msg);
    }
    char *payload = session_lone_payload(state);
    if (!sealed) {
        session_take_payload(state, len, msg);
        return rc_take_lone(rc, payload, lone, by_ring);
    }
    rc_take_lone(rc, payload, lone, by_ring);
    if (UNLIKELY(!seal_open_lone(rc->base.seal, payload, len)))
        return stream_recv(link, msg);
    session_take_payload(state, len, msg);
    return 0;
}

RC_INLINE size_t size_on_wire(size_t len, bool sealed)
{
    return len + (sealed ? CIPHER_TAG_SIZE : 0);
}

/* A message is sealed only once it is sure to go, since that uses up its number. */
RC_INLINE int send_plain(rc_conn *rc, const void *data, size_t len, bool by_ring, bool sealed)
{
    if (sealed)
        cipher_seal(&rc->base.seal->sending, FRAME_DATA, rc->ring.staging, data, len);
    else if (by_ring)
        copy_message(rc->ring.staging, data, len);
    return rc_send_plain(rc, sealed ? rc->ring.staging : data, size_on_wire(len, sealed), by_ring);
}

bool stream_send_lone(stream *self, const void *data, size_t len)
{
    rc_conn *rc = rc_of(self->conn);
    bool sealed = rc->base.seal, by_ring = rc->ring.writing;
    size_t size = size_on_wire(len, sealed);
    if (rc_is_plain(rc, size, by_ring))
        return send_plain(rc, data, len, by_ring, sealed) == 0;
    if (!sealed)
        return rc_send_lone(rc, data, len);
    if (!rc_takes_lone(rc, size))
        return false;
    cipher_seal(&rc->base.seal->sending, FRAME_DATA, rc->ring.staging, data, len);
    return rc_send_lone(rc, rc->ring.staging, size);
}

/* The copy that a resume needs is made after the post. */
__attribute__((noinline)) static int send_unplain(stream *self, const void *data, size_t len)
{
    if (!stream_send_lone(self, data, len))
        return stream_send(&self->end.link, data, len, 0);
    session_sent_lone(&self->session, data, len);
    return 0;
}

/* The post comes last, and no copy is a call, so that this saves few registers. */
RC_INLINE int send_lone(tw_link *link, const void *data, size_t len, unsigned flags, bool by_ring, bool sealed)
{
    stream *self = stream_of(link);
    session *state = &self->session;
    if (UNLIKELY((flags & TW_MORE) || session_has_output(state) || !session_has_room(state, len)))
        return stream_send(link, data, len, flags);
    rc_conn *rc = rc_of(self->conn);
    if (UNLIKELY(state->terms.resume_ns || !rc_is_plain(rc, size_on_wire(len, sealed), by_ring) ||
                 (by_ring && !sealed && !copy_is_short(len))))
        return send_unplain(self, data, len);
    session_pass_lone(state, len);
    return send_plain(rc, data, len, by_ring, sealed);
}

#define SHORT_WAYS(name, by_ring, sealed)                                                                              \
    int stream_recv_##name(tw_link *link, tw_msg *msg)                                                                 \
    {                                                                                                                  \
        return recv_lone(link, msg, by_ring, sealed);                                                                  \
    }                                                                                                                  \
    int stream_send_##name(tw_link *link, const void *data, size_t len, unsigned flags)                                \
    {                                                                                                                  \
        return send_lone(link, data, len, flags, by_ring, sealed);                                                     \
    }

SHORT_WAYS(sent, false, false)
SHORT_WAYS(sent_sealed, false, true)
SHORT_WAYS(written, true, false)
SHORT_WAYS(written_sealed, true, true)
