#include "sim/operator.h"

#include <stdio.h>

#define PRICE(yuan) ((yuan)*TW_PRICE_SCALE)
#define SEND(producer, type, record) send_record(self, producer, type, &(record), sizeof(record))
#define ADD(type, member) add_member(self, type, &(member), sizeof(member))

enum { PART_BYTES = 320 }; /* so that most acts have several parts */

static uint32_t below(const sim_operator *self, uint32_t bound)
{
    return (uint32_t)random_below(sim_random(self->check->world), bound);
}

static bool chance(const sim_operator *self, unsigned percent)
{
    return below(self, 100) < percent;
}

static const core *counter_of(const sim_operator *self)
{
    return partition_core(self->check->books);
}

static void send_record(sim_operator *self, uint32_t producer, unsigned type, const void *data, size_t length)
{
    operator_record *record = &self->records[self->count++];
    *record = (operator_record){producer, (uint16_t)type, (uint16_t)length, {0}};
    memcpy(record->data, data, length);
}

static void add_member(sim_operator *self, unsigned type, const void *data, size_t length)
{
    record_member member = {(uint16_t)type, (uint16_t)length, 0};
    memcpy(mempcpy(self->members + self->size, &member, sizeof member), data, length);
    self->size += sizeof member + length;
}

static void run_dry(sim_operator *self, unsigned type, const record_act *head)
{
    uint64_t digest = books_digest(self->primary);
    partition_check_act(self->primary, type, &(core_act){*head, self->members, self->size}, self->wall_ns);
    if (digest != books_digest(self->primary))
        sim_fail(self->check->world, "a dry run changed the state: %s", partition_result(self->primary));
}

/* It goes whatever the dry run says, as it would if the state changed in between. Now and then a part is lost. */
static void send_act(sim_operator *self, uint32_t producer, unsigned type, record_act head)
{
    struct {
        record_act head;
        char members[PART_BYTES - sizeof head];
    } record;
    if (chance(self, 15))
        run_dry(self, type, &head);
    for (size_t start = 0, size;; start += size) {
        size = sizeof record.members - 8 * (size_t)below(self, 20);
        size = MIN(size, self->size - start);
        record.head = head;
        record.head.staged_bytes = start;
        memcpy(record.members, self->members + start, size);
        bool is_last = start + size == self->size;
        if (!is_last && start > 0 && chance(self, 3))
            producer = PRODUCER_BLUNDERS;
        else
            send_record(self, producer, is_last ? type : RECORD_PART, &record, sizeof head + size);
        if (is_last)
            break;
    }
    self->size = 0;
}

static void send_change(sim_operator *self, uint32_t producer)
{
    send_act(self, producer, RECORD_APPLY, (record_act){.revision = partition_revision(self->check->books)});
}

instrument operator_terms(unsigned contract)
{
    const int64_t per_fen = TW_PRICE_SCALE / TW_MONEY_SCALE;
    instrument terms = {.product = "ru",
                        .multiplier = MODEL_MULTIPLIER,
                        .max_order_lots = 500,
                        .price_tick = PRICE(5),
                        .long_margin = RATE_SCALE / 10,
                        .short_margin = RATE_SCALE / 10,
                        .fees = {[FEE_OPEN].by_lot = model_fee(DEAL_OPEN) * per_fen,
                                 [FEE_CLOSE].by_lot = model_fee(DEAL_CLOSE_YESTERDAY) * per_fen,
                                 [FEE_CLOSE_TODAY].by_lot = model_fee(DEAL_CLOSE_TODAY) * per_fen}};
    memcpy(terms.symbol, model_symbol(contract), sizeof terms.symbol);
    return terms;
}

static bool is_known(const sim_operator *self, unsigned contract)
{
    return core_find_instrument(counter_of(self), model_symbol(contract)) >= 0;
}

static record_contract draw_contract(const sim_operator *self, unsigned contract)
{
    const model *truth = self->check->truth;
    record_contract record = {operator_terms(contract), .listing = {TW_NO_PRICE, TW_NO_PRICE, TW_NO_PRICE, 0, 0, {0}}};
    int index = core_find_instrument(counter_of(self), record.terms.symbol);
    if (index >= 0)
        core_get_contract(counter_of(self), (uint32_t)index, &record);
    record.terms.long_margin = record.terms.short_margin = RATE_SCALE / 100 * (5 + below(self, 20));
    if (index >= 0 && chance(self, 40))
        record.flags = CONTRACT_AT_SETTLEMENT;
    if (record.flags && chance(self, 30))
        record.terms.price_tick = PRICE(6) - record.terms.price_tick;
    record.listing.pre_settle = chance(self, 50) ? PRICE(truth->contracts[contract].official) : TW_NO_PRICE;
    record.listing.expire_date = chance(self, 40) ? model_date(truth->day + (int32_t)below(self, 3)) : 0;
    record.listing.is_suspended = chance(self, 10);
    return record;
}

static void add_account_terms(sim_operator *self, const char *id)
{
    record_account_terms terms = {.secret_mark = UINT64_C(1) << 48 | below(self, 2)};
    snprintf(terms.id, sizeof terms.id, "%s", id);
    snprintf(terms.owner, sizeof terms.owner, "%.*s", (int)below(self, 3), "OO");
    terms.flags = below(self, 2);
    for (unsigned limit = 0; limit < LIMIT_COUNT; limit++)
        terms.limits[limit] = LIMIT_INHERIT;
    ADD(RECORD_ACCOUNT_TERMS, terms);
}

/* Guests open and close accounts, and never trade. */
static void add_guest(sim_operator *self)
{
    record_account guest = {.id = {'G', (char)('0' + below(self, GUESTS))}};
    guest.cash = below(self, 2);
    core_account first = {.is_closed = true};
    if (core_account_count(counter_of(self)) > MODEL_ACCOUNTS)
        core_get_account(counter_of(self), MODEL_ACCOUNTS, &first);
    if (!first.is_closed && chance(self, 80))
        memcpy(guest.id, first.id, sizeof guest.id);
    else if (first.id[0] && !first.is_retired && chance(self, 80))
        return;
    if (core_find_account(counter_of(self), guest.id) < 0) {
        ADD(RECORD_ACCOUNT, guest);
        add_account_terms(self, guest.id);
    } else {
        ADD(RECORD_CLOSE_ACCOUNT, guest.id);
    }
}

static void change_reference(sim_operator *self)
{
    core_status status;
    core_get_brief_status(counter_of(self), &status);
    status.capacity.orders = MIN(status.capacity.orders + 8, self->venue.max_working / 2);
    status.settings.margin_basis = (uint8_t)(chance(self, 70) ? MARGIN_AT_LAST : below(self, MARGIN_BASES));
    status.settings.freeze_basis = (uint8_t)below(self, FREEZE_BASES);
    if (chance(self, 5))
        ADD(RECORD_CAPACITY, status.capacity);
    if (chance(self, 10))
        ADD(RECORD_SETTINGS, status.settings);
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        record_contract record = draw_contract(self, contract);
        if (chance(self, 25))
            ADD(RECORD_CONTRACT, record);
        else if (is_known(self, contract) && chance(self, 8))
            ADD(RECORD_DELIST, record.terms.symbol);
    }
    if (chance(self, 25))
        add_account_terms(self, model_account_id(below(self, MODEL_ACCOUNTS)));
    if (chance(self, 70))
        add_guest(self);
    venue_settings venue = self->venue;
    venue.pace_per_s = 100 * below(self, 2);
    if (chance(self, 5))
        ADD(RECORD_VENUE, venue);
    bool blunders = chance(self, 12);
    if (blunders)
        add_account_terms(self, "nobody");
    send_change(self, blunders ? PRODUCER_BLUNDERS : PRODUCER_PRIMARY);
}

static void add_price(sim_operator *self, const char *symbol, int64_t price)
{
    record_settle_price given = {.price = PRICE(price)};
    snprintf(given.symbol, sizeof given.symbol, "%s", symbol);
    ADD(RECORD_SETTLE_PRICE, given);
}

static void settle(sim_operator *self)
{
    const model *truth = self->check->truth;
    if (chance(self, 85))
        host_clocks_wait_until(self->clocks, model_moment(truth->day, 16));
    int32_t next_day = MAX(model_weekday_from(truth->day + 1), model_trading_day(host_clocks_true_ns(self->clocks)));
    record_act head = {.next_trading_day = chance(self, 70) ? model_date(next_day) : 0};
    head.flags = chance(self, 15) ? ACT_FORCE : 0;
    head.flags |= chance(self, 15) ? ACT_AT_LAST_PRICE : 0;
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        int64_t price = model_closing_price(truth, contract);
        if (is_known(self, contract) && !chance(self, 5))
            add_price(self, model_symbol(contract),
                      chance(self, 92)   ? price
                      : chance(self, 50) ? price + 9
                                         : price / 10);
    }
    unsigned blunder = below(self, 20);
    if (blunder == 0)
        add_price(self, "ru1091", 1000);
    else if (blunder == 1)
        head = (record_act){.next_trading_day = model_date(truth->day + 12 - (truth->day + 3) % 7)}; /* a Saturday */
    else if (blunder == 2)
        head.next_trading_day = model_date(truth->day);
    send_act(self, blunder < 3 ? PRODUCER_BLUNDERS : PRODUCER_PRIMARY, RECORD_SETTLEMENT, head);
}

static void amend(sim_operator *self)
{
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        int64_t official = self->check->truth->contracts[contract].official;
        if (is_known(self, contract) && chance(self, 70))
            add_price(self, model_symbol(contract), official + (chance(self, 15) ? 7 : 0));
    }
    send_act(self, PRODUCER_PRIMARY, RECORD_SETTLEMENT, (record_act){.flags = ACT_AMEND});
}

static void wait_for_morning(sim_operator *self)
{
    int32_t day = self->check->truth->day;
    host_clocks_wait_until(self->clocks, model_moment(chance(self, 12) ? day + 1 : day, 10));
}

static void book_outside_trade(sim_operator *self)
{
    fake_exchange *exchange = self->check->exchange;
    deal terms = fake_exchange_draw_deal(exchange);
    record_trade record = {.terms = deal_to_request(&terms), .flags = below(self, 2)};
    memcpy(record.account, model_account_id(terms.account), sizeof record.account);
    snprintf(record.trade_id, sizeof record.trade_id, "T%td", fake_exchange_add_trade(exchange) - exchange->trades);
    bool blunders = chance(self, 20);
    record.terms.price += blunders; /* off the tick */
    SEND(blunders ? PRODUCER_BLUNDERS : PRODUCER_PRIMARY, RECORD_TRADE, record);
}

/* The exchange has busted it by phone. */
static void bust(sim_operator *self)
{
    fake_exchange *exchange = self->check->exchange;
    const fake_trade *trade = fake_exchange_draw_trade(exchange);
    record_bust record = {.account = "A", .trade_id = "unheard-of"};
    bool is_meant = trade && audit_is_quiet(self->check) && !(trade->order && trade->order->open);
    if (is_meant) {
        memcpy(record.account, model_account_id(trade->terms.account), sizeof record.account);
        memset(record.trade_id, 0, sizeof record.trade_id);
        snprintf(record.trade_id, sizeof record.trade_id, "T%td", trade - exchange->trades);
    }
    if (is_meant || chance(self, 20))
        SEND(is_meant ? PRODUCER_PRIMARY : PRODUCER_BLUNDERS, RECORD_BUST, record);
}

static record_adjust true_lots(const sim_operator *self, unsigned account, unsigned contract)
{
    const model *truth = self->check->truth;
    record_adjust record = {.price = PRICE(truth->contracts[contract].market)};
    memcpy(record.account, model_account_id(account), sizeof record.account);
    memcpy(record.symbol, model_symbol(contract), sizeof record.symbol);
    memcpy(record.today, truth->lots[account][contract].today, sizeof record.today);
    memcpy(record.yesterday, truth->lots[account][contract].yesterday, sizeof record.yesterday);
    return record;
}

static void adjust_wrongly(sim_operator *self)
{
    unsigned account = below(self, MODEL_ACCOUNTS);
    record_adjust record = true_lots(self, account, below(self, MODEL_CONTRACTS));
    int32_t *lots = chance(self, 50) ? record.today : record.yesterday, wanted = (int32_t)below(self, 6) - 3;
    lots[below(self, 2)] = wanted;
    SEND(wanted < ADJUST_KEEP ? PRODUCER_BLUNDERS : PRODUCER_PRIMARY, RECORD_ADJUST, record);
}

static void deposit(sim_operator *self)
{
    bool blunders = chance(self, 20);
    record_deposit record = {.amount = blunders ? -2 * (int64_t)MODEL_CASH : (int64_t)below(self, 100000) - 50000};
    memcpy(record.account, model_account_id(below(self, MODEL_ACCOUNTS)), sizeof record.account);
    SEND(blunders ? PRODUCER_BLUNDERS : PRODUCER_PRIMARY, RECORD_DEPOSIT, record);
}

/* A closed account gives its slot back only once it is empty. */
static void pay_guests_out(sim_operator *self)
{
    for (uint32_t index = MODEL_ACCOUNTS; index < core_account_count(counter_of(self)); index++) {
        core_account guest;
        core_get_account(counter_of(self), index, &guest);
        record_deposit record = {.amount = -guest.funds.balance};
        memcpy(record.account, guest.id, sizeof record.account);
        if (guest.is_closed && record.amount)
            SEND(PRODUCER_PRIMARY, RECORD_DEPOSIT, record);
    }
}

static void set_limit(sim_operator *self)
{
    record_limit record = {.value = chance(self, 20) ? LIMIT_OFF : 2 + below(self, 8)};
    record.scope = chance(self, 85) ? SCOPE_ACCOUNT : SCOPE_GROUP;
    record.limit = chance(self, 70) ? LIMIT_ORDERS_PER_SECOND : LIMIT_CANCELS_PER_SECOND;
    memcpy(record.id, model_account_id(below(self, MODEL_ACCOUNTS)), sizeof record.id);
    SEND(PRODUCER_PRIMARY, RECORD_LIMIT, record);
}

static void cancel_all(sim_operator *self)
{
    SEND(PRODUCER_PRIMARY, RECORD_CANCEL_ALL, (record_target){""});
}

/* Of one account, or of all. */
static void bar(sim_operator *self)
{
    record_target record = {""};
    if (chance(self, 60))
        memcpy(record.account, model_account_id(below(self, MODEL_ACCOUNTS)), sizeof record.account);
    SEND(PRODUCER_PRIMARY, chance(self, 50) ? RECORD_HALT : RECORD_CLOSE_ONLY, record);
}

static bool resume(sim_operator *self)
{
    unsigned before = self->count;
    if (self->check->bar)
        SEND(PRODUCER_PRIMARY, RECORD_RESUME, (record_target){""});
    for (unsigned account = 0; account < MODEL_ACCOUNTS; account++) {
        record_target record;
        memcpy(record.account, model_account_id(account), sizeof record.account);
        if (self->check->accounts[account].bar || self->check->accounts[account].is_liquidated)
            SEND(PRODUCER_PRIMARY, RECORD_RESUME, record);
    }
    return self->count > before;
}

static void order_for_account(sim_operator *self)
{
    deal terms = fake_exchange_draw_deal(self->check->exchange);
    record_operator_order record = {.terms = deal_to_request(&terms)};
    memcpy(record.account, model_account_id(terms.account), sizeof record.account);
    if (self->check->exchange->forced_count < SIM_FORCED_MAX / 2)
        SEND(PRODUCER_PRIMARY, RECORD_OPERATOR_ORDER, record);
}

static void cancel_for_account(sim_operator *self)
{
    unsigned account = below(self, MODEL_ACCOUNTS);
    record_operator_cancel record = {.order = self->check->accounts[account].last_order};
    memcpy(record.account, model_account_id(account), sizeof record.account);
    SEND(PRODUCER_PRIMARY, RECORD_OPERATOR_CANCEL, record);
}

/* No account here runs short of money, so he chooses the closes himself. Now and then he gives up half way. */
static void liquidate(sim_operator *self)
{
    deal terms = fake_exchange_draw_deal(self->check->exchange);
    for (int tries = 0; tries < 8 && terms.kind == DEAL_OPEN; tries++)
        terms = fake_exchange_draw_deal(self->check->exchange);
    liquidation_query query = {.ticks = 1};
    memcpy(query.account, model_account_id(terms.account), sizeof query.account);
    liquidation_plan plan;
    uint64_t digest = books_digest(self->primary);
    int result = partition_plan_liquidation(self->primary, &query, self->wall_ns, &plan);
    if (digest != books_digest(self->primary))
        sim_fail(self->check->world, "a liquidation's plan changed the state");
    if (result < 0 || self->check->exchange->forced_count >= SIM_FORCED_MAX / 2)
        return;
    record_liquidate record = {.guard = plan.guard, .ticks = query.ticks, .step = LIQUIDATE_CANCEL};
    memcpy(record.account, query.account, sizeof record.account);
    SEND(PRODUCER_PRIMARY, RECORD_LIQUIDATE, record);
    record.step = terms.kind == DEAL_OPEN ? LIQUIDATE_WITHDRAW : LIQUIDATE_CLOSE;
    if (terms.kind != DEAL_OPEN)
        record.closes[record.close_count++] = deal_to_request(&terms);
    if (chance(self, 85))
        SEND(PRODUCER_PRIMARY, RECORD_LIQUIDATE, record);
}

static void upgrade(sim_operator *self)
{
    if (!self->check->has_new_rules)
        SEND(PRODUCER_PRIMARY, RECORD_RULES, (record_rules){.rules = RULES_NEWEST});
}

void operator_do_something(sim_operator *self)
{
    static const struct {
        void (*act)(sim_operator *self);
        uint32_t weight;
    } acts[] = {
        {change_reference, 22},
        {settle, 16},
        {amend, 6},
        {wait_for_morning, 6},
        {book_outside_trade, 8},
        {bust, 8},
        {adjust_wrongly, 3},
        {deposit, 5},
        {set_limit, 10},
        {upgrade, 6},
        {pay_guests_out, 8},
        {cancel_all, 2},
        {bar, 6},
        {order_for_account, 5},
        {cancel_for_account, 4},
        {liquidate, 5},
    };
    uint32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(acts); i++)
        total += acts[i].weight;
    size_t at = 0;
    for (uint32_t draw = below(self, total); draw >= acts[at].weight; at++)
        draw -= acts[at].weight;
    acts[at].act(self);
}

static void mend(sim_operator *self, const difference *found)
{
    record_deposit money = {.amount = found->missing};
    memcpy(money.account, model_account_id(found->account), sizeof money.account);
    record_adjust lots = true_lots(self, found->account, found->contract);
    if (found->kind == BOOKS_OTHER_MONEY) {
        SEND(PRODUCER_MENDS, RECORD_DEPOSIT, money);
    } else if (is_known(self, found->contract)) {
        SEND(PRODUCER_MENDS, RECORD_ADJUST, lots);
    } else {
        record_contract contract = draw_contract(self, found->contract);
        ADD(RECORD_CONTRACT, contract);
        send_change(self, PRODUCER_PRIMARY);
    }
}

bool operator_put_right(sim_operator *self)
{
    audit *check = self->check;
    uint64_t problems = audit_problems(check);
    if (problems & 1 << PROBLEM_SESSION && check->exchange->has_restarted) {
        SEND(PRODUCER_PRIMARY, RECORD_VENUE_SESSION, ((record_venue_session){EXCHANGE_SHFE, .flags = SESSION_RESET}));
        return true;
    }
    if (resume(self))
        return true;
    if (!problems_doubt_books(problems) && !check->is_excused)
        return false;
    difference found = audit_compare(check);
    if (!audit_is_quiet(check) || found.kind == BOOKS_UNPRICED)
        return true;
    if (found.kind != BOOKS_EQUAL) {
        mend(self, &found);
        return true;
    }
    check->is_excused = false;
    record_acknowledge record = {partition_alarm_count(check->books), "compared with the exchange"};
    if (problems & 1 << PROBLEM_ALARM)
        SEND(PRODUCER_PRIMARY, RECORD_ACKNOWLEDGE, record);
    if (problems & 1 << PROBLEM_ORDERS_IN_DOUBT) {
        cancel_all(self);
        SEND(PRODUCER_PRIMARY, RECORD_VENUE_SESSION, ((record_venue_session){EXCHANGE_SHFE, .flags = SESSION_RELEASE}));
    }
    return true;
}
