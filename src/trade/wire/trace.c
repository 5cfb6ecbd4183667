#include "trade/wire/trace.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"

#define TRACE_MAGIC UINT64_C(0x3145434152545754) /* "TWTRACE1" */

int trace_create(void)
{
    uint64_t magic = TRACE_MAGIC;
    int fd = memfd_create("tickwire-trace", MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, sizeof(trace_ring)) == 0 && pwrite(fd, &magic, sizeof magic, 0) == sizeof magic)
        return fd;
    int result = error_errno("cannot make a ring for time stamps");
    if (fd >= 0)
        close(fd);
    return result;
}

trace_ring *trace_map(int fd)
{
    struct stat status;
    uint64_t magic = 0;
    if (fstat(fd, &status) != 0 || status.st_size != sizeof(trace_ring) ||
        pread(fd, &magic, sizeof magic, 0) != sizeof magic || magic != TRACE_MAGIC)
        return NULL;
    return memory_map_file(fd, sizeof(trace_ring));
}

trace_ring *trace_inherited(void)
{
    static trace_ring *ring;
    static pid_t writer;
    const char *text = getenv("TICKWIRE_TRACE_FD");
    int64_t fd = -1;
    pid_t nobody = 0;
    /* A ring has one writer: the first thread to ask. */
    if (text && __atomic_compare_exchange_n(&writer, &nobody, gettid(), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
        integer_parse(text, 0, INT32_MAX, &fd) == 0)
        ring = trace_map((int)fd);
    return __atomic_load_n(&writer, __ATOMIC_RELAXED) == gettid() ? ring : NULL;
}

void trace_unmap(trace_ring *ring)
{
    if (ring)
        munmap(ring, sizeof *ring);
}

uint32_t trace_host(void)
{
    char *id;
    size_t size;
    if (file_read("/proc/sys/kernel/random/boot_id", 4096, &id, &size) < 0)
        return (uint32_t)gethostid();
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = random_mix(hash + (uint8_t)id[i]);
    free(id);
    return (uint32_t)hash;
}
