#include "msg/session/session.h"

#include "base/clock.h"
#include "base/error.h"

#define ATTACH_TIMEOUT_NS NS_PER_S
#define ATTACH_TICK_NS (ATTACH_TIMEOUT_NS / 8)

/* An ACK costs as much as a message, so they come half as often as a batch where the ring has room for that. */
static uint32_t ack_interval(const link_terms *terms)
{
    uint32_t twice = 2 * terms_batch(terms);
    return terms->ring_size - twice >= 2 * (terms->max_msg + RING_SLACK) ? twice : terms_batch(terms);
}

static void update_plain(session *self)
{
    self->plain = self->state == SESSION_ATTACHED && !self->ack_due && !self->attach_due && !self->control_left &&
                  self->last_frame == self->last_frame_sent;
}

static int64_t tick_interval_ns(const session *self)
{
    return self->terms.heartbeat_ns || self->state != SESSION_ATTACHING ? self->terms.heartbeat_ns : ATTACH_TICK_NS;
}

static void begin_connection(session *self, session_state state, int64_t now_ns)
{
    self->state = state;
    self->heard = false;
    self->heard_ns = self->tick_ns = now_ns;
    update_plain(self);
}

void session_start(session *self, const link_terms *terms, char *tx, char *rx, int64_t now_ns)
{
    *self = (session){.tx = tx,
                      .rx = rx,
                      .mask = terms->ring_size - 1,
                      .limit = terms_window(terms),
                      .ack_at = ack_interval(terms),
                      .rx_room = terms->ring_size - frame_size(terms->max_msg),
                      .generation = 1,
                      .terms = *terms};
    begin_connection(self, SESSION_ATTACHED, now_ns);
}

void session_finish(session *self, uint32_t last_frame)
{
    self->last_frame = MAX(self->last_frame, last_frame);
    self->limit = self->claimed = 0;
    update_plain(self);
}

void session_end(session *self, int ending)
{
    if (!self->ending)
        self->ending = ending;
    self->limit = 0;
}

/* Once the peer has sent its last message it is waiting to hear that all were taken. */
static void plan_ack(session *self)
{
    self->ack_at = self->taken + ack_interval(&self->terms);
    if (self->peer_last_frame)
        self->ack_at = MIN(self->ack_at, self->received);
}

static int take_ack(session *self, uint64_t taken)
{
    if (taken < self->acked || taken > self->sent)
        return error_set(-EPROTO, "the peer acknowledged what was never sent");
    self->acked = taken;
    if (self->limit)
        self->limit = taken + terms_window(&self->terms);
    return 0;
}

static int rewind_to(session *self, const control_frame *frame)
{
    if (frame->received > self->head || frame->received % 8 || frame->taken > frame->received ||
        frame->taken < self->acked)
        return error_set(-EPROTO, "the peer asked to resume at a position that is not kept");
    self->sent = self->burst_end = frame->received;
    self->state = SESSION_ATTACHED;
    self->resumes++;
    return take_ack(self, frame->taken);
}

static int take_control(session *self, const control_frame *frame)
{
    uint32_t type = frame->header.type;
    if (frame->generation != self->generation || (type == FRAME_ATTACH) != (self->state == SESSION_ATTACHING))
        return error_set(-EPROTO, "the peer sent a control frame out of turn");
    if (type == FRAME_ATTACH)
        return rewind_to(self, frame);
    TRY(take_ack(self, frame->taken));
    if (type == FRAME_ACK)
        return 0;
    self->peer_last_frame = type;
    self->ack_due = true;
    if (type == FRAME_END)
        return 0;
    /* Answering lets the peer tell this hang-up from a cut. Nothing else is worth sending now. */
    session_finish(self, FRAME_CLOSE);
    return error_set(-EPIPE, "the peer closed the link");
}

static int check_header(const session *self, const frame_header *header)
{
    if (header->type != FRAME_DATA) {
        bool known = header->type >= FRAME_ACK && header->type <= FRAME_ATTACH;
        return known && frame_size(header->length) == sizeof(control_frame)
                   ? 0
                   : error_set(-EPROTO, "the peer sent bytes that are not a frame");
    }
    if (header->length > self->terms.max_msg)
        return error_set(-EPROTO, "the peer sent a message of %u bytes, past max_msg", header->length);
    if (self->received + frame_size(header->length) - self->taken > terms_window(&self->terms))
        return error_set(-EPROTO, "the peer sent more than its window");
    if (self->state != SESSION_ATTACHED || self->peer_last_frame)
        return error_set(-EPROTO, "the peer sent a message out of turn");
    return 0;
}

/* Control frames are cut out, by moving what follows them down, so that the ring holds data frames only. */
void session_read(session *self, size_t size)
{
    self->heard = true;
    self->filled += size;
    char *to = session_rx_at(self, self->received), *from = to;
    size_t left = self->filled - self->received;
    int result = 0;
    while (result == 0 && left >= sizeof(frame_header)) {
        const frame_header *header = (const void *)from;
        size = frame_size(header->length);
        if ((result = check_header(self, header)) < 0 || size > left)
            break;
        if (header->type == FRAME_DATA) {
            if (to != from)
                memmove(to, from, size);
            to += size;
            self->received += size;
        } else {
            result = take_control(self, (const void *)from);
        }
        from += size;
        left -= size;
    }
    if (to != from)
        memmove(to, from, left);
    self->filled = self->received + left;
    if (result < 0)
        session_end(self, result);
    update_plain(self);
}

static uint32_t next_control(const session *self)
{
    if (self->attach_due)
        return FRAME_ATTACH;
    if (self->state != SESSION_ATTACHED)
        return 0;
    if (self->last_frame != self->last_frame_sent && (self->sent == self->head || self->ending))
        return self->last_frame;
    return self->ack_due ? FRAME_ACK : 0;
}

static void build_control(session *self, uint32_t type)
{
    self->control = (control_frame){
        {sizeof(control_frame) - sizeof(frame_header), type}, self->generation, self->received, self->taken};
    self->control_left = sizeof(control_frame);
    self->ack_due = self->attach_due = false;
    if (type == FRAME_END || type == FRAME_CLOSE)
        self->last_frame_sent = type;
    plan_ack(self);
}

size_t session_output(session *self, const void **data)
{
    if (!self->control_left && self->sent == self->burst_end) {
        uint32_t type = next_control(self);
        if (type)
            build_control(self, type);
        else if (self->state == SESSION_ATTACHED && !self->ending)
            self->burst_end = self->head;
    }
    *data = self->control_left ? (char *)(&self->control + 1) - self->control_left : session_tx_at(self, self->sent);
    return self->control_left ? self->control_left : self->burst_end - self->sent;
}

void session_wrote(session *self, size_t size)
{
    if (self->control_left)
        self->control_left -= size;
    else
        self->sent += size;
    update_plain(self);
}

/* Half a frame, in either direction, dies with its connection. */
static void forget_connection(session *self)
{
    self->state = SESSION_DETACHED;
    self->filled = self->received;
    self->burst_end = self->sent;
    self->control_left = self->last_frame_sent = 0;
    self->plain = self->attach_due = false;
}

void session_lost(session *self, int cause, int64_t now_ns)
{
    if (self->state == SESSION_ATTACHED)
        self->give_up_ns = now_ns + MIN(self->terms.resume_ns, INT64_MAX / 2);
    forget_connection(self);
    if (!self->terms.resume_ns)
        session_end(self, cause);
}

void session_attach(session *self, int64_t now_ns)
{
    self->generation++;
    self->attach_due = true;
    begin_connection(self, SESSION_ATTACHING, now_ns);
}

bool session_accept_attach(session *self, const control_frame *frame, int64_t now_ns)
{
    if (self->ending || frame->header.type != FRAME_ATTACH || frame->generation <= self->generation)
        return false;
    forget_connection(self);
    self->generation = frame->generation;
    if (rewind_to(self, frame) < 0) {
        session_end(self, -EPROTO);
        return false;
    }
    self->attach_due = true;
    begin_connection(self, SESSION_ATTACHED, now_ns);
    return true;
}

int64_t session_deadline_ns(const session *self)
{
    if (self->ending || !self->generation)
        return INT64_MAX;
    int64_t interval_ns = self->state == SESSION_DETACHED ? 0 : tick_interval_ns(self);
    int64_t tick_ns = interval_ns ? self->tick_ns + interval_ns : INT64_MAX;
    return self->state == SESSION_ATTACHED ? tick_ns : MIN(tick_ns, self->give_up_ns);
}

int session_tick(session *self, int64_t now_ns)
{
    if (self->state != SESSION_ATTACHED && now_ns >= self->give_up_ns)
        session_end(self, error_set(-ETIMEDOUT, "the connection was lost, and no other was made within resume="));
    if (self->state == SESSION_DETACHED || self->ending)
        return 0;
    /* Input is not stamped, so it counts from the start of its interval: silence is noticed early, never late. */
    if (self->heard || self->filled != self->filled_at_tick)
        self->heard_ns = now_ns - tick_interval_ns(self);
    self->heard = false;
    self->filled_at_tick = self->filled;
    self->tick_ns = now_ns;
    if (self->terms.heartbeat_ns)
        session_want_ack(self);
    int64_t timeout_ns = self->terms.peer_timeout_ns;
    if (!timeout_ns && self->state == SESSION_ATTACHING)
        timeout_ns = ATTACH_TIMEOUT_NS;
    if (timeout_ns && now_ns - self->heard_ns >= MAX(timeout_ns, 2 * tick_interval_ns(self)))
        return error_set(-ETIMEDOUT, "the peer was silent for peer_timeout=");
    return 0;
}
