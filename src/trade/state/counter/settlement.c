/* An operator's settlement: the checks that make it hard to get wrong, and amending one that was. */
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "trade/state/counter/orders.h"

static bool is_amendment(const core_act *act)
{
    return act->head.flags & ACT_AMEND;
}

static const char *price_text(char text[DECIMAL_TEXT_MAX], int64_t price)
{
    return decimal_format(text, price, PRICE_DECIMALS, 0);
}

static int price_check(core *self, const core_act *act, const listing *contract, int64_t price)
{
    const listing_kept *prices = &contract->kept;
    const char *symbol = contract->terms.symbol;
    char given[DECIMAL_TEXT_MAX], lowest[DECIMAL_TEXT_MAX], highest[DECIMAL_TEXT_MAX];
    price_text(given, price);
    if (!listing_takes_price(contract, price) ||
        (is_amendment(act) && price > LOT_VALUE_MAX / MAX(prices->settled.multiplier, 1)))
        return core_refuse(self, -ERANGE, "%s cannot settle at %s", symbol, given);
    if (prices->settle && prices->settle != price)
        return core_refuse(self, -EINVAL, "%s is given two prices", symbol);
    if (is_amendment(act) && !self->kept.settled_day)
        return core_refuse(self, -ENODATA, "no settlement under these rules is there to amend");
    price_bounds bounds = is_amendment(act) ? prices->settled.bounds : contract->bounds;
    bool is_bounded = is_amendment(act) ? prices->settled.multiplier != 0 : prices->reference != 0;
    /* One that nobody holds, and whose ticks never come, may have moved any distance since it was last priced. */
    bool matters = is_amendment(act) ? prices->settled.was_held
                                     : prices->is_priced_today || prices->upper_limit || listing_is_held(contract);
    if (is_bounded && matters && !(act->head.flags & ACT_FORCE) && (price < bounds.lowest || price > bounds.highest))
        return core_refuse(self, -ERANGE, "%s at %s is outside the day's range of %s to %s; --force allows that",
                           symbol, given, price_text(lowest, bounds.lowest), price_text(highest, bounds.highest));
    return 0;
}

/* Leaves each price in its contract's `settle`, and gives how many there are. */
static int prices_stage(core *self, const core_act *act)
{
    const record_member *member;
    size_t offset = 0;
    int count = 0;
    core_forget_settle_prices(self);
    for (; (member = record_group_next(act->members, act->size, &offset)); count++) {
        record_settle_price given;
        if (member->type != RECORD_SETTLE_PRICE || member->length != sizeof given)
            break;
        memcpy(&given, member + 1, sizeof given);
        listing *contract = core_named_listing(self, given.symbol);
        if (!contract)
            return -ENOENT;
        TRY(price_check(self, act, contract, given.price));
        contract->kept.settle = given.price;
    }
    return member || offset < act->size ? core_refuse(self, -EBADMSG, "a settlement holds prices, and nothing else")
                                        : count;
}

/* Books that are days behind may leap to the calendar's day. */
static int day_check(core *self, const core_stamp *stamp, const core_act *act, uint32_t ended, uint32_t next_day)
{
    if (!ended || act->head.flags & ACT_FORCE)
        return 0;
    uint32_t usual = calendar_next_trading_day(&self->holidays, ended);
    bool has_calendar = self->kept.settings.day_source != DAYS_UNKNOWN;
    if (next_day == usual || (has_calendar && next_day == calendar_trading_day(&self->holidays, stamp->time_ns)))
        return 0;
    return core_refuse(self, -EINVAL, "the trading day after %u is %u, not %u; --force allows another", ended, usual,
                       next_day);
}

static int orders_check(core *self, int64_t time_ns)
{
    const listing *passed = NULL;
    for (uint32_t i = 0; i < self->tables.account_count; i++) {
        const ledger *account = &self->tables.accounts[i];
        for (const list_node *link = account->working.next; link != &account->working; link = link->next) {
            const listing *contract = order_of_link(link)->holding->listing;
            if (contract != passed && core_day_goes_on(self, contract, time_ns))
                return core_refuse(self, -EBUSY,
                                   "%s has a working order in %s, whose market is still open today: settle after the "
                                   "close, or halt and cancel-all first",
                                   account->id, contract->terms.symbol);
            passed = contract;
        }
    }
    return 0;
}

/* With no day named, a command that is repeated must not settle the day that the first one opened. */
static int clock_check(core *self, const core_stamp *stamp, const core_act *act)
{
    uint32_t today = self->kept.trading_day;
    bool is_named = act->head.next_trading_day != 0, is_live = self->kept.settings.day_source == DAYS_BY_WALL;
    if (act->head.flags & ACT_FORCE || self->kept.settings.day_source == DAYS_UNKNOWN)
        return 0;
    if (!is_named && today > calendar_trading_day(&self->holidays, stamp->time_ns))
        return core_refuse(self, -EALREADY,
                           "the trading day is already %u, which has not begun: to settle it, name the next day",
                           today);
    for (uint32_t i = 0; i < self->tables.listing_count && is_live; i++) {
        const listing *contract = &self->tables.listings[i];
        if ((!is_named || listing_is_held(contract)) && core_day_goes_on(self, contract, stamp->time_ns))
            return core_refuse(
                self, -EBUSY,
                "the market of %s is still open in trading day %u: settle after the close, or use --force",
                contract->terms.symbol, today);
    }
    return 0;
}

static uint32_t next_day_of(const core *self, const core_act *act)
{
    uint32_t today = self->kept.trading_day;
    if (act->head.next_trading_day || !today)
        return act->head.next_trading_day;
    return is_amendment(act) ? today : calendar_next_trading_day(&self->holidays, today);
}

static int64_t net_lots(int32_t long_lots, int32_t short_lots)
{
    return (int64_t)long_lots - short_lots;
}

/* What an amended price adds to the balance that the holding's account carried into today. */
static int64_t amendment_gain(const holding *held)
{
    const listing_kept *prices = &held->listing->kept;
    int64_t lots = net_lots(held->carried[SIDE_LONG].settled_lots, held->carried[SIDE_SHORT].settled_lots);
    return prices->settle ? money_profit((prices->settle - prices->settled.price) * prices->settled.multiplier * lots)
                          : 0;
}

/* What the settlement price adds to the balance as it stands. */
static int64_t settlement_gain(const holding *held)
{
    return holding_has_lots(held) ? holding_profit_at(held, listing_settlement_price(held->listing)) - held->open_profit
                                  : 0;
}

/* The account whose balance moves the most, which a mistyped price gives away. */
static void say_effect(core *self, const core_act *act, const char *lead)
{
    const ledger *most = NULL;
    int64_t most_gain = 0;
    uint32_t moved = 0;
    for (ledger *account = self->tables.accounts; account < self->tables.accounts + self->tables.account_count;
         account++) {
        int64_t gain = is_amendment(act) ? 0 : -ledger_message_fees(self, account);
        if (!is_amendment(act))
            ledger_funds(self, account);
        for (const holding *held = account->holdings; held; held = held->next_of_account)
            gain += is_amendment(act) ? amendment_gain(held) : settlement_gain(held);
        moved += gain != 0;
        if (llabs(gain) > llabs(most_gain)) {
            most = account;
            most_gain = gain;
        }
    }
    char amount[DECIMAL_TEXT_MAX];
    if (most)
        core_say(self, "%s; balances that change: %u, and most of all that of %s, by %s", lead, moved, most->id,
                 decimal_format(amount, most_gain, MONEY_DECIMALS, MONEY_DECIMALS));
    else
        core_say(self, "%s; no balance changes", lead);
}

static int amendment_check(core *self, const core_stamp *stamp, const core_act *act, int prices)
{
    uint32_t next_day = next_day_of(self, act), ended = self->kept.settled_day;
    if (self->kept.days_settled == 0 && !(act->head.flags & ACT_FORCE))
        return core_refuse(self, -ENODATA, "no day has been settled; --force lets this set the first trading day");
    if (prices == 0 && next_day == self->kept.trading_day)
        return core_refuse(self, -EINVAL, "an amendment needs a price, or another trading day than %u", next_day);
    if (!calendar_is_date(next_day) || next_day <= ended)
        return core_refuse(self, -EINVAL, "the last settlement ended %u, so %u cannot follow it", ended, next_day);
    TRY(next_day == self->kept.trading_day ? 0 : day_check(self, stamp, act, ended, next_day));
    for (uint32_t i = 0; i < self->tables.account_count; i++)
        if (!money_within(self->tables.accounts[i].kept.previous_balance, SUM_MAX) ||
            !money_within(self->tables.accounts[i].kept.closed_profit, SUM_MAX))
            return core_refuse(self, -EOVERFLOW, "the balance of %s is too large to carry",
                               self->tables.accounts[i].id);
    char lead[128];
    snprintf(lead, sizeof lead, "would amend the last settlement, with %u as the trading day; prices given: %d",
             next_day, prices);
    say_effect(self, act, lead);
    return 0;
}

static int settlement_check(core *self, const core_stamp *stamp, const core_act *act)
{
    uint32_t today = self->kept.trading_day, next_day = next_day_of(self, act);
    if (act->head.flags & ~(uint32_t)ACT_FLAGS)
        return core_refuse(self, -EINVAL, "cannot settle with flags %u", act->head.flags);
    if (!next_day)
        return core_refuse(self, -EINVAL, "no trading day is known yet, so name the next one");
    if (!is_amendment(act) && next_day <= today)
        return core_check_end_of_day(self, next_day, true);
    int prices = prices_stage(self, act);
    TRY(prices);
    if (is_amendment(act))
        return amendment_check(self, stamp, act, prices);
    TRY(core_check_end_of_day(self, next_day, act->head.flags & ACT_AT_LAST_PRICE));
    TRY(day_check(self, stamp, act, today, next_day));
    TRY(orders_check(self, stamp->time_ns));
    TRY(clock_check(self, stamp, act));
    char lead[128];
    snprintf(lead, sizeof lead, "would settle %u and open %u; prices given: %d; orders that expire: %u", today,
             next_day, prices, self->tables.working_orders);
    say_effect(self, act, lead);
    return 0;
}

/* A dry run happens on one replica alone, so it must leave even the prices that a replay has given so far. */
int core_check_settlement(core *self, const core_stamp *stamp, const core_act *act)
{
    listing *first = self->tables.listings, *end = first + self->tables.listing_count;
    for (listing *contract = first; contract < end; contract++)
        contract->settle_set_aside = contract->kept.settle;
    int result = settlement_check(self, stamp, act);
    for (listing *contract = first; contract < end; contract++)
        contract->kept.settle = contract->settle_set_aside;
    return result;
}

/*
 * Yesterday's balance takes the difference, and today's profit gives all of it back: the open profit for lots that are
 * held, and the closed for the rest. So a balance that agreed with the exchange's still does, even after an adjustment.
 */
static void holding_amend(holding *held)
{
    const listing_kept *prices = &held->listing->kept;
    ledger_kept *money = &held->account->kept;
    int64_t old = prices->settled.price, gone = 0;
    money->previous_balance += amendment_gain(held);
    for (unsigned side = 0; side < SIDES; side++) {
        carried_side *carried = &held->carried[side];
        int64_t lots = carried->settled_lots;
        if (lots == 0)
            continue;
        if (held->sides[side].yesterday_price == old) {
            held->sides[side].yesterday_price = prices->settle;
            lots -= held->sides[side].yesterday;
        }
        if (carried->price == old)
            carried->price = prices->settle;
        gone += side == SIDE_LONG ? lots : -lots;
    }
    money->closed_profit -= money_profit((prices->settle - old) * held->listing->terms.multiplier * gone);
}

static void listing_amend(const core *self, listing *contract)
{
    listing_kept *prices = &contract->kept;
    if (!prices->is_priced_today)
        prices->last = prices->reference = prices->settle;
    if (prices->pre_settle == prices->settled.price)
        prices->pre_settle = prices->settle;
    prices->settled.price = prices->settle;
    core_bound_prices(self, contract);
    core_revalue_holders(self, contract);
}

static void amend(core *self, const core_stamp *stamp, uint32_t next_day)
{
    core_tables *tables = &self->tables;
    for (holding *held = tables->holdings; held < tables->holdings + tables->holding_count; held++)
        if (held->listing->kept.settle)
            holding_amend(held);
    for (listing *contract = tables->listings; contract < tables->listings + tables->listing_count; contract++)
        if (contract->kept.settle)
            listing_amend(self, contract);
    for (ledger *account = tables->accounts; account < tables->accounts + tables->account_count; account++) {
        bool is_touched = false;
        for (const holding *held = account->holdings; held; held = held->next_of_account)
            is_touched |= held->listing->kept.settle != 0;
        core_sum_funds(self, account);
        if (is_touched)
            core_report_positions(self, account, stamp->time_ns, 0);
    }
    core_forget_settle_prices(self);
    self->kept.trading_day = next_day;
    core_forget_gates(self);
    core_say(self, "the last settlement is amended, and the trading day is %u", next_day);
}

int core_make_settlement(core *self, const core_stamp *stamp, const core_act *act)
{
    TRY(prices_stage(self, act));
    if (!is_amendment(act))
        return core_end_day(self, stamp, next_day_of(self, act));
    amend(self, stamp, next_day_of(self, act));
    return 0;
}
