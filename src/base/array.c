#include "base/array.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

int array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return 0;
    size_t grown = MAX(needed, 2 * *capacity + 16);
    void *array;
    memcpy(&array, items, sizeof array);
    array = reallocarray(array, grown, item_size);
    if (!array)
        return error_set(-ENOMEM, "not enough memory for %zu items of %zu bytes", grown, item_size);
    memcpy(items, &array, sizeof array);
    *capacity = grown;
    return 0;
}
