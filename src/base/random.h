/* A seeded generator (SplitMix64) for simulations and tests. Never for keys or session ids. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} random_source;

/* Also a good hash of one word. */
static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

static inline uint64_t random_next(random_source *source)
{
    source->state += UINT64_C(0x9e3779b97f4a7c15);
    return random_mix(source->state);
}

/* From 0 to bound - 1. */
static inline uint64_t random_below(random_source *source, uint64_t bound)
{
    return (uint64_t)(((unsigned __int128)random_next(source) * bound) >> 64);
}

static inline bool random_percent(random_source *source, unsigned percent)
{
    return random_below(source, 100) < percent;
}
