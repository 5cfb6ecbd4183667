/* Reads the archive's records in order, checking each, and tells a torn end from damage. */
#pragma once

#include "bus/disk/folder.h"

typedef struct {
    const folder *folder;
    log_mark mark;       /* after the last record given */
    log_mark segment;    /* the mark of the open segment */
    uint64_t torn_bytes; /* behind the last record, once the end is reached */
    unsigned segments;   /* opened so far */
    int fd;
    char path[PATH_MAX];
    uint8_t *buffer;
    size_t at, filled;
} cursor;

/* `from` is not before the manifest's start. The caller closes the cursor even if this fails. */
int cursor_open(cursor *self, const folder *source, const log_mark *from);
void cursor_close(cursor *self);

/* 1 with a record that is valid until the next call, or 0 at the end. */
int cursor_next(cursor *self, const bus_record **record);

static inline uint64_t segment_offset(const log_mark *segment, const log_mark *mark)
{
    return sizeof(marked_head) + mark->position - segment->position;
}
