/* What the counter knows of a contract's market, for strategies that ask. */
#include "trade/market/calendar.h"
#include "trade/state/counter/state.h"

static int64_t or_absent(int64_t price)
{
    return price ? price : TW_NO_PRICE;
}

void core_get_quote(const core *self, uint32_t index, int64_t time_ns, tw_quote *out)
{
    const listing *contract = &self->tables.listings[index];
    market_state market = {.open = true, .until_ns = INT64_MAX};
    if (self->kept.settings.check_hours)
        market = calendar_market(&self->holidays, &contract->terms, time_ns);
    bool is_over = !market.open && calendar_trading_day(&self->holidays, market.until_ns) > self->kept.trading_day;
    *out = (tw_quote){.last = or_absent(contract->kept.last),
                      .upper_limit = or_absent(contract->kept.upper_limit),
                      .lower_limit = or_absent(contract->kept.lower_limit),
                      .pre_settle = or_absent(contract->kept.pre_settle),
                      .time_ns = time_ns,
                      .until_ns = market.until_ns,
                      .phase = is_over          ? TW_PHASE_DAY_OVER
                               : !market.open   ? TW_PHASE_SHUT
                               : market.auction ? TW_PHASE_AUCTION
                                                : TW_PHASE_OPEN};
    memcpy(out->symbol, contract->terms.symbol, sizeof out->symbol - 1);
}

int64_t core_market_price(const core *self, uint32_t index, int side)
{
    const listing *contract = &self->tables.listings[index];
    int64_t tick = contract->terms.price_tick;
    if (side == TW_BUY)
        return contract->bounds.highest == INT64_MAX ? 0 : contract->bounds.highest / tick * tick;
    return (contract->bounds.lowest + tick - 1) / tick * tick;
}
