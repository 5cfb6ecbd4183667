/* Paths, folders and whole small files. Each error's sentence names the path. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/common.h"

int path_format(char out[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);

/* Creates the folder and its parents. One that exists is fine. */
int folder_create(const char *path);
/* The same, where only their owner may enter those that it creates. */
int folder_create_private(const char *path);
/* Creates a new private folder under $TMPDIR, and writes its path to `out`. */
int folder_create_temporary(char out[PATH_MAX], const char *prefix);
/* Removes the folder and all in it, following no link. */
int folder_remove(const char *path);

/* Reads at most `max_size` bytes into memory that the caller frees, with a zero byte after them. */
int file_read(const char *path, size_t max_size, char **data, size_t *size);
/* Writes, syncs and renames into place, so that a reader sees the old file or the new one. */
int file_replace(const char *path, const void *data, size_t size, mode_t mode);
/* Refuses, before long work, what file_replace would fail on or must not replace, such as a device. */
int file_check_replace(const char *path);
/* Writes and syncs a new file. -EEXIST if the name is taken, even by a link to nothing. */
int file_create(const char *path, const void *data, size_t size, mode_t mode);
/* Writes everything to a blocking descriptor. `path` is for the sentence. */
int file_write_all(int fd, const void *data, size_t size, const char *path);

/* When the file or its name last changed, on the wall clock. 0 if it is not there, or `path` is NULL. */
int64_t file_changed_ns(const char *path);
