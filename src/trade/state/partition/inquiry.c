/* Sessions in trouble and orders of unknown fate: the books' side of the venues' questions, and the operator's. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "trade/market/instruments.h"
#include "trade/state/partition/state.h"

#define GAP_WAIT_NS (10 * NS_PER_S)
#define RESCUE "'tickwire admin session CLUSTER.ini %s"

static const partition_state *owner_of(const void *venue)
{
    return ((const partition_venue_state *)venue)->owner;
}

static rules_id rules_of(void *venue)
{
    return core_rules(owner_of(venue)->core);
}

static bool look_up(void *venue, uint64_t order_id, order_standing *out)
{
    return core_get_standing(owner_of(venue)->core, order_id, out) &&
           out->terms.exchange == ((const partition_venue_state *)venue)->exchange;
}

/* A recovery asks questions of its own, and counts the answers. */
static bool is_patient(void *venue)
{
    return !owner_of(venue)->follows_wall || recovery_holds_trading(&owner_of(venue)->recovery.found);
}

static void hear(void *venue, uint64_t order_id, const char *id, size_t id_size, const char *text, size_t text_size)
{
    core_hear_venue(owner_of(venue)->core, order_id, id, id_size, text, text_size);
}

static void recall_id(void *venue, uint64_t order_id, char out[TW_VENUE_ID_SIZE])
{
    tw_report order = {0};
    core_find_order(owner_of(venue)->core, order_id, &order);
    memcpy(out, order.venue_order_id, TW_VENUE_ID_SIZE);
}

static bool last_counter(void *venue, uint64_t *out)
{
    const partition_state *self = owner_of(venue);
    bool is_recovering = recovery_holds_trading(&self->recovery.found);
    *out = is_recovering ? self->recovery.last_id : core_last_id(self->core);
    return is_recovering;
}

const venue_books inquiry_books = {rules_of,     look_up,    is_patient,  hear,      recall_id,
                                   last_counter, armed_fire, armed_lapse, armed_bar, armed_succeed};

COLD static void question_all(partition_state *self, unsigned exchange)
{
    venue_machine *machine = self->venues[exchange].machine;
    uint64_t first_pending = venue_first_pending(machine);
    venue_command order;
    for (core_walk walk = {0}; core_next_working(self->core, (uint8_t)exchange, &walk, &order);)
        if (order.order_id < first_pending)
            venue_question_order(machine, &order, self->now);
}

void inquiry_advance(partition_state *self, const bus_record *record, unsigned exchange)
{
    venue_machine *machine = self->venues[exchange].machine;
    if (UNLIKELY(venue_take_lost_cancels(machine)))
        core_repeat_cancels(self->core, 1u << exchange, record->epoch, self->now.trading_ns);
    if (UNLIKELY(self->answers_ready))
        partition_after_core(self, 0);
    if (UNLIKELY(venue_take_all_in_doubt(machine)) && !recovery_holds_trading(&self->recovery.found))
        question_all(self, exchange);
}

void inquiry_take_alarm(partition_state *self, const core_alarm *alarm)
{
    venue_machine *machine =
        alarm->report.exchange < EXCHANGE_COUNT ? self->venues[alarm->report.exchange].machine : NULL;
    if (machine && !alarm_is_booked(alarm->kind) && alarm->kind != ALARM_MISSING_FILL)
        venue_doubt_order(machine, alarm->report.order_id, self->now);
}

void inquiry_mind_settlement(partition_state *self, bool has_expired_orders)
{
    if (!self->follows_wall || !partition_has_rules(self, RULES_0_2))
        return;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        venue_machine *machine = self->venues[exchange].machine;
        /* All that waits afterwards are the cancels of orders whose market is still open. */
        if (machine &&
            (has_expired_orders ? venue_count(machine).waiting > 0
                                : !venue_is_caught_up(machine) && core_count_working(self->core, (uint8_t)exchange)))
            venue_note_unseen_end(machine);
    }
}

/* It writes nothing if nothing is wrong. */
static void explain_trouble(const venue_machine *machine, int64_t wall_ns, const char *name, char *out, size_t size)
{
    venue_session session = venue_get_session(machine);
    if (session.stop == STOP_THEIRS_LOW)
        snprintf(out, size,
                 "the session with %s has stopped, since the exchange's sequence numbers went back (%s): ask the "
                 "exchange why, and run " RESCUE " --reset', or give --next-in and --next-out",
                 name, session.why, name);
    else if (session.stop == STOP_OURS_LOW)
        snprintf(out, size,
                 "the session with %s has stopped, since the exchange has had messages that this log never sent (%s): "
                 "if the core's folder went back in time, recover it; otherwise run " RESCUE
                 " --next-out N', or --reset",
                 name, session.why, name);
    else if (session.stop == STOP_PASSWORD)
        snprintf(out, size,
                 "the session with %s has stopped, since its password was refused (%s): mend the password_file on "
                 "each gateway's host, and run " RESCUE "'",
                 name, session.why, name);
    else if (session.is_refused)
        snprintf(out, size,
                 "%s refuses the logon (%s), which is tried again at longer and longer intervals: mend the cause, and "
                 "to try at once run " RESCUE "'",
                 name, session.why, name);
    else if (session.gap_ns && session.gap_ns < wall_ns - GAP_WAIT_NS)
        snprintf(out, size,
                 "message %u from %s has not come, or cannot be read, and holds up all later reports: see the "
                 "gateway's log, ask the exchange what it was, and to skip it run " RESCUE " --next-in %llu'",
                 session.next_in, name, name, session.next_in + 1ULL);
}

static void explain_doubt(const venue_doubt *doubt, uint32_t count, const char *name, char *out, size_t size)
{
    const venue_command *order = &doubt->order.terms;
    char cause[96];
    if (doubt->kind == DOUBT_ASKING) {
        snprintf(out, size, "messages from %s may have been lost, and it is being asked about %u orders: wait", name,
                 count);
        return;
    }
    if (doubt->kind == DOUBT_LOTS)
        snprintf(cause, sizeof cause, "the exchange counts %d lots as traded and the books have %d", doubt->their_lots,
                 doubt->order.filled_lots);
    else
        snprintf(cause, sizeof cause, "the exchange %s",
                 doubt->kind == DOUBT_DENIED ? "took it and now does not know it" : "does not answer about it");
    snprintf(out, size,
             "orders in doubt at %s: %u. Of order %llu of %.16s in %.16s, %s. Have its reports sent again with " RESCUE
             " --next-in N'; or find out from the exchange, cancel there what still works, mend the books with 'admin "
             "trade' or 'admin bust', and give --release",
             name, count, (unsigned long long)order->request, order->account, order->symbol, cause, name);
}

/* Returns how many there are, with the gravest in `worst`. */
static uint32_t count_doubts(const venue_machine *machine, venue_doubt *worst)
{
    uint32_t count = 0;
    venue_doubt doubt;
    *worst = (venue_doubt){.kind = DOUBT_NONE};
    for (uint32_t cursor = 0; venue_next_doubt(machine, &cursor, &doubt); count++)
        if (doubt.kind > worst->kind)
            *worst = doubt;
    return count;
}

/* Each problem tells of one exchange: the worst, or of equals the first. */
void inquiry_find_problems(const partition_state *self, int64_t wall_ns, problem_list *out)
{
    doubt_kind gravest = DOUBT_NONE;
    bool has_stopped = false;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const venue_machine *machine = self->venues[exchange].machine;
        venue_doubt doubt;
        if (!machine)
            continue;
        if (!has_stopped)
            explain_trouble(machine, wall_ns, exchange_name(exchange), out->texts[PROBLEM_SESSION], PROBLEM_TEXT_SIZE);
        has_stopped |= venue_get_session(machine).stop != STOP_NONE;
        uint32_t count = count_doubts(machine, &doubt);
        if (doubt.kind > gravest)
            explain_doubt(&doubt, count, exchange_name(exchange), out->texts[PROBLEM_ORDERS_IN_DOUBT],
                          PROBLEM_TEXT_SIZE);
        gravest = MAX(gravest, doubt.kind);
    }
}

/* One that the exchange says is still working stays so. Returns how many were released. */
static uint32_t release_doubts(partition_state *self, venue_machine *machine)
{
    uint32_t released = 0;
    venue_doubt doubt;
    for (uint32_t cursor = 0; venue_next_doubt(machine, &cursor, &doubt);)
        if (doubt.kind > DOUBT_ASKING && !doubt.may_be_working) {
            core_release_order(self->core, doubt.order.terms.order_id, self->now.trading_ns);
            released++;
        }
    venue_drop_doubts(machine);
    return released;
}

static void say_session(partition_state *self, const record_venue_session *record, venue_session before,
                        uint32_t released)
{
    const venue_machine *machine = self->venues[record->exchange].machine;
    venue_session now = venue_get_session(machine);
    venue_doubt worst;
    char state[224], numbers[64], orders[40] = "";
    if (before.stop || before.is_refused)
        snprintf(state, sizeof state, "%s (%s), and tries again now", before.stop ? "had stopped" : "was refused",
                 before.why);
    else
        snprintf(state, sizeof state, "is %s",
                 venue_logged_on(machine) ? "logged on" : "down, and logs on when it can");
    if (record->flags & SESSION_RESET)
        snprintf(numbers, sizeof numbers, "both sequences start again at 1");
    else
        snprintf(numbers, sizeof numbers, "next in %u, next out %u", now.next_in, now.next_out);
    if (record->flags & SESSION_RELEASE)
        snprintf(orders, sizeof orders, "; orders released: %u", released);
    snprintf(self->own_result, sizeof self->own_result, "the session with %s %s; %s%s; orders in doubt: %u",
             exchange_name(record->exchange), state, numbers, orders, count_doubts(machine, &worst));
    self->result = self->own_result;
}

int inquiry_rescue(partition_state *self, const bus_record *record)
{
    const record_venue_session *act = bus_record_data(record);
    if (act->exchange >= EXCHANGE_COUNT || act->flags > (SESSION_RESET | SESSION_RELEASE) ||
        !partition_has_rules(self, RULES_0_2))
        return partition_refuse(self, error_set(-EINVAL, "this log cannot take that change of a session"));
    venue_machine *machine = self->venues[act->exchange].machine;
    if (!machine)
        return partition_refuse(self, error_set(-ENOENT, "there is no session with %s", exchange_name(act->exchange)));
    venue_session before = venue_get_session(machine);
    int result = venue_rescue(machine, act, self->now);
    if (result < 0)
        return partition_refuse(self, result);
    uint32_t released = act->flags & SESSION_RELEASE ? release_doubts(self, machine) : 0;
    inquiry_advance(self, record, act->exchange);
    say_session(self, act, before, released);
    return 0;
}
