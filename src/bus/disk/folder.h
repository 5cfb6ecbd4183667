/* A member's folder: the names and heads of its files, and the manifest that says which of them count. */
#pragma once

#include "base/file.h"
#include "bus/log/record.h"

enum { BUS_FORMAT = 1 };

/* Journals hold orders and funds. */
enum { FILE_MODE = 0600, FOLDER_MODE = 0700 };

#define MANIFEST_NAME "member"
#define TAIL_NAME "tail"
#define DRAFT_SUFFIX ".draft"

/* Starts the manifest, each segment and each snapshot. */
typedef struct {
    char magic[8];
    uint32_t format;
    uint32_t crc; /* of the rest of the file's head */
    char cluster[BUS_NAME_MAX];
    uint32_t partition, reserved;
    uint64_t history;
} file_head;
ASSERT_SIZE(file_head, 64);

/* Fits one sector, so it is rewritten in place. */
typedef struct {
    file_head head;
    char node[BUS_NAME_MAX];
    uint64_t token;    /* part of the live journal's name */
    log_mark start;    /* of the oldest segment */
    log_mark snapshot; /* all zero if there is none */
    log_mark synced;   /* the archive reaches at least this far, so a shorter one is damaged */
} manifest;
ASSERT_SIZE(manifest, 176);

typedef enum { FILE_SEGMENT, FILE_SNAPSHOT } file_kind;

/* A segment holds the records after its mark, and a snapshot the state at its mark. */
typedef struct {
    file_head head;
    log_mark mark;
} marked_head;
ASSERT_SIZE(marked_head, 88);

typedef struct {
    char path[PATH_MAX];
    int fd; /* the manifest's */
    uint64_t inode;
    manifest manifest;
} folder;

/* For reading. -ENOENT if it is no member's folder. */
int folder_open(folder *self, const char *path);
/* Locks it for this member, or gives -EBUSY. With a `node` it makes a new one, or checks that it is that member's. */
int folder_claim(folder *self, const char *path, const char *cluster, uint32_t partition, const char *node);
void folder_close(folder *self);

bool folder_is_claimed_elsewhere(const folder *self);
int folder_load_manifest(folder *self);
/* Keeps `next` only if it was written. */
int folder_save_manifest(folder *self, manifest next, bool sync);
/* Takes from the folder and its files what the umask, an earlier release or a copy let others do. */
void folder_make_private(const folder *self);
/* Removes the unfinished files of a member that was killed. */
void folder_remove_drafts(const folder *self);

/* `sequence` is that of the file's mark. */
int folder_file_path(const folder *self, file_kind kind, uint64_t sequence, char out[PATH_MAX]);
marked_head folder_make_head(const folder *self, file_kind kind, const log_mark *mark);
/* Reads and checks the head of an open file, and returns its mark. */
int folder_check_head(const folder *self, file_kind kind, uint64_t sequence, int fd, const char *path, log_mark *mark);

/* The sequences of all files of one kind, rising, in memory that the caller frees. Returns the count. */
int folder_list(const folder *self, file_kind kind, uint64_t **sequences);

/* Gives less than `size` only at the end of the file. */
ssize_t read_at(int fd, void *data, size_t size, uint64_t offset, const char *path);
int write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path);
int sync_data(int fd, const char *path);
/* Makes a folder's new names, and its removals, durable. */
int sync_names(const char *path);

/* Sets the one sentence for damage, and gives -EBADMSG. */
#define error_damage(path, offset, sequence, what)                                                                     \
    error_set(-EBADMSG, "%s: offset %llu, sequence %llu: %s", (path), (unsigned long long)(offset),                    \
              (unsigned long long)(sequence), (what))

/* The first 12 bytes of every stored format are a magic and a version. */
int check_format(const void *start, const char magic[8], const char *path, uint64_t sequence);
