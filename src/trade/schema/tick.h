/* Makes a tick from outside keep the promises of trader.h. */
#pragma once

#include <string.h>

#include "base/common.h"
#include "tickwire/trader.h"

#define TICK_PRICE_MAX (INT64_C(100000000) * TW_PRICE_SCALE)

/* Takes a tick of any release: what a shorter one lacks is absent, and what a longer one adds is left out. */
static inline void tick_copy(tw_tick *out, const void *tick, size_t size)
{
    if (LIKELY(size >= sizeof *out)) {
        memcpy(out, tick, sizeof *out);
    } else {
        memset(out, 0, sizeof *out);
        memcpy(out, tick, size);
    }
}

/* Vendors write an absent price as 0, or as a number that no price can be. */
static inline int64_t tick_price(int64_t price)
{
    return price == 0 || price > TICK_PRICE_MAX || price < -TICK_PRICE_MAX ? TW_NO_PRICE : price;
}

static inline void tick_tidy_quote(int64_t *price, int32_t *lots)
{
    *price = tick_price(*price);
    *lots = *price == TW_NO_PRICE ? 0 : MAX(*lots, 0);
}

static inline void tick_tidy(tw_tick *tick)
{
    tick->last = tick_price(tick->last);
    tick->upper_limit = tick_price(tick->upper_limit);
    tick->lower_limit = tick_price(tick->lower_limit);
    tick->pre_settle = tick_price(tick->pre_settle);
    tick->open = tick_price(tick->open);
    tick->high = tick_price(tick->high);
    tick->low = tick_price(tick->low);
    tick->settle = tick_price(tick->settle);
    tick_tidy_quote(&tick->bid, &tick->bid_lots);
    tick_tidy_quote(&tick->ask, &tick->ask_lots);
    for (tw_level *level = tick->deeper; level < tick->deeper + TW_DEEPER_LEVELS; level++) {
        tick_tidy_quote(&level->bid, &level->bid_lots);
        tick_tidy_quote(&level->ask, &level->ask_lots);
    }
    tick->volume = MAX(tick->volume, 0);
    tick->open_interest = MAX(tick->open_interest, 0);
}
