/* A growing hash map from byte strings to pointers or indexes. It allocates, so it is not for the order path. */
#pragma once

#include <string.h>

#include "base/common.h"

/* Keys are equal if their bytes are, so a struct that serves as one has no padding. The map keeps a copy. */
typedef struct {
    const void *bytes;
    size_t size;
} hash_key;

#define HASH_NUMBER(number) ((hash_key){&(uint64_t){number}, sizeof(uint64_t)})
#define HASH_OBJECT(object) ((hash_key){&(object), sizeof(object)})

static inline hash_key hash_text(const char *text)
{
    return (hash_key){text, strlen(text)};
}

uint64_t hash_of(hash_key key);

/* All zero is empty. */
typedef struct {
    struct hash_slot *slots;
    size_t count, capacity;
    char *keys; /* the bytes of every key, end to end */
    size_t keys_size, keys_capacity;
} hash_map;

/* NULL if the key is absent. */
void *hash_map_get(const hash_map *self, hash_key key);
/* `value` is not NULL. It replaces any that the key had. */
int hash_map_put(hash_map *self, hash_key key, const void *value);

/* The same two calls, for a map of indexes into an array that may move. */
#define HASH_ABSENT SIZE_MAX
size_t hash_map_get_index(const hash_map *self, hash_key key);
int hash_map_put_index(hash_map *self, hash_key key, size_t index);

/* Forgets every key, and keeps the memory for those that come next. */
void hash_map_clear(hash_map *self);
void hash_map_free(hash_map *self);
