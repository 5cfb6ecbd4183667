/* A partition with small tables, its snapshots as plain bytes, and a day's records for seeds. */
#pragma once

#include "fuzz/support/fuzz.h"
#include "trade/state/partition/partition.h"

partition_state *desk_open(void);
/* Applies the record as `journal dump` and a core would, and returns what that gives. */
int desk_apply(partition_state *state, const bus_record *record);

/* The bytes inside the stream's blocks. The caller frees them. */
fuzz_input desk_save(const partition_state *state);
int desk_load(partition_state *state, fuzz_input bytes);

/* Two accounts trade through a FIX session and a plug-in. With `whole`, every other type of record follows. */
typedef void desk_writer(void *context, unsigned producer, unsigned type, const void *data, size_t length);
void desk_write_day(desk_writer *write, void *context, bool whole);
/* To follow the short day: the move to the newest rules, and the next morning, with an act's first part staged. */
void desk_write_upgrade(desk_writer *write, void *context);
/* To follow that. Every record of both is taken. */
void desk_write_acts(desk_writer *write, void *context);
