/* Tickwire's ticks and contracts as CTP's records. */
#pragma once

#include "ctp/table/table.h"
#include "tickwire/trader.h"

void ctp_tick_write(const tw_tick *tick, const char *exchange, struct ctp_depth_market_data *out);
void ctp_instrument_write(const tw_contract *contract, uint32_t trading_day, struct ctp_instrument *out);

static inline double ctp_money_of(int64_t fen)
{
    return (double)fen / TW_MONEY_SCALE;
}

static inline double ctp_rate_of(int64_t rate)
{
    return (double)rate / TW_RATE_SCALE;
}
