/* The trading day: marks while it lasts, and settlement at its end. */
#include "base/number.h"
#include "trade/state/counter/orders.h"

static bool price_update(const listing *contract, int64_t *known, int64_t price)
{
    bool changed = listing_takes_price(contract, price) && price != *known;
    if (changed)
        *known = price;
    return changed;
}

int core_mark(core *self, const core_stamp *stamp, const record_mark *mark)
{
    (void)stamp;
    listing *contract = core_named_listing(self, mark->symbol);
    if (!contract)
        return -ENOENT;
    if (mark->trading_day != 0 && mark->trading_day != self->kept.trading_day) {
        if (!calendar_is_date(mark->trading_day))
            return core_refuse(self, -EINVAL, "the mark's trading day, %u, is no date", mark->trading_day);
        if (mark->trading_day < self->kept.trading_day)
            return 0;
        if (self->kept.trading_day == 0)
            self->kept.trading_day = mark->trading_day;
    }
    listing_prices *prices = &contract->kept;
    if (mark->upper_limit <= 0 || mark->lower_limit <= mark->upper_limit) {
        price_update(contract, &prices->upper_limit, mark->upper_limit);
        price_update(contract, &prices->lower_limit, mark->lower_limit);
    }
    bool moved = price_update(contract, &prices->last, mark->last);
    if (price_update(contract, &prices->pre_settle, mark->pre_settle) || moved)
        core_revalue_holders(self, contract);
    return 0;
}

int core_set_trading_day(core *self, const core_stamp *stamp, const record_trading_day *record)
{
    (void)stamp;
    if (!calendar_is_date(record->trading_day))
        return core_refuse(self, -EINVAL, "%u is not a date of the form YYYYMMDD", record->trading_day);
    if (self->kept.trading_day != 0 && self->kept.trading_day != record->trading_day)
        return core_refuse(self, -EEXIST, "the trading day is %u, and only settling moves it on",
                           self->kept.trading_day);
    self->kept.trading_day = record->trading_day;
    core_say(self, "the trading day is %u", record->trading_day);
    return 0;
}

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

static bool listing_is_held(const listing *contract)
{
    for (const holding *held = contract->holders; held; held = held->next_holder)
        if (holding_has_lots(held))
            return true;
    return false;
}

static int settle_check(core *self, const record_settle *record, uint32_t *next_day)
{
    const core_tables *tables = &self->tables;
    uint32_t today = self->kept.trading_day;
    *next_day = record->next_trading_day;
    if (*next_day == 0 && today == 0)
        return core_refuse(self, -EINVAL, "no trading day is known yet, so name the next one");
    if (*next_day == 0)
        *next_day = calendar_next_trading_day(&self->holidays, today);
    if (!calendar_is_date(*next_day) || record->flags > SETTLE_AT_LAST_PRICE)
        return core_refuse(self, -EINVAL, "cannot settle into %u with flags %u", *next_day, record->flags);
    if (*next_day <= today)
        return core_refuse(self, -EALREADY, "the trading day is already %u, so %u cannot be next", today, *next_day);
    for (uint32_t i = 0; i < tables->listing_count && !(record->flags & SETTLE_AT_LAST_PRICE); i++)
        if (!tables->listings[i].kept.settle && listing_is_held(&tables->listings[i]))
            return core_refuse(self, -ENODATA, "%s is held and has no settlement price",
                               tables->listings[i].terms.symbol);
    for (uint32_t i = 0; i < tables->account_count; i++)
        if (!money_within(tables->accounts[i].funds.balance, SUM_MAX))
            return core_refuse(self, -EOVERFLOW, "the balance of %s is too large to carry", tables->accounts[i].id);
    return 0;
}

static void orders_expire(core *self, ledger *account, int64_t time_ns)
{
    while (account->working.next != &account->working) {
        core_order *order = order_of_link(account->working.next);
        if (!order_is_resting(order))
            core_raise_alarm(self, time_ns, ALARM_MISSING_FILL,
                             &(venue_report){.order_id = order->kept.id,
                                             .lots = order->kept.open,
                                             .kind = VENUE_CANCELLED,
                                             .exchange = order->holding->listing->terms.exchange});
        order->kept.reason = TW_REASON_EXPIRED;
        core_move_order(self, order, TW_CANCELLED, 0);
        core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
    }
}

/* Returns whether the price had to be guessed. The new day's price limits come with its first mark. */
static bool listing_settle(const core *self, listing *contract)
{
    listing_prices *prices = &contract->kept;
    bool guessed = !prices->settle && listing_is_held(contract);
    int64_t price = prices->settle;
    if (guessed)
        price = prices->last ? prices->last : prices->last_fill ? prices->last_fill : prices->pre_settle;
    *prices = (listing_prices){.last = price, .pre_settle = price};
    core_revalue_holders(self, contract);
    return guessed;
}

static void holding_roll(core *self, holding *held)
{
    for (unsigned side = 0; side < SIDES; side++) {
        const position_side *position = &held->sides[side];
        int32_t lots = side_lots(position);
        core_take_lots(self, held, side, position->today, position->yesterday);
        if (lots > 0)
            core_add_yesterday(held, side, lots, held->listing->kept.pre_settle);
    }
    core_revalue(self, held);
    memset(&held->usage.kept, 0, sizeof held->usage.kept);
    memset(&held->book->usage.kept, 0, sizeof held->book->usage.kept);
}

static void ledger_roll(core *self, ledger *account, int64_t time_ns)
{
    ledger_kept *kept = &account->kept;
    kept->previous_balance = account->funds.balance;
    kept->deposits = kept->closed_profit = kept->fees = kept->repeats = 0;
    account->tally.kept = account->group->tally.kept = (tally_counts){0};
    for (holding *held = account->holdings; held; held = held->next_of_account)
        holding_roll(self, held);
    core_sum_funds(self, account);
    core_report_positions(self, account, time_ns, 0);
}

int core_settle(core *self, const core_stamp *stamp, const record_settle *record)
{
    core_tables *tables = &self->tables;
    uint32_t next_day, guessed = 0, expired = tables->working_orders;
    TRY(settle_check(self, record, &next_day));
    for (uint32_t i = 0; i < tables->account_count; i++)
        orders_expire(self, &tables->accounts[i], stamp->time_ns);
    for (uint32_t i = 0; i < tables->listing_count; i++)
        guessed += listing_settle(self, &tables->listings[i]);
    self->kept.trading_day = next_day;
    self->kept.days_settled++;
    for (uint32_t i = 0; i < tables->account_count; i++)
        ledger_roll(self, &tables->accounts[i], stamp->time_ns);
    core_say(self,
             "settled, and the trading day is now %u; orders expired: %u; instruments settled at their last price: %u",
             next_day, expired, guessed);
    return 0;
}
