#include "trade/market/tick_symbols.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/hash_map.h"
#include "trade/market/products.h"
#include "trade/market/ticks.h"

struct tick_symbols {
    const instrument_list *instruments;
    hash_map by_symbol; /* in lower case */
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
        hash_map_free(&self->by_symbol);
    free(self);
}

/* A text that is too long for a symbol fills all of `lower`, and so matches none. */
static hash_key key_of(const char *symbol, char lower[TW_SYMBOL_SIZE])
{
    size_t size = 0;
    for (; size < TW_SYMBOL_SIZE && symbol[size]; size++)
        lower[size] = (char)tolower((unsigned char)symbol[size]);
    return (hash_key){lower, size};
}

tick_symbol *tick_symbols_get(tick_symbols *self, const char *symbol, const char *exchange)
{
    char lower[TW_SYMBOL_SIZE];
    tick_symbol *found = hash_map_get(&self->by_symbol, key_of(symbol, lower));
    if (found)
        return found;
    tick_symbol added = {.index = self->by_symbol.count};
    int known = product_describe(symbol, *exchange ? exchange_parse(exchange) : -1, &added.contract);
    if (known < 0)
        return NULL;
    hash_key key = key_of(added.contract.symbol, lower);
    if ((found = hash_map_get(&self->by_symbol, key)))
        return found;
    if (added.index == TICK_SYMBOLS_MAX) {
        error_write("there are more than %d symbols", TICK_SYMBOLS_MAX);
        return NULL;
    }
    for (size_t i = 0; self->instruments && i < self->instruments->count; i++) {
        if (strcasecmp(self->instruments->items[i].symbol, added.contract.symbol) == 0) {
            added.contract = self->instruments->items[i];
            known = true;
        }
    }
    added.hours_known = known;
    self->items[added.index] = added;
    return hash_map_put(&self->by_symbol, key, &self->items[added.index]) == 0 ? &self->items[added.index] : NULL;
}
