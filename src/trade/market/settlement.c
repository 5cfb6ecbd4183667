#include "trade/market/settlement.h"

#include "trade/market/calendar.h"

typedef __int128 wide;

enum { FEN_TO_PRICE = TW_PRICE_SCALE / TW_MONEY_SCALE };

/* CFFEX settles on the last hour, and every other exchange on the whole day. */
static bool is_before_last_hour(const instrument *contract, const tw_tick *tick)
{
    if (contract->exchange != EXCHANGE_CFFEX || !calendar_is_date(tick->trading_day))
        return false;
    int64_t afternoon_ns = calendar_moment(tick->trading_day, 14 * NS_PER_HOUR);
    return tick->time_ns <= calendar_market(NULL, contract, afternoon_ns).until_ns - NS_PER_HOUR;
}

void settlement_add(settlement *self, const instrument *contract, const tw_tick *tick)
{
    if (tick->flags & TW_TICK_STALE)
        return;
    if (tick->trading_day != self->trading_day)
        *self = (settlement){.trading_day = tick->trading_day};
    if (tick->pre_settle > 0)
        self->pre_settle = tick->pre_settle;
    if (tick->last > 0)
        self->last = tick->last;
    int64_t value = 0;
    if (tick->volume <= self->total.volume || self->last == 0 ||
        __builtin_mul_overflow(tick->volume - self->total.volume, self->last, &value) ||
        __builtin_add_overflow(self->total.price_lots, value, &value))
        return;
    self->total = (settlement_totals){.volume = tick->volume, .turnover = MAX(tick->turnover, 0), .price_lots = value};
    if (is_before_last_hour(contract, tick))
        self->before_last_hour = self->total;
}

static bool is_near(wide price, wide estimate)
{
    return price * 4 > estimate * 3 && price * 3 < estimate * 4;
}

int64_t settlement_price(const settlement *self, const instrument *contract)
{
    if (self->total.volume == 0)
        return self->last ? self->last : self->pre_settle ? self->pre_settle : TW_NO_PRICE;
    settlement_totals from = {0};
    if (self->total.volume > self->before_last_hour.volume)
        from = self->before_last_hour;
    wide lots = self->total.volume - from.volume;
    wide estimate = (self->total.price_lots - from.price_lots) / lots;

    /* CZCE leaves the multiplier out of its turnover, and some recorders put it back: the prices show which. */
    wide per_lot = (wide)(self->total.turnover - from.turnover) * FEN_TO_PRICE / lots;
    wide per_unit = per_lot / contract->multiplier;
    wide price = is_near(per_unit, estimate) ? per_unit : is_near(per_lot, estimate) ? per_lot : estimate;
    return (int64_t)(price - price % contract->price_tick);
}
