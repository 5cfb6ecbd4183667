/* When a venue machine may log on: it backs off after refusals, and stops where another try could do harm. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "trade/state/venue/machine.h"

/*
 * A connection that ends before any answer may have met a failover, so a few cost nothing and the wait stays short.
 * A plug-in's count takes in those that reached nobody.
 */
enum { FREE_FAILURES = 3, PLUGIN_FREE_FAILURES = 12, SILENT_DOUBLINGS = 2, REFUSED_DOUBLINGS = 5 };

int64_t venue_connect_at(const venue_machine *self)
{
    return self->watch.stop ? INT64_MAX : self->watch.connect_ns;
}

bool venue_logon_begins(venue_machine *self)
{
    if (venue_rules(self) == RULES_0_1)
        return true;
    if (self->watch.stop || (self->watch.connect_ns && self->now.wall_ns < self->watch.connect_ns))
        return false;
    self->watch.is_logging_on = true;
    self->session.state.want_reset |= self->settings.reset_on_logon && !venue_is_plugin(self);
    return true;
}

static void back_off(venue_machine *self, uint32_t doublings)
{
    self->watch.connect_ns = self->session.state.phase_ns + (NS_PER_S << doublings);
}

void venue_logon_fails(venue_machine *self)
{
    uint32_t free_failures = venue_is_plugin(self) ? PLUGIN_FREE_FAILURES : FREE_FAILURES;
    self->watch.is_logging_on = false;
    /* A recovery finds its number by being refused. */
    if (!self->state.leap && ++self->watch.failed_logons > free_failures)
        back_off(self, MIN(self->watch.failed_logons - free_failures - 1, SILENT_DOUBLINGS));
}

static void set_why(venue_watch *watch, const char *why)
{
    memset(watch->why, 0, sizeof watch->why);
    for (size_t i = 0; why[i] && i + 1 < sizeof watch->why; i++)
        watch->why[i] = (unsigned char)why[i] < ' ' ? '?' : why[i];
}

void venue_logon_succeeds(venue_machine *self)
{
    venue_watch *watch = &self->watch;
    watch->is_logging_on = watch->is_refused = false;
    watch->failed_logons = 0;
    watch->connect_ns = 0;
    watch->took_first |= self->state.logon_seq == 1;
    watch->all_in_doubt |= watch->went_back;
    set_why(watch, "");
}

void venue_stop_session(venue_machine *self, venue_stop stop, const char *why)
{
    self->watch.stop = (uint8_t)stop;
    self->watch.went_back |= stop == STOP_THEIRS_LOW;
    set_why(&self->watch, why);
    if (stop == STOP_PASSWORD)
        venue_alarm(self, "the session has stopped, since more tries could lock the account: %s", why);
    else
        venue_raise_doubt(self, "the session stopped over its sequence numbers, so reports may be lost: %s", why);
}

/* FIX 4.4 has no code for it. The Chinese are two words for a password, each in UTF-8 and in GBK. */
static bool blames_password(uint32_t status, const char *text)
{
    static const char *const words[] = {"password", "passwd", "credential",       "authenticat",     "locked",
                                        "密码",     "口令",   "\xc3\xdc\xc2\xeb", "\xbf\xda\xc1\xee"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(text, words[i]))
            return true;
    return status == STATUS_WRONG_PASSWORD || status == STATUS_LOCKED || status == STATUS_PASSWORD_EXPIRED;
}

void venue_back_off_refused(venue_machine *self, const char *why)
{
    self->watch.is_logging_on = false;
    self->watch.is_refused = true;
    set_why(&self->watch, why);
    back_off(self, MIN(self->watch.failed_logons, REFUSED_DOUBLINGS));
    self->watch.failed_logons++;
}

/* Each Logon uses up a number, so trying on after "too low" would creep past the messages that the log lacks. */
void venue_logon_is_refused(venue_machine *self, const char *text)
{
    uint32_t status = 0;
    (void)fix_read_u32(fix_get(&self->session.message, TAG_SESSION_STATUS), &status);
    bool is_low = status == STATUS_NUMBER_TOO_LOW || strcasestr(text, "too low") || strcasestr(text, "lower than");
    if (is_low && self->state.leap)
        return;
    const char *why = text[0] ? text : "it gave no reason";
    venue_back_off_refused(self, why);
    if (is_low || blames_password(status, text))
        venue_stop_session(self, is_low ? STOP_OURS_LOW : STOP_PASSWORD, why);
}

void venue_note_gap(venue_machine *self)
{
    if (self->watch.gap_seq == self->session.state.next_in || venue_rules(self) == RULES_0_1)
        return;
    self->watch.gap_seq = self->session.state.next_in;
    self->watch.gap_ns = self->now.wall_ns;
}

static void try_again(venue_watch *watch)
{
    watch->stop = STOP_NONE;
    watch->failed_logons = 0;
    watch->connect_ns = 0;
}

void venue_expect_reset(venue_machine *self)
{
    if (self->watch.stop == STOP_THEIRS_LOW || self->watch.stop == STOP_OURS_LOW)
        try_again(&self->watch);
}

void venue_note_unseen_end(venue_machine *self)
{
    self->watch.ended_unseen = true;
}

/* The books repeat the cancels of working orders. Those of orders that a settlement has ended are known only here. */
static void keep_orphaned_cancel(venue_machine *self, const venue_output *entry)
{
    command_ring *cancels = &self->rings[RING_CANCELS];
    order_standing order;
    if (entry->stamp.type != FIX_CANCEL || !self->hooks.books || cancels->count == cancels->capacity ||
        self->hooks.books->look_up(self->hooks.context, entry->command.order_id, &order))
        return;
    *ring_push(cancels) = (venue_output){.stamp = {.time_ns = (int64_t)self->state.arrivals++, .type = FIX_CANCEL},
                                         .command = entry->command};
}

static void sift_cancels(venue_machine *self)
{
    command_ring *cancels = &self->rings[RING_CANCELS];
    for (uint32_t left = cancels->count; left > 0; left--) {
        venue_output entry = *ring_at(cancels, 0);
        ring_drop(cancels, 1);
        keep_orphaned_cancel(self, &entry);
    }
    for (uint32_t i = 0; i < self->rings[RING_IN_FLIGHT].count; i++)
        keep_orphaned_cancel(self, ring_at(&self->rings[RING_IN_FLIGHT], i));
}

void venue_forget_sent(venue_machine *self)
{
    if (venue_rules(self) != RULES_0_1)
        sift_cancels(self);
    ring_drop(&self->rings[RING_IN_FLIGHT], self->rings[RING_IN_FLIGHT].count);
    self->state.arrived_seq = self->state.logon_seq = self->state.resent_seq = self->state.probe_seq = 0;
    if (venue_rules(self) == RULES_0_1)
        return;
    if (self->watch.ended_unseen)
        venue_raise_doubt(self, "orders that the settlement ended may have traded, and their reports are lost");
    self->watch.ended_unseen = false;
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++) {
        question_at(self, i)->seq = 0;
        if (question_at(self, i)->command.kind == VENUE_CANCEL)
            question_at(self, i)->type = 0;
    }
    ring_drop(&self->rings[RING_QUESTIONS], 0);
    self->watch.questioned_seq = self->watch.gap_seq = self->watch.report_seq = self->watch.proof_seq = 0;
    self->watch.took_first = self->watch.went_back = false;
    self->watch.lost_cancels = self->watch.all_in_doubt = true;
}

venue_session venue_get_session(const venue_machine *self)
{
    uint64_t next_in = venue_is_plugin(self) ? self->state.position + 1 : self->session.state.next_in;
    return (venue_session){.stop = self->watch.stop,
                           .is_refused = self->watch.is_refused,
                           .why = self->watch.why,
                           .next_in = (uint32_t)MIN(next_in, UINT32_MAX),
                           .next_out = self->session.state.next_out,
                           .gap_ns = self->watch.gap_seq == next_in ? self->watch.gap_ns : 0,
                           .rescues = self->watch.rescues};
}

/* A plug-in's requests in flight are settled by its queries, whatever its position. */
static void renumber_plugin(venue_machine *self, const record_venue_session *record)
{
    self->state.position = record->next_in ? record->next_in - 1 : 0;
    self->watch.all_in_doubt = true;
}

static void renumber_fix(venue_machine *self, const record_venue_session *record)
{
    fix_session_state *session = &self->session.state;
    venue_forget_sent(self);
    session->want_reset = record->flags & SESSION_RESET;
    if (record->next_in)
        session->next_in = record->next_in;
    if (record->next_out) {
        session->next_out = record->next_out;
        self->state.leap = 0;
    }
}

int venue_rescue(venue_machine *self, const record_venue_session *record, venue_clocks now)
{
    bool has_number = record->next_in || record->next_out, resets = record->flags & SESSION_RESET;
    if (resets && has_number)
        return error_set(-EINVAL, "a reset starts both sequences at 1, so it takes no number");
    if (MAX(record->next_in, record->next_out) > INT32_MAX)
        return error_set(-EINVAL, "a sequence number is at most %d", INT32_MAX);
    if (venue_is_plugin(self) && record->next_out)
        return error_set(-EINVAL, "a plug-in numbers its own messages");
    if (has_number && self->settings.reset_on_logon && !venue_is_plugin(self))
        return error_set(-EINVAL, "this session has reset_on_logon, so it starts at 1 whatever is set");
    self->now = now;
    uint32_t next_in = venue_get_session(self).next_in;
    if (record->next_in > next_in) {
        self->state.losses++;
        venue_raise_doubt(self, "an operator skipped the exchange's messages %u to %u", next_in, record->next_in - 1);
    }
    if (resets || has_number) {
        if (self->session.state.phase != FIX_DOWN)
            venue_hang_up(self);
        (venue_is_plugin(self) ? renumber_plugin : renumber_fix)(self, record);
    }
    self->watch.rescues += !venue_logged_on(self);
    try_again(&self->watch);
    return 0;
}
