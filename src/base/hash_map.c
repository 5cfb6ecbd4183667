/* Open addressing with linear probing, in a table that is at most half full. */
#include "base/hash_map.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "base/random.h"

struct hash_slot {
    uint64_t hash;
    size_t key_at, key_size;
    const void *value; /* NULL in a free slot */
};

uint64_t hash_of(hash_key key)
{
    const unsigned char *bytes = key.bytes;
    uint64_t hash = random_mix(key.size), word;
    size_t at = 0;
    for (; at + sizeof word <= key.size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = random_mix(hash + word);
    }
    for (word = 0; at < key.size; at++)
        word = word << 8 | bytes[at];
    return random_mix(hash + word);
}

static hash_key key_in(const hash_map *self, const struct hash_slot *slot)
{
    return (hash_key){self->keys + slot->key_at, slot->key_size};
}

/* The key's slot, or the free one where it belongs. */
static struct hash_slot *find_slot(const hash_map *self, hash_key key, uint64_t hash)
{
    for (uint64_t at = hash;; at++) {
        struct hash_slot *slot = &self->slots[at & (self->capacity - 1)];
        if (!slot->value || (slot->hash == hash && slot->key_size == key.size &&
                             memcmp(key_in(self, slot).bytes, key.bytes, key.size) == 0))
            return slot;
    }
}

static int grow(hash_map *self)
{
    hash_map larger = *self;
    larger.capacity = MAX(64, 2 * self->capacity);
    if (!(larger.slots = calloc(larger.capacity, sizeof *larger.slots)))
        return error_set(-ENOMEM, "not enough memory for a table of %zu entries", self->count + 1);
    for (size_t i = 0; i < self->capacity; i++)
        if (self->slots[i].value)
            *find_slot(&larger, key_in(self, &self->slots[i]), self->slots[i].hash) = self->slots[i];
    free(self->slots);
    *self = larger;
    return 0;
}

void *hash_map_get(const hash_map *self, hash_key key)
{
    return self->count ? (void *)(uintptr_t)find_slot(self, key, hash_of(key))->value : NULL;
}

int hash_map_put(hash_map *self, hash_key key, const void *value)
{
    if (2 * self->count >= self->capacity)
        TRY(grow(self));
    uint64_t hash = hash_of(key);
    struct hash_slot *slot = find_slot(self, key, hash);
    if (!slot->value) {
        /* The spare byte gives an empty key an address. */
        TRY(array_reserve(&self->keys, &self->keys_capacity, self->keys_size + key.size + 1, 1));
        memcpy(self->keys + self->keys_size, key.bytes, key.size);
        *slot = (struct hash_slot){.hash = hash, .key_at = self->keys_size, .key_size = key.size};
        self->keys_size += key.size;
        self->count++;
    }
    slot->value = value;
    return 0;
}

/* An index is stored plus one, so NULL reads as HASH_ABSENT. */
size_t hash_map_get_index(const hash_map *self, hash_key key)
{
    return (uintptr_t)hash_map_get(self, key) - 1;
}

int hash_map_put_index(hash_map *self, hash_key key, size_t index)
{
    return hash_map_put(self, key, (const void *)(uintptr_t)(index + 1));
}

void hash_map_clear(hash_map *self)
{
    if (self->count > 0)
        memset(self->slots, 0, self->capacity * sizeof *self->slots);
    self->count = self->keys_size = 0;
}

void hash_map_free(hash_map *self)
{
    free(self->slots);
    free(self->keys);
    *self = (hash_map){0};
}
