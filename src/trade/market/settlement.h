/* Works out a contract's settlement price from one trading day's ticks. Pure. */
#pragma once

#include "trade/schema/instrument.h"

/* The day's totals at some moment. */
typedef struct {
    int64_t volume, turnover;
    int64_t price_lots; /* the sum of last price x new lots, which stands in where ticks have no turnover */
} settlement_totals;

/* All zero is empty. */
typedef struct {
    uint32_t trading_day;
    uint32_t reserved;
    int64_t last, pre_settle; /* 0 until one is seen */
    settlement_totals total, before_last_hour;
} settlement;

/* Ignores a stale tick. A tick of another trading day starts afresh, so take the price before adding one. */
void settlement_add(settlement *self, const instrument *contract, const tw_tick *tick);

/*
 * The volume-weighted average price of the day (on CFFEX, of its last hour), rounded down to the tick. With no volume
 * it is the last price, then the previous settlement, then TW_NO_PRICE.
 */
int64_t settlement_price(const settlement *self, const instrument *contract);
