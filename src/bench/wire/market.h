/* The one contract that both ends of `bench wire` know, and the price that tells which tick an order answers. */
#pragma once

#include "tickwire/trader.h"

#define WIRE_SYMBOL "rb9910"
#define WIRE_TRADER "TW0"
#define WIRE_EXCHANGE "SHFE"

enum { WIRE_LOWEST_PRICE = 3000, WIRE_PRICES = 256 };

static inline int64_t wire_ask(int64_t tick_number)
{
    return (WIRE_LOWEST_PRICE + 1 + tick_number % WIRE_PRICES) * TW_PRICE_SCALE;
}
