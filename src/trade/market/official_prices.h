/* Reads a day's settlement prices: a table of symbols and prices, a CTP export, or an exchange's own daily table. */
#pragma once

#include "trade/schema/instrument.h"

typedef struct {
    char symbol[TW_SYMBOL_SIZE]; /* as the exchange spells it: compare it with symbol_is_same */
    int64_t price;               /* above 0 */
    uint32_t trading_day;        /* from a column or the title; 0 if the file does not say */
    unsigned line;
} official_price;

/*
 * Gives at least one price, sorted by symbol, and no symbol twice. Options, and rows with no price, are left out.
 * After success the caller frees `*out`.
 */
int official_prices_load(const char *path, official_price **out, size_t *count);
