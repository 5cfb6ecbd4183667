#include "trade/market/tick_symbols.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash_map.h"
#include "trade/market/products.h"
#include "trade/market/ticks.h"

enum { SPELLING_MAX = 2 * TW_SYMBOL_SIZE, SPELLINGS_MAX = 4 * TICK_SYMBOLS_MAX };

struct tick_symbols {
    const instrument_list *instruments;
    hash_map by_spelling; /* in lower case */
    size_t count;
    tick_symbol items[TICK_SYMBOLS_MAX];
};

tick_symbols *tick_symbols_create(const instrument_list *instruments)
{
    tick_symbols *self = calloc(1, sizeof *self);
    if (self)
        self->instruments = instruments;
    else
        error_write("no memory for the table of symbols");
    return self;
}

void tick_symbols_destroy(tick_symbols *self)
{
    if (self)
        hash_map_free(&self->by_spelling);
    free(self);
}

/* A text that is too long for a symbol fills all of `lower`, and so matches none. */
static hash_key key_of(const char *symbol, char lower[SPELLING_MAX])
{
    size_t size = 0;
    for (; size < SPELLING_MAX && symbol[size]; size++)
        lower[size] = (char)tolower((unsigned char)symbol[size]);
    return (hash_key){lower, size};
}

tick_symbol *tick_symbols_find(const tick_symbols *self, const char *symbol)
{
    char lower[SPELLING_MAX];
    return hash_map_get(&self->by_spelling, key_of(symbol, lower));
}

static tick_symbol *remember(tick_symbols *self, const char *spelling, tick_symbol *symbol)
{
    char lower[SPELLING_MAX];
    return hash_map_put(&self->by_spelling, key_of(spelling, lower), symbol) == 0 ? symbol : NULL;
}

tick_symbol *tick_symbols_get(tick_symbols *self, const char *symbol, const char *exchange)
{
    tick_symbol *found = tick_symbols_find(self, symbol);
    if (found)
        return found;
    if (self->count == TICK_SYMBOLS_MAX || self->by_spelling.count >= SPELLINGS_MAX) {
        error_write("there are more than %d symbols", TICK_SYMBOLS_MAX);
        return NULL;
    }
    tick_symbol added = {.index = self->count};
    int known = product_describe(symbol, *exchange ? exchange_parse(exchange) : -1, &added.contract);
    if (known < 0)
        return NULL;
    const instrument *listed = self->instruments ? instruments_match(self->instruments, symbol) : NULL;
    if (listed)
        added.contract = *listed;
    else
        product_shorten(&added.contract);
    added.hours_known = known || listed;
    if (!(found = tick_symbols_find(self, added.contract.symbol))) {
        self->items[self->count] = added;
        found = remember(self, added.contract.symbol, &self->items[self->count++]);
    }
    return found ? remember(self, symbol, found) : NULL;
}
