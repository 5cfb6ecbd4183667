#include "trade/roles/exchange/store.h"

#include <string.h>

#include "base/array.h"
#include "base/log.h"

static void *checked(void *memory)
{
    if (!memory) {
        log_line("the exchange simulator has run out of memory");
        abort();
    }
    return memory;
}

void *store_grow(void *items, size_t needed, size_t *capacity, size_t item_size)
{
    return checked(array_reserve(&items, capacity, needed, item_size) == 0 ? items : NULL);
}

void store_drop(void *items, size_t *count, size_t dropped, size_t item_size)
{
    *count -= dropped;
    if (dropped > 0)
        memmove(items, (char *)items + dropped * item_size, *count * item_size);
}

void *store_zeroed(size_t count, size_t item_size)
{
    return checked(calloc(MAX(count, 1), item_size));
}

store_key store_key_of(uint64_t number, const char *text, size_t size)
{
    store_key key = {.number = number};
    memcpy(key.text, text, strnlen(text, MIN(size, sizeof key.text)));
    return key;
}

size_t store_find(const hash_map *self, store_key key)
{
    return hash_map_get_index(self, HASH_OBJECT(key));
}

bool store_insert(hash_map *self, store_key key, size_t value)
{
    return store_find(self, key) == HASH_ABSENT &&
           checked(hash_map_put_index(self, HASH_OBJECT(key), value) == 0 ? self : NULL);
}

size_t store_recent_find(const store_recent *self, store_key key)
{
    size_t value = store_find(&self->today, key);
    return value != HASH_ABSENT ? value : store_find(&self->yesterday, key);
}

bool store_recent_insert(store_recent *self, store_key key, size_t value)
{
    return store_find(&self->yesterday, key) == HASH_ABSENT && store_insert(&self->today, key, value);
}

void store_recent_roll(store_recent *self)
{
    hash_map emptied = self->yesterday;
    hash_map_clear(&emptied);
    *self = (store_recent){.today = emptied, .yesterday = self->today};
}

void store_recent_free(store_recent *self)
{
    hash_map_free(&self->today);
    hash_map_free(&self->yesterday);
}
