#include "base/warm_code.h"

#include "base/common.h"

enum { LINES_PER_CALL = 64 };

/* The linker makes these for a section whose name is an identifier. */
extern const char code_start[] __asm__("__start_tickwire_warm") __attribute__((visibility("hidden")));
extern const char code_end[] __asm__("__stop_tickwire_warm") __attribute__((visibility("hidden")));

KEPT_WARM void warm_code(void)
{
    static _Thread_local size_t at;
    size_t size = (uintptr_t)code_end - (uintptr_t)code_start + CACHE_LINE;
    for (int i = 0; i < LINES_PER_CALL; i++) {
        __builtin_prefetch(code_start + at, 0, 2);
        at = at + CACHE_LINE < size ? at + CACHE_LINE : 0;
    }
}
