/* Makes up secrets, keys and ids. */
#pragma once

#include <sodium.h>

enum { RANDOM_HEX_BYTES = 16, RANDOM_HEX_SIZE = 2 * RANDOM_HEX_BYTES + 1 };

/* After sodium_init. */
static inline void random_hex(char text[RANDOM_HEX_SIZE])
{
    unsigned char bytes[RANDOM_HEX_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(text, RANDOM_HEX_SIZE, bytes, sizeof bytes);
}
