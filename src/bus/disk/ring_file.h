/*
 * Files that hold a journal's ring. The live journal is one, on tmpfs. The folder's tail file is another: it keeps
 * what is not yet archived, after a clean close or, with disk durability, at all times.
 */
#pragma once

#include "bus/disk/folder.h"
#include "bus/log/journal.h"

int live_path(const folder *owner, char out[PATH_MAX]);
int tail_path(const folder *owner, char out[PATH_MAX]);

/* 0 and no header if the file is absent or was never finished. A writable one is pre-faulted. */
int ring_file_map(const char *path, bool writable, journal *out);
void ring_file_unmap(journal *self);

/* The capacity for a wish of `bytes`. With no wish: 64 MiB, or less if tmpfs is small. */
uint64_t live_capacity(size_t bytes);

/* Makes a live journal that holds `source`'s records from `from` to `to`; `source` may be NULL if there are none. */
int live_create(const folder *owner, uint64_t capacity, const journal *source, const log_mark *from, const log_mark *to,
                uint64_t history, uint64_t incarnation, journal *out);

/* Writes the smallest tail file that holds the records after `from`. */
int tail_park(const folder *owner, const journal *live, const log_mark *from);

/* The tail file of disk durability. */
typedef struct {
    int fd;
    char path[PATH_MAX];
    uint64_t history, incarnation; /* in its header */
} tail_mirror;

int tail_mirror_open(tail_mirror *self, const folder *owner, const journal *live, const log_mark *from);
int tail_mirror_sync(tail_mirror *self, const journal *live, uint64_t from, uint64_t to);

/* Moves `mark` to the ring's end, or gives the place of the damage that stops it. */
int ring_file_scan(const journal *self, const char *path, log_mark *mark);
