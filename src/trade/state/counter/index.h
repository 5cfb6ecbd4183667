/* Hash tables that only grow, with open addressing. Their owner keeps them at most half full. */
#pragma once

#include <string.h>

#include "base/common.h"

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

enum { NAME_SIZE = 16 };

/* A slot points at a name inside the struct that bears it. */
typedef struct {
    char **slots;
    unsigned shift; /* leaves the hash's top bits, which every bit of the key reaches */
} name_index;

/* The slot that holds the name, or the empty one where it belongs. */
static inline char **name_slot(const name_index *index, const char name[NAME_SIZE])
{
    uint64_t words[2];
    memcpy(words, name, sizeof words);
    uint64_t hash = (words[0] + words[1] * HASH_MULTIPLIER) * HASH_MULTIPLIER;
    for (uint64_t at = hash >> index->shift;; at = (at + 1) & (UINT64_MAX >> index->shift)) {
        char **slot = &index->slots[at];
        if (!*slot || LIKELY(memcmp(*slot, words, sizeof words) == 0))
            return slot;
    }
}

typedef struct {
    uint64_t key;
    void *value; /* NULL in an empty entry */
} pair_entry;

typedef struct {
    pair_entry *entries;
    unsigned shift;
} pair_index;

static inline uint64_t pair_key(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

/* The entry that holds the key, or the empty one where it belongs. */
static inline pair_entry *pair_find(const pair_index *index, uint64_t key)
{
    for (uint64_t at = key * HASH_MULTIPLIER >> index->shift;; at = (at + 1) & (UINT64_MAX >> index->shift)) {
        pair_entry *entry = &index->entries[at];
        if (LIKELY(entry->key == key) || !entry->value)
            return entry;
    }
}
