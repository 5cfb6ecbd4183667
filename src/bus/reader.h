/* Reads a member's folder without changing it: closed, killed or still running. */
#pragma once

#include "bus/app.h"

typedef struct {
    char cluster[BUS_NAME_MAX];
    uint32_t partition;
    uint32_t epoch;       /* of the last record given */
    uint64_t snapshot;    /* the sequence of the snapshot that was loaded, or 0 */
    uint64_t first, last; /* sequences given to `apply`; 0 if none */
    uint64_t records;     /* how many that is */
    uint64_t uncommitted; /* whole records after those, which this member does not know to be committed */
    uint64_t torn_bytes;  /* of an unfinished last record, which was dropped */
    unsigned segments;
    bool live;      /* there is a live journal */
    bool tail_lost; /* there is none, and the member did not close: records after `last` may be missing */
} bus_read_summary;

typedef enum {
    /* Every record that the folder holds, and every snapshot's checksum. If retention has removed the first records,
     * the oldest usable snapshot is loaded first. */
    BUS_READ_ALL,
    /* The newest snapshot and the records after it: the quickest way to the final state. */
    BUS_READ_STATE,
} bus_read_mode;

/*
 * Gives `app`, which is new, a snapshot and the committed records in order. `apply` and `load` may be NULL.
 * Damage is -EBADMSG and a newer format -EPROTONOSUPPORT, with a sentence that gives file, offset and sequence;
 * `summary` then covers what came before. -ENOENT if the folder holds no journal.
 */
int bus_read(const char *path, bus_read_mode mode, const bus_app *app, bus_read_summary *summary);
