/* What may be an id or a symbol. Both end up in FIX fields, file names and metric labels. */
#pragma once

#include <string.h>

#include "base/common.h"

/* One or more letters, digits or "_.-", then zeros to the end of the field, of which there is at least one. */
static inline bool name_is_valid(const char *field, size_t size)
{
    size_t length = strnlen(field, size);
    if (length == 0 || length == size)
        return false;
    for (size_t i = length; i < size; i++)
        if (field[i])
            return false;
    return strspn(field, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-") == length;
}

/* Copies a field for a message, with '?' for each byte that is not printable ASCII. `out` has size + 1 bytes. */
static inline char *name_printable(char *out, const char *field, size_t size)
{
    size_t length = strnlen(field, size);
    for (size_t i = 0; i < length; i++)
        out[i] = (char)(field[i] >= ' ' && field[i] <= '~' ? field[i] : '?');
    out[length] = 0;
    return out;
}

/* Pads the text into a field. Returns false, leaving the field empty, if it does not fit. */
static inline bool name_pad(char *field, size_t size, const char *text)
{
    size_t length = strnlen(text, size);
    memset(field, 0, size);
    if (length < size)
        memcpy(field, text, length);
    return length < size;
}
