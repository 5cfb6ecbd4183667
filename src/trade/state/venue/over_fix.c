/* The venue machine as the owner of a FIX session: reports in, and what may be sent a second time. */
#include <stdio.h>

#include "trade/fix/order.h"
#include "trade/state/venue/machine.h"

static void send_admin(void *context, const fix_stamp *stamp, const fix_admin *admin, const fix_message *cause)
{
    (void)cause;
    venue_machine *self = context;
    self->hooks.output(self->hooks.context, &(venue_output){.stamp = *stamp, .admin = *admin});
}

void venue_fix_probe(venue_machine *self)
{
    if (self->state.probe_seq != 0 || !venue_logged_on(self))
        return;
    self->state.probe_seq = self->session.state.next_out;
    fix_session_probe(&self->session, self->now.wall_ns);
}

static void take_heartbeat(venue_machine *self, const fix_message *message)
{
    uint32_t seq;
    if (!fix_read_u32(fix_get(message, TAG_TEST_REQ_ID), &seq) || seq == 0 || seq != self->state.probe_seq)
        return;
    self->state.probe_seq = 0;
    self->state.arrived_seq = MAX(self->state.arrived_seq, seq);
    venue_pass_in_flight(self, venue_find_seq(self, seq));
}

static void tell_rejected(venue_machine *self, const venue_command *command)
{
    venue_tell(self, command->kind == VENUE_NEW ? VENUE_REJECTED : VENUE_CANCEL_REJECTED, command->order_id);
}

/* Each returns whether the reject named one of its commands: by number, or with none by id. */
static bool reject_in_flight(venue_machine *self, uint32_t seq, uint64_t id)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = 0; i < in_flight->count; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (entry->stamp.type == 0 || (seq ? entry->stamp.seq != seq : command_id(&entry->command) != id))
            continue;
        /* A venue that lost its place may refuse the second copy of an order that it did take. */
        if (entry->stamp.poss_dup)
            return true;
        entry->stamp.type = 0;
        tell_rejected(self, &entry->command);
        ring_drop(in_flight, 0);
        return true;
    }
    return false;
}

static bool reject_overtaken(venue_machine *self, uint32_t seq, uint64_t id)
{
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++) {
        venue_question *question = question_at(self, i);
        if (question->type == 0 || question->seq == 0 || question->poss_dup ||
            (seq ? question->seq != seq : command_id(&question->command) != id))
            continue;
        question->type = 0;
        tell_rejected(self, &question->command);
        ring_drop(&self->rings[RING_QUESTIONS], 0);
        return true;
    }
    return false;
}

/* A question bears its order's ClOrdID, so a reject that gives only that might be of either. */
static bool was_asked_about(const venue_machine *self, uint64_t id)
{
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++)
        if (question_at(self, i)->rounds && question_at(self, i)->command.order_id == id)
            return true;
    return false;
}

/* A Reject or BusinessMessageReject. If it names a command that has had no answer, the venue has not acted on that. */
COLD static void take_reject(venue_machine *self, const fix_message *message)
{
    char text[128], type = fix_get_char(message, TAG_REF_MSG_TYPE);
    uint32_t seq = 0;
    fix_text_copy(fix_get(message, TAG_TEXT), text, sizeof text);
    (void)fix_read_u32(fix_get(message, TAG_REF_SEQ_NUM), &seq);
    venue_alarm(self, "the exchange rejected our message %u: %s", seq, text[0] ? text : "it gave no reason");

    uint64_t id = fix_read_client_id(fix_get(message, TAG_BUSINESS_REJECT_REF_ID), self->settings.partition);
    if (venue_rules(self) != RULES_0_1 && (type == FIX_STATUS_REQUEST || (!type && !seq && was_asked_about(self, id))))
        return;
    if (!reject_in_flight(self, seq, id) && !reject_overtaken(self, seq, id))
        questions_add_order(self, id);
}

/*
 * Returns whether that is all there is to the message. One with no OrdStatusReqID may be an answer too, but is also
 * a report like any other. That an order is unknown is not the exchange's rejection of it.
 */
static bool take_status(venue_machine *self, const fix_message *message, const venue_execution *news, uint64_t order_id)
{
    venue_execution answer = {.report = {.order_id = order_id, .exchange = self->settings.exchange}};
    char status = fix_get_char(message, TAG_ORD_STATUS);
    if (!fix_read_status(message, &answer.report))
        return false;
    bool is_known = answer.report.kind != VENUE_NOT_FOUND, is_echoed = fix_get(message, TAG_ORD_STATUS_REQ_ID).data;
    if (self->arms.used)
        arms_hear(self, order_id, is_known);
    if (is_echoed && news && is_known)
        self->hooks.report(self->hooks.context, news);
    if (is_echoed)
        self->hooks.report(self->hooks.context, &answer);
    questions_take_answer(self, &(venue_answer){.id = order_id,
                                                .is_known = is_known,
                                                .has_lots = true,
                                                .may_be_unasked = !is_echoed,
                                                .is_resting = status == EXEC_NEW || status == EXEC_PART_FILLED,
                                                .is_over = status == EXEC_FILLED || (news && status != EXEC_NEW),
                                                .lots = answer.report.lots});
    return is_echoed || !is_known;
}

static void take_report(venue_machine *self, const fix_message *message)
{
    venue_execution execution;
    venue_report *report = &execution.report;
    uint64_t answered_id;
    rules_id rules = venue_rules(self);
    fix_report_result result = fix_read_report(message, self->settings.partition, rules, &execution, &answered_id);
    report->exchange = self->settings.exchange;
    if (UNLIKELY(fix_is_status(message, rules)) &&
        take_status(self, message, result == FIX_REPORT_NEWS ? &execution : NULL, report->order_id))
        return;
    if (rules != RULES_0_1) {
        self->watch.report_seq = self->session.state.next_in - 1;
        if (UNLIKELY(self->watch.proof_seq == self->watch.report_seq)) {
            self->watch.proof_seq = 0; /* The log has booked this one. */
            return;
        }
    }
    if (UNLIKELY(self->arms.used))
        arms_hear(self, report->order_id, true);
    self->state.received++;
    self->state.losses += result == FIX_REPORT_UNREADABLE;
    uint64_t order_id = venue_note_arrival(self, answered_id);
    if (rules != RULES_0_1) {
        /* The answer to a cancel may not name its order. Nor does a cancel that is rejected take its order with it. */
        report->order_id = order_id && report->order_id == answered_id ? order_id : report->order_id;
        if (UNLIKELY(report->kind == VENUE_REJECTED) && answered_id && answered_id != report->order_id)
            report->kind = VENUE_CANCEL_REJECTED;
    }
    if (LIKELY(result == FIX_REPORT_NEWS)) {
        fix_text id = fix_get(message, TAG_ORDER_ID), text = fix_get(message, TAG_TEXT);
        if (self->hooks.books)
            self->hooks.books->hear(self->hooks.context, report->order_id, id.data, id.size, text.data, text.size);
        self->hooks.report(self->hooks.context, &execution);
        bool is_last_fill = report->kind == VENUE_FILL && fix_get_char(message, TAG_ORD_STATUS) == '2';
        if (is_last_fill || report->kind == VENUE_CANCEL_REJECTED || (report->kind == VENUE_CANCELLED && report->lots))
            questions_follow_report(self, report,
                                    fix_get_char(message, TAG_CXL_REJ_REASON) == '0' + CANCEL_UNKNOWN_ORDER);
    } else if (result == FIX_REPORT_UNREADABLE) {
        venue_raise_doubt(self, "report %u, about %s, cannot be booked: see it in the journal",
                          self->session.state.next_in - 1, venue_name_order(self, report->order_id).text);
        questions_add_order(self, report->order_id);
    }
}

/* The session rejects it. */
COLD static bool take_unsupported(venue_machine *self, const fix_message *message)
{
    if (fix_text_is(fix_get(message, TAG_MSG_TYPE), "AE") && venue_rules(self) != RULES_0_1)
        venue_raise_doubt(self, "message %u is a TradeCaptureReport, which is not booked: see it in the journal",
                          self->session.state.next_in - 1);
    return false;
}

static bool deliver(void *context, const fix_message *message)
{
    venue_machine *self = context;
    if (LIKELY(message->type == FIX_EXECUTION_REPORT || message->type == FIX_CANCEL_REJECT))
        take_report(self, message);
    else if (message->type == FIX_HEARTBEAT)
        take_heartbeat(self, message);
    else if (message->type == FIX_REJECT || message->type == FIX_BUSINESS_REJECT)
        take_reject(self, message);
    else
        return take_unsupported(self, message);
    return true;
}

/*
 * Takes back the orders that are past their age, from the front of what was asked for.
 *
 * The venue is waiting for the first number, so it has acted on none of them. It may be holding some that came ahead of
 * a gap, and would act on those if we led it up to them. So they must all fall under the first gap fill, and the
 * cancels among them are taken back too.
 */
static void expire_front(venue_machine *self, uint32_t start, uint32_t last)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    uint32_t end = start;
    for (uint32_t i = start; i < in_flight->count; i++) {
        const venue_output *entry = ring_at(in_flight, i);
        bool is_order = entry->stamp.type == FIX_NEW_ORDER;
        if (entry->stamp.seq > last || entry->stamp.seq >= self->state.logon_seq ||
            (is_order && !venue_is_too_old(self, &entry->command)))
            break;
        end = is_order ? i + 1 : end;
    }
    uint64_t first_expired = UINT64_MAX;
    for (uint32_t i = start; i < end; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (entry->stamp.type == FIX_NEW_ORDER)
            first_expired = MIN(first_expired, entry->command.order_id);
        if (entry->stamp.type != 0)
            venue_take_back(self, entry, entry->command.order_id >= first_expired);
    }
}

static void note_second_copy(venue_machine *self, uint32_t seq)
{
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++)
        question_at(self, i)->poss_dup |= question_at(self, i)->seq == seq;
}

/* An exchange that has started again may have sent enough meanwhile that its own number does not show it. */
static bool shows_restart(const venue_machine *self, uint32_t first)
{
    const venue_state *state = &self->state;
    bool answers_logon = state->logon_seq > 1 && state->arrived_seq < state->logon_seq && state->resent_seq == 0;
    bool had_it = first <= MAX(state->arrived_seq, self->watch.took_first);
    return venue_rules(self) != RULES_0_1 && answers_logon && had_it && (first == 1 || self->watch.went_back);
}

static void resend(void *context, uint32_t first, uint32_t last)
{
    venue_machine *self = context;
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    if (!self->watch.stop && shows_restart(self, first)) {
        char why[80];
        snprintf(why, sizeof why, "it asks for our messages from %u, which it had taken", first);
        venue_stop_session(self, STOP_THEIRS_LOW, why);
        fix_session_logout(&self->session, "The sequence numbers went back", self->now.wall_ns);
    }
    if (self->watch.stop)
        return;
    uint32_t start = venue_find_seq(self, first), next = first;
    bool forgot = first <= self->state.arrived_seq, repeated = first <= self->state.resent_seq;
    if (forgot && !repeated) {
        venue_raise_doubt(self, "the exchange asks again for message %u, which it has answered: that is not sent twice",
                          first);
        self->watch.all_in_doubt |= venue_rules(self) != RULES_0_1;
    }
    self->watch.went_back = false;
    if (!forgot && !repeated)
        expire_front(self, start, last);

    for (uint32_t i = start; i < in_flight->count && ring_at(in_flight, i)->stamp.seq <= last; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (entry->stamp.type == 0)
            continue;
        entry->stamp.poss_dup |= forgot || repeated;
        if (entry->stamp.poss_dup && entry->stamp.seq <= self->watch.questioned_seq)
            note_second_copy(self, entry->stamp.seq);
        fix_session_gap_fill(&self->session, next, entry->stamp.seq);
        venue_output again = {.stamp = fix_session_restamp(&self->session, &entry->stamp), .command = entry->command};
        self->hooks.output(self->hooks.context, &again);
        venue_count_pace(self);
        next = entry->stamp.seq + 1;
    }
    fix_session_gap_fill(&self->session, next, last + 1);
    ring_drop(in_flight, 0);
    self->state.resent_seq = MAX(self->state.resent_seq, last);
    if (self->state.probe_seq >= first)
        self->state.probe_seq = 0; /* A gap fill has covered it, so it may get no answer. */
}

static void take_reset(venue_machine *self)
{
    bool is_unasked = !self->session.state.want_reset;
    if (is_unasked)
        venue_raise_doubt(self, "the exchange reset the sequence numbers, with %u messages of unknown fate: reconcile",
                          self->rings[RING_IN_FLIGHT].count);
    /* A recovery has only the exchange's messages to tell it of the orders that the log forgot. */
    self->state.losses += is_unasked || (self->state.leap && venue_rules(self) != RULES_0_1);
    venue_forget_sent(self);
}

static void take_skip(venue_machine *self)
{
    self->watch.all_in_doubt = true;
    if (self->watch.proof_seq == 0)
        return;
    self->watch.proof_seq = 0;
    self->state.losses++;
    venue_raise_doubt(self,
                      "the exchange does not send its reports again, so orders that the log lost cannot be found");
}

static void take_event(void *context, fix_event event, const char *sentence)
{
    venue_machine *self = context;
    if (event == FIX_EVENT_HANG_UP)
        venue_hang_up(self);
    else if (event == FIX_EVENT_TROUBLE)
        venue_alarm(self, "%s", sentence);
    else if (event == FIX_EVENT_GAVE_UP)
        venue_raise_doubt(self, "%s", sentence);
    else if (event == FIX_EVENT_RESET)
        take_reset(self);
    if (venue_rules(self) == RULES_0_1)
        return;
    if (event == FIX_EVENT_GAVE_UP || event == FIX_EVENT_SKIPPED)
        take_skip(self);
    else if (event == FIX_EVENT_REFUSED)
        venue_logon_is_refused(self, sentence);
    else if (event == FIX_EVENT_BEHIND && self->settings.reset_on_logon)
        venue_raise_doubt(self, "the exchange's sequence numbers went back, so reports may be lost: %s", sentence);
    else if (event == FIX_EVENT_BEHIND)
        venue_stop_session(self, STOP_THEIRS_LOW, sentence);
}

void venue_fix_init(venue_machine *self)
{
    fix_identity identity = venue_identity(&self->settings);
    fix_hooks hooks = {self, send_admin, deliver, resend, take_event};
    uint32_t heartbeat_s = self->settings.protocol == VENUE_PLUGIN ? 0 : self->settings.heartbeat_s;
    fix_session_init(&self->session, &identity, heartbeat_s, &hooks);
}
