/* Writes a member's folder: committed records into segments, snapshots into place, and old files away. */
#pragma once

#include "bus/disk/cursor.h"
#include "bus/log/journal.h"

typedef struct {
    folder folder;
    size_t segment_bytes;
    uint64_t retain_bytes; /* 0 keeps everything */
    bool has_follower;
    uint64_t bookmark; /* its sequence when retention last looked */
    log_mark segment;  /* the mark of the last segment */
    log_mark end;      /* all up to here is synced */
    int fd;            /* of the last segment, or -1 if the next record starts one */
    bool has_excess;   /* a failed write may have left bytes behind `end` */
    char path[PATH_MAX];
} archive;

/* Goes on from where `at_end` stopped, dropping a torn record. The folder is claimed already. */
int archive_resume(archive *self, const cursor *at_end);
void archive_close(archive *self);

/* Writes and syncs what is committed. After a failure it can be called again. */
int archive_append(archive *self, const journal *live);

/* Removes what a follower has released since the last call. */
int archive_follow_bookmark(archive *self);

/* Makes the finished file `draft` the snapshot. One from beyond the archive's end replaces the archive. */
int archive_adopt_snapshot(archive *self, const char *draft, const log_mark *mark);

/* Copies whole records after `from` into `out`. -ENOENT if they are no longer kept. */
int archive_read(const archive *self, const log_mark *from, uint8_t *out, size_t *size);

int archive_set_history(archive *self, uint64_t history);
