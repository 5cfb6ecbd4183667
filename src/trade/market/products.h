/* What a symbol says of itself: its product, and that product's exchange, hours and closing rule. */
#pragma once

#include "trade/schema/instrument.h"

/*
 * Starts a contract from a symbol such as "RU1901", "SHFE.ru1901" or "ru1901.SHFE": its symbol in the exchange's own
 * letter case, its product, and the defaults for that product. `exchange` is an exchange_id, or -1 if not known; if it
 * still is not, the contract's is EXCHANGE_COUNT. Returns 1 if the product is a known one, 0 if not, or -EINVAL.
 */
int product_describe(const char *symbol, int exchange, instrument *out);
