/* Where a contract's prices come from, and the bounds that they set on orders. */
#include "trade/state/counter/ledger.h"

#define TICK_LASTS_NS NS_PER_MINUTE

static bool price_update(const listing *contract, int64_t *known, int64_t price)
{
    bool changed = listing_takes_price(contract, price) && price != *known;
    if (changed)
        *known = price;
    return changed;
}

void core_bound_prices(const core *self, listing *contract)
{
    const listing_kept *prices = &contract->kept;
    price_bounds *bounds = &contract->bounds;
    *bounds = (price_bounds){prices->lower_limit, prices->upper_limit ? prices->upper_limit : INT64_MAX};
    if (!core_has_rules(self, RULES_0_2))
        return;
    unsigned percent = self->kept.settings.price_band ? self->kept.settings.price_band : PRICE_BAND_USUAL;
    int64_t band = prices->reference * percent / 100;
    if (!prices->lower_limit)
        bounds->lowest = prices->reference - band;
    if (!prices->upper_limit || !prices->reference)
        bounds->highest = prices->reference + band;
}

void core_take_listed_prices(const core *self, listing *contract)
{
    listing_kept *prices = &contract->kept;
    const instrument_listing *listed = &prices->listed;
    if (!prices->is_priced_today && price_update(contract, &prices->reference, listed->pre_settle) &&
        !listing_is_held(contract))
        prices->last = prices->pre_settle = 0;
    if (!prices->pre_settle)
        price_update(contract, &prices->pre_settle, listed->pre_settle);
    if (prices->has_listed_limits || (!prices->upper_limit && !prices->lower_limit)) {
        prices->upper_limit = prices->lower_limit = 0;
        prices->has_listed_limits = price_update(contract, &prices->upper_limit, listed->upper_limit);
        prices->has_listed_limits |= price_update(contract, &prices->lower_limit, listed->lower_limit);
    }
    core_bound_prices(self, contract);
}

/* Limits from the instruments file are another day's once the market trades outside them. */
static void take_market_price(listing *contract, int64_t price)
{
    listing_kept *prices = &contract->kept;
    prices->reference = price;
    prices->is_priced_today = true;
    if (prices->has_listed_limits &&
        (price < prices->lower_limit || (prices->upper_limit && price > prices->upper_limit))) {
        prices->upper_limit = prices->lower_limit = 0;
        prices->has_listed_limits = false;
    }
}

/* A test venue that is never shut goes on ticking under the calendar's day after an early settlement. */
static bool is_of_settled_day(const core *self, const listing *contract, const record_mark *mark)
{
    bool has_no_days = contract->terms.day_hours == DAY_HOURS_ALWAYS && self->kept.settings.day_source == DAYS_BY_WALL;
    return mark->trading_day != 0 && mark->trading_day < self->kept.trading_day && !has_no_days;
}

int core_mark(core *self, const core_stamp *stamp, const record_mark *mark)
{
    listing *contract = core_named_listing(self, mark->symbol);
    if (!contract)
        return -ENOENT;
    if (mark->trading_day != 0 && mark->trading_day != self->kept.trading_day && !calendar_is_date(mark->trading_day))
        return core_refuse(self, -EINVAL, "the mark's trading day, %u, is no date", mark->trading_day);
    listing_kept *prices = &contract->kept;
    bool has_reference = core_has_rules(self, RULES_0_2);
    if (has_reference)
        prices->tick_ns = stamp->time_ns;
    if (is_of_settled_day(self, contract, mark))
        return 0;
    if (UNLIKELY(self->kept.trading_day == 0) && mark->trading_day != 0) {
        self->kept.trading_day = mark->trading_day;
        core_forget_gates(self);
    }
    if (mark->upper_limit <= 0 || mark->lower_limit <= mark->upper_limit) {
        if (prices->has_listed_limits && (mark->upper_limit > 0 || mark->lower_limit > 0)) {
            prices->upper_limit = prices->lower_limit = 0;
            prices->has_listed_limits = false;
        }
        price_update(contract, &prices->upper_limit, mark->upper_limit);
        price_update(contract, &prices->lower_limit, mark->lower_limit);
    }
    if (has_reference && listing_takes_price(contract, mark->last))
        take_market_price(contract, mark->last);
    else if (has_reference && !prices->is_priced_today)
        price_update(contract, &prices->reference, mark->pre_settle);
    core_bound_prices(self, contract);
    bool moved = price_update(contract, &prices->last, mark->last);
    if (price_update(contract, &prices->pre_settle, mark->pre_settle) || moved)
        core_count_move(self, contract);
    return 0;
}

bool listing_is_marked_by_fills(const listing *contract, int64_t time_ns)
{
    const listing_kept *prices = &contract->kept;
    bool is_ticking = prices->tick_ns && (uint64_t)time_ns - (uint64_t)prices->tick_ns < TICK_LASTS_NS;
    return !is_ticking || !prices->is_priced_today;
}

void core_mark_by_fill(core *self, listing *contract, int64_t price, int64_t time_ns)
{
    listing_kept *prices = &contract->kept;
    if (!listing_is_marked_by_fills(contract, time_ns) || !core_has_rules(self, RULES_0_2))
        return;
    take_market_price(contract, price);
    core_bound_prices(self, contract);
    if (price_update(contract, &prices->last, price))
        core_count_move(self, contract);
}
