#include "base/warm_code.h"

enum { LINES_PER_CALL = 64, NEAR_BYTES = 4096 };

/* The linker makes these for a section whose name is an identifier. */
extern const char code_start[] __asm__("__start_tickwire_warm") __attribute__((visibility("hidden")));
extern const char code_end[] __asm__("__stop_tickwire_warm") __attribute__((visibility("hidden")));

/* A prefetch cannot fault. */
static void fetch_next(uintptr_t start, size_t size, size_t *at)
{
    for (int i = 0; i < LINES_PER_CALL; i++) {
        __builtin_prefetch((const void *)(start + *at), 0, 2);
        *at = *at < size ? *at + CACHE_LINE : 0;
    }
}

KEPT_WARM void warm_code(void)
{
    static _Thread_local size_t at;
    fetch_next((uintptr_t)code_start, (uintptr_t)code_end - (uintptr_t)code_start, &at);
}

void warm_code_near(uintptr_t function, size_t *at)
{
    fetch_next(function - NEAR_BYTES, 2 * (size_t)NEAR_BYTES, at);
}
