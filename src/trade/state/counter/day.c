/* The trading day, and what it and the clock say of each contract: whether it trades, and whether its ticks are due. */
#include "trade/schema/rules.h"
#include "trade/state/counter/ledger.h"

#define DAY_ROLL_NS (18 * NS_PER_HOUR)
#define YEAR_2200_NS (INT64_C(7258118400) * NS_PER_S)

int core_set_trading_day(core *self, const core_stamp *stamp, const record_trading_day *record)
{
    (void)stamp;
    if (!calendar_is_date(record->trading_day))
        return core_refuse(self, -EINVAL, "%u is not a date of the form YYYYMMDD", record->trading_day);
    if (self->kept.trading_day != 0 && self->kept.trading_day != record->trading_day)
        return core_refuse(self, -EEXIST, "the trading day is %u, and only settling moves it on",
                           self->kept.trading_day);
    self->kept.trading_day = record->trading_day;
    core_forget_gates(self);
    core_say(self, "the trading day is %u", record->trading_day);
    return 0;
}

void core_forget_gates(core *self)
{
    for (uint32_t i = 0; i < self->tables.listing_count; i++)
        self->tables.listings[i].gate_until_ns = INT64_MIN;
}

uint32_t core_overdue_day(const core *self, int64_t time_ns)
{
    if (!self->kept.trading_day || self->kept.settings.day_source == DAYS_UNKNOWN || !core_has_rules(self, RULES_0_2))
        return 0;
    uint32_t day = calendar_trading_day(&self->holidays, time_ns);
    return day > self->kept.trading_day ? day : 0;
}

static bool listing_has_expired(const core *self, const listing *contract, uint32_t overdue_day)
{
    uint32_t last_day = contract->kept.listed.expire_date;
    return last_day && MAX(self->kept.trading_day, overdue_day) > last_day;
}

static market_state market_at(const core *self, const listing *contract, int64_t time_ns)
{
    if (!self->kept.settings.check_hours)
        return (market_state){.open = true, .until_ns = INT64_MAX};
    if (time_ns < 0 || time_ns >= YEAR_2200_NS)
        return (market_state){.open = false, .until_ns = time_ns};
    return (core_has_rules(self, RULES_0_2) ? calendar_market_with_grace : calendar_market)(&self->holidays,
                                                                                            &contract->terms, time_ns);
}

void core_find_gate(const core *self, listing *contract, int64_t time_ns)
{
    market_state market = market_at(self, contract, time_ns);
    uint32_t overdue_day = core_overdue_day(self, time_ns);
    contract->gate = contract->kept.is_delisted || contract->kept.listed.is_suspended ? RULE_NOT_TRADING
                     : listing_has_expired(self, contract, overdue_day)               ? RULE_EXPIRY
                     : !market.open                                                   ? RULE_HOURS
                     : overdue_day                                                    ? RULE_STALE_DAY
                                                                                      : RULE_NONE;
    int64_t roll_ns = calendar_moment(calendar_date(time_ns), DAY_ROLL_NS);
    contract->gate_from_ns = time_ns;
    contract->gate_until_ns = MIN(market.until_ns, time_ns < roll_ns ? roll_ns : roll_ns + NS_PER_DAY);
}

/* For the whole of the time, so that a session's first seconds raise no alarm. */
static bool listing_should_tick(const core *self, const listing *contract, int64_t from_ns, int64_t until_ns)
{
    market_state market = calendar_market(&self->holidays, &contract->terms, from_ns);
    return market.open && !market.auction && market.until_ns > until_ns;
}

/* A feed need not carry every contract in the file. It must carry those that it has carried, and those that are held.
 */
static uint32_t find_silent_exchanges(const core *self, int64_t time_ns, int64_t quiet_since_ns)
{
    const listing *first = self->tables.listings, *end = first + self->tables.listing_count;
    uint32_t heard = 0, silent = 0;
    bool has_ticked = false;
    for (const listing *contract = first; contract < end; contract++) {
        heard |= (uint32_t)(contract->kept.tick_ns > quiet_since_ns) << contract->terms.exchange;
        has_ticked |= contract->kept.tick_ns != 0;
    }
    /* The calendar is slow, and its answer is the same for all of a product. */
    uint32_t asked = UINT32_MAX;
    for (const listing *contract = first; contract < end; contract++) {
        uint32_t bit = 1u << contract->terms.exchange;
        if ((heard | silent) & bit || contract->product == asked || contract->kept.is_delisted ||
            contract->kept.listed.is_suspended || listing_has_expired(self, contract, 0) ||
            (has_ticked && !contract->kept.tick_ns && !listing_is_held(contract)))
            continue;
        if (listing_should_tick(self, contract, quiet_since_ns, time_ns))
            silent |= bit;
        else
            asked = contract->product;
    }
    return silent;
}

void core_get_health(const core *self, int64_t time_ns, int64_t quiet_since_ns, core_health *out)
{
    const listing *first = self->tables.listings, *end = first + self->tables.listing_count;
    *out = (core_health){.overdue_day = core_overdue_day(self, time_ns), .has_no_price = first < end};
    if (quiet_since_ns < time_ns)
        out->silent_exchanges = find_silent_exchanges(self, time_ns, quiet_since_ns);
    for (const listing *contract = first; contract < end; contract++) {
        const listing_kept *prices = &contract->kept;
        out->has_no_price &= !prices->reference;
        if (listing_has_expired(self, contract, 0) && listing_is_held(contract))
            out->expired = &contract->terms;
        if (prices->settled.price && prices->pre_settle != prices->settled.price && !out->overdue_day &&
            contract->terms.day_hours != DAY_HOURS_ALWAYS && prices->settled.was_held) {
            out->missettled = &contract->terms;
            out->settled_price = prices->settled.price;
            out->official_price = prices->pre_settle;
        }
    }
}
