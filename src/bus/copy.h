/* Copies a member's folder, for a backup or a restore. */
#pragma once

#include "bus/reader.h"

/*
 * Writes to `to`, which is absent or empty, the snapshot and every record that `from` knows to be committed. `from` may
 * be running. All of it is checked on the way, and is on disk on return. After a failure `to` holds no journal.
 * The copy is for the member `node`, or for the same one if that is NULL. No membership lists it, so it starts as a
 * member that has lost its live journal does.
 */
int bus_copy(const char *from, const char *to, const char *node, bus_read_summary *summary);
