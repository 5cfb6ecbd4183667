/* The venue machine as the owner of a FIX session: reports in, and what may be sent a second time. */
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

/* The index of the first entry in flight whose number is at least `seq`. */
static uint32_t find_seq(const command_ring *in_flight, uint32_t seq)
{
    uint32_t index = 0;
    while (index < in_flight->count && ring_at(in_flight, index)->stamp.seq < seq)
        index++;
    return index;
}

static void take_heartbeat(venue_machine *self, const fix_message *message)
{
    uint32_t seq;
    if (!fix_read_u32(fix_get(message, TAG_TEST_REQ_ID), &seq) || seq == 0 || seq != self->state.probe_seq)
        return;
    self->state.probe_seq = 0;
    self->state.arrived_seq = MAX(self->state.arrived_seq, seq);
    ring_drop(&self->rings[RING_IN_FLIGHT], find_seq(&self->rings[RING_IN_FLIGHT], seq));
}

/* A Reject or BusinessMessageReject. If it names a command in flight, the venue has not acted on that. */
COLD static void take_reject(venue_machine *self, const fix_message *message)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    char text[128];
    uint32_t seq = 0;
    fix_text_copy(fix_get(message, TAG_TEXT), text, sizeof text);
    (void)fix_read_u32(fix_get(message, TAG_REF_SEQ_NUM), &seq);
    venue_alarm(self, "the exchange rejected our message %u: %s", seq, text[0] ? text : "it gave no reason");

    uint64_t id = fix_read_client_id(fix_get(message, TAG_BUSINESS_REJECT_REF_ID), self->settings.partition);
    for (uint32_t i = 0; i < in_flight->count; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (entry->stamp.type == 0 || (seq ? entry->stamp.seq != seq : command_id(&entry->command) != id))
            continue;
        /* A venue that lost its place may refuse the second copy of an order that it did take. */
        if (entry->stamp.poss_dup)
            return;
        entry->stamp.type = 0;
        venue_tell(self, entry->command.kind == VENUE_NEW ? VENUE_REJECTED : VENUE_CANCEL_REJECTED,
                   entry->command.order_id);
        ring_drop(in_flight, 0);
        return;
    }
}

/* An answer to venue_ask may also be news. That an order is unknown is not the exchange's rejection of it. */
COLD static void take_status(venue_machine *self, const venue_report *answer, const venue_report *news)
{
    if (news && answer->kind != VENUE_NOT_FOUND)
        self->hooks.report(self->hooks.context, news);
    self->hooks.report(self->hooks.context, answer);
}

static void take_report(venue_machine *self, const fix_message *message)
{
    venue_report report;
    uint64_t answered_id;
    fix_report_result result = fix_read_report(message, self->settings.partition, &report, &answered_id);
    report.exchange = self->settings.exchange;
    if (UNLIKELY(fix_get(message, TAG_ORD_STATUS_REQ_ID).data)) {
        venue_report answer = {.order_id = report.order_id, .exchange = report.exchange};
        if (fix_read_status(message, &answer)) {
            take_status(self, &answer, result == FIX_REPORT_NEWS ? &report : NULL);
            return;
        }
    }
    self->state.received++;
    self->state.losses += result == FIX_REPORT_UNREADABLE;
    venue_note_arrival(self, answered_id);
    if (LIKELY(result == FIX_REPORT_NEWS))
        self->hooks.report(self->hooks.context, &report);
    else if (result == FIX_REPORT_UNREADABLE)
        venue_alarm(self, "report %u, about order %llu, cannot be booked: see it in the journal",
                    self->session.state.next_in - 1, (unsigned long long)report.order_id);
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
        return false;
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

static void resend(void *context, uint32_t first, uint32_t last)
{
    venue_machine *self = context;
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    uint32_t start = find_seq(in_flight, first), next = first;
    bool forgot = first <= self->state.arrived_seq, repeated = first <= self->state.resent_seq;
    if (forgot && !repeated)
        venue_alarm(self, "the exchange asks again for message %u, which it has answered: that is not sent twice",
                    first);
    if (!forgot && !repeated)
        expire_front(self, start, last);

    for (uint32_t i = start; i < in_flight->count && ring_at(in_flight, i)->stamp.seq <= last; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (entry->stamp.type == 0)
            continue;
        entry->stamp.poss_dup |= forgot || repeated;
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

static void take_event(void *context, fix_event event, const char *sentence)
{
    venue_machine *self = context;
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    if (event == FIX_EVENT_HANG_UP) {
        venue_hang_up(self);
    } else if (event == FIX_EVENT_TROUBLE) {
        venue_alarm(self, "%s", sentence);
    } else {
        if (!self->session.state.want_reset)
            venue_alarm(self, "the exchange reset the sequence numbers, with %u messages of unknown fate: reconcile",
                        in_flight->count);
        self->state.losses += !self->session.state.want_reset;
        ring_drop(in_flight, in_flight->count);
        self->state.arrived_seq = self->state.logon_seq = self->state.resent_seq = self->state.probe_seq = 0;
    }
}

void venue_fix_init(venue_machine *self)
{
    fix_identity identity = venue_identity(&self->settings);
    fix_hooks hooks = {self, send_admin, deliver, resend, take_event};
    uint32_t heartbeat_s = self->settings.protocol == VENUE_PLUGIN ? 0 : self->settings.heartbeat_s;
    fix_session_init(&self->session, &identity, heartbeat_s, &hooks);
}
