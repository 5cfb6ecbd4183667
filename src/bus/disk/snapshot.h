/* Snapshot files, and rebuilding a state from one and the archive. */
#pragma once

#include <stdatomic.h>

#include "bus/disk/cursor.h"
#include "bus/log/machine.h"

/* Loads the snapshot at `mark` from the file `path`, or from its place in the folder if that is NULL. */
int snapshot_load(const folder *source, const char *path, const log_mark *mark, machine *into);

/* Loads the manifest's snapshot, if any. If that fails while the whole journal is kept, it says so and does without. */
int snapshot_load_newest(const folder *source, machine *into);

/*
 * Writes the state at the manifest's `synced` mark to the file `path`, by way of a twin of `app`.
 * Gives -ECANCELED soon after `stop` is set.
 */
int snapshot_take(const folder *source, const bus_app *app, const char *path, const atomic_bool *stop);
