/*
 * The files of a host, live or saved. No link leads out of a saved tree, and what is read can be copied to a new one.
 * Paths have no leading slash. Every text and list lives until tree_close.
 */
#pragma once

#include <limits.h>

#include "fabric/findings.h"

typedef struct {
    const char *root; /* "" on the live host */
    const char *save; /* or NULL */
    findings unreadable;
    const char *save_error; /* the first one, or NULL */
    void **kept;
    size_t kept_count, kept_capacity;
} host_tree;

typedef struct {
    const char **names; /* in order, with "2" before "10" */
    size_t count;
    bool exists;
} tree_folder;

#define FOR_EACH_NAME(each, folder)                                                                                    \
    for (const char *const *each##_at = (folder).names, *(each); each##_at && ((each) = *each##_at); each##_at++)

int tree_open(host_tree *self, const char *root, const char *save);
void tree_close(host_tree *self);
bool tree_is_live(const host_tree *self);

/* Never NULL: if memory runs out it gives "", and `unreadable` says so. */
const char *tree_format(host_tree *self, const char *format, ...) PRINTF_LIKE(2, 3);
/* The pieces of `text` between any of the `separators`, empty ones too. NULL has none. */
tree_folder tree_split(host_tree *self, const char *text, const char *separators);

/* The file without its last spaces, or NULL. One that exists but cannot be read becomes a finding. */
const char *tree_text(host_tree *self, const char *path);
/* For a file that may hold secrets: each line that `keep` does not want is emptied, in the copy too. */
const char *tree_filtered(host_tree *self, const char *path, bool (*keep)(const char *line));
/* Makes neither a finding nor a copy. */
const char *tree_peek(host_tree *self, const char *path);
/* A whole number, decimal or with 0x. If the file holds anything else, that becomes a finding. */
bool tree_number(host_tree *self, const char *path, int64_t *out);
tree_folder tree_list(host_tree *self, const char *path);
bool tree_has_folder(host_tree *self, const char *path);
/* Where a plain file really is, or NULL. */
const char *tree_locate(host_tree *self, const char *path);
/* Adds the finding for a file that is of no use, once. */
void tree_reject(host_tree *self, const char *path, const char *why);

/* A note is a fact that the host keeps in no file. This gives `known`, or if that is NULL the saved tree's note. */
const char *tree_note(host_tree *self, const char *name, const char *known);
/* Puts an empty entry in the copy of a folder whose names are all that matters. */
void tree_copy_name(host_tree *self, const char *folder, const char *name);
