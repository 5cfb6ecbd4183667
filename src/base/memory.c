#include "base/memory.h"

#include <sys/mman.h>

#include "base/error.h"

enum { SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20 };

static size_t mapped_size(size_t size)
{
    return align_up(MAX(size, 1), size >= HUGE_PAGE ? HUGE_PAGE : SMALL_PAGE);
}

void *memory_map(size_t size, const char *purpose)
{
    size = mapped_size(size);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_write_errno("cannot get %zu bytes of memory for %s", size, purpose);
        return NULL;
    }
    madvise(memory, size, MADV_HUGEPAGE); /* Only a wish: small pages work too. */
    for (size_t at = 0; at < size; at += SMALL_PAGE)
        ((volatile char *)memory)[at] = 0;
    return memory;
}

void memory_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, mapped_size(size));
}
