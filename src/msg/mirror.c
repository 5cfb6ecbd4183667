#include "msg/mirror.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

int mirror_create(size_t size)
{
    int fd = memfd_create("tickwire", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        return fd;
    int result = error_errno("cannot create %zu bytes of shared memory", size);
    if (fd >= 0)
        close(fd);
    return result;
}

int mirror_check(int fd, size_t size)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 || (size_t)status.st_size != size)
        return error_set(-EPROTO, "the peer's memory is not sealed at %zu bytes", size);
    return 0;
}

static bool map_at(char *place, int fd, size_t offset, size_t size, int protection, int flags)
{
    return size == 0 || mmap(place, size, protection, MAP_SHARED | MAP_FIXED | flags, fd, (off_t)offset) != MAP_FAILED;
}

int mirror_map(int fd, size_t offset, size_t size, int protection, size_t warm, char **out)
{
    /* Of the second copy, only the start is reached often. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE), first = MIN(align_up(warm, page), size), second = MIN(first, page);
    char *memory = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED && map_at(memory, fd, offset, size, protection, 0) &&
        map_at(memory + size, fd, offset, size, protection, 0) &&
        map_at(memory, fd, offset, first, protection, MAP_POPULATE) &&
        map_at(memory + size, fd, offset, first == size ? second : 0, protection, MAP_POPULATE)) {
        *out = memory;
        return 0;
    }
    int result = error_errno("cannot map a ring of %zu bytes", size);
    if (memory != MAP_FAILED)
        munmap(memory, 2 * size);
    return result;
}

void mirror_unmap(char *memory, size_t size)
{
    if (memory)
        munmap(memory, 2 * size);
}
