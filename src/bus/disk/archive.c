#include "bus/disk/archive.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "bus/disk/bookmark.h"

enum { WRITE_BYTES_MAX = 1 << 20 };

/* Nothing reads a file that the manifest does not list, so a failure to remove one is ignored. */
static void remove_unlisted(const archive *self, file_kind kind)
{
    const manifest *files = &self->folder.manifest;
    uint64_t *sequences;
    int count = folder_list(&self->folder, kind, &sequences);
    for (int at = 0; at < count; at++) {
        char path[PATH_MAX];
        bool listed =
            kind == FILE_SEGMENT ? sequences[at] >= files->start.sequence : sequences[at] == files->snapshot.sequence;
        if (!listed && folder_file_path(&self->folder, kind, sequences[at], path) == 0)
            unlink(path);
    }
    free(sequences);
}

void archive_close(archive *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

static int open_last_segment(archive *self)
{
    TRY(folder_file_path(&self->folder, FILE_SEGMENT, self->segment.sequence, self->path));
    self->fd = open(self->path, O_WRONLY | O_CLOEXEC);
    return self->fd < 0 ? error_errno("cannot open %s", self->path) : 0;
}

static int drop_excess(archive *self)
{
    if (self->has_excess && ftruncate(self->fd, (off_t)segment_offset(&self->segment, &self->end)) != 0)
        return error_errno("cannot shorten %s", self->path);
    self->has_excess = false;
    return 0;
}

static int note_synced(archive *self, bool sync)
{
    manifest next = self->folder.manifest;
    next.synced = self->end;
    return folder_save_manifest(&self->folder, next, sync);
}

int archive_resume(archive *self, const cursor *at_end)
{
    self->end = at_end->mark;
    self->segment = at_end->segment;
    folder_remove_drafts(&self->folder);
    remove_unlisted(self, FILE_SEGMENT);
    remove_unlisted(self, FILE_SNAPSHOT);
    if (at_end->fd < 0)
        return 0;
    TRY(open_last_segment(self));
    /* The manifest may count the torn record as synced, so it is corrected before the file is cut. */
    TRY(sync_data(self->fd, self->path));
    if (!mark_equal(&self->folder.manifest.synced, &self->end))
        TRY(note_synced(self, true));
    self->has_excess = at_end->torn_bytes > 0;
    return drop_excess(self);
}

int archive_set_history(archive *self, uint64_t history)
{
    manifest next = self->folder.manifest;
    next.head.history = history;
    return history == self->folder.manifest.head.history ? 0 : folder_save_manifest(&self->folder, next, true);
}

static int read_segment_start(const archive *self, uint64_t sequence, log_mark *start)
{
    char path[PATH_MAX];
    TRY(folder_file_path(&self->folder, FILE_SEGMENT, sequence, path));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    int result = folder_check_head(&self->folder, FILE_SEGMENT, sequence, fd, path, start);
    close(fd);
    return result;
}

/* Removes the oldest segments while more than retain_bytes would stay and the snapshot and any bookmark cover them. */
static int apply_retention(archive *self)
{
    if (!self->retain_bytes)
        return 0;
    manifest next = self->folder.manifest;
    self->bookmark = self->has_follower ? bookmark_read(&self->folder).sequence : UINT64_MAX;
    uint64_t *segments, covered = MIN(next.snapshot.sequence, self->bookmark);
    int count = folder_list(&self->folder, FILE_SEGMENT, &segments), result = 0;
    TRY(count);
    for (int at = 0; result == 0 && at < count && segments[at] <= covered; at++) {
        if (segments[at] <= next.start.sequence)
            continue;
        log_mark start = {0};
        result = read_segment_start(self, segments[at], &start);
        if (result < 0 || self->end.position - start.position < self->retain_bytes)
            break;
        next.start = start;
    }
    free(segments);
    if (result < 0 || next.start.sequence == self->folder.manifest.start.sequence)
        return result;
    TRY(folder_save_manifest(&self->folder, next, true));
    remove_unlisted(self, FILE_SEGMENT);
    return 0;
}

int archive_follow_bookmark(archive *self)
{
    bool has_moved =
        self->retain_bytes && self->has_follower && bookmark_read(&self->folder).sequence != self->bookmark;
    return has_moved ? apply_retention(self) : 0;
}

static int start_segment(archive *self)
{
    archive_close(self);
    TRY(note_synced(self, true));
    marked_head head = folder_make_head(&self->folder, FILE_SEGMENT, &self->end);
    TRY(folder_file_path(&self->folder, FILE_SEGMENT, self->end.sequence, self->path));
    TRY(file_replace(self->path, &head, sizeof head, FILE_MODE));
    TRY(sync_names(self->folder.path));
    self->segment = self->end;
    TRY(open_last_segment(self));
    return apply_retention(self);
}

/* Fills the last segment. Pages whose sync failed may be marked clean, so a later try writes them all again. */
static int write_and_sync(archive *self, const journal *live, uint64_t commit)
{
    uint64_t full = self->segment.position + self->segment_bytes;
    log_mark written = self->end;
    self->has_excess = true;
    while (written.position < MIN(commit, full)) {
        /* The record that crosses the segment's size is its last. */
        uint64_t first_end = written.position + record_size(journal_at(live, written.position));
        uint64_t limit = MIN(commit, MAX(full, first_end));
        log_mark start = written, checked = written;
        size_t size = journal_take_run(live, &written, limit, WRITE_BYTES_MAX);
        journal_scan(live, &checked, written.position);
        if (size == 0 || checked.position != written.position)
            return error_damage("the live journal", checked.position & live->mask, checked.sequence + 1,
                                "the record's checksum is wrong");
        TRY(write_at(self->fd, journal_at(live, start.position), size, segment_offset(&self->segment, &start),
                     self->path));
    }
    TRY(sync_data(self->fd, self->path));
    self->has_excess = false;
    self->end = written;
    return 0;
}

int archive_append(archive *self, const journal *live)
{
    uint64_t commit = atomic_load_explicit(&live->header->commit, memory_order_acquire);
    while (self->end.position < commit) {
        TRY(archive_set_history(self, live->header->history));
        TRY(drop_excess(self));
        if (self->fd < 0 || self->end.position - self->segment.position >= self->segment_bytes)
            TRY(start_segment(self));
        TRY(write_and_sync(self, live, commit));
    }
    return mark_equal(&self->folder.manifest.synced, &self->end) ? 0 : note_synced(self, false);
}

int archive_adopt_snapshot(archive *self, const char *draft, const log_mark *mark)
{
    manifest next = self->folder.manifest;
    if (mark->sequence <= next.snapshot.sequence) {
        unlink(draft);
        return 0;
    }
    char path[PATH_MAX];
    TRY(folder_file_path(&self->folder, FILE_SNAPSHOT, mark->sequence, path));
    if (rename(draft, path) != 0)
        return error_errno("cannot create %s", path);
    TRY(sync_names(self->folder.path));
    bool replaces = mark->sequence > self->end.sequence;
    next.snapshot = *mark;
    if (replaces)
        next.start = next.synced = *mark;
    TRY(folder_save_manifest(&self->folder, next, true));
    remove_unlisted(self, FILE_SNAPSHOT);
    if (!replaces)
        return apply_retention(self);
    archive_close(self);
    self->end = self->segment = *mark;
    self->has_excess = false;
    remove_unlisted(self, FILE_SEGMENT);
    return 0;
}

int archive_read(const archive *self, const log_mark *from, uint8_t *out, size_t *size)
{
    if (from->sequence < self->folder.manifest.start.sequence)
        return error_set(-ENOENT, "record %llu is no longer kept", (unsigned long long)from->sequence + 1);
    cursor records;
    const bus_record *record;
    size_t filled = 0;
    int result = cursor_open(&records, &self->folder, from);
    while (result >= 0 && records.mark.position < self->end.position) {
        result = cursor_next(&records, &record);
        if (result <= 0 || filled + record_size(record) > *size)
            break;
        memcpy(out + filled, record, record_size(record));
        filled += record_size(record);
    }
    cursor_close(&records);
    *size = filled;
    if (filled == 0 && result >= 0)
        return error_set(-EBADMSG, "no archived record follows record %llu", (unsigned long long)from->sequence);
    return filled ? 0 : result;
}
