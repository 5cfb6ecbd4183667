/*
 * Messages over a byte stream that may be cut and replaced, as a pure state machine: no system call and no clock.
 *
 * Each direction is one sequence of data frames, and a position counts its bytes. A sender stays within a window of
 * the position that the peer's program has taken. So the receiver always has room to read on, and sees control
 * frames even while its program takes nothing; and what must be kept for a resume is bounded by the same window.
 * Control frames have no position and are never resent: each new connection states everything afresh.
 */
#pragma once

#include <string.h>

#include "msg/copy.h"
#include "msg/frame.h"
#include "msg/session/handshake.h"

/* END and CLOSE follow the last data frame. ATTACH is the first frame each way on every connection but the first. */
typedef struct {
    frame_header header;
    uint64_t generation; /* of the connection */
    uint64_t received;   /* the next position expected */
    uint64_t taken;
} control_frame;
ASSERT_SIZE(control_frame, 32);

typedef enum { SESSION_DETACHED, SESSION_ATTACHING, SESSION_ATTACHED } session_state;

/* All zero is a session that is not up yet: it has no room and no messages. */
typedef struct {
    /* Both rings are mirrored. An empty one starts again at its origin, so a quiet link stays in the cache. */
    char *tx, *rx;
    uint64_t mask, tx_origin, rx_origin;

    /* acked <= head, and sent <= burst_end <= head. Control frames may go only when sent == burst_end. */
    uint64_t head, sent, burst_end, acked;
    uint64_t limit;   /* of head; 0 once sending has ended */
    uint64_t claimed; /* the claim's size plus 1, or 0 */
    uint64_t sent_count;

    /* taken <= received <= filled; the bytes past `received` are part of a frame. */
    uint64_t taken, received, filled;
    uint64_t ack_at; /* the `taken` at which an ACK is due */
    uint64_t received_count;
    size_t rx_room; /* what the ring can take beside the message that the program holds */

    bool plain; /* attached, with no control frame to send */
    bool ack_due, attach_due;
    bool heard; /* since the last tick; a change of `filled` says so too */
    uint64_t filled_at_tick;
    uint32_t last_frame, last_frame_sent, peer_last_frame; /* 0, FRAME_END or FRAME_CLOSE */
    control_frame control;
    size_t control_left;

    session_state state;
    int ending; /* once set, nothing more will arrive */
    uint64_t generation, resumes;
    int64_t heard_ns, tick_ns, give_up_ns;
    link_terms terms;
} session;

/* Starts attached to the connection that made the session. */
void session_start(session *self, const link_terms *terms, char *tx, char *rx, int64_t now_ns);

static inline char *session_tx_at(const session *self, uint64_t position)
{
    return self->tx + ((position - self->tx_origin) & self->mask);
}

static inline char *session_rx_at(const session *self, uint64_t position)
{
    return self->rx + ((position - self->rx_origin) & self->mask);
}

static inline bool session_has_room(const session *self, size_t length)
{
    return length <= self->terms.max_msg && self->head + frame_size(length) <= self->limit;
}

/* Where the next payload goes. Call it only if there is room. */
static inline char *session_payload(session *self)
{
    if ((self->terms.resume_ns ? self->acked : self->sent) == self->head)
        self->tx_origin = self->head;
    return session_tx_at(self, self->head) + sizeof(frame_header);
}

static inline void session_count(session *self, size_t length)
{
    self->head += frame_size(length);
    self->sent_count++;
    self->claimed = 0;
}

static inline void session_commit(session *self, char *payload, size_t length)
{
    memcpy(payload - sizeof(frame_header), &(frame_header){(uint32_t)length, FRAME_DATA}, sizeof(frame_header));
    session_count(self, length);
}

/* As session_sent_lone, with no resume. Nothing is left to write, and nothing is kept. */
static inline void session_pass_lone(session *self, size_t length)
{
    session_count(self, length);
    self->sent = self->burst_end = self->head;
}

/* A session with no output has had a message written for it, straight from `data`. Only a resume needs a copy. */
static inline void session_sent_lone(session *self, const void *data, size_t length)
{
    if (!self->terms.resume_ns) {
        session_pass_lone(self, length);
        return;
    }
    char *payload = session_payload(self);
    copy_message(payload, data, length);
    session_commit(self, payload, length);
    self->sent = self->burst_end = self->head;
}

static inline bool session_has_message(const session *self)
{
    return self->taken != self->received;
}

/* Says that the program no longer holds its last message. */
static inline void session_release(session *self)
{
    if (self->taken == self->filled)
        self->rx_origin = self->taken;
}

static inline void session_want_ack(session *self)
{
    self->ack_due = true;
    self->plain = false;
}

/* Call it only if there is a message. */
static inline void session_take(session *self, tw_msg *msg)
{
    const frame_header *header = (const void *)session_rx_at(self, self->taken);
    *msg = (tw_msg){header + 1, header->length, ++self->received_count};
    self->taken += frame_size(header->length);
    if (UNLIKELY(self->taken >= self->ack_at))
        session_want_ack(self);
}

/* Where to read to, and the room there, which is never 0. */
static inline size_t session_input(const session *self, void **buffer)
{
    *buffer = session_rx_at(self, self->filled);
    return self->rx_room - (self->filled - self->taken);
}

/* `size` bytes have been read. Afterwards look at `ending`, and for output. */
void session_read(session *self, size_t size);

/* Whether nothing is buffered, and nothing but data is expected or owed. */
static inline bool session_is_idle(const session *self)
{
    return self->taken == self->filled && self->plain && !self->peer_last_frame;
}

/* Where an idle session, released, puts the next payload. */
static inline char *session_lone_payload(const session *self)
{
    return self->rx + sizeof(frame_header);
}

/* Whether session_take_payload will do for a message: it is not too long, and would owe no ACK. */
static inline bool session_may_take(const session *self, size_t length)
{
    return LIKELY(length <= self->terms.max_msg && self->taken + frame_size(length) < self->ack_at);
}

/*
 * The usual case of session_read and session_take in one: an idle session takes a message that is, or is
 * about to be, at session_lone_payload.
 */
static inline void session_take_payload(session *self, size_t length, tw_msg *msg)
{
    self->rx_origin = self->taken;
    self->received = self->filled = self->taken += frame_size(length);
    *msg = (tw_msg){session_lone_payload(self), length, ++self->received_count};
}

/* The same, if the `size` bytes read to the start of the ring are exactly one message. `size` may be an error. */
static inline bool session_take_lone(session *self, size_t size, tw_msg *msg)
{
    const frame_header *header = (const void *)self->rx;
    if (UNLIKELY(frame_size(header->length) != size || header->type != FRAME_DATA ||
                 !session_may_take(self, header->length)))
        return false;
    session_take_payload(self, header->length, msg);
    return true;
}

/* The next bytes to write, or 0. Then say how many were written. */
size_t session_output(session *self, const void **data);
void session_wrote(session *self, size_t size);

static inline bool session_has_output(const session *self)
{
    return !self->plain || self->sent != self->head;
}

/* Ends sending with FRAME_END, or the whole link with FRAME_CLOSE. */
void session_finish(session *self, uint32_t last_frame);
/* Ends the session for good, after the messages that it holds. The first ending stands. */
void session_end(session *self, int ending);

/* The connection is gone. With resume= the session waits for another, and otherwise it ends with `cause`. */
void session_lost(session *self, int cause, int64_t now_ns);
/* A detached connector has a new connection. */
void session_attach(session *self, int64_t now_ns);
/* A listener has read `frame` from another connection. On true, that one replaces the present one. */
bool session_accept_attach(session *self, const control_frame *frame, int64_t now_ns);

/* When to call session_tick next, or INT64_MAX. */
int64_t session_deadline_ns(const session *self);
/* Gives -ETIMEDOUT if the connection is silent and should be dropped. Afterwards look at `ending`, and for output. */
int session_tick(session *self, int64_t now_ns);
