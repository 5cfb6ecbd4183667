#include "trade/metrics/trace.h"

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
#include "base/thread.h"

#define TRACE_MAGIC UINT64_C(0x3145434152545754) /* "TWTRACE1" */

static size_t ring_size(uint64_t stamps)
{
    return offsetof(trace_ring, stamps) + stamps * sizeof(trace_stamp);
}

int trace_create_short(size_t stamps)
{
    uint64_t head[] = {TRACE_MAGIC, 0, stamps - 1};
    int fd = memfd_create(TRACE_FILE_NAME, MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, (off_t)ring_size(stamps)) == 0 && pwrite(fd, head, sizeof head, 0) == sizeof head)
        return fd;
    int result = error_errno("cannot make a ring for time stamps");
    if (fd >= 0)
        close(fd);
    return result;
}

int trace_create(void)
{
    return trace_create_short(TRACE_STAMPS);
}

/* 0 if the descriptor is not a ring's. */
static uint64_t capacity_of(int fd)
{
    struct stat status;
    uint64_t head[3];
    if (fstat(fd, &status) != 0 || pread(fd, head, sizeof head, 0) != sizeof head || head[0] != TRACE_MAGIC)
        return 0;
    uint64_t mask = head[2];
    return mask < TRACE_STAMPS && !(mask & (mask + 1)) && (size_t)status.st_size == ring_size(mask + 1) ? mask + 1 : 0;
}

trace_ring *trace_map(int fd)
{
    uint64_t capacity = capacity_of(fd);
    return capacity ? memory_map_file(fd, ring_size(capacity)) : NULL;
}

trace_ring *trace_inherited(int *fd)
{
    static trace_ring *ring;
    static int64_t number;
    static pid_t writer;
    const char *text = getenv("TICKWIRE_TRACE_FD");
    pid_t nobody = 0;
    /* A ring has one writer: the first thread to ask. */
    if (text && __atomic_compare_exchange_n(&writer, &nobody, thread_id(), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
        integer_parse(text, 0, INT32_MAX, &number) == 0)
        ring = trace_map((int)number);
    if (__atomic_load_n(&writer, __ATOMIC_RELAXED) != thread_id())
        return NULL;
    *fd = (int)number;
    return ring;
}

void trace_unmap(trace_ring *ring)
{
    if (ring)
        munmap(ring, ring_size(ring->mask + 1));
}

bool trace_reader_open(trace_reader *self, int fd)
{
    *self = (trace_reader){.fd = fd, .capacity = capacity_of(fd)};
    return self->capacity != 0;
}

/* The fences keep it after the stamps that were read before it, and before those that are read after it. */
static uint64_t read_count(const trace_reader *self)
{
    uint64_t count = 0;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    ssize_t got = pread(self->fd, &count, sizeof count, offsetof(trace_ring, count));
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return got == sizeof count ? count : 0;
}

static void skip_to(trace_reader *self, uint64_t next)
{
    next = MIN(MAX(next, self->next), self->end);
    self->lost += next - self->next;
    self->next = next;
}

bool trace_reader_advance(trace_reader *self, uint64_t most)
{
    self->end = read_count(self);
    self->next = MIN(self->next, self->end);
    skip_to(self, self->end - MIN(self->end, most));
    return self->next < self->end;
}

size_t trace_read(trace_reader *self, trace_stamp *stamps, size_t room)
{
    while (self->next < self->end) {
        uint64_t at = self->next % self->capacity;
        size_t count = MIN(MIN(room, self->end - self->next), self->capacity - at), size = count * sizeof *stamps;
        if (pread(self->fd, stamps, size, (off_t)ring_size(at)) != (ssize_t)size)
            break;
        /* The writer may be in the middle of the stamp after its count, and that count may trail by one more. */
        uint64_t reached = read_count(self) + 2;
        if (reached <= self->next + self->capacity) {
            self->next += count;
            return count;
        }
        skip_to(self, reached - self->capacity / 2);
    }
    return 0;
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
