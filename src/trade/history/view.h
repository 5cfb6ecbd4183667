/* A core's history for a tool to read: as far on as the journal if that can be had, and standing still while it is
 * open. */
#pragma once

#include "bus/follower.h"
#include "trade/history/store.h"

typedef struct {
    char folder[PATH_MAX];
    bus_extent extent;
    store_place place;
    sql db;
} history_view;

/* Fills in all but `db`, and changes nothing. `place` is all zero if there is no history. -ENOENT with no journal. */
int history_view_survey(history_view *self, const char *folder);

/*
 * After the survey. If nobody is writing the history, this brings it up to date: in place if the folder is this user's,
 * or else in a temporary file. If somebody is, it waits for them for up to `wait_ns`. Close it whatever the result.
 */
int history_view_open(history_view *self, int64_t wait_ns);
void history_view_close(history_view *self);

/* Of the records that were committed at the survey. */
static inline uint64_t history_view_unread_bytes(const history_view *self)
{
    return self->extent.end - MIN(self->place.mark.position, self->extent.end);
}
