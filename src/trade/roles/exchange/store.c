/* Growing arrays, and a hash table with linear probing. */
#include "trade/roles/exchange/store.h"

#include <string.h>

#include "base/array.h"
#include "base/log.h"
#include "base/random.h"

struct store_slot {
    store_key key;
    size_t value;
    bool used;
};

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

static struct store_slot *slot_of(const store_map *self, const store_key *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = 0;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = random_mix(hash + words[i]);
    for (;; hash++) {
        struct store_slot *slot = &self->slots[hash & (self->capacity - 1)];
        if (!slot->used || memcmp(&slot->key, key, sizeof *key) == 0)
            return slot;
    }
}

size_t store_find(const store_map *self, store_key key)
{
    const struct store_slot *slot = self->capacity ? slot_of(self, &key) : NULL;
    return slot && slot->used ? slot->value : STORE_ABSENT;
}

bool store_insert(store_map *self, store_key key, size_t value)
{
    if (self->count >= self->capacity / 2) {
        store_map old = *self;
        self->capacity = MAX(old.capacity * 2, 64);
        self->slots = store_zeroed(self->capacity, sizeof *self->slots);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].used)
                *slot_of(self, &old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    struct store_slot *slot = slot_of(self, &key);
    if (slot->used)
        return false;
    *slot = (struct store_slot){key, value, true};
    self->count++;
    return true;
}

size_t store_recent_find(const store_recent *self, store_key key)
{
    size_t value = store_find(&self->today, key);
    return value != STORE_ABSENT ? value : store_find(&self->yesterday, key);
}

bool store_recent_insert(store_recent *self, store_key key, size_t value)
{
    return store_find(&self->yesterday, key) == STORE_ABSENT && store_insert(&self->today, key, value);
}

void store_recent_roll(store_recent *self)
{
    store_map emptied = self->yesterday;
    if (emptied.count > 0)
        memset(emptied.slots, 0, emptied.capacity * sizeof *emptied.slots);
    emptied.count = 0;
    *self = (store_recent){.today = emptied, .yesterday = self->today};
}

void store_recent_free(store_recent *self)
{
    free(self->today.slots);
    free(self->yesterday.slots);
}
