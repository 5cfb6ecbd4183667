/* The session's state, what it sends of its own accord, and its timers. */
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "trade/fix/session_steps.h"

#define LOGON_WAIT_NS (10 * NS_PER_S)
#define LOGOUT_WAIT_NS (2 * NS_PER_S)

void fix_trouble(fix_session *self, const char *format, ...)
{
    char sentence[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    self->hooks.event(self->hooks.context, FIX_EVENT_TROUBLE, sentence);
}

void fix_send_admin(fix_session *self, uint8_t type, const fix_admin *admin, const fix_message *cause)
{
    fix_stamp stamp = fix_session_stamp(self, type, self->now_ns);
    self->hooks.send(self->hooks.context, &stamp, admin, cause);
}

void fix_send_text(fix_session *self, uint8_t type, const char *text)
{
    fix_admin admin = {0};
    snprintf(admin.text, sizeof admin.text, "%s", text);
    fix_send_admin(self, type, &admin, NULL);
}

void fix_send_logon(fix_session *self, bool reset)
{
    fix_send_admin(self, FIX_LOGON, &(fix_admin){.number = self->state.heartbeat_s, .reset = reset}, NULL);
}

void fix_hang_up(fix_session *self)
{
    fix_session_disconnected(self);
    self->hooks.event(self->hooks.context, FIX_EVENT_HANG_UP, "");
}

void fix_give_up(fix_session *self, const char *why)
{
    fix_trouble(self, "hung up: %s", why);
    fix_hang_up(self);
}

void fix_reset_sequences(fix_session *self)
{
    self->state.next_in = self->state.next_out = 1;
    self->state.gap_last = self->state.early_size = 0;
    self->hooks.event(self->hooks.context, FIX_EVENT_RESET, "");
}

void fix_session_init(fix_session *self, const fix_identity *identity, uint32_t heartbeat_s, const fix_hooks *hooks)
{
    memset(self, 0, sizeof *self);
    self->state = (fix_session_state){.next_in = 1, .next_out = 1, .heartbeat_s = heartbeat_s};
    self->hooks = *hooks;
    self->identity = *identity;
    self->initiator = heartbeat_s != 0;
}

bool fix_session_restore(fix_session *self, const fix_session_state *state, const char *early)
{
    /* Each has a wait added to it. */
    if (MAX(MAX(state->sent_ns, state->received_ns), MAX(state->phase_ns, state->gap_ns)) > INT64_MAX / 2)
        return false;
    if (state->early_size > sizeof self->early || state->phase > FIX_AWAITING_LOGOUT ||
        state->heartbeat_s > HEARTBEAT_MAX_S)
        return false;
    size_t at = 0;
    for (early_header header; at + sizeof header <= state->early_size; at += sizeof header + header.size) {
        memcpy(&header, early + at, sizeof header);
        if (header.size > FIX_MESSAGE_MAX)
            return false;
    }
    self->state = *state;
    memcpy(self->early, early, state->early_size);
    return at == state->early_size;
}

void fix_session_connected(fix_session *self, int64_t now_ns)
{
    fix_session_disconnected(self);
    self->state.phase = FIX_AWAITING_LOGON;
    self->now_ns = self->state.phase_ns = self->state.received_ns = now_ns;
    if (self->state.want_reset)
        fix_reset_sequences(self);
    if (self->initiator)
        fix_send_logon(self, self->state.want_reset);
}

void fix_session_disconnected(fix_session *self)
{
    self->state.phase = FIX_DOWN;
    self->state.testing = false;
    self->state.gap_last = self->state.early_size = 0;
}

void fix_session_gap_fill(fix_session *self, uint32_t first, uint32_t next)
{
    if (first >= next)
        return;
    fix_stamp stamp =
        fix_session_restamp(self, &(fix_stamp){.time_ns = self->now_ns, .seq = first, .type = FIX_SEQUENCE_RESET});
    self->hooks.send(self->hooks.context, &stamp, &(fix_admin){.number = next}, NULL);
}

void fix_session_probe(fix_session *self, int64_t now_ns)
{
    char id[16];
    snprintf(id, sizeof id, "%u", self->state.next_out);
    self->now_ns = now_ns;
    fix_send_text(self, FIX_TEST_REQUEST, id);
}

void fix_session_logout(fix_session *self, const char *text, int64_t now_ns)
{
    self->now_ns = now_ns;
    if (self->state.phase == FIX_ACTIVE) {
        self->state.phase = FIX_AWAITING_LOGOUT;
        self->state.phase_ns = now_ns;
        fix_send_text(self, FIX_LOGOUT, text);
    } else if (self->state.phase != FIX_DOWN) {
        fix_hang_up(self);
    }
}

void fix_ask_for_gap(fix_session *self)
{
    self->state.gap_ns = self->now_ns;
    fix_send_admin(self, FIX_RESEND_REQUEST, &(fix_admin){.number = self->state.next_in}, NULL);
}

static int64_t heartbeat_ns(const fix_session *self)
{
    return self->state.heartbeat_s * NS_PER_S;
}

/* A fifth is allowed for the way. Then comes a TestRequest, and after as long again the end. */
static int64_t silence_due_ns(const fix_session *self)
{
    return self->state.received_ns + heartbeat_ns(self) / 5 * (self->state.testing ? 12 : 6);
}

static int64_t heartbeat_due_ns(const fix_session *self)
{
    return self->state.testing ? INT64_MAX : self->state.sent_ns + heartbeat_ns(self);
}

static int64_t gap_due_ns(const fix_session *self)
{
    return self->state.gap_last ? self->state.gap_ns + heartbeat_ns(self) : INT64_MAX;
}

int64_t fix_session_due_ns(const fix_session *self)
{
    const fix_session_state *state = &self->state;
    if (state->phase == FIX_AWAITING_LOGON || state->phase == FIX_AWAITING_LOGOUT)
        return state->phase_ns + (state->phase == FIX_AWAITING_LOGON ? LOGON_WAIT_NS : LOGOUT_WAIT_NS);
    if (state->phase == FIX_DOWN || state->heartbeat_s == 0)
        return INT64_MAX;
    int64_t silence_ns = silence_due_ns(self), beat_ns = heartbeat_due_ns(self), gap_ns = gap_due_ns(self);
    return MIN(silence_ns, MIN(beat_ns, gap_ns));
}

void fix_session_timer(fix_session *self, int64_t now_ns)
{
    self->now_ns = now_ns;
    if (now_ns < fix_session_due_ns(self))
        return;
    if (self->state.phase == FIX_AWAITING_LOGON) {
        fix_give_up(self, "no Logon came within ten seconds");
    } else if (self->state.phase == FIX_AWAITING_LOGOUT) {
        fix_hang_up(self);
    } else if (now_ns >= silence_due_ns(self) && self->state.testing) {
        fix_give_up(self, "the peer did not answer a TestRequest");
    } else if (now_ns >= silence_due_ns(self)) {
        /* If we were the ones who slept, the peer still gets its full time to answer. */
        self->state.received_ns = now_ns - heartbeat_ns(self) / 5 * 6;
        self->state.testing = true;
        fix_send_text(self, FIX_TEST_REQUEST, "TEST");
    } else if (now_ns >= gap_due_ns(self)) {
        fix_ask_for_gap(self);
    } else {
        fix_send_text(self, FIX_HEARTBEAT, "");
    }
}
