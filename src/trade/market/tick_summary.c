#include "trade/market/tick_summary.h"

#include <stdlib.h>

#include "base/error.h"
#include "trade/market/tick_symbols.h"

static void settle_last_day(symbol_summary *symbol, tick_source *source)
{
    if (symbol->day_count == 0 || symbol->contract.multiplier == 0)
        return;
    day_summary *day = &symbol->days[symbol->day_count - 1];
    day->settlement = ticks_settlement_price(source, day->totals.trading_day, &symbol->contract, &day->totals);
}

static int add_live_tick(symbol_summary *symbol, tick_source *source, const tw_tick *tick)
{
    if (symbol->day_count == 0 || symbol->days[symbol->day_count - 1].totals.trading_day != tick->trading_day) {
        settle_last_day(symbol, source);
        day_summary *days = reallocarray(symbol->days, symbol->day_count + 1, sizeof *days);
        if (!days)
            return error_set(-ENOMEM, "no memory for the summary");
        days[symbol->day_count++] = (day_summary){.settlement = TW_NO_PRICE};
        symbol->days = days;
    }
    day_summary *day = &symbol->days[symbol->day_count - 1];
    day->ticks++;
    settlement_add(&day->totals, &symbol->contract, tick);
    symbol->first_ns = symbol->first_ns ? symbol->first_ns : tick->time_ns;
    symbol->last_ns = tick->time_ns;
    return 0;
}

static int add_tick(tick_summary *self, tick_source *source, tick_symbols *known, const tw_tick *tick)
{
    const tick_symbol *found = tick_symbols_get(known, tick->symbol, "");
    if (!found)
        return -EINVAL;
    symbol_summary *symbol = &self->symbols[found->index];
    if (found->index == self->count) {
        *symbol = (symbol_summary){.contract = found->contract, .min_price = TW_NO_PRICE, .max_price = TW_NO_PRICE};
        self->count++;
    }
    self->rows++;
    symbol->rows++;
    symbol->no_price += tick->last == TW_NO_PRICE;
    symbol->max_price = MAX(symbol->max_price, tick->last);
    if (tick->last != TW_NO_PRICE && (symbol->min_price == TW_NO_PRICE || tick->last < symbol->min_price))
        symbol->min_price = tick->last;
    if (!(tick->flags & TW_TICK_STALE))
        return add_live_tick(symbol, source, tick);
    self->stale++;
    symbol->stale++;
    return 0;
}

int tick_summary_read(tick_summary *self, tick_source *source, const instrument_list *instruments)
{
    *self = (tick_summary){.symbols = calloc(TICK_SYMBOLS_MAX, sizeof *self->symbols)};
    tick_symbols *known = tick_symbols_create(instruments);
    int result = self->symbols && known ? 0 : error_set(-ENOMEM, "no memory for the summary");
    tw_tick tick;
    while (result == 0 && (result = ticks_next(source, &tick)) > 0)
        result = add_tick(self, source, known, &tick);
    for (size_t i = 0; i < self->count && result == 0; i++)
        settle_last_day(&self->symbols[i], source);
    tick_symbols_destroy(known);
    return result;
}

void tick_summary_free(tick_summary *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->symbols[i].days);
    free(self->symbols);
    *self = (tick_summary){0};
}
