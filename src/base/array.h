/* Grows a heap array. Not for the order path. */
#pragma once

#include <stddef.h>

/* `items` is the address of the array's pointer. Makes room for `needed` items, or leaves the array as it was. */
int array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);
