#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

enum { SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20 };

static _Thread_local bool is_lazy;

void memory_take_lazily(void)
{
    is_lazy = true;
}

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
    madvise(memory, size, is_lazy ? MADV_NOHUGEPAGE : MADV_HUGEPAGE); /* Only a wish: any pages work. */
    for (size_t at = 0; at < size && !is_lazy; at += SMALL_PAGE)
        ((volatile char *)memory)[at] = 0;
    return memory;
}

void *memory_map_file(int fd, size_t size)
{
    /* A huge page needs an aligned address, which only a larger reservation can promise. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE), used = align_up(size, page), reserved = used + HUGE_PAGE;
    char *room = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t lead = align_up((uintptr_t)room, HUGE_PAGE) - (uintptr_t)room;
    char *memory = mmap(room + lead, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0);
    if (memory == MAP_FAILED) {
        munmap(room, reserved);
        return NULL;
    }
    if (lead > 0)
        munmap(room, lead);
    munmap(memory + used, HUGE_PAGE - lead);
    madvise(memory, used, MADV_COLLAPSE); /* Only a wish, as above. */
    /* Populating leaves each page clean, and on some processors its first write is still a fault. */
    for (size_t at = 0; at < size; at += SMALL_PAGE)
        ((volatile char *)memory)[at] = memory[at];
    return memory;
}

void memory_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, mapped_size(size));
}
