#include "bus/disk/origin.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"

#define ORIGIN_MAGIC "TWORIGIN"

/* A file system gives a freed inode to the next file, so the number alone is not enough. */
static int identify(int fd, const char *path, ring_origin *out)
{
    struct statx file;
    struct stat plain;
    int flags = *path ? 0 : AT_EMPTY_PATH;
    if (fstatat(fd, path, &plain, flags) != 0)
        return -errno;
    out->inode = plain.st_ino;
    if (statx(fd, path, flags, STATX_BTIME, &file) == 0 && file.stx_mask & STATX_BTIME)
        out->born_ns = (uint64_t)file.stx_btime.tv_sec * NS_PER_S + file.stx_btime.tv_nsec;
    return 0;
}

static uint32_t crc_of(const ring_origin *origin)
{
    return crc32c(0, &origin->inode, sizeof *origin - offsetof(ring_origin, inode));
}

int origin_make(ring_origin *out, int fd, const char *path, uint64_t start)
{
    *out = (ring_origin){.format = BUS_FORMAT, .start = start};
    memcpy(out->magic, ORIGIN_MAGIC, sizeof out->magic);
    if (identify(fd, "", out) < 0)
        return error_errno("cannot read %s", path);
    if (strlen(path) < sizeof out->path)
        memcpy(out->path, path, strlen(path));
    out->crc = crc_of(out);
    return 0;
}

static const ring_origin *origin_of(const journal *ring)
{
    return (const void *)((const uint8_t *)ring->header + ORIGIN_OFFSET);
}

static bool is_sound(const ring_origin *origin)
{
    return memcmp(origin->magic, ORIGIN_MAGIC, sizeof origin->magic) == 0 && origin->format == BUS_FORMAT &&
           origin->crc == crc_of(origin) && !origin->path[ORIGIN_PATH_MAX - 1];
}

static bool is_at(const ring_origin *origin, const char *path)
{
    ring_origin found = {0};
    return *path && identify(AT_FDCWD, path, &found) == 0 && found.inode == origin->inode &&
           (!found.born_ns || !origin->born_ns || found.born_ns == origin->born_ns);
}

/* A member removes or replaces its parked tail when it opens. While the original is there, a copy has missed nothing.
 */
bool origin_is(const journal *ring, const char *path)
{
    static const ring_origin none;
    const ring_origin *origin = origin_of(ring);
    if (memcmp(origin, &none, sizeof none) == 0)
        return true;
    if (!is_sound(origin))
        return false;
    bool is_parked = ring->header->end != JOURNAL_OPEN_ENDED && strcmp(basename(origin->path), TAIL_NAME) == 0;
    return is_at(origin, path) || (is_parked && is_at(origin, origin->path));
}

bool origin_is_past(const journal *ring, const log_mark *archive_end)
{
    uint64_t end = ring->header->end;
    return is_sound(origin_of(ring)) &&
           (origin_of(ring)->start > archive_end->position ||
            (end != JOURNAL_OPEN_ENDED && end > archive_end->position + journal_capacity(ring)));
}
