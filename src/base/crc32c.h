/* CRC32C (Castagnoli), by the processor's instruction where it has one. */
#pragma once

#include "base/common.h"

/* Set before main runs. */
extern bool crc32c_has_instruction;

/* Continues `crc`, which is 0 at the start, over more bytes. */
uint32_t crc32c(uint32_t crc, const void *data, size_t size);

/* The same result by table. */
uint32_t crc32c_portable(uint32_t crc, const void *data, size_t size);

/*
 * Single steps for hot loops, only if crc32c_has_instruction. The state is the complement of a CRC. They are assembly
 * because intrinsics would not inline into code that is built for every processor.
 */
static inline uint64_t crc32c_step64(uint64_t state, uint64_t word)
{
#if defined(__x86_64__)
    __asm__("crc32q %1, %0" : "+r"(state) : "rm"(word));
#elif defined(__aarch64__)
    __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
#else
    state = ~crc32c_portable(~(uint32_t)state, &word, sizeof word);
#endif
    return state;
}

static inline uint32_t crc32c_step32(uint32_t state, uint32_t word)
{
#if defined(__x86_64__)
    __asm__("crc32l %1, %0" : "+r"(state) : "rm"(word));
#elif defined(__aarch64__)
    __asm__(".arch_extension crc\n\tcrc32cw %w0, %w0, %w1" : "+r"(state) : "r"(word));
#else
    state = ~crc32c_portable(~state, &word, sizeof word);
#endif
    return state;
}
