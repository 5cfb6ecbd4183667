/* Rows of one size on the heap, in the order of the names that they start with. Only finding one suits the order path.
 */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "trade/state/counter/index.h"

/* All zero is empty. */
typedef struct {
    char *rows;
    size_t count, capacity;
} name_table;

/* Any text, with zeros from its end to that of the field, so that equal names are equal bytes. */
static inline bool name_is_padded(const char name[NAME_SIZE])
{
    static const char zeros[NAME_SIZE];
    size_t length = strnlen(name, NAME_SIZE);
    return length < NAME_SIZE && memcmp(name + length, zeros, NAME_SIZE - length) == 0;
}

static inline void *name_table_at(const name_table *self, size_t size, size_t place)
{
    return self->rows + place * size;
}

/* The place of the first row whose name is not before this one. */
static inline size_t name_table_place(const name_table *self, size_t size, const char name[NAME_SIZE])
{
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memcmp(name_table_at(self, size, middle), name, NAME_SIZE) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline void *name_table_find(const name_table *self, size_t size, const char name[NAME_SIZE])
{
    size_t place = name_table_place(self, size, name);
    void *row = place < self->count ? name_table_at(self, size, place) : NULL;
    return row && memcmp(row, name, NAME_SIZE) == 0 ? row : NULL;
}

/* Finds the row, or adds one that is zero but for its name. NULL if memory has run out. */
static inline void *name_table_take(name_table *self, size_t size, const char name[NAME_SIZE])
{
    char *row = name_table_find(self, size, name);
    if (row || array_reserve(&self->rows, &self->capacity, self->count + 1, size) < 0)
        return row;
    size_t place = name_table_place(self, size, name);
    row = name_table_at(self, size, place);
    memmove(row + size, row, (self->count++ - place) * size);
    memset(row, 0, size);
    return memcpy(row, name, NAME_SIZE);
}

static inline void name_table_remove(name_table *self, size_t size, void *row)
{
    char *end = name_table_at(self, size, --self->count);
    memmove(row, (char *)row + size, (size_t)(end - (char *)row));
}

static inline void name_table_free(name_table *self)
{
    free(self->rows);
    *self = (name_table){0};
}
