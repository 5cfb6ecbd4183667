/* What the session does with each message that it receives. */
#include <stdio.h>

#include "base/clock.h"
#include "trade/fix/session_steps.h"

#define CLOCK_SKEW_MAX_NS (120 * NS_PER_S)

static const char *const reason_texts[] = {
    [FIX_INVALID_TAG] = "Invalid tag number",
    [FIX_TAG_MISSING] = "Required tag missing",
    [FIX_TAG_NOT_FOR_TYPE] = "Tag not defined for this message type",
    [FIX_TAG_EMPTY] = "Tag specified without a value",
    [FIX_VALUE_WRONG] = "Value is out of range for this tag",
    [FIX_FORMAT_WRONG] = "Incorrect data format for value",
    [FIX_COMP_ID_WRONG] = "CompID problem",
    [FIX_TIME_WRONG] = "SendingTime accuracy problem",
    [FIX_TYPE_INVALID] = "Invalid MsgType",
    [FIX_TAG_REPEATED] = "Tag appears more than once",
    [FIX_TAG_OUT_OF_ORDER] = "Tag specified out of required order",
    [FIX_GROUP_COUNT_WRONG] = "Incorrect NumInGroup count for repeating group",
};

/* Answers the current message. */
static void send_reject(fix_session *self, uint8_t type, fix_admin admin, const char *text)
{
    const fix_message *message = &self->message;
    (void)fix_read_u32(fix_get(message, TAG_MSG_SEQ_NUM), &admin.number);
    fix_text_copy(fix_get(message, TAG_MSG_TYPE), admin.ref_type, sizeof admin.ref_type);
    snprintf(admin.text, sizeof admin.text, "%s", text);
    fix_send_admin(self, type, &admin, message);
    fix_trouble(self, "rejected the peer's message %u: %s", admin.number, text);
}

static void reject(fix_session *self, fix_fault fault)
{
    fix_admin admin = {.reason = (uint8_t)fault.reason, .has_tag = fault.has_tag, .tag = fault.tag};
    send_reject(self, FIX_REJECT, admin, reason_texts[fault.reason]);
}

/* Reads a number that the message must have, or rejects the message. */
static bool require_number(fix_session *self, int32_t tag, uint32_t *out)
{
    fix_text value = fix_get(&self->message, tag);
    if (fix_read_u32(value, out))
        return true;
    reject(self, (fix_fault){value.data ? FIX_FORMAT_WRONG : FIX_TAG_MISSING, true, tag});
    return false;
}

/* Keeps the current message, which came ahead of its turn, and asks once for those before it. */
static void keep_early(fix_session *self, uint32_t seq)
{
    fix_session_state *state = &self->state;
    early_header header = {seq, (uint32_t)self->message.size};
    if (seq > state->gap_last && state->early_size + sizeof header + header.size <= sizeof self->early) {
        memcpy(self->early + state->early_size, &header, sizeof header);
        memcpy(self->early + state->early_size + sizeof header, self->message.data, header.size);
        state->early_size += (uint32_t)sizeof header + header.size;
    }
    if (state->gap_last == 0)
        fix_ask_for_gap(self);
    state->gap_last = MAX(state->gap_last, seq);
}

static bool has_flag(const fix_message *message, int32_t tag)
{
    return fix_get_char(message, tag) == 'Y';
}

static bool has_our_version(const fix_session *self, const fix_message *message)
{
    fix_text version = fix_value(message, &message->fields[0]);
    return self->identity.fixt ? fix_text_is(version, "FIXT.1.1") : fix_text_is(version, "FIX.4.4");
}

static bool has_our_names(const fix_session *self, const fix_message *message)
{
    return fix_text_is(fix_get(message, TAG_SENDER_COMP_ID), self->identity.target) &&
           fix_text_is(fix_get(message, TAG_TARGET_COMP_ID), self->identity.sender);
}

static bool is_timely(const fix_message *message, int64_t now_ns)
{
    int64_t sent_ns;
    return fix_read_time(fix_get(message, TAG_SENDING_TIME), &sent_ns) && sent_ns - CLOCK_SKEW_MAX_NS <= now_ns &&
           now_ns <= sent_ns + CLOCK_SKEW_MAX_NS;
}

/* NULL if it is a good Logon, but for its sequence number. */
static const char *logon_fault(const fix_session *self, const fix_message *message, int64_t now_ns)
{
    uint32_t heartbeat_s;
    fix_fault fault;
    if (message->type != FIX_LOGON)
        return "the first message is not a Logon";
    if (!has_our_version(self, message))
        return "the Logon is for another version of FIX";
    if (!has_our_names(self, message))
        return "the Logon has other comp ids";
    if (!is_timely(message, now_ns))
        return "the Logon's SendingTime is more than two minutes from our clock";
    if (!fix_read_u32(fix_get(message, TAG_HEART_BT_INT), &heartbeat_s) || heartbeat_s > HEARTBEAT_MAX_S)
        return "the Logon has no usable HeartBtInt";
    if (self->dictionary && !fix_validate(self->dictionary, message, &fault))
        return "the Logon breaks the dictionary";
    return NULL;
}

static void describe_low_number(const fix_session *self, uint32_t seq, char out[FIX_ADMIN_TEXT_SIZE])
{
    snprintf(out, FIX_ADMIN_TEXT_SIZE, "MsgSeqNum too low, expecting %u but received %u", self->state.next_in, seq);
}

bool fix_session_would_accept(const fix_session *self, const fix_message *logon, int64_t now_ns,
                              char why[FIX_ADMIN_TEXT_SIZE])
{
    uint32_t seq = 0;
    const char *fault = logon_fault(self, logon, now_ns);
    (void)fix_read_u32(fix_get(logon, TAG_MSG_SEQ_NUM), &seq);
    if (fault)
        snprintf(why, FIX_ADMIN_TEXT_SIZE, "%s", fault);
    else
        describe_low_number(self, seq, why);
    return !fault && seq >= (has_flag(logon, TAG_RESET_SEQ_NUM_FLAG) ? 1 : self->state.next_in);
}

static void refuse_low_number(fix_session *self, uint32_t seq)
{
    char text[FIX_ADMIN_TEXT_SIZE];
    describe_low_number(self, seq, text);
    fix_send_text(self, FIX_LOGOUT, text);
    fix_trouble(self, "hung up: %s", text);
    self->hooks.event(self->hooks.context, FIX_EVENT_BEHIND, text);
    fix_hang_up(self);
}

static void take_logon(fix_session *self, uint32_t seq)
{
    fix_session_state *state = &self->state;
    const char *fault = logon_fault(self, &self->message, self->now_ns);
    bool reset = has_flag(&self->message, TAG_RESET_SEQ_NUM_FLAG), first = state->phase == FIX_AWAITING_LOGON;
    if (fault || (!first && !reset)) {
        fix_give_up(self, fault ? fault : "a second Logon");
        return;
    }
    bool is_answer = self->initiator && first;
    if (reset && !(is_answer && state->want_reset)) {
        fix_reset_sequences(self);
        state->next_out += is_answer; /* The peer counts our Logon as the first. */
    }
    if (seq < state->next_in) {
        refuse_low_number(self, seq);
        return;
    }
    if (!self->initiator)
        (void)fix_read_u32(fix_get(&self->message, TAG_HEART_BT_INT), &state->heartbeat_s);
    if (!is_answer)
        fix_send_logon(self, reset);
    state->phase = FIX_ACTIVE;
    state->want_reset &= !is_answer;
    if (seq == state->next_in)
        state->next_in++;
    else
        keep_early(self, seq);
}

/*
 * A Logout ahead of a gap leaves next_in alone, so that the next logon asks for what is missing. So does one that
 * refuses our Logon, because the peer may give its number to a real message later.
 */
static void take_logout(fix_session *self, uint32_t seq)
{
    self->state.next_in += seq == self->state.next_in && self->state.phase != FIX_AWAITING_LOGON;
    if (self->state.phase == FIX_ACTIVE)
        fix_send_text(self, FIX_LOGOUT, "");
    if (self->initiator && self->state.phase != FIX_AWAITING_LOGOUT) {
        char text[128];
        fix_text_copy(fix_get(&self->message, TAG_TEXT), text, sizeof text);
        fix_trouble(self, "the peer %s: %s", self->state.phase == FIX_ACTIVE ? "logged out" : "refused the logon",
                    text[0] ? text : "it gave no reason");
        if (self->state.phase == FIX_AWAITING_LOGON)
            self->hooks.event(self->hooks.context, FIX_EVENT_REFUSED, text);
    }
    fix_hang_up(self);
}

static void serve_resend(fix_session *self)
{
    uint32_t first, last, newest = self->state.next_out - 1;
    if (!require_number(self, TAG_BEGIN_SEQ_NO, &first) || !require_number(self, TAG_END_SEQ_NO, &last))
        return;
    last = last == 0 ? newest : MIN(last, newest);
    if (first == 0 || first > last)
        return;
    self->state.sent_ns = self->now_ns;
    self->hooks.resend(self->hooks.context, first, last);
}

/* Whether each number from `first` up to `next` is among the messages that came early. */
static bool came_early(const fix_session *self, uint32_t first, uint32_t next)
{
    early_header header;
    for (size_t at = 0; at < self->state.early_size; at += sizeof header + header.size) {
        memcpy(&header, self->early + at, sizeof header);
        first += header.seq == first;
    }
    return first >= next;
}

static void take_sequence_reset(fix_session *self)
{
    uint32_t next;
    if (!require_number(self, TAG_NEW_SEQ_NO, &next))
        return;
    if (next < self->state.next_in) {
        reject(self, (fix_fault){.reason = FIX_VALUE_WRONG});
        return;
    }
    if (has_flag(&self->message, TAG_GAP_FILL_FLAG)) {
        if (!came_early(self, self->state.next_in - 1, next))
            self->hooks.event(self->hooks.context, FIX_EVENT_SKIPPED, "");
    } else if (next > self->state.next_in) {
        char sentence[64];
        snprintf(sentence, sizeof sentence, "the peer gave up its messages %u to %u", self->state.next_in, next - 1);
        self->state.lost_input = true;
        self->hooks.event(self->hooks.context, FIX_EVENT_GAVE_UP, sentence);
    }
    self->state.next_in = next;
}

/* Acts on the current message, whose turn it is. */
static void take_in_sequence(fix_session *self)
{
    const fix_message *message = &self->message;
    fix_admin answer = {0};
    self->state.next_in++;
    switch (message->type) {
    case FIX_LOGON:
    case FIX_RESEND_REQUEST:
        break; /* These were served when they came. */
    case FIX_TEST_REQUEST:
        fix_text_copy(fix_get(message, TAG_TEST_REQ_ID), answer.text, sizeof answer.text);
        fix_send_admin(self, FIX_HEARTBEAT, &answer, NULL);
        break;
    case FIX_SEQUENCE_RESET:
        take_sequence_reset(self);
        break;
    default:
        if (!self->hooks.deliver(self->hooks.context, message) && message->type != FIX_HEARTBEAT &&
            message->type != FIX_REJECT && message->type != FIX_BUSINESS_REJECT)
            send_reject(self, FIX_BUSINESS_REJECT, (fix_admin){.reason = FIX_TYPE_UNSUPPORTED},
                        "Unsupported Message Type");
    }
}

/* For the message whose turn it is. A rejected message uses up its number. */
static bool passes_dictionary(fix_session *self)
{
    fix_fault fault;
    if (!self->dictionary || fix_validate(self->dictionary, &self->message, &fault))
        return true;
    self->state.next_in++;
    reject(self, fault);
    return false;
}

COLD static void take_early_messages(fix_session *self)
{
    fix_session_state *state = &self->state;
    while (state->early_size > 0) {
        early_header header;
        memcpy(&header, self->early, sizeof header);
        if (header.seq > state->next_in)
            break;
        char copy[FIX_MESSAGE_MAX];
        memcpy(copy, self->early + sizeof header, header.size);
        state->early_size -= (uint32_t)sizeof header + header.size;
        memmove(self->early, self->early + sizeof header + header.size, state->early_size);
        if (header.seq == state->next_in && fix_parse(&self->message, copy, header.size) && passes_dictionary(self))
            take_in_sequence(self);
    }
    self->message.data = NULL;
    self->message.count = 0;
    if (state->next_in > state->gap_last)
        state->gap_last = 0;
}

/* An initiator leaves the number unused, because the message may be a fill: the next logon asks for it again. */
COLD static void refuse_header(fix_session *self, uint32_t seq, fix_reject_reason reason)
{
    if (self->initiator) {
        fix_trouble(self, "logging out at the peer's message %u: %s", seq, reason_texts[reason]);
    } else {
        self->state.next_in += seq == self->state.next_in;
        reject(self, (fix_fault){.reason = reason});
    }
    fix_session_logout(self, reason_texts[reason], self->now_ns);
}

COLD static void take_low_number(fix_session *self, uint32_t seq)
{
    const fix_message *message = &self->message;
    int64_t first_ns, sent_ns;
    if (!has_flag(message, TAG_POSS_DUP_FLAG))
        refuse_low_number(self, seq);
    else if (message->type == FIX_SEQUENCE_RESET)
        return;
    else if (!fix_read_time(fix_get(message, TAG_ORIG_SENDING_TIME), &first_ns))
        reject(self, (fix_fault){FIX_TAG_MISSING, true, TAG_ORIG_SENDING_TIME});
    else if (fix_read_time(fix_get(message, TAG_SENDING_TIME), &sent_ns) && first_ns > sent_ns)
        refuse_header(self, seq, FIX_TIME_WRONG);
}

static void take_after_logon(fix_session *self, uint32_t seq)
{
    const fix_message *message = &self->message;
    bool is_reset = message->type == FIX_SEQUENCE_RESET && !has_flag(message, TAG_GAP_FILL_FLAG);
    if (UNLIKELY(!has_our_version(self, message))) {
        fix_trouble(self, "logging out: the peer changed its BeginString");
        fix_session_logout(self, "Incorrect BeginString", self->now_ns);
    } else if (seq == self->state.next_in && !is_reset && !passes_dictionary(self)) {
        return;
    } else if (UNLIKELY(!has_our_names(self, message))) {
        refuse_header(self, seq, FIX_COMP_ID_WRONG);
    } else if (UNLIKELY(!is_timely(message, self->now_ns))) {
        refuse_header(self, seq, FIX_TIME_WRONG);
    } else if (UNLIKELY(message->type == FIX_LOGOUT)) {
        take_logout(self, seq);
    } else if (UNLIKELY(is_reset)) {
        take_sequence_reset(self);
    } else {
        /* Served out of turn too, or two peers with a gap each would wait for one another. */
        if (UNLIKELY(message->type == FIX_RESEND_REQUEST))
            serve_resend(self);
        if (LIKELY(seq == self->state.next_in))
            take_in_sequence(self);
        else if (seq > self->state.next_in)
            keep_early(self, seq);
        else if (message->type != FIX_RESEND_REQUEST)
            take_low_number(self, seq);
    }
}

void fix_session_receive(fix_session *self, const void *data, size_t size, int64_t now_ns)
{
    fix_session_state *state = &self->state;
    const fix_message *message = &self->message;
    self->now_ns = now_ns;
    if (state->phase == FIX_DOWN)
        return;
    if (UNLIKELY(!fix_parse(&self->message, data, size))) {
        /* After the logon, the next good message shows the gap. */
        if (state->phase == FIX_AWAITING_LOGON)
            fix_give_up(self, "the first message is garbled");
        return;
    }
    state->received_ns = now_ns;
    state->testing = false;

    uint32_t seq, expected = state->next_in;
    if (UNLIKELY(!fix_read_u32(fix_get(message, TAG_MSG_SEQ_NUM), &seq)))
        fix_give_up(self, "a message has no MsgSeqNum");
    else if (LIKELY(state->phase != FIX_AWAITING_LOGON && message->type != FIX_LOGON))
        take_after_logon(self, seq);
    else if (message->type == FIX_LOGOUT && self->initiator)
        take_logout(self, seq);
    else
        take_logon(self, seq);

    if (UNLIKELY(state->gap_last != 0) && state->next_in != expected) {
        state->gap_ns = now_ns;
        take_early_messages(self);
    }
}
