/* Copying a message. Most are short, and for those a call to memcpy costs more than the copy. */
#pragma once

#include <string.h>

#include "base/common.h"

static inline bool copy_is_short(size_t len)
{
    return len - 16 <= 48;
}

/* The half of those that copy_short does in two pieces. */
static inline bool copy_is_tiny(size_t len)
{
    return len - 16 <= 16;
}

/* From 16 to 64 bytes, in pieces that may overlap. */
static inline void copy_short(char *to, const char *from, size_t len)
{
    char first[16], last[16];
    memcpy(first, from, 16);
    memcpy(last, from + len - 16, 16);
    if (UNLIKELY(len > 32)) {
        memcpy(to + 16, from + 16, 16);
        memcpy(to + len - 32, from + len - 32, 16);
    }
    memcpy(to, first, 16);
    memcpy(to + len - 16, last, 16);
}

/* `from` may be NULL if `len` is 0. */
static inline void copy_message(void *to, const void *from, size_t len)
{
    if (copy_is_short(len))
        copy_short(to, from, len);
    else if (len)
        memcpy(to, from, len);
}
