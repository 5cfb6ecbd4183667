/* What the broker charges beyond a contract's own terms: each client's rates, and the fee for messages. */
#pragma once

#include "trade/schema/instrument.h"

/* What an account pays in one contract. */
typedef struct {
    int64_t margins[2]; /* long, then short */
    fee_rate fees[FEE_KINDS];
} charges;
ASSERT_SIZE(charges, 64);

/* The parts of `charges` that are given one by one: the two margins, then a fee for each fee_kind. */
enum { CHARGE_FIRST_FEE = 2, CHARGE_PARTS = CHARGE_FIRST_FEE + FEE_KINDS };

/* The log has room for every row of a file, and for as many again that are on their way out. */
enum { RATES_FILE_MAX = 250000, RATES_MAX = 2 * RATES_FILE_MAX };

/*
 * `covers` is a symbol, a product or an exchange's name, or empty for every contract. Of the rows that cover a
 * contract, the narrowest counts.
 */
typedef struct {
    char covers[TW_SYMBOL_SIZE];
    char account[16]; /* empty: every account that has no row of its own for that part. It need not exist yet. */
    charges rates;
    uint8_t given;       /* a bit for each part; with none, the record removes its row */
    uint8_t is_relative; /* they are added to the contract's */
    uint8_t reserved[6];
} record_rates;
ASSERT_SIZE(record_rates, 104);

enum { MESSAGE_TIERS_MAX = 6, MESSAGE_FEES_FILE_MAX = 16384, MESSAGE_FEES_MAX = 2 * MESSAGE_FEES_FILE_MAX };

/* What each message after the first `above` costs, up to the next tier. The fees are in TW_PRICE_SCALE. */
typedef struct {
    int64_t above, fee, high_fee;
} message_tier;

typedef struct {
    char covers[TW_SYMBOL_SIZE]; /* as in record_rates */
    uint32_t tier_count;         /* 0 removes the row */
    uint32_t ratio; /* in hundredths: `high_fee` holds where messages / orders that traded - 1 is above it */
    message_tier tiers[MESSAGE_TIERS_MAX];
} record_message_fees;
ASSERT_SIZE(record_message_fees, 168);
