/*
 * A second name for an earlier snapshot, from which a follower (bus/follower.h) can always start again. Retention keeps
 * the records after it. It is a hard link, so moving it writes nothing.
 */
#pragma once

#include "bus/disk/folder.h"

int bookmark_path(const folder *owner, char out[PATH_MAX]);
/* The start of the log, if there is none or it is not of this log. */
log_mark bookmark_read(const folder *owner);
/* Moves it to the manifest's snapshot. If the member has just replaced that, it stays. */
int bookmark_move(const folder *owner);
int bookmark_remove(const folder *owner);
