/* The simulator's growing containers. With no memory left they end the process, since its record would be wrong. */
#pragma once

#include <stdlib.h>

#include "base/hash_map.h"

/* All zero is empty. */
#define LIST_OF(type)                                                                                                  \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                                  \
        size_t count, capacity;                                                                                        \
    }

/* Adds an item at the end, and gives its address. */
#define LIST_ADD(list)                                                                                                 \
    ((list).items = store_grow((list).items, (list).count + 1, &(list).capacity, sizeof *(list).items),                \
     &(list).items[(list).count++])

/* Removes the first `dropped` items. The memory stays, for those that come next. */
#define LIST_DROP(list, dropped) store_drop((list).items, &(list).count, dropped, sizeof *(list).items)

void store_drop(void *items, size_t *count, size_t dropped, size_t item_size);
void *store_grow(void *items, size_t needed, size_t *capacity, size_t item_size) __attribute__((returns_nonnull));
void *store_zeroed(size_t count, size_t item_size) __attribute__((returns_nonnull));

enum { KEY_TEXT_SIZE = 40 };

/* Unused bytes are zero. */
typedef struct {
    uint64_t number;
    char text[KEY_TEXT_SIZE];
} store_key;

/* The text is cut to `size`, or at its first zero. */
store_key store_key_of(uint64_t number, const char *text, size_t size);
/* HASH_ABSENT if the key is not there. */
size_t store_find(const hash_map *self, store_key key);
/* Returns false, and changes nothing, if the key is there. */
bool store_insert(hash_map *self, store_key key, size_t value);

/* A map that keeps each key until the second roll after it came. All zero is empty. */
typedef struct {
    hash_map today, yesterday;
} store_recent;

size_t store_recent_find(const store_recent *self, store_key key);
bool store_recent_insert(store_recent *self, store_key key, size_t value);
void store_recent_roll(store_recent *self);
void store_recent_free(store_recent *self);
