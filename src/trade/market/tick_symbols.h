/* What a tick source remembers of each symbol that it has met. */
#pragma once

#include "trade/market/instruments.h"

typedef struct {
    instrument contract; /* from the instrument list, or as much as the symbol says */
    bool hours_known;
    size_t index;      /* counts symbols from 0, in the order met */
    int64_t newest_ns; /* of the live ticks given out, or 0 */
} tick_symbol;

typedef struct tick_symbols tick_symbols;

/* `instruments` may be NULL. Returns NULL, with the sentence set, if there is no memory. */
tick_symbols *tick_symbols_create(const instrument_list *instruments);
void tick_symbols_destroy(tick_symbols *self);

/* Finds or adds a symbol, in any letter case. `exchange` is its name, or "". NULL, with a sentence, if it cannot be. */
tick_symbol *tick_symbols_get(tick_symbols *self, const char *symbol, const char *exchange);
