/* A hash map from 64-bit keys to pointers, which keeps the cost of a fabric linear in its size. */
#pragma once

#include "base/common.h"

/* All zero is empty. */
typedef struct {
    struct guid_slot *slots;
    size_t count, capacity;
} guid_map;

/* NULL if the key is absent. */
void *guid_map_get(const guid_map *self, uint64_t key);
/* `value` is not NULL. It replaces any that the key had. */
int guid_map_put(guid_map *self, uint64_t key, const void *value);
void guid_map_free(guid_map *self);

/* A key for a text. */
uint64_t guid_map_key(const char *text);
