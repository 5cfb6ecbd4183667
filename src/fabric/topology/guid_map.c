#include "fabric/topology/guid_map.h"

#include <stdlib.h>

#include "base/error.h"

struct guid_slot {
    uint64_t key;
    const void *value;
};

static struct guid_slot *find_slot(const guid_map *self, uint64_t key)
{
    /* One maker's GUIDs differ in a few middle bits only, so all bits are folded into the index. */
    uint64_t mixed = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    size_t at = (size_t)(mixed >> 32) & (self->capacity - 1);
    while (self->slots[at].value && self->slots[at].key != key)
        at = (at + 1) & (self->capacity - 1);
    return &self->slots[at];
}

void *guid_map_get(const guid_map *self, uint64_t key)
{
    return self->capacity ? (void *)(uintptr_t)find_slot(self, key)->value : NULL;
}

static int grow(guid_map *self)
{
    guid_map larger = {.count = self->count, .capacity = MAX(64, 2 * self->capacity)};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return error_set(-ENOMEM, "not enough memory for the fabric");
    for (size_t i = 0; i < self->capacity; i++)
        if (self->slots[i].value)
            *find_slot(&larger, self->slots[i].key) = self->slots[i];
    free(self->slots);
    *self = larger;
    return 0;
}

int guid_map_put(guid_map *self, uint64_t key, const void *value)
{
    if (2 * self->count >= self->capacity)
        TRY(grow(self));
    struct guid_slot *slot = find_slot(self, key);
    self->count += !slot->value;
    *slot = (struct guid_slot){key, value};
    return 0;
}

void guid_map_free(guid_map *self)
{
    free(self->slots);
    *self = (guid_map){0};
}

uint64_t guid_map_key(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}
