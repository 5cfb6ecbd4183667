/*
 * The FIX session layer, for both roles: logon, heartbeats, sequence numbers, gaps and rejects.
 *
 * It is pure: time is an argument, and what it wants sent goes to a hook as plain values. It stores no sent message,
 * because its owner knows better what may go out a second time. Hooks may call fix_session_stamp, _gap_fill, _probe
 * and _logout.
 */
#pragma once

#include "trade/fix/dictionary.h"

typedef enum { FIX_DOWN, FIX_AWAITING_LOGON, FIX_ACTIVE, FIX_AWAITING_LOGOUT } fix_phase;

typedef enum {
    FIX_EVENT_RESET,   /* both sequences began again, so no earlier message will be asked for */
    FIX_EVENT_TROUBLE, /* the operator should know */
    FIX_EVENT_HANG_UP, /* the session is down: write what was sent, and close the connection */
    FIX_EVENT_GAVE_UP, /* a trouble: the peer will never send some messages that we lack */
    FIX_EVENT_SKIPPED, /* a gap fill covered messages that we never saw, which should have been session-level ones */
    FIX_EVENT_BEHIND,  /* the current message's number is too low; a hang-up follows */
    FIX_EVENT_REFUSED, /* the current message is a Logout that refuses our Logon; a hang-up follows */
} fix_event;

typedef struct {
    void *context;
    /* `cause` is the message that a reject answers, or NULL. */
    void (*send)(void *context, const fix_stamp *stamp, const fix_admin *admin, const fix_message *cause);
    /* An application message, Heartbeat or Reject, in sequence. Returns false if its type is not supported. */
    bool (*deliver)(void *context, const fix_message *message);
    /* The owner sends each of these numbers again, in order, or covers it with fix_session_gap_fill. */
    void (*resend)(void *context, uint32_t first, uint32_t last);
    void (*event)(void *context, fix_event event, const char *sentence);
} fix_hooks;

/* Messages that come ahead of a gap wait here. One that does not fit is dropped, since the resend brings it again. */
enum { FIX_EARLY_BYTES = 8192 };

/* Snapshots store this struct as it is, and then the first `early_size` bytes of `early`. */
typedef struct {
    int64_t sent_ns, received_ns; /* the last message each way */
    int64_t phase_ns;             /* when the wait for a Logon or Logout began */
    int64_t gap_ns;               /* when the gap was last asked for, or last shrank */
    uint32_t next_out, next_in;
    uint32_t gap_last; /* the highest number seen while a ResendRequest is open, or 0 */
    uint32_t heartbeat_s;
    uint32_t early_size;
    uint8_t phase;
    uint8_t testing;    /* the peer is silent, and has been sent a TestRequest */
    uint8_t want_reset; /* an initiator's next Logon starts both sequences again */
    uint8_t lost_input; /* set when the peer gives up messages that we never had; the owner may clear it */
} fix_session_state;
ASSERT_SIZE(fix_session_state, 56);

typedef struct {
    fix_session_state state;
    fix_hooks hooks;
    fix_identity identity;
    bool initiator;
    const fix_dictionary *dictionary; /* may be NULL */
    int64_t now_ns;
    char early[FIX_EARLY_BYTES];
    fix_message message;
} fix_session;

/* An acceptor takes its heartbeat from the peer's Logon, so it passes 0, and an initiator anything else. */
void fix_session_init(fix_session *self, const fix_identity *identity, uint32_t heartbeat_s, const fix_hooks *hooks);
/* Takes the state from a snapshot, with its early messages. Returns false if they cannot be right. */
bool fix_session_restore(fix_session *self, const fix_session_state *state, const char *early);

void fix_session_connected(fix_session *self, int64_t now_ns);
void fix_session_disconnected(fix_session *self);
void fix_session_receive(fix_session *self, const void *data, size_t size, int64_t now_ns);

/* When fix_session_timer next has work, or INT64_MAX. */
int64_t fix_session_due_ns(const fix_session *self);
void fix_session_timer(fix_session *self, int64_t now_ns);

/* Whether this message would log on, and if not why. An acceptor asks before it drops a connection for a newer one. */
bool fix_session_would_accept(const fix_session *self, const fix_message *logon, int64_t now_ns,
                              char why[FIX_ADMIN_TEXT_SIZE]);

/* What fix_session_stamp would give. */
static inline fix_stamp fix_session_next_stamp(const fix_session *self, uint8_t type, int64_t now_ns)
{
    return (fix_stamp){.time_ns = now_ns, .seq = self->state.next_out, .type = type};
}

/* Numbers a new message, which the owner then sends. */
static inline fix_stamp fix_session_stamp(fix_session *self, uint8_t type, int64_t now_ns)
{
    fix_stamp stamp = fix_session_next_stamp(self, type, now_ns);
    self->state.sent_ns = now_ns;
    self->state.next_out++;
    return stamp;
}

/* The header for sending `first` again, inside the resend hook. A clock that stepped back cannot spoil it. */
static inline fix_stamp fix_session_restamp(const fix_session *self, const fix_stamp *first)
{
    return (fix_stamp){.time_ns = self->now_ns,
                       .first_time_ns = MIN(first->time_ns, self->now_ns),
                       .seq = first->seq,
                       .type = first->type,
                       .poss_dup = true};
}

/* Inside the resend hook: tells the peer to skip from `first` to `next`, if they differ. */
void fix_session_gap_fill(fix_session *self, uint32_t first, uint32_t next);
/* Sends a TestRequest whose id is its own number. The answer proves that all before it arrived. */
void fix_session_probe(fix_session *self, int64_t now_ns);
/* Sends a Logout, and hangs up on the answer or after two seconds. With no logon yet, it hangs up at once. */
void fix_session_logout(fix_session *self, const char *text, int64_t now_ns);
