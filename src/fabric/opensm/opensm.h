/* One subnet manager's configuration, read as OpenSM 3.3 reads it: what OpenSM will do, whatever the author meant. */
#pragma once

#include "fabric/findings.h"

typedef struct opensm opensm;

/*
 * Each path is a folder or a file, and together they give at most one opensm.conf, one partitions file and one QoS
 * policy. A file that opensm.conf names is looked for beside it first. A mistake in a file is a finding, not a failure.
 */
int opensm_load(const char *const *paths, size_t count, opensm **out);
/* NULL is ignored. */
void opensm_free(opensm *self);

/* Adds a finding for each trap, with "file:line" as its subject. */
void opensm_lint(const opensm *self, findings *out);

/* {key, a, b, expected} for each thing that the two would do differently, or NULL if memory ran out. */
struct json_t *opensm_diff(const opensm *a, const opensm *b);
