/* One subnet manager's configuration, read as OpenSM 3.3 reads it: what OpenSM will do, whatever the author meant. */
#pragma once

#include "fabric/findings.h"
#include "fabric/topology/model.h"

typedef struct opensm opensm;

/*
 * Takes one folder, or files of which no two are of one kind: opensm.conf, partitions, QoS policy, root GUIDs.
 * A file that opensm.conf names is looked for beside it first. A mistake in a file is a finding, not a failure.
 * Gives -EEXIST if the paths are several configurations.
 */
int opensm_load(const char *const *paths, size_t count, opensm **out);
/* NULL is ignored. */
void opensm_free(opensm *self);

/* Tells of the fabric that the files are for. Members are then checked against its ports, and shown by name. */
void opensm_set_fabric(opensm *self, const topology *fabric);

/* Adds a finding for each trap, with "file:line" as its subject. */
void opensm_lint(const opensm *self, findings *out);

/* These give a new value, or NULL if memory ran out. */

/* The paths that were read. */
struct json_t *opensm_files(const opensm *self);
/* Who may talk to whom: [{name, pkey, sl, full, limited}]. It is empty if nothing is known of the partitions. */
struct json_t *opensm_partitions(const opensm *self);
/* {differences, expected}, each [{key, a, b}]. The expected ones, such as priority, belong to a manager's own host. */
struct json_t *opensm_diff(const opensm *a, const opensm *b);
