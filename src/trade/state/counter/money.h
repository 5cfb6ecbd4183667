/*
 * Margin, fees and profit in integers. A "value" is price x lots x multiplier, in TW_PRICE_SCALE.
 *
 * Nothing here can overflow, because every input is checked against these bounds where it enters: an account's lots
 * together are worth at most ACCOUNT_LOTS_MAX x LOT_VALUE_MAX = 5 x 10^18, which is 5 x 10^16 fen, no rate is above 1,
 * and each running sum is refused further additions once it is past SUM_MAX.
 */
#pragma once

#include "trade/schema/instrument.h"

#define LOT_VALUE_MAX INT64_C(500000000000)  /* 50 million yuan */
#define FEE_BY_LOT_MAX INT64_C(10000000000)  /* a million yuan */
#define CASH_MAX INT64_C(999999999999999)    /* of one opening balance or deposit */
#define SUM_MAX INT64_C(1000000000000000000) /* of a balance, and of a day's deposits, fees or closed profit */
enum { ORDER_LOTS_MAX = 1000000, ACCOUNT_LOTS_MAX = 10000000 };

static inline int64_t money_highest_price(int64_t multiplier, int64_t price_tick)
{
    return MIN(LOT_VALUE_MAX / multiplier / price_tick, INT32_MAX) * price_tick;
}

/* A value times a rate: exact, in 10^-12 fen. */
typedef unsigned __int128 exact_money;

/* Half up. */
static inline int64_t money_round(exact_money exact)
{
    /* 10^12 is 2^12 x 5^12. After the shift, all but huge sums fit a word, whose division is one multiplication. */
    const uint64_t five_to_the_twelfth = 244140625;
    exact_money shifted = (exact + UINT64_C(500000000000)) >> 12;
    if (UNLIKELY(shifted >> 64))
        return (int64_t)(shifted / five_to_the_twelfth);
    return (int64_t)((uint64_t)shifted / five_to_the_twelfth);
}

static inline int64_t money_margin(int64_t value, int64_t rate)
{
    return money_round((exact_money)(uint64_t)value * (uint64_t)rate);
}

static inline exact_money money_fee(const fee_rate *rate, int64_t lot_value, int32_t lots)
{
    return (exact_money)(uint64_t)(lot_value * lots) * (uint64_t)rate->by_value +
           (exact_money)(uint64_t)(rate->by_lot * lots) * (uint64_t)RATE_SCALE;
}

static inline int64_t money_close_fee(const fee_rate fees[FEE_KINDS], int64_t lot_value, int32_t today,
                                      int32_t yesterday)
{
    return money_round(money_fee(&fees[FEE_CLOSE_TODAY], lot_value, today) +
                       money_fee(&fees[FEE_CLOSE], lot_value, yesterday));
}

/* A difference of values, in fen. Half goes away from zero, so that the two sides of a trade agree. */
static inline int64_t money_profit(int64_t value)
{
    const int64_t per_fen = TW_PRICE_SCALE / TW_MONEY_SCALE;
    return (value + (value < 0 ? -per_fen / 2 : per_fen / 2)) / per_fen;
}

static inline bool money_within(int64_t amount, int64_t bound)
{
    return amount >= -bound && amount <= bound;
}
