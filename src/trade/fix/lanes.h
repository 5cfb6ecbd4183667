/* Sixteen bytes at a time, in the compiler's portable vectors: SSE2 on x86-64, and NEON on aarch64. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 16 };

typedef uint8_t lanes __attribute__((vector_size(LANES)));
typedef int8_t signed_lanes __attribute__((vector_size(LANES)));
typedef uint16_t lane_pairs __attribute__((vector_size(LANES)));
typedef uint64_t lane_halves __attribute__((vector_size(LANES)));

static inline lanes lanes_load(const void *at)
{
    lanes value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* The word in the first eight lanes, and zeros after it. */
static inline lanes lanes_of(uint64_t word)
{
    return (lanes)(lane_halves){word, 0};
}

/* Each byte of the word in a pair of lanes. */
static inline lane_pairs lanes_widen(uint64_t word)
{
#if defined(__clang__) || __GNUC__ >= 9
    typedef uint8_t narrow __attribute__((vector_size(LANES / 2)));
    return __builtin_convertvector((narrow)word, lane_pairs);
#else
    return (lane_pairs)__builtin_shuffle(lanes_of(word), (lanes){0},
                                         (lanes){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23});
#endif
}

/* One bit for each lane that holds `value`. */
static inline uint32_t lanes_find(lanes bytes, uint8_t value)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)(bytes == value));
#else
    lane_halves found = (lane_halves)((lanes)(bytes == value) & 1);
    const uint64_t gather = UINT64_C(0x0102040810204080);
    return (uint32_t)((found[0] * gather) >> 56 | (found[1] * gather) >> 56 << 8);
#endif
}

/* Modulo 256. */
static inline uint8_t lanes_sum(lanes bytes)
{
#ifdef __SSE2__
    lane_halves sums = (lane_halves)_mm_sad_epu8((__m128i)bytes, _mm_setzero_si128());
    return (uint8_t)(sums[0] + sums[1]);
#else
    const uint64_t even = UINT64_C(0x00ff00ff00ff00ff);
    lane_halves pairs = ((lane_halves)bytes & even) + ((lane_halves)bytes >> 8 & even);
    return (uint8_t)(((pairs[0] + pairs[1]) * UINT64_C(0x0001000100010001)) >> 48);
#endif
}
