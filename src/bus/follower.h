/*
 * Reads a member's committed records as they come, at its own pace, from any thread or process on the member's host. It
 * costs the member nothing but the journal that its bookmark keeps (`has_follower` in bus.h).
 */
#pragma once

#include "bus/log/record.h"

typedef struct bus_follower bus_follower;

/* What the folder held at one moment. */
typedef struct {
    uint64_t history; /* names the log; 0 until its first records are on disk */
    uint32_t partition;
    uint32_t epoch;    /* of the last record on disk */
    uint64_t end;      /* the position up to which records are committed */
    uint64_t snapshot; /* the sequence of the newest */
    bool is_running;
} bus_extent;

/* -ENOENT if the folder holds no journal. `app` is new, and needs `reset` and `load` if it is to seek. */
int bus_follower_open(const char *path, const bus_app *app, bus_follower **out);
/* NULL is ignored. */
void bus_follower_close(bus_follower *self);

/* Looks at the folder again. Reading goes no further than the last look saw. */
int bus_follower_look(bus_follower *self, bus_extent *out);

/* Takes the app to the latest state on file that is not after `sequence`, or if there is none, to the earliest. */
int bus_follower_seek(bus_follower *self, uint64_t sequence);
/* Applies up to `most` records, and gives how many. -ESTALE if the next one is no longer kept: look, and seek. */
int bus_follower_read(bus_follower *self, int most);
/* After the last record applied. */
log_mark bus_follower_mark(const bus_follower *self);

/* The sequence at which the bookmark stands, or 0. Seeking to it, or beyond, leaves no record out. */
uint64_t bus_follower_bookmark(const bus_follower *self);
/* Moves it to the newest snapshot, which lets retention remove the records before that. */
int bus_follower_release(bus_follower *self);
/* Takes it away, so that retention removes nothing more. */
int bus_follower_hold_all(bus_follower *self);
/* Gives a copy of the folder (bus/copy.h) the same bookmark. */
int bus_follower_copy_bookmark(const bus_follower *self, const char *to);
