#include "sim/audit.h"

#include <stdlib.h>

#include "sim/trade_events.h"
#include "trade/schema/rules.h"

/* Requests within a millisecond may count as made at the last of them, and a clock step may join two such. */
#define RATE_SLACK_NS (4 * NS_PER_MS)

static int64_t elapsed_ns(const audit *self)
{
    return self->record->time_ns - self->clock_error_ns;
}

static void forget_rates(audit *self)
{
    for (unsigned account = 0; account < MODEL_ACCOUNTS; account++)
        self->accounts[account].orders.count = self->accounts[account].cancels.count = 0;
}

/* How long ago the oldest of the last `limit` requests was made, or -1 if that is not known. */
static int64_t rate_age_ns(const audit *self, const audit_rate *rate)
{
    if (!self->has_new_rules || !rate->limit || rate->count < rate->limit)
        return -1;
    return elapsed_ns(self) - rate->times_ns[rate->count - rate->limit];
}

static void count_request(audit *self, audit_rate *rate, bool obeys_limit)
{
    int64_t age_ns = rate_age_ns(self, rate);
    if (obeys_limit && age_ns >= 0 && age_ns < NS_PER_S)
        sim_fail(self->world, "a limit of %ld a second let one more through in %ld ms", rate->limit,
                 age_ns / NS_PER_MS);
    rate->count %= COUNT_OF(rate->times_ns);
    rate->times_ns[rate->count++] = elapsed_ns(self);
}

static void check_rate_refusal(audit *self, const audit_rate *rate)
{
    int64_t age_ns = rate_age_ns(self, rate);
    if (!rate->limit || age_ns > NS_PER_S + RATE_SLACK_NS)
        sim_fail(self->world, "a limit of %ld a second refused one more after %ld ms", rate->limit, age_ns / NS_PER_MS);
    sim_count(self->world, EVENT_RATE_REFUSAL);
}

static void check_order(audit *self, const tw_report *order)
{
    const model *truth = self->truth;
    const model_contract *contract = &truth->contracts[model_find_contract(order->symbol)];
    int32_t today = model_trading_day(self->record->time_ns);
    if (!contract->is_trading || (contract->expire_date && model_date(MAX(today, truth->day)) > contract->expire_date))
        sim_fail(self->world, "an order passed in %s, which is delisted, suspended or expired", order->symbol);
    if (order->offset == TW_OPEN && (today > truth->day || !contract->has_price))
        sim_fail(self->world, "an open passed on a stale day, or with no price");
}

static void check_bars(audit *self, uint32_t account, const tw_report *order)
{
    unsigned own = self->accounts[account].bar;
    bool is_operators = order->order > SIM_REQUESTS_MAX, is_halted = own == RECORD_HALT || self->bar == RECORD_HALT;
    if (order->offset == TW_OPEN ? own || self->bar : is_halted && !is_operators)
        sim_fail(self->world, "order %lu of account %u passed a halt, or close-only", order->order, account);
    self->accounts[account].last_order = order->order;
}

/* A core hands a slot's reports to whoever logs in to it, until it is told to forget them. */
static void check_slot(audit *self, uint32_t account)
{
    core_account found;
    core_get_account(partition_core(self->books), account, &found);
    bool is_another = self->slots[account].id[0] && strcmp(self->slots[account].id, found.id) != 0;
    if (is_another && self->slots[account].has_reports)
        sim_fail(self->world, "%s can ask for the reports of %s", found.id, self->slots[account].id);
    if (is_another)
        sim_count(self->world, EVENT_SLOT_REUSE);
    memcpy(self->slots[account].id, found.id, sizeof found.id);
    self->slots[account].has_reports = true;
}

void audit_on_logout(audit *self, uint32_t account)
{
    self->slots[account].has_reports = false;
}

/* A lower limit, or an operator's close, may take the places that they held. They can fire before they are revoked. */
static void displace_arms(audit *self, uint32_t account)
{
    for (size_t i = 0; i <= SIM_REQUESTS_MAX; i++)
        if (self->accounts[account].arms[i])
            self->accounts[account].arms[i] = ARMED_WITHOUT_PLACE;
}

/* Returns whether that is all there is to the report. */
static bool follow_armed(audit *self, uint32_t account, const tw_report *report)
{
    __typeof__(*self->accounts) *owner = &self->accounts[account];
    bool is_armed = report->flags & TW_ARMED;
    if (report->kind == TW_REPORT_CANCEL_SENT)
        return is_armed &&
               (self->record->type == RECORD_ARM || self->record->type == RECORD_DISARM || !report->open_lots);
    if (report->kind != TW_REPORT_ORDER || report->order > SIM_REQUESTS_MAX || report->rule)
        return false;
    if (is_armed && report->state == TW_SENT) {
        self->exchange->requests[account][report->order].day = self->truth->day;
        owner->arms[report->order] = ARMED;
        owner->armed++;
        check_order(self, report);
        check_bars(self, account, report);
        if (self->record->type == RECORD_VENUE_TRIGGER)
            sim_count(self->world, EVENT_SUCCESSION);
        return true;
    }
    if (!owner->arms[report->order])
        return false;
    if (report->state == TW_SENT) {
        count_request(self, &owner->orders, owner->arms[report->order] == ARMED);
        if (self->record->type != RECORD_VENUE_TRIGGER)
            sim_count(self->world, EVENT_UNHEARD_FIRING);
    } else if (is_armed && self->record->type != RECORD_SETTLEMENT) {
        if (self->exchange->requests[account][report->order].has_arrived)
            sim_fail(self->world, "order %lu of account %u is said never to have fired", report->order, account);
        self->exchange->requests[account][report->order].is_said_unfired = true;
        sim_count(self->world, EVENT_LAPSE);
    }
    owner->arms[report->order] = UNARMED;
    owner->armed--;
    return true;
}

void audit_on_report(audit *self, uint32_t account, const tw_report *report)
{
    if (account >= MODEL_ACCOUNTS) {
        check_slot(self, account);
        return;
    }
    if (follow_armed(self, account, report))
        return;
    audit_rate *orders = &self->accounts[account].orders, *cancels = &self->accounts[account].cancels;
    bool is_forced = self->record->type == RECORD_OPERATOR_ORDER || self->record->type == RECORD_LIQUIDATE;
    if (report->kind == TW_REPORT_ORDER && report->state == TW_SENT && (report->request || is_forced)) {
        if (is_forced) {
            fake_exchange_expect_forced(self->exchange, account, report->order);
            sim_count(self->world, self->record->type == RECORD_LIQUIDATE ? EVENT_FORCED_CLOSE : EVENT_OPERATOR_ORDER);
        } else {
            self->exchange->requests[account][report->request].day = self->truth->day;
        }
        bool obeys_limit = !is_forced || report->offset == TW_OPEN;
        count_request(self, orders, obeys_limit);
        if (!obeys_limit)
            displace_arms(self, account);
        check_bars(self, account, report);
        if (self->has_new_rules)
            check_order(self, report);
    } else if (report->kind == TW_REPORT_CANCEL_SENT) {
        count_request(self, cancels, report->request != 0);
    } else if (report->rule == RULE_ORDERS_PER_SECOND || report->rule == RULE_CANCELS_PER_SECOND) {
        if (report->rule == RULE_CANCELS_PER_SECOND || !self->accounts[account].armed)
            check_rate_refusal(self, report->rule == RULE_ORDERS_PER_SECOND ? orders : cancels);
    } else if (report->kind == TW_REPORT_FILL) {
        self->truth->contracts[model_find_contract(report->symbol)].has_price = true;
    } else if (report->rule == RULE_EXPIRY) {
        sim_count(self->world, EVENT_EXPIRY);
    } else if (report->kind == TW_REPORT_BUST && self->record->type == RECORD_VENUE_MESSAGE) {
        sim_count(self->world, EVENT_VENUE_BUST);
    }
}

void audit_on_alarm(audit *self, const core_alarm *alarm)
{
    char text[320];
    sim_note(self->world, "alarm: %s", alarm_explain(NULL, alarm, text, sizeof text));
    /* The small table may have forgotten an order that ended before a cancel or a question was answered. */
    bool is_late_answer = alarm->kind == ALARM_UNKNOWN_ORDER && alarm->report.kind != VENUE_FILL;
    if (!is_late_answer && !self->may_alarm && self->exchange->is_ordinary)
        sim_fail(self->world, "the core raised an alarm with no cause: %s", text);
}

static void take_contract(audit *self, const record_contract *record)
{
    model_contract *contract = &self->truth->contracts[model_find_contract(record->terms.symbol)];
    contract->is_trading = !record->listing.is_suspended;
    contract->has_price |= record->listing.pre_settle != TW_NO_PRICE;
    contract->expire_date = record->listing.expire_date;
    contract->next_margin_percent = record->terms.long_margin * 100 / RATE_SCALE;
    if (!(record->flags & CONTRACT_AT_SETTLEMENT))
        contract->margin_percent = contract->next_margin_percent;
}

static void take_tick(audit *self, const record_mark *mark)
{
    unsigned contract = model_find_contract(mark->symbol);
    self->truth->contracts[contract].has_price = true;
    self->settled[contract].has_ticked |= mark->trading_day == model_date(self->truth->day);
}

static void take_limit(audit *self, const record_limit *record)
{
    unsigned account = model_find_account(record->id);
    if (record->scope != SCOPE_ACCOUNT)
        return;
    audit_rate *rate =
        record->limit == LIMIT_ORDERS_PER_SECOND ? &self->accounts[account].orders : &self->accounts[account].cancels;
    rate->limit = record->value == LIMIT_OFF ? 0 : record->value;
    rate->count = 0;
    displace_arms(self, account);
}

static fake_trade *trade_named(const audit *self, const char *id)
{
    return &self->exchange->trades[strtoul(id + 1, NULL, 10)];
}

/* A close or a bust that overtakes news from the exchange may take other lots than the exchange took. */
static void take_outside_trade(audit *self, const record_trade *record)
{
    deal terms = deal_from_request(record->account, &record->terms);
    if ((terms.kind == DEAL_OPEN || audit_is_quiet(self)) && model_trade(self->truth, &terms))
        *trade_named(self, record->trade_id) = (fake_trade){terms, self->truth->day, NULL};
    else
        self->is_excused = true;
    self->may_alarm |= terms.kind != DEAL_OPEN;
    sim_count(self->world, EVENT_OUTSIDE_TRADE);
}

static void take_bust(audit *self, const record_bust *record)
{
    fake_trade *trade = trade_named(self, record->trade_id);
    if (!audit_is_quiet(self) || trade->day != self->truth->day ||
        !fake_exchange_change_trade(self->exchange, trade, 0, 0))
        self->is_excused = true;
    trade->day = 0; /* If it stands at the exchange after all, a bust from there would be taken for a repeat. */
    self->may_alarm = true;
    sim_count(self->world, EVENT_HAND_BUST);
}

static void take_adjustment(audit *self, const record_adjust *record)
{
    self->is_excused = self->may_alarm = true;
    self->accounts[model_find_account(record->account)].is_adjusted = true;
    self->truth->contracts[model_find_contract(record->symbol)].has_price = true;
}

static void take_deposit(audit *self, const record_deposit *record)
{
    unsigned account = model_find_account(record->account);
    if (self->record->producer != PRODUCER_MENDS) {
        if (account < MODEL_ACCOUNTS)
            self->truth->cash[account] += record->amount;
        return;
    }
    /* It may stand for a correction that was missed, so the trade in the books is still wrong, and must be left alone.
     */
    self->is_excused = true;
    for (uint32_t at = 0; at < self->exchange->trade_count; at++)
        self->exchange->trades[at].day = 0;
}

static void take_bar(audit *self, unsigned type, const record_target *target)
{
    unsigned account = model_find_account(target->account), bar = type == RECORD_RESUME ? 0 : type;
    if (account < MODEL_ACCOUNTS) {
        self->accounts[account].bar = bar;
        self->accounts[account].is_liquidated &= bar != 0;
        return;
    }
    self->bar = bar;
    venue_arms arms = venue_count_arms(partition_venue(self->books, EXCHANGE_SHFE));
    if (bar == RECORD_HALT && arms.in_doubt < arms.live)
        sim_fail(self->world, "a halt has left a grant with the trigger");
    if (bar == RECORD_HALT && arms.live)
        sim_count(self->world, EVENT_HALTED_GRANT);
}

static void take_liquidation(audit *self, const record_liquidate *record)
{
    self->accounts[model_find_account(record->account)].is_liquidated = record->step == LIQUIDATE_CANCEL;
}

/* For a record that was taken, or a member of one. */
static void take(audit *self, unsigned type, const void *data)
{
    const record_settle_price *given = data;
    switch (type) {
    case RECORD_RULES:
        if (self->exchange->trade_count)
            sim_count(self->world, EVENT_UPGRADE);
        self->has_new_rules = ((const record_rules *)data)->rules > RULES_0_1;
        forget_rates(self);
        break;
    case RECORD_SETTINGS:
        self->margins_follow_last = ((const record_settings *)data)->margin_basis == MARGIN_AT_LAST;
        break;
    case RECORD_INSTRUMENT:
        take_contract(self, &(record_contract){*(const instrument *)data, .listing.pre_settle = TW_NO_PRICE});
        break;
    case RECORD_CONTRACT:
        take_contract(self, data);
        break;
    case RECORD_DELIST:
        self->truth->contracts[model_find_contract(data)].is_trading = false;
        sim_count(self->world, EVENT_DELISTING);
        break;
    case RECORD_SETTLE_PRICE:
        self->settled[model_find_contract(given->symbol)].price = given->price / TW_PRICE_SCALE;
        self->settled[model_find_contract(given->symbol)].has_ticked = false;
        self->truth->contracts[model_find_contract(given->symbol)].has_price = true;
        break;
    case RECORD_TICK:
        take_tick(self, &((const record_tick *)data)->mark);
        break;
    case RECORD_LIMIT:
        take_limit(self, data);
        break;
    case RECORD_TRADE:
        take_outside_trade(self, data);
        break;
    case RECORD_BUST:
        take_bust(self, data);
        break;
    case RECORD_ADJUST:
        take_adjustment(self, data);
        break;
    case RECORD_DEPOSIT:
        take_deposit(self, data);
        break;
    case RECORD_HALT:
    case RECORD_CLOSE_ONLY:
    case RECORD_RESUME:
        take_bar(self, type, data);
        break;
    case RECORD_LIQUIDATE:
        take_liquidation(self, data);
        break;
    case RECORD_ACKNOWLEDGE:
        sim_count(self->world, EVENT_ACKNOWLEDGEMENT);
        break;
    case RECORD_CLOCK_STEP:
        sim_count(self->world, EVENT_CLOCK_STEP);
        break;
    case RECORD_VENUE_MESSAGE:
        if (venue_logged_on(partition_venue(self->books, EXCHANGE_SHFE)))
            fake_exchange_note_heard(self->exchange, data, self->record->length);
        break;
    default:
        break;
    }
}

/* The exchange's day ends at the same moment, so whatever is still on its way is of a settled day. */
static void end_day(audit *self, const record_act *head, bool was_equal)
{
    model *truth = self->truth;
    int64_t prices[MODEL_CONTRACTS];
    fake_exchange_end_day(self->exchange);
    model_end_day(truth,
                  head->next_trading_day ? model_day_of(head->next_trading_day) : model_weekday_from(truth->day + 1));
    memset(self->settled, 0, sizeof self->settled);
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        prices[contract] = truth->contracts[contract].official;
        for (unsigned account = 0; account < MODEL_ACCOUNTS; account++)
            self->settled[contract].was_held[account] = model_count_lots(&truth->lots[account][contract]) > 0;
    }
    for (unsigned account = 0; account < MODEL_ACCOUNTS; account++) {
        self->accounts[account].carried = model_equity(truth, account, prices);
        self->accounts[account].knows_carried = was_equal;
        self->accounts[account].is_adjusted = !was_equal;
    }
    if (core_trading_day(partition_core(self->books)) != model_date(truth->day))
        sim_fail(self->world, "the settlement opened another day than %u", model_date(truth->day));
}

static void take_act(audit *self, const bus_record *record, bool was_equal)
{
    const record_act *head = bus_record_data(record);
    bool amends = head->flags & ACT_AMEND;
    sim_count(self->world, record->type == RECORD_APPLY ? EVENT_APPLY : amends ? EVENT_AMENDMENT : EVENT_SETTLEMENT);
    if (record->type == RECORD_SETTLEMENT && !amends)
        end_day(self, head, was_equal);
    const record_member *member;
    size_t size = head->staged_bytes + record->length - sizeof *head;
    for (size_t offset = 0; (member = record_group_next(self->members, size, &offset));)
        take(self, member->type, member + 1);
}

/* A new primary's clock may differ from the last one's, and no record can say by how much. */
static void follow_clock(audit *self, const bus_record *record)
{
    int64_t error_ns = host_clocks_error_of(self->clocks, record->time_ns);
    if (error_ns != self->clock_error_ns && record->type != RECORD_CLOCK_STEP)
        forget_rates(self);
    self->clock_error_ns = error_ns;
}

static void check_stale_day(const audit *self)
{
    bool is_stale = self->has_new_rules && model_trading_day(self->record->time_ns) > self->truth->day;
    if (is_stale != (audit_problems(self) >> PROBLEM_STALE_DAY & 1))
        sim_fail(self->world, "the day is %s, and the status says otherwise", is_stale ? "stale" : "right");
}

void audit_apply(audit *self, const bus_record *record)
{
    const record_act *head = bus_record_data(record);
    bool is_operators = record_is_operators(record->type), is_blunder = record->producer == PRODUCER_BLUNDERS;
    self->record = record;
    follow_clock(self, record);
    if (record->type == RECORD_PART || record_is_act(record->type))
        memcpy(self->members + head->staged_bytes, head + 1, record->length - sizeof *head);
    bool was_equal = record->type == RECORD_SETTLEMENT && audit_is_quiet(self) && !audit_compare(self).kind;
    self->may_alarm |= record->type == RECORD_SETTLEMENT;
    /* A record's time alone changes the state when it goes back. Digests are dear, so most acts go without. */
    bool is_watched = is_operators && (is_blunder || record->sequence % 4 == 0) &&
                      record->time_ns >= partition_trading_time(self->books);
    uint64_t digest = is_watched ? books_digest(self->books) : 0;

    int result = partition_apply(self->books, record);
    if (is_operators || result < 0)
        sim_note(self->world, "%s from producer %u gives %d: %s", partition_record_name(record->type), record->producer,
                 result, partition_result(self->books));
    if (partition_fault(self->books))
        sim_fail(self->world, "the partition has stopped: %s", partition_result(self->books));
    if (result == 0 && is_operators && is_blunder)
        sim_fail(self->world, "a blunder was taken: %s", partition_result(self->books));
    if (result < 0 && is_watched && digest != books_digest(self->books))
        sim_fail(self->world, "a refusal changed the state: %s", partition_result(self->books));
    if (result < 0 && is_watched)
        sim_count(self->world, EVENT_REFUSAL);
    if (result == 0 && record_is_act(record->type))
        take_act(self, record, was_equal);
    else if (result == 0)
        take(self, record->type, head);
    if (result == 0 && record->producer == PRODUCER_MENDS)
        sim_count(self->world, EVENT_MEND);
    if (is_operators)
        check_stale_day(self);
    audit_check_books(self);
}
