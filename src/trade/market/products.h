/* What a symbol says of itself: its product, and that product's exchange, hours and closing rule. */
#pragma once

#include "trade/schema/instrument.h"

/*
 * Starts a contract from a symbol such as "RU1901", "SHFE.ru1901" or "ru1901.SHFE": its symbol in the exchange's own
 * letter case, its product, and the defaults for that product. `exchange` is an exchange_id, or -1 if not known; if it
 * still is not, the contract's is EXCHANGE_COUNT. Returns 1 if the product is a known one, 0 if not, or -EINVAL.
 */
int product_describe(const char *symbol, int exchange, instrument *out);

/* Rewrites a CZCE symbol that a vendor gave four digits, such as SA2509, as the exchange has it: SA509. */
void product_shorten(instrument *contract);
/* Whether two symbols can be one contract: in any letter case, and with or without the digit of the decade. */
bool symbol_is_same(const char *a, const char *b);
/* The length of the option's name that the text starts with, such as cu2701C80000 or m2601-C-3000, or 0. */
size_t symbol_option_length(const char *text);
/* False for the name of an option, a spread, or a book such as sc2509TAS. */
bool symbol_is_future(const char *symbol);
/* The code of a product that SHFE, INE, DCE or GFEX names in Chinese, such as rb for 螺纹钢. False if not known. */
bool product_code_of(const char *name, char code[8]);
