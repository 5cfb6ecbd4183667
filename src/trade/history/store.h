/* The history's file, `history.db` in a core's folder: its tables, its version, its one writer and where it stands. */
#pragma once

#include <limits.h>

#include "bus/log/record.h"
#include "trade/history/sql.h"

int store_path(const char *folder, char out[PATH_MAX]);

/* Gives a descriptor that makes its holder the only writer until it is closed, or -EBUSY. */
int store_lock(const char *folder);

/*
 * Close `out` whatever the result. A later release's file is -EPROTONOSUPPORT.
 * For the lock's holder: creates the file if need be. One that is damaged is set aside.
 */
int store_open_to_write(const char *folder, sql *out);
/* -ENOENT if there is none yet. */
int store_open_to_read(const char *folder, sql *out);
/* A writable copy, or an empty history if the folder has none that can be read. It is gone once it is closed. */
int store_open_temporary(const char *folder, sql *out);
/* After -EBADMSG, by the lock's holder, with the file closed. The next writer starts a new one. */
int store_set_aside(const char *folder);
/* Whether the file was deleted or replaced since it was opened. */
bool store_has_moved(sql *self);
/* Gives a copy of a core's folder the history and the bookmark that go with it, if there are any. */
int store_copy(const char *from, const char *to);

typedef struct {
    uint64_t log;  /* bus_extent's `history` */
    log_mark mark; /* every record up to here is in the tables, and none after */
    uint32_t day;  /* the trading day there, or 0 */
    /* Records that were gone before they could be read: the last of them or 0, and the trading day that it was in. */
    uint64_t missing_until;
    uint32_t missing_until_day;
} store_place;

int store_get_place(sql *self, store_place *out);
int store_set_place(sql *self, const store_place *place);
/* Removes the rows that records after `sequence` made. Orders that those only changed are the caller's to mend. */
int store_cut(sql *self, uint64_t sequence);
/* Makes `day` the current trading day. The rows of the day that is open, if there is one, move to it. */
int store_name_day(sql *self, uint32_t day);
