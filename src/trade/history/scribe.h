/*
 * Writes a core's history: applies its committed records to a counter of its own, and stores what that reports. Rows
 * and the place in the log are committed together, so however it ends, the next scribe neither skips nor repeats.
 */
#pragma once

#include "bus/follower.h"
#include "trade/history/store.h"

typedef struct scribe scribe;

/*
 * `db` is open to write, and stays the caller's. With `owns_folder` it is the folder's own history, whose scribe tells
 * retention what it has read. Close `out` whatever the result; after a failed step, do nothing else with it.
 */
int scribe_open(const char *folder, sql *db, bool owns_folder, scribe **out);
void scribe_close(scribe *self);

/* Reads for about a tenth of a second at most, and commits. Gives 1 if there is more to read at once. */
int scribe_step(scribe *self);
/* Whether the rows are known to be this log's, and reach this position in it. */
bool scribe_has_reached(const scribe *self, uint64_t position);
/* Whether a failure was of the history's file, and not of the journal. */
bool scribe_blames_store(const scribe *self);
