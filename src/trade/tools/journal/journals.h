/* The journals under a folder, and the state that they add up to. */
#pragma once

#include <limits.h>

#include "bus/reader.h"
#include "trade/history/sheets.h"
#include "trade/state/partition/partition.h"

typedef struct {
    char folder[PATH_MAX];
    bus_read_summary summary; /* once it has been read */
} journal_place;

/* All zero is empty. */
typedef struct {
    journal_place *places;
    size_t count, capacity;
} journal_list;

int journals_add(journal_list *self, const char *folder);
/* Adds each DIR/cores/NAME in order of name, or if there are none, `dir` itself as one core's folder. */
int journals_find(journal_list *self, const char *dir);
/* Of each partition's replicas, keeps the one that has committed the most. They end up in order of partition. */
int journals_keep_longest(journal_list *self);
void journals_free(journal_list *self);

/* Sees each record after the state has. */
typedef void journal_watcher(void *context, const partition_state *state, const bus_record *record);

/* Replays one journal into a new `state`. `watch` may be NULL. */
int journal_replay(journal_place *place, bus_read_mode mode, partition_state *state, journal_watcher *watch,
                   void *context);
/* Adds its accounts as they are now. */
int journal_gather_sheets(journal_place *place, sheet_list *sheets);
