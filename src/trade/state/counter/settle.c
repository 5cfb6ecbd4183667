/* The end of a trading day: orders expire, lots are marked and carried, and what is dead gives its room back. */
#include "base/number.h"
#include "trade/state/counter/orders.h"
#include "trade/state/counter/rates.h"

int core_set_settle_price(core *self, const core_stamp *stamp, const record_settle_price *record)
{
    (void)stamp;
    listing *contract = core_named_listing(self, record->symbol);
    if (!contract)
        return -ENOENT;
    char price[DECIMAL_TEXT_MAX];
    decimal_format(price, record->price, PRICE_DECIMALS, 0);
    if (!listing_takes_price(contract, record->price))
        return core_refuse(self, -ERANGE, "%s cannot settle at %s", contract->terms.symbol, price);
    contract->kept.settle = record->price;
    core_say(self, "%s will settle at %s", contract->terms.symbol, price);
    return 0;
}

void core_forget_settle_prices(core *self)
{
    for (uint32_t i = 0; i < self->tables.listing_count; i++)
        self->tables.listings[i].kept.settle = 0;
}

bool core_day_goes_on(const core *self, const listing *contract, int64_t time_ns)
{
    if (contract->terms.day_hours == DAY_HOURS_ALWAYS)
        return false;
    market_state market = calendar_market(&self->holidays, &contract->terms, time_ns);
    return calendar_trading_day(&self->holidays, market.open ? time_ns : market.until_ns) <= self->kept.trading_day;
}

int core_check_end_of_day(core *self, uint32_t next_day, bool at_last_price)
{
    const core_tables *tables = &self->tables;
    uint32_t today = self->kept.trading_day;
    if (!calendar_is_date(next_day))
        return core_refuse(self, -EINVAL, "cannot settle into %u, which is no date", next_day);
    if (next_day <= today)
        return core_refuse(self, -EALREADY, "the trading day is already %u, so %u cannot be next", today, next_day);
    for (uint32_t i = 0; i < tables->listing_count && !at_last_price; i++)
        if (!tables->listings[i].kept.settle && listing_is_held(&tables->listings[i]))
            return core_refuse(self, -ENODATA, "%s is held and has no settlement price",
                               tables->listings[i].terms.symbol);
    for (uint32_t i = 0; i < tables->account_count; i++)
        if (!money_within(ledger_funds(self, &tables->accounts[i])->balance, SUM_MAX))
            return core_refuse(self, -EOVERFLOW, "the balance of %s is too large to carry", tables->accounts[i].id);
    return 0;
}

/* An exchange drops its orders at its close. Where it is still open, it has to be told. */
static void orders_expire(core *self, const core_stamp *stamp, ledger *account)
{
    while (account->working.next != &account->working) {
        core_order *order = order_of_link(account->working.next);
        const instrument *terms = &order->holding->listing->terms;
        if (!order_is_resting(order))
            core_raise_alarm(self, stamp->time_ns, ALARM_MISSING_FILL,
                             &(venue_report){.order_id = order->kept.id,
                                             .lots = order->kept.open,
                                             .kind = VENUE_CANCELLED,
                                             .exchange = terms->exchange});
        else if (core_has_rules(self, RULES_0_2) &&
                 (!self->kept.settings.check_hours || calendar_market(&self->holidays, terms, stamp->time_ns).open))
            order_send_cancel(self, order, stamp->epoch, stamp->time_ns, 0);
        order->holding->has_expired_order = core_has_rules(self, RULES_0_2);
        order->kept.reason = TW_REASON_EXPIRED;
        core_move_order(self, order, TW_CANCELLED, 0);
        core_report_order(self, order, TW_REPORT_ORDER, stamp->time_ns, 0);
    }
}

int64_t listing_settlement_price(const listing *contract)
{
    const listing_kept *prices = &contract->kept;
    if (prices->settle || !listing_is_held(contract))
        return prices->settle;
    return prices->last         ? prices->last
           : prices->last_fill  ? prices->last_fill
           : prices->pre_settle ? prices->pre_settle
                                : prices->reference;
}

/* The new day's limits come with its first mark, unless the instruments file has them for this very price. */
static void listing_carry_prices(const core *self, listing *contract, int64_t price)
{
    listing_kept *prices = &contract->kept;
    prices->settled.price = price;
    prices->settled.bounds = prices->reference ? contract->bounds : (price_bounds){0, INT64_MAX};
    prices->settled.multiplier = contract->terms.multiplier;
    prices->settled.was_held = listing_is_held(contract);
    prices->reference = price ? price : prices->reference;
    prices->is_priced_today = prices->has_listed_limits = false;
    if (prices->reference == prices->listed.pre_settle)
        core_take_listed_prices(self, contract);
}

/* Returns whether the price had to be guessed. */
static bool listing_settle(const core *self, listing *contract)
{
    listing_kept *prices = &contract->kept;
    bool guessed = !prices->settle && listing_is_held(contract);
    int64_t price = listing_settlement_price(contract);
    prices->upper_limit = prices->lower_limit = prices->last_fill = prices->settle = 0;
    prices->last = prices->pre_settle = price;
    if (core_has_rules(self, RULES_0_2))
        listing_carry_prices(self, contract, price);
    core_bound_prices(self, contract);
    core_revalue_holders(self, contract);
    return guessed;
}

static void holding_roll(core *self, holding *held)
{
    int64_t price = held->listing->kept.pre_settle;
    for (unsigned side = 0; side < SIDES; side++) {
        const position_side *position = &held->sides[side];
        int32_t lots = side_lots(position);
        core_take_lots(self, held, side, position->today, position->yesterday);
        if (lots > 0)
            core_add_yesterday(held, side, lots, price);
        if (core_has_rules(self, RULES_0_2))
            held->carried[side] = (carried_side){.settled_lots = lots};
    }
    core_revalue(self, held);
    held->messages = (message_tally){0};
    memset(&held->usage.kept, 0, sizeof held->usage.kept);
    memset(&held->book->usage.kept, 0, sizeof held->book->usage.kept);
}

/* The rates go on counting, since a second can span a settlement. */
static void ledger_roll(core *self, ledger *account)
{
    ledger_kept *kept = &account->kept;
    kept->previous_balance = ledger_funds(self, account)->balance;
    kept->barred &= ~(uint32_t)BARRED_LIQUIDATING;
    kept->deposits = kept->closed_profit = kept->fees = kept->repeats = 0;
    account->tally.kept = account->group->tally.kept = (tally_counts){0};
    for (holding *held = account->holdings; held; held = held->next_of_account)
        holding_roll(self, held);
    core_sum_funds(self, account);
    if (kept->barred & BARRED_CLOSED && account->funds.balance == 0 && account->lots == 0)
        kept->barred = BARRED_CLOSED | BARRED_RETIRED;
}

/* A table of holdings that was three quarters full doubles, so that a busier tomorrow still fits. */
static int tables_renew(core *self, int64_t time_ns)
{
    core_tables *tables = &self->tables;
    core_capacity sizes = tables->capacity;
    for (uint32_t i = 0; i < tables->listing_count; i++)
        core_take_pending_terms(self, &tables->listings[i]);
    core_sweep_windows(self, time_ns);
    if (4 * tables->holding_count > 3 * sizes.holdings)
        sizes.holdings = MIN(2 * sizes.holdings, HOLDINGS_MAX);
    return core_repack(self, sizes, REPACK_LIVE);
}

int core_end_day(core *self, const core_stamp *stamp, uint32_t next_day)
{
    core_tables *tables = &self->tables;
    uint32_t guessed = 0, expired = tables->working_orders;
    if (self->sink.day_ends)
        self->sink.day_ends(self->sink.context);
    for (uint32_t i = 0; i < tables->account_count; i++)
        orders_expire(self, stamp, &tables->accounts[i]);
    for (uint32_t i = 0; i < tables->listing_count; i++)
        guessed += listing_settle(self, &tables->listings[i]);
    for (uint32_t i = 0; i < tables->account_count && self->message_fees.count; i++)
        core_charge_messages(self, &tables->accounts[i]);
    if (self->sink.day_settled)
        self->sink.day_settled(self->sink.context);
    self->kept.settled_day = core_has_rules(self, RULES_0_2) ? self->kept.trading_day : 0;
    self->kept.trading_day = next_day;
    self->kept.days_settled++;
    core_forget_gates(self);
    for (uint32_t i = 0; i < tables->account_count; i++)
        ledger_roll(self, &tables->accounts[i]);
    if (core_has_rules(self, RULES_0_2))
        TRY(tables_renew(self, stamp->time_ns));
    for (uint32_t i = 0; i < tables->account_count; i++)
        if (!(tables->accounts[i].kept.barred & BARRED_RETIRED))
            core_report_positions(self, &tables->accounts[i], stamp->time_ns, 0);
    core_say(self,
             "settled, and the trading day is now %u; orders expired: %u; instruments settled at their last price: %u",
             next_day, expired, guessed);
    return 0;
}

/* A replay's or a scenario's, whose prices and days are its own. settlement.c has an operator's. */
int core_settle(core *self, const core_stamp *stamp, const record_settle *record)
{
    uint32_t today = self->kept.trading_day, next_day = record->next_trading_day;
    if (next_day == 0 && today != 0)
        next_day = calendar_next_trading_day(&self->holidays, today);
    int result = next_day == 0 ? core_refuse(self, -EINVAL, "no trading day is known yet, so name the next one")
                 : record->flags > SETTLE_AT_LAST_PRICE
                     ? core_refuse(self, -EINVAL, "cannot settle with flags %u", record->flags)
                     : core_check_end_of_day(self, next_day, record->flags);
    if (result < 0 && core_has_rules(self, RULES_0_2))
        core_forget_settle_prices(self);
    return result < 0 ? result : core_end_day(self, stamp, next_day);
}
