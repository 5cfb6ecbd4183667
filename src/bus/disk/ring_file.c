#include "bus/disk/ring_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "bus/disk/origin.h"

#define LIVE_FOLDER "/dev/shm"
#define RING_MAGIC "TWRING\0"

enum { CAPACITY_MIN = 1 << 20, CAPACITY_DEFAULT = 64 << 20 };

/* With the inode in the name, a copy of the folder does not share the original's journal. */
int live_path(const folder *owner, char out[PATH_MAX])
{
    return path_format(out, LIVE_FOLDER "/tickwire-journal-%016" PRIx64 "-%" PRIx64, owner->manifest.token,
                       owner->inode);
}

int tail_path(const folder *owner, char out[PATH_MAX])
{
    return path_format(out, "%s/" TAIL_NAME, owner->path);
}

static uint64_t power_of_two(uint64_t least, uint64_t value)
{
    while (least < value)
        least *= 2;
    return least;
}

uint64_t live_capacity(size_t bytes)
{
    if (bytes)
        return power_of_two(CAPACITY_MIN, bytes);
    struct statvfs space;
    uint64_t capacity = CAPACITY_DEFAULT;
    if (statvfs(LIVE_FOLDER, &space) == 0 && space.f_blocks)
        while (capacity > CAPACITY_MIN && capacity > space.f_bavail * space.f_frsize / 4)
            capacity /= 2;
    return capacity;
}

static int map_open_file(int fd, const char *path, uint64_t capacity, bool writable, journal *out)
{
    size_t size = journal_bytes(capacity);
    uint8_t *memory = writable ? memory_map_file(fd, size) : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (!memory || memory == MAP_FAILED)
        return error_errno("cannot map %s", path);
    *out = journal_over(memory, capacity);
    return 0;
}

static uint32_t header_crc(const journal_header *header)
{
    return crc32c(0, &header->capacity, sizeof *header - offsetof(journal_header, capacity));
}

static int check_and_map(int fd, const char *path, bool writable, journal *out)
{
    journal_header header = {0};
    struct stat status;
    bool live = strncmp(path, LIVE_FOLDER "/tickwire-journal-", sizeof LIVE_FOLDER "/tickwire-journal-" - 1) == 0;
    TRY((int)read_at(fd, &header, sizeof header, 0, path));
    if (fstat(fd, &status) != 0)
        return error_errno("cannot read %s", path);
    if (writable && status.st_uid != geteuid())
        return error_set(-EACCES, "%s belongs to another user", path);
    if (live && header.magic[0] == '\0')
        return 0;
    TRY(check_format(&header, RING_MAGIC, path, 0));
    if (!live && header.crc != header_crc(&header))
        return error_damage(path, 0, 0, "the head's checksum is wrong");
    if (header.capacity < sizeof(record_word) || header.capacity & (header.capacity - 1) ||
        journal_bytes(header.capacity) != (uint64_t)status.st_size)
        return error_damage(path, status.st_size, 0, "the file's size does not match its head");
    return map_open_file(fd, path, header.capacity, writable, out);
}

int ring_file_map(const char *path, bool writable, journal *out)
{
    *out = (journal){0};
    int fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno("cannot open %s", path);
    int result = check_and_map(fd, path, writable, out);
    close(fd);
    return result;
}

void ring_file_unmap(journal *self)
{
    if (self->header)
        munmap(self->header, journal_bytes(journal_capacity(self)));
    *self = (journal){0};
}

int ring_file_scan(const journal *self, const char *path, log_mark *mark)
{
    uint64_t end = atomic_load_explicit(&self->header->end, memory_order_acquire);
    journal_scan(self, mark, end);
    if (end == JOURNAL_OPEN_ENDED || mark->position >= end)
        return 0;
    return error_damage(path, JOURNAL_HEADER_BYTES + (mark->position & self->mask), mark->sequence + 1,
                        "the record's checksum is wrong");
}

static void copy_records(const journal *to, const journal *from, uint64_t position, uint64_t end)
{
    while (position < end) {
        const bus_record *record = journal_at(from, position);
        memcpy(journal_at(to, position), record, record_size(record));
        position += record_size(record);
    }
}

static void write_header(journal_header *out, uint64_t capacity, uint64_t history, uint64_t incarnation, uint64_t end,
                         uint64_t commit)
{
    *out = (journal_header){.format = BUS_FORMAT,
                            .capacity = capacity,
                            .history = history,
                            .incarnation = incarnation,
                            .end = end,
                            .commit = commit};
    out->crc = header_crc(out);
    /* The magic says that all the rest is in place. */
    atomic_thread_fence(memory_order_release);
    for (size_t at = sizeof out->magic; at-- > 0;)
        ((volatile char *)out->magic)[at] = RING_MAGIC[at];
}

int live_create(const folder *owner, uint64_t capacity, const journal *source, const log_mark *from, const log_mark *to,
                uint64_t history, uint64_t incarnation, journal *out)
{
    char path[PATH_MAX];
    ring_origin origin;
    TRY(live_path(owner, path));
    TRY(origin_make(&origin, owner->fd, MANIFEST_NAME, from->position));
    capacity = power_of_two(capacity, 2 * (to->position - from->position));
    unlink(path);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return error_errno("cannot create the live journal %s", path);
    int result;
    do
        errno = posix_fallocate(fd, 0, (off_t)journal_bytes(capacity));
    while (errno == EINTR);
    if (errno)
        result = error_errno("cannot get %" PRIu64 " MiB in " LIVE_FOLDER " for the live journal", capacity >> 20);
    else
        result = map_open_file(fd, path, capacity, true, out);
    close(fd);
    if (result < 0) {
        unlink(path);
        return result;
    }
    copy_records(out, source, from->position, to->position);
    memcpy((uint8_t *)out->header + ORIGIN_OFFSET, &origin, sizeof origin);
    write_header(out->header, capacity, history, incarnation, to->position, from->position);
    return 0;
}

static int write_tail(const char *path, uint8_t *image, size_t size, uint64_t start)
{
    char draft[PATH_MAX];
    TRY(path_format(draft, "%s" DRAFT_SUFFIX, path));
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return error_errno("cannot create %s", draft);
    int result = origin_make((void *)(image + ORIGIN_OFFSET), fd, path, start);
    if (result == 0 && (result = write_at(fd, image, size, 0, path)) == 0 && (result = sync_data(fd, path)) == 0 &&
        rename(draft, path) != 0)
        result = error_errno("cannot create %s", path);
    close(fd);
    if (result < 0)
        unlink(draft);
    return result;
}

int tail_park(const folder *owner, const journal *live, const log_mark *from)
{
    char path[PATH_MAX];
    TRY(tail_path(owner, path));
    uint64_t end = MAX(live->header->end, from->position),
             capacity = power_of_two(sizeof(record_word), end - from->position);
    void *image = calloc(1, journal_bytes(capacity));
    if (!image)
        return error_set(-ENOMEM, "not enough memory to write %s", path);
    journal parked = journal_over(image, capacity);
    copy_records(&parked, live, from->position, end);
    write_header(image, capacity, live->header->history, live->header->incarnation, end, from->position);
    int result = write_tail(path, image, journal_bytes(capacity), from->position);
    free(image);
    return result < 0 ? result : sync_names(owner->path);
}

static int write_ring_bytes(const tail_mirror *self, const journal *live, uint64_t offset, uint64_t size)
{
    return write_at(self->fd, live->ring + offset, size, JOURNAL_HEADER_BYTES + offset, self->path);
}

/* It copies bytes and reads no lengths, because a truncation may be rewriting them. Those are synced again. */
int tail_mirror_sync(tail_mirror *self, const journal *live, uint64_t from, uint64_t to)
{
    uint64_t history = live->header->history, incarnation = live->header->incarnation, start = from & live->mask;
    if (history != self->history || incarnation != self->incarnation) {
        journal_header header;
        write_header(&header, journal_capacity(live), history, incarnation, JOURNAL_OPEN_ENDED, 0);
        TRY(write_at(self->fd, &header, sizeof header, 0, self->path));
        TRY(sync_data(self->fd, self->path));
        self->history = history;
        self->incarnation = incarnation;
    }
    if (start + (to - from) <= journal_capacity(live)) {
        TRY(write_ring_bytes(self, live, start, to - from));
    } else {
        TRY(write_ring_bytes(self, live, start, journal_capacity(live) + RECORD_SIZE_MAX - start));
        TRY(write_ring_bytes(self, live, 0, to & live->mask));
    }
    return sync_data(self->fd, self->path);
}

int tail_mirror_open(tail_mirror *self, const folder *owner, const journal *live, const log_mark *from)
{
    char final[PATH_MAX];
    *self = (tail_mirror){.fd = -1};
    TRY(tail_path(owner, final));
    TRY(path_format(self->path, "%s" DRAFT_SUFFIX, final));
    self->fd = open(self->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE);
    if (self->fd < 0)
        return error_errno("cannot create %s", self->path);
    errno = posix_fallocate(self->fd, 0, (off_t)journal_bytes(journal_capacity(live)));
    ring_origin origin;
    int result = errno ? error_errno("cannot make room for %s", self->path)
                       : origin_make(&origin, self->fd, final, from->position);
    if (result == 0 && (result = write_at(self->fd, &origin, sizeof origin, ORIGIN_OFFSET, self->path)) == 0)
        result = tail_mirror_sync(self, live, from->position, MAX(live->header->end, from->position));
    if (result == 0 && rename(self->path, final) != 0)
        result = error_errno("cannot create %s", final);
    if (result < 0) {
        unlink(self->path);
        return result;
    }
    memcpy(self->path, final, sizeof final);
    return sync_names(owner->path);
}
