/* A futures contract's fixed terms. The journal stores this struct as it is. */
#pragma once

#include "base/common.h"
#include "tickwire/trader.h"

enum { PRICE_DECIMALS = 4, MONEY_DECIMALS = 2, RATE_DECIMALS = 10 };
#define RATE_SCALE TW_RATE_SCALE

typedef enum {
    EXCHANGE_SHFE,
    EXCHANGE_INE,
    EXCHANGE_DCE,
    EXCHANGE_CZCE,
    EXCHANGE_CFFEX,
    EXCHANGE_GFEX,
    EXCHANGE_COUNT,
} exchange_id;

typedef enum { FEE_OPEN, FEE_CLOSE, FEE_CLOSE_TODAY, FEE_KINDS } fee_kind;

typedef struct {
    int64_t by_value; /* a fraction of the traded value, in RATE_SCALE */
    int64_t by_lot;   /* yuan, in TW_PRICE_SCALE */
} fee_rate;

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    char product[8];
    uint8_t exchange;
    uint8_t large_side_margin; /* only the larger of the product's long and short margin is charged */
    uint8_t close_today_first; /* where the exchange chooses the lots to close: today's, not the oldest */
    uint8_t reserved;
    uint16_t night_end_minute; /* minutes after 21:00 at which night trading ends; 0 if there is none */
    uint16_t day_hours;        /* which day session the product keeps: see schema/hours.h */
    int32_t multiplier, max_order_lots;
    int64_t price_tick;
    int64_t long_margin, short_margin; /* fractions of the value, in RATE_SCALE */
    fee_rate fees[FEE_KINDS];
} instrument;
ASSERT_SIZE(instrument, 112);

/* What the instruments file says of a contract beside its terms. A price that it does not give is TW_NO_PRICE. */
typedef struct {
    int64_t pre_settle, upper_limit, lower_limit;
    uint32_t expire_date; /* the last trading day, as YYYYMMDD; 0 if it is not known */
    uint8_t is_suspended; /* the exchange lists it, and takes no orders */
    uint8_t reserved[3];
} instrument_listing;
ASSERT_SIZE(instrument_listing, 32);
