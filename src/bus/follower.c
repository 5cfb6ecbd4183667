#include "bus/follower.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "bus/disk/bookmark.h"
#include "bus/disk/ring_file.h"
#include "bus/disk/snapshot.h"

struct bus_follower {
    folder folder;
    machine state;
    journal ring; /* the live journal, or else the tail file */
    struct stat ring_file;
    uint64_t end;
};

int bus_follower_open(const char *path, const bus_app *app, bus_follower **out)
{
    bus_follower *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory to read %s", path);
    int result = folder_open(&self->folder, path);
    if (result == 0)
        result = machine_open(&self->state, app);
    if (result < 0)
        bus_follower_close(self);
    else
        *out = self;
    return result;
}

void bus_follower_close(bus_follower *self)
{
    if (!self)
        return;
    ring_file_unmap(&self->ring);
    folder_close(&self->folder);
    machine_close(&self->state);
    free(self);
}

/* Unmapping interrupts every thread of the process, so the ring stays mapped for as long as it is the same file. */
static int map_ring(bus_follower *self)
{
    char path[PATH_MAX];
    struct stat file = {0};
    TRY(live_path(&self->folder, path));
    if (stat(path, &file) != 0) {
        TRY(tail_path(&self->folder, path));
        stat(path, &file);
    }
    if (self->ring.header && file.st_ino == self->ring_file.st_ino && file.st_dev == self->ring_file.st_dev)
        return 0;
    ring_file_unmap(&self->ring);
    self->ring_file = file;
    return ring_file_map(path, false, &self->ring);
}

/* The manifest is read last: if a received snapshot has moved the commit past stale records, it says so by then. */
int bus_follower_look(bus_follower *self, bus_extent *out)
{
    const manifest *files = &self->folder.manifest;
    TRY(map_ring(self));
    uint64_t commit = self->ring.header ? atomic_load_explicit(&self->ring.header->commit, memory_order_acquire) : 0;
    TRY(folder_load_manifest(&self->folder));
    self->end = MAX(commit, files->synced.position);
    *out = (bus_extent){.history = files->head.history,
                        .partition = files->head.partition,
                        .epoch = files->synced.epoch,
                        .end = self->end,
                        .snapshot = files->snapshot.sequence,
                        .is_running = folder_is_claimed_elsewhere(&self->folder)};
    return 0;
}

uint64_t bus_follower_bookmark(const bus_follower *self)
{
    const manifest *files = &self->folder.manifest;
    uint64_t sequence = bookmark_read(&self->folder).sequence;
    return sequence >= files->start.sequence && sequence <= files->snapshot.sequence ? sequence : 0;
}

static int load_bookmark(bus_follower *self)
{
    char path[PATH_MAX];
    log_mark mark = bookmark_read(&self->folder);
    TRY(bookmark_path(&self->folder, path));
    return snapshot_load(&self->folder, path, &mark, &self->state);
}

/* A state that does not load is passed over, for as long as an earlier one is there. */
int bus_follower_seek(bus_follower *self, uint64_t sequence)
{
    const manifest *files = &self->folder.manifest;
    uint64_t bookmark = bus_follower_bookmark(self);
    bool is_whole = files->start.sequence == 0;
    if (files->snapshot.sequence && files->snapshot.sequence <= sequence &&
        snapshot_load(&self->folder, NULL, &files->snapshot, &self->state) == 0)
        return 0;
    machine_reset(&self->state);
    if (bookmark && (bookmark <= sequence || !is_whole) && load_bookmark(self) == 0)
        return 0;
    machine_reset(&self->state);
    return is_whole ? 0 : snapshot_load(&self->folder, NULL, &files->snapshot, &self->state);
}

static int read_archive(bus_follower *self, int most)
{
    cursor records;
    const bus_record *record;
    int count = 0, result = cursor_open(&records, &self->folder, &self->state.applied);
    for (; result >= 0 && count < most && (result = cursor_next(&records, &record)) > 0; count++)
        machine_apply(&self->state, record);
    cursor_close(&records);
    return result < 0 ? result : count;
}

/* Each record is copied before it is checked, since the member may be overwriting it. */
static int read_ring(bus_follower *self, int most)
{
    union {
        bus_record record;
        uint8_t bytes[RECORD_SIZE_MAX];
    } copy;
    int count = 0;
    for (; count < most && self->state.applied.position < self->end; count++) {
        const bus_record *record = journal_at(&self->ring, self->state.applied.position);
        size_t size = record_size(record);
        size = MIN(size, sizeof copy);
        memcpy(&copy, record, size);
        if (!record_follows(&copy.record, size, &self->state.applied))
            break;
        machine_apply(&self->state, &copy.record);
    }
    return count;
}

int bus_follower_read(bus_follower *self, int most)
{
    const manifest *files = &self->folder.manifest;
    const log_mark *mark = &self->state.applied;
    if (mark->position >= self->end)
        return 0;
    int count = mark->position >= files->synced.position ? read_ring(self, most) : 0;
    if (count == 0 && mark->sequence >= files->start.sequence)
        count = read_archive(self, most);
    if (count > 0)
        return count;
    saved_error failure = error_save(count);
    TRY(folder_load_manifest(&self->folder));
    return mark->sequence < files->start.sequence
               ? error_set(-ESTALE, "record %llu is no longer kept", (unsigned long long)mark->sequence + 1)
               : error_restore(&failure);
}

log_mark bus_follower_mark(const bus_follower *self)
{
    return self->state.applied;
}

int bus_follower_release(bus_follower *self)
{
    return bookmark_move(&self->folder);
}

int bus_follower_hold_all(bus_follower *self)
{
    return bookmark_remove(&self->folder);
}

int bus_follower_copy_bookmark(const bus_follower *self, const char *to)
{
    char from[PATH_MAX], path[PATH_MAX], *bytes;
    size_t size;
    TRY(bookmark_path(&self->folder, from));
    TRY(path_format(path, "%s%s", to, strrchr(from, '/')));
    if (access(from, F_OK) != 0)
        return 0;
    TRY(file_read(from, SIZE_MAX / 2, &bytes, &size));
    int result = file_replace(path, bytes, size, FILE_MODE);
    free(bytes);
    return result;
}
