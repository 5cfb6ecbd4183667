/* What a tick source remembers of each symbol that it has met. */
#pragma once

#include "trade/market/instruments.h"

typedef struct {
    int64_t volume, turnover;
} tick_totals;

/* The exchange's own settlement price for one day. Of two that disagree, the one with the higher trust is kept. */
typedef struct {
    uint32_t trading_day, trust;
    int64_t price;
} stated_price;

typedef struct {
    instrument contract; /* from the instrument list, or as much as the symbol says */
    bool hours_known;
    size_t index;           /* counts symbols from 0, in the order met */
    int64_t newest_ns;      /* of the live ticks given out, or 0 */
    uint32_t trading_day;   /* likewise */
    tick_totals totals;     /* of that day, as given out */
    tick_totals carried;    /* from before the file's own totals started again */
    stated_price stated[3]; /* for the latest days */
} tick_symbol;

typedef struct tick_symbols tick_symbols;

/* `instruments` may be NULL. Returns NULL, with the sentence set, if there is no memory. */
tick_symbols *tick_symbols_create(const instrument_list *instruments);
void tick_symbols_destroy(tick_symbols *self);

/* Finds or adds a symbol, in any letter case. `exchange` is its name, or "". NULL, with a sentence, if it cannot be. */
tick_symbol *tick_symbols_get(tick_symbols *self, const char *symbol, const char *exchange);
/* NULL if no row has had this symbol. */
tick_symbol *tick_symbols_find(const tick_symbols *self, const char *symbol);
