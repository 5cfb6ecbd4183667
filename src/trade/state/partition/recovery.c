/*
 * Reconciles a partition with its exchanges after its log has lost its tail.
 *
 * Each session logs on and takes the reports that it missed, which name the orders that the log forgot. Then it asks
 * about every working order, a batch at a time, until one whole pass finds that the books agree with the answers.
 */
#include <string.h>

#include "base/clock.h"
#include "trade/state/partition/state.h"

enum { BATCH_MAX = 1024 };
#define PAUSE_NS NS_PER_S
#define ANSWER_WAIT_NS (10 * NS_PER_S)
/* The first report of a forgotten order can be late. The time is short, as a finished order is not known for ever. */
#define LATE_ADOPTION_NS (60 * NS_PER_S)

void recovery_begin_venue(partition_state *self, unsigned exchange)
{
    partition_venue_state *venue = &self->venues[exchange];
    venue_recover(venue->machine);
    venue->connection.is_live = false;
    self->recovery.inquiries[exchange] = (recovery_inquiry){.stage = INQUIRY_LOGGING_ON};
    self->recovery.found.outcome = RECOVERY_WORKING;
}

void recovery_begin(partition_state *self, const bus_record *record)
{
    recovery_state *recovery = &self->recovery;
    /* A recovery that is itself interrupted still has the first one's orders to find. */
    if (!recovery_holds_trading(&recovery->found))
        *recovery = (recovery_state){.last_id = core_last_id(self->core), .found.kept_records = record->sequence - 1};
    recovery->found.epoch = record->epoch;
    recovery->found.outcome = RECOVERY_WORKING;
    recovery->adopts_until_ns = INT64_MAX;
    self->request_base = partition_base_after_recovery(record->epoch);
    /* An old session would repeat requests that the lost records had already sent on. */
    memset(self->sessions, 0, core_account_count(self->core) * sizeof *self->sessions);
    logins_end_sessions(self);
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine)
            recovery_begin_venue(self, exchange);
    core_repeat_cancels(self->core, ~0u, record->epoch, self->now.trading_ns);
}

static bool was_lost(const recovery_state *recovery, uint64_t id)
{
    return venue_id_counter(id) > recovery->last_id && id >> VENUE_ID_COUNTER_BITS < recovery->found.epoch;
}

static bool adopt(partition_state *self, const venue_report *report)
{
    venue_command terms;
    if (!venue_read_terms(self->venues[report->exchange].machine, &terms))
        return false;
    terms.order_id = report->order_id;
    terms.time_ns = self->now.trading_ns;
    if (!core_adopt_order(self->core, &terms, self->request_base - 1 - self->recovery.found.adopted))
        return false;
    self->recovery.found.adopted++;
    bool splits_today = report->exchange == EXCHANGE_SHFE || report->exchange == EXCHANGE_INE;
    if (splits_today && terms.offset == TW_CLOSE && report->kind != VENUE_REJECTED &&
        !venue_report_has_codes(self->venues[report->exchange].machine))
        partition_doubt(self, "a close was adopted as one of yesterday's lots, as its report did not say which");
    return true;
}

/* A plug-in's answer has no lots. */
static bool misses_bust(const partition_state *self, const venue_report *answer, const tw_report *order)
{
    return partition_has_rules(self, RULES_0_2) && answer->lots < order->filled_lots &&
           venue_settings_of(self->venues[answer->exchange].machine)->protocol != VENUE_PLUGIN;
}

static void take_answer(partition_state *self, const venue_report *answer)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[answer->exchange];
    tw_report order;
    if (!core_find_order(self->core, answer->order_id, &order))
        return;
    inquiry->answered++;
    if (order.open_lots == 0 ||
        (partition_has_rules(self, RULES_0_2) && !recovery_holds_trading(&self->recovery.found)))
        return;
    if (answer->kind == VENUE_NOT_FOUND && order.state == TW_SENT) {
        venue_report expiry = {.order_id = answer->order_id, .kind = VENUE_EXPIRED, .exchange = answer->exchange};
        core_apply_venue(self->core, self->now.trading_ns, &expiry);
        self->recovery.found.released++;
    } else if (answer->kind == VENUE_NOT_FOUND || answer->lots > order.filled_lots ||
               misses_bust(self, answer, &order)) {
        inquiry->doubts++;
    }
}

void recovery_take_report(partition_state *self, const venue_execution *execution)
{
    const venue_report *report = &execution->report;
    recovery_state *recovery = &self->recovery;
    if (report->kind == VENUE_STATUS || report->kind == VENUE_NOT_FOUND) {
        take_answer(self, report);
        return;
    }
    tw_report before = {0}, after = {0};
    if (was_lost(recovery, report->order_id) && !core_find_order(self->core, report->order_id, &before)) {
        /* A refusal of what the log has forgotten leaves nothing to book. */
        if (report->kind == VENUE_CANCEL_REJECTED || (!adopt(self, report) && report->kind == VENUE_REJECTED))
            return;
    }
    bool is_missed = recovery_holds_trading(&recovery->found);
    core_find_order(self->core, report->order_id, &before);
    /* The exchange's daily limit counts the cancels that the log forgot. */
    if (is_missed && report->kind == VENUE_CANCELLED && !(before.flags & (TW_FAK | TW_FOK)))
        core_count_lost_cancel(self->core, report->order_id);
    core_apply_execution(self->core, self->now.trading_ns, execution);
    if (is_missed && core_find_order(self->core, report->order_id, &after) && after.filled_lots > before.filled_lots) {
        recovery->found.fills++;
        recovery->found.lots += (uint64_t)(after.filled_lots - before.filled_lots);
    }
}

void recovery_note_alarm(partition_state *self, const core_alarm *alarm)
{
    self->recovery.found.unbooked += recovery_holds_trading(&self->recovery.found) && !alarm_is_booked(alarm->kind);
}

static void wait_for(partition_state *self, unsigned exchange, inquiry_stage stage, int64_t wait_ns)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
    inquiry->stage = stage;
    inquiry->due_ns = wait_ns ? self->now.wall_ns + wait_ns : 0;
    venue_wake_at(self->venues[exchange].machine, inquiry->due_ns);
}

/* The round trip that comes first lets every answer to an earlier pass arrive, and the sequence numbers settle. */
static void start_pass(partition_state *self, unsigned exchange)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
    *inquiry = (recovery_inquiry){.unconfirmed = inquiry->unconfirmed};
    venue_confirm(self->venues[exchange].machine, self->now);
    wait_for(self, exchange, INQUIRY_AWAITING, ANSWER_WAIT_NS);
}

static void finish_pass(partition_state *self, unsigned exchange)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
    inquiry->unconfirmed = inquiry->doubts;
    wait_for(self, exchange, inquiry->doubts ? INQUIRY_RESTING : INQUIRY_DONE, inquiry->doubts ? PAUSE_NS : 0);
}

static void ask_batch(partition_state *self, unsigned exchange)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
    venue_machine *machine = self->venues[exchange].machine;
    uint32_t pace = venue_settings_of(machine)->pace_per_s, most = pace ? MIN(pace, BATCH_MAX) : BATCH_MAX;
    venue_command order;
    inquiry->asked = inquiry->answered = 0;
    for (; inquiry->asked < most && core_next_working(self->core, (uint8_t)exchange, &inquiry->walk, &order);
         inquiry->asked++)
        venue_ask(machine, &order, self->now);
    if (inquiry->asked == 0) {
        finish_pass(self, exchange);
        return;
    }
    venue_confirm(machine, self->now);
    wait_for(self, exchange, INQUIRY_AWAITING, ANSWER_WAIT_NS);
}

/* An exchange may answer out of turn, so a batch that lacks answers gets its whole time. */
static void await_batch(partition_state *self, unsigned exchange, bool is_due)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
    const venue_machine *machine = self->venues[exchange].machine;
    if (venue_is_confirmed(machine) && inquiry->answered >= inquiry->asked) {
        if (inquiry->asked > 0 && venue_settings_of(machine)->pace_per_s)
            wait_for(self, exchange, INQUIRY_PACING, PAUSE_NS);
        else
            ask_batch(self, exchange);
    } else if (is_due) {
        inquiry->unconfirmed = inquiry->doubts + inquiry->asked - MIN(inquiry->answered, inquiry->asked);
        start_pass(self, exchange);
    }
}

static void advance_inquiry(partition_state *self, unsigned exchange)
{
    recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
    venue_machine *machine = self->venues[exchange].machine;
    bool is_due = self->now.wall_ns >= inquiry->due_ns;
    self->recovery.found.unbooked += venue_take_losses(machine);
    if (inquiry->stage == INQUIRY_DONE)
        return;
    if (!venue_is_caught_up(machine))
        wait_for(self, exchange, INQUIRY_LOGGING_ON, 0);
    else if (is_due && inquiry->stage == INQUIRY_PACING)
        ask_batch(self, exchange);
    else if (is_due && inquiry->stage != INQUIRY_AWAITING)
        start_pass(self, exchange);
    if (inquiry->stage == INQUIRY_AWAITING)
        await_batch(self, exchange, self->now.wall_ns >= inquiry->due_ns);
}

/* The exchange's reports do not say which day they are of. */
static void doubt_the_day(partition_state *self)
{
    core_health health;
    core_get_health(self->core, self->now.trading_ns, self->now.trading_ns, &health);
    if (health.overdue_day && self->recovery.found.fills)
        partition_doubt(self, "a recovery booked fills on a day that is over, and they may be the next day's");
}

/* Every strategy was disconnected, and only now are all its orders known. */
static void finish(partition_state *self, const bus_record *record, recovery_outcome outcome)
{
    self->recovery.found.outcome = outcome;
    doubt_the_day(self);
    self->recovery.adopts_until_ns = self->now.wall_ns + LATE_ADOPTION_NS;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine)
            wait_for(self, exchange, INQUIRY_DONE, 0);
    for (uint32_t account = 0; account < core_account_count(self->core); account++)
        for (unsigned login = 0; login <= NAMED_LOGINS_MAX; login++)
            partition_end_session(self, record, account, login);
}

void recovery_advance(partition_state *self, const bus_record *record)
{
    recovery_findings *found = &self->recovery.found;
    bool has_venues = false;
    found->down = found->inquiring = 0;
    found->unconfirmed = 0;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const recovery_inquiry *inquiry = &self->recovery.inquiries[exchange];
        if (!self->venues[exchange].machine)
            continue;
        has_venues = true;
        advance_inquiry(self, exchange);
        found->unconfirmed += inquiry->unconfirmed;
        if (inquiry->stage != INQUIRY_DONE)
            *(inquiry->stage == INQUIRY_LOGGING_ON ? &found->down : &found->inquiring) |= 1u << exchange;
    }
    /* With no venue yet, the log has lost even its set-up, which is about to be written again. */
    if (!has_venues || found->down || found->inquiring)
        return;
    if (found->unbooked)
        found->outcome = RECOVERY_BLOCKED;
    else
        finish(self, record, RECOVERY_COMPLETE);
}

void recovery_accept(partition_state *self, const bus_record *record)
{
    unsigned unconfirmed = self->recovery.found.down | self->recovery.found.inquiring;
    self->recovery.found.down = self->recovery.found.inquiring = 0;
    finish(self, record, RECOVERY_ACCEPTED);
    /* What the recovery could not confirm stays in doubt. */
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine && unconfirmed >> exchange & 1) {
            venue_doubt_all(self->venues[exchange].machine);
            inquiry_advance(self, record, exchange);
        }
}
