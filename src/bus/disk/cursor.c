#include "bus/disk/cursor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { BUFFER_BYTES = 256 << 10 };

/* 0 if there is no such segment, and then the open one stays open. */
static int open_segment(cursor *self, uint64_t sequence)
{
    char path[PATH_MAX];
    TRY(folder_file_path(self->folder, FILE_SEGMENT, sequence, path));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno("cannot open %s", path);
    if (self->fd >= 0)
        close(self->fd);
    self->fd = fd;
    self->at = self->filled = 0;
    self->segments++;
    memcpy(self->path, path, sizeof path);
    TRY(folder_check_head(self->folder, FILE_SEGMENT, sequence, fd, path, &self->segment));
    bool at_start = sequence == self->mark.sequence;
    if (at_start ? !mark_equal(&self->segment, &self->mark) : self->segment.position > self->mark.position)
        return error_damage(path, 0, sequence + 1, "the file does not continue the records before it");
    return 1;
}

int cursor_open(cursor *self, const folder *source, const log_mark *from)
{
    *self = (cursor){.folder = source, .mark = *from, .fd = -1, .buffer = malloc(BUFFER_BYTES)};
    if (!self->buffer)
        return error_set(-ENOMEM, "not enough memory to read %s", source->path);
    uint64_t *segments, sequence = source->manifest.start.sequence;
    int count = folder_list(source, FILE_SEGMENT, &segments);
    TRY(count);
    for (int at = 0; at < count && segments[at] <= from->sequence; at++)
        sequence = MAX(sequence, segments[at]);
    free(segments);

    int opened = open_segment(self, sequence);
    TRY(opened);
    struct stat status = {0};
    if (opened && fstat(self->fd, &status) != 0)
        return error_errno("cannot read %s", self->path);
    if (opened && (uint64_t)status.st_size < segment_offset(&self->segment, from))
        return error_damage(self->path, status.st_size, from->sequence,
                            "the file ends before this record: it was cut short, or the next file is missing");
    if (!opened && sequence < from->sequence) {
        TRY(folder_file_path(source, FILE_SEGMENT, sequence, self->path));
        return error_damage(self->path, 0, sequence + 1, "the file is missing");
    }
    return 0;
}

void cursor_close(cursor *self)
{
    if (self->fd >= 0)
        close(self->fd);
    free(self->buffer);
    self->fd = -1;
    self->buffer = NULL;
}

static bool take_record(cursor *self, const bus_record **record)
{
    *record = (const void *)(self->buffer + self->at);
    if (!record_follows(*record, self->filled - self->at, &self->mark))
        return false;
    self->at += record_size(*record);
    mark_advance(&self->mark, *record);
    return true;
}

/* No record follows. What was synced must be there, except that the very last record may have been torn. */
static int judge_end(cursor *self)
{
    const log_mark *synced = &self->folder->manifest.synced;
    uint64_t next = self->mark.sequence + 1, offset = segment_offset(&self->segment, &self->mark);
    bool last_is_torn =
        next == synced->sequence && self->filled > 0 && self->mark.position + self->filled < synced->position;
    if (next > synced->sequence || last_is_torn) {
        off_t size = self->filled ? lseek(self->fd, 0, SEEK_END) : 0;
        self->torn_bytes = size > (off_t)offset ? (uint64_t)size - offset : 0;
        return 0;
    }
    if (self->fd < 0) {
        TRY(folder_file_path(self->folder, FILE_SEGMENT, self->mark.sequence, self->path));
        return error_damage(self->path, 0, next, "the file is missing");
    }
    if (self->filled == 0)
        return error_damage(self->path, offset, next,
                            "the file ends before this record: it was cut short, or the next file is missing");
    const bus_record *record = (const void *)self->buffer;
    bool cut = self->filled < sizeof *record || (record->length <= BUS_DATA_MAX && self->filled < record_size(record));
    return error_damage(self->path, offset, next,
                        cut ? "the file ends inside this record" : "the record's checksum is wrong");
}

int cursor_next(cursor *self, const bus_record **record)
{
    if (LIKELY(take_record(self, record)))
        return 1;
    for (;;) {
        if (self->fd >= 0) {
            ssize_t got =
                read_at(self->fd, self->buffer, BUFFER_BYTES, segment_offset(&self->segment, &self->mark), self->path);
            TRY((int)got);
            self->at = 0;
            self->filled = (size_t)got;
            if (take_record(self, record))
                return 1;
            if (self->filled > 0 || self->mark.sequence == self->segment.sequence)
                return judge_end(self);
        }
        int opened = open_segment(self, self->mark.sequence);
        if (opened <= 0)
            return opened < 0 ? opened : judge_end(self);
    }
}
