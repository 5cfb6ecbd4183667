#include "bus/copy.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "bus/disk/snapshot.h"
#include "bus/disk/storage.h"

#define DRAFT_FOLDER ".unfinished"

enum { RING_BYTES = 32 << 20, SEGMENT_BYTES = 256 << 20, ATTEMPTS = 20 };

/* Records pass through a ring of the copy's own, so that the archive writes them as a member's would. */
typedef struct {
    archive archive;
    journal ring;
    log_mark end;
    saved_error failure;
} copying;

static void flush(copying *self)
{
    self->ring.header->end = self->ring.header->commit = self->end.position;
    if (self->failure.code == 0)
        self->failure = error_save(archive_append(&self->archive, &self->ring));
}

static void take_record(void *context, const bus_record *record)
{
    copying *self = context;
    if (self->failure.code == 0 && record->sequence != self->end.sequence + 1)
        self->failure = error_save(error_set(-EAGAIN, "retention removed its oldest records"));
    if (self->failure.code < 0)
        return;
    memcpy(journal_at(&self->ring, self->end.position), record, record_size(record));
    mark_advance(&self->end, record);
    if (self->end.position - self->archive.end.position > RING_BYTES / 2)
        flush(self);
}

static int copy_bytes(int in, const char *from, int out, const char *to, uint8_t *buffer)
{
    for (uint64_t offset = 0;;) {
        ssize_t got = read_at(in, buffer, RING_BYTES, offset, from);
        if (got <= 0)
            return got < 0 ? (int)got : sync_data(out, to);
        TRY(write_at(out, buffer, (size_t)got, offset, to));
        offset += (uint64_t)got;
    }
}

static int copy_snapshot(copying *self, const folder *source)
{
    char from[PATH_MAX], to[PATH_MAX];
    TRY(folder_file_path(source, FILE_SNAPSHOT, source->manifest.snapshot.sequence, from));
    TRY(folder_file_path(&self->archive.folder, FILE_SNAPSHOT, source->manifest.snapshot.sequence, to));
    int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return error_errno("cannot open %s", from);
    int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    int result = out < 0 ? error_errno("cannot create %s", to) : copy_bytes(in, from, out, to, self->ring.ring);
    close(in);
    if (out >= 0)
        close(out);
    return result;
}

/* The manifest has it only from the archiver's first round on. */
static int find_history(const folder *source, uint64_t *out)
{
    char path[PATH_MAX];
    journal live;
    TRY(live_path(source, path));
    TRY(ring_file_map(path, false, &live));
    *out = live.header ? live.header->history : source->manifest.head.history;
    ring_file_unmap(&live);
    return *out ? 0 : error_set(-ENODATA, "%s holds no record yet", source->path);
}

static int write_copy(copying *self, const folder *source, const char *draft, const char *node)
{
    const manifest *original = &source->manifest;
    folder *target = &self->archive.folder;
    TRY(folder_claim(target, draft, original->head.cluster, original->head.partition, node ? node : original->node));
    manifest files = target->manifest;
    TRY(find_history(source, &files.head.history));
    self->ring.header->history = files.head.history;
    files.snapshot = original->snapshot;
    files.start = files.synced = self->end = self->archive.end = self->archive.segment = original->start;
    TRY(folder_save_manifest(target, files, true));
    if (original->snapshot.sequence)
        TRY(copy_snapshot(self, source));
    bus_read_summary read;
    TRY(bus_read(source->path, BUS_READ_ALL, &(bus_app){.context = self, .apply = take_record}, &read));
    if (self->failure.code == 0 && self->end.sequence < original->synced.sequence)
        return error_set(-EAGAIN, "a snapshot replaced the records of %s", source->path);
    flush(self);
    TRY(error_restore(&self->failure));
    TRY(folder_save_manifest(target, target->manifest, true));
    self->ring.header->incarnation = storage_draw_id();
    return tail_park(target, &self->ring, &self->end);
}

/* A running member removes old files, and then its manifest has changed. That gives -EAGAIN. */
static int attempt(const char *from, const char *draft, const char *node)
{
    void *memory = calloc(1, journal_bytes(RING_BYTES));
    if (!memory)
        return error_set(-ENOMEM, "not enough memory to copy %s", from);
    copying self = {.archive = {.folder.fd = -1, .segment_bytes = SEGMENT_BYTES, .fd = -1},
                    .ring = journal_over(memory, RING_BYTES)};
    folder source = {.fd = -1};
    int result = folder_open(&source, from);
    if (result == 0 && (result = write_copy(&self, &source, draft, node)) < 0) {
        saved_error failure = error_save(result);
        manifest before = source.manifest;
        if (folder_load_manifest(&source) == 0 && (!mark_equal(&before.start, &source.manifest.start) ||
                                                   !mark_equal(&before.snapshot, &source.manifest.snapshot)))
            failure.code = -EAGAIN;
        result = error_restore(&failure);
    }
    folder_close(&source);
    archive_close(&self.archive);
    folder_close(&self.archive.folder);
    free(memory);
    return result;
}

static int is_content(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "lost+found") != 0;
}

static int move_up(const char *to, const char *name)
{
    char old[PATH_MAX], new[PATH_MAX];
    TRY(path_format(old, "%s/" DRAFT_FOLDER "/%s", to, name));
    TRY(path_format(new, "%s/%s", to, name));
    return rename(old, new) == 0 ? 0 : error_errno("cannot create %s", new);
}

/* Gives the number of files in `path`. With `to`, it moves all but the manifest there. */
static int list_files(const char *path, const char *to)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_content, NULL), result = 0;
    if (count < 0)
        return error_errno("cannot list %s", path);
    for (int at = 0; at < count; at++) {
        if (to && result == 0 && strcmp(entries[at]->d_name, MANIFEST_NAME) != 0)
            result = move_up(to, entries[at]->d_name);
        free(entries[at]);
    }
    free(entries);
    return result < 0 ? result : count;
}

/* The draft is inside `to`, which may be a mount point. The manifest moves last, and makes the rest a journal. */
static int copy_by_way_of(const char *draft, const char *from, const char *to, const char *node,
                          bus_read_summary *summary)
{
    int result = -EAGAIN;
    for (int tries = 0; result == -EAGAIN && tries < ATTEMPTS; tries++) {
        folder_remove(draft);
        result = attempt(from, draft, node);
    }
    TRY(result);
    TRY(bus_read(draft, BUS_READ_ALL, &(bus_app){0}, summary));
    TRY(list_files(draft, to));
    TRY(sync_names(to));
    TRY(move_up(to, MANIFEST_NAME));
    return sync_names(to);
}

int bus_copy(const char *from, const char *to, const char *node, bus_read_summary *summary)
{
    char draft[PATH_MAX], parent[PATH_MAX];
    TRY(path_format(draft, "%s/" DRAFT_FOLDER, to));
    TRY(path_format(parent, "%s/..", to));
    TRY(folder_create_private(to));
    int count = list_files(to, NULL);
    if (count != 0)
        return count < 0 ? count : error_set(-EEXIST, "%s is not empty", to);
    if (chmod(to, FOLDER_MODE) != 0)
        return error_errno("cannot make %s private", to);
    saved_error outcome = error_save(copy_by_way_of(draft, from, to, node, summary));
    folder_remove(draft);
    TRY(error_restore(&outcome));
    return sync_names(parent);
}
