/* The soak's one contract, and the digests by which a client's record is compared with the exchange's. */
#pragma once

#include "base/random.h"
#include "tickwire/trader.h"

#define SOAK_SYMBOL "SR901"
#define SOAK_BID (5000 * TW_PRICE_SCALE)
#define SOAK_ASK (5002 * TW_PRICE_SCALE)

/* A record's digest is the sum of these, so the order of its entries does not matter. */
static inline uint64_t digest_order(uint64_t order, int64_t price, int32_t lots, int side)
{
    return random_mix(random_mix(random_mix(order) + (uint64_t)price) + (uint64_t)lots * 4 + (uint64_t)side);
}

static inline uint64_t digest_fill(uint64_t order, int64_t price, int32_t lots, const char *trade_id)
{
    uint64_t digest = digest_order(order, price, lots, 0);
    for (; *trade_id; trade_id++)
        digest = digest * 131 + (uint8_t)*trade_id;
    return random_mix(digest);
}
