/* The symbols that a strategy subscribes to or holds. */
#include "base/random.h"
#include "trade/client/state.h"

bool symbol_pad(const char *text, char symbol[TW_SYMBOL_SIZE])
{
    memset(symbol, 0, TW_SYMBOL_SIZE);
    for (size_t i = 0; text[i]; i++) {
        if (i == TW_SYMBOL_SIZE - 1)
            return false;
        symbol[i] = text[i];
    }
    return true;
}

/* The symbol's slot, or the empty one where it belongs. */
static symbol_entry *slot_for(const tw_trader *trader, const char symbol[TW_SYMBOL_SIZE])
{
    uint64_t words[2];
    memcpy(words, symbol, sizeof words);
    for (uint64_t at = random_mix(words[0] + 31 * words[1]);; at++) {
        symbol_entry *entry = &trader->symbols[at % SYMBOL_SLOTS];
        if (!entry->symbol[0] || memcmp(entry->symbol, symbol, TW_SYMBOL_SIZE) == 0)
            return entry;
    }
}

symbol_entry *symbol_find(const tw_trader *trader, const char symbol[TW_SYMBOL_SIZE])
{
    symbol_entry *entry = slot_for(trader, symbol);
    return entry->symbol[0] ? entry : NULL;
}

symbol_entry *symbol_add(tw_trader *trader, const char symbol[TW_SYMBOL_SIZE])
{
    symbol_entry *entry = slot_for(trader, symbol);
    if (entry->symbol[0])
        return entry;
    if (trader->symbol_count == TRADER_SYMBOLS_MAX)
        return NULL;
    trader->symbol_count++;
    memcpy(entry->symbol, symbol, TW_SYMBOL_SIZE);
    return entry;
}
