#include "trade/market/tick_symbols.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/random.h"
#include "trade/market/products.h"
#include "trade/market/ticks.h"

enum { SLOTS = 2 * TICK_SYMBOLS_MAX };

struct tick_symbols {
    const instrument_list *instruments;
    size_t count;
    uint16_t slots[SLOTS]; /* open addressing: an item's index + 1, or 0 */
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

static uint16_t *find_slot(tick_symbols *self, const char *symbol)
{
    uint64_t hash = 0;
    for (const char *at = symbol; *at; at++)
        hash = hash * 131 + (unsigned)tolower((unsigned char)*at);
    size_t slot = random_mix(hash) % SLOTS;
    while (self->slots[slot] && strcasecmp(self->items[self->slots[slot] - 1].contract.symbol, symbol) != 0)
        slot = (slot + 1) % SLOTS;
    return &self->slots[slot];
}

tick_symbol *tick_symbols_get(tick_symbols *self, const char *symbol, const char *exchange)
{
    uint16_t *slot = find_slot(self, symbol);
    if (*slot)
        return &self->items[*slot - 1];
    tick_symbol added = {.index = self->count};
    int known = product_describe(symbol, *exchange ? exchange_parse(exchange) : -1, &added.contract);
    if (known < 0)
        return NULL;
    slot = find_slot(self, added.contract.symbol);
    if (*slot)
        return &self->items[*slot - 1];
    if (self->count == TICK_SYMBOLS_MAX) {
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
    self->items[self->count] = added;
    *slot = (uint16_t)++self->count;
    return &self->items[*slot - 1];
}
