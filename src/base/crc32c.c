#include "base/crc32c.h"

#include <string.h>
#include <sys/auxv.h>

#define REFLECTED_POLYNOMIAL UINT32_C(0x82f63b78)

bool crc32c_has_instruction;
static uint32_t table[256];

__attribute__((constructor)) static void crc32c_prepare(void)
{
    for (uint32_t byte = 0; byte < COUNT_OF(table); byte++) {
        uint32_t state = byte;
        for (int bit = 0; bit < 8; bit++)
            state = (state >> 1) ^ (state & 1 ? REFLECTED_POLYNOMIAL : 0);
        table[byte] = state;
    }
#if defined(__x86_64__)
    __builtin_cpu_init();
    crc32c_has_instruction = __builtin_cpu_supports("sse4.2");
#elif defined(__aarch64__)
    crc32c_has_instruction = getauxval(AT_HWCAP) & HWCAP_CRC32;
#endif
}

uint32_t crc32c_portable(uint32_t crc, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint32_t state = ~crc;
    for (size_t at = 0; at < size; at++)
        state = (state >> 8) ^ table[(state ^ bytes[at]) & 0xff];
    return ~state;
}

uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint64_t state = ~crc, word;
    for (; crc32c_has_instruction && size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = crc32c_step64(state, word);
    }
    return crc32c_portable(~(uint32_t)state, bytes, size);
}
