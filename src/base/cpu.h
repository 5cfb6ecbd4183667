/* Which cores this process may use, pinning to one, and hints to the processor. */
#pragma once

#include "base/common.h"

/* Fills `cores` with up to `max` allowed core numbers in rising order, and returns how many. */
int cpu_allowed(int *cores, int max);

/* Pins the calling thread. */
int cpu_pin(int core);
/* Confines the calling thread to these cores. */
int cpu_confine(const int *cores, unsigned count);

/* One turn of a spin loop. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* `yield` does nothing on a core with one thread, as Neoverse and Kunpeng cores are. */
#endif
}

/* Asks for a line that is about to be written. x86 processors without the instruction ignore it. */
static inline void cpu_prefetch_write(const void *address)
{
#if defined(__x86_64__) && defined(__clang__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#elif defined(__x86_64__)
    __asm__ volatile("prefetchw %a0" : : "p"(address)); /* This lets gcc fold an offset into the instruction. */
#else
    __builtin_prefetch(address, 1);
#endif
}

/* The same for every line that these bytes touch. */
static inline void cpu_prefetch_range(const void *start, size_t size)
{
    for (size_t at = 0; at < size + CACHE_LINE - 1; at += CACHE_LINE)
        cpu_prefetch_write((const char *)start + at);
}
