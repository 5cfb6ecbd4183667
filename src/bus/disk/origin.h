/*
 * Tells a ring file that a member wrote from a copy of one. A copy has the same bytes, so it would vouch that nothing
 * was lost since it was made. But it is another file, and the ring's first page says which file it was written for.
 */
#pragma once

#include "bus/disk/folder.h"
#include "bus/log/journal.h"

enum { ORIGIN_OFFSET = 1024, ORIGIN_PATH_MAX = 2048 };

typedef struct {
    char magic[8];
    uint32_t format;
    uint32_t crc;               /* of the rest */
    uint64_t inode, born_ns;    /* of a tail file itself, or of a live journal's manifest. 0 is not known. */
    uint64_t start;             /* the position of the ring's first record */
    char path[ORIGIN_PATH_MAX]; /* of that file, or "" */
} ring_origin;
ASSERT_SIZE(ring_origin, 2088);

/* `fd` is the file that is, or is about to be, at `path`. */
int origin_make(ring_origin *out, int fd, const char *path, uint64_t start);

/* A ring of release 0.1 has no origin, and passes both of these. */

/* Whether the ring was written for the file at `path`, or for a closed member's that is still as it was. */
bool origin_is(const journal *ring, const char *path);
/* Whether the archive has gone back to before the records that the ring can have. */
bool origin_is_past(const journal *ring, const log_mark *archive_end);
