/* Members start and load snapshots all the time, and the kernel would spend most of a run on their new pages. */
#include <string.h>
#include <sys/mman.h>

#include "base/common.h"

enum { KEPT_MAX = 1024, KEPT_BYTES_MAX = 1 << 20 };

static struct {
    void *memory;
    size_t size;
    bool is_free;
} kept[KEPT_MAX];
static size_t kept_count;

__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    bool is_plain = !address && flags & MAP_ANONYMOUS && protection & PROT_WRITE && size <= KEPT_BYTES_MAX;
    for (size_t at = 0; is_plain && at < kept_count; at++)
        if (kept[at].is_free && kept[at].size == size) {
            kept[at].is_free = false;
            return memset(kept[at].memory, 0, size);
        }
    void *memory = __real_mmap(address, size, protection, flags, fd, offset);
    if (is_plain && memory != MAP_FAILED && kept_count < KEPT_MAX) {
        kept[kept_count].memory = memory;
        kept[kept_count++].size = size;
    }
    return memory;
}

int __wrap_munmap(void *memory, size_t size)
{
    for (size_t at = 0; at < kept_count; at++)
        if (kept[at].memory == memory) {
            kept[at].is_free = true;
            return 0;
        }
    return __real_munmap(memory, size);
}
