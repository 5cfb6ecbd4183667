/* All that the committed log determines: the application's state, and each producer's last number. */
#pragma once

#include "bus/log/record.h"

typedef struct {
    uint64_t applied;
    uint64_t accepted; /* on a primary, if it is ahead of `applied`; never saved */
} producer_numbers;

typedef struct {
    bus_app app;
    log_mark applied;
    producer_numbers *producers;
    uint32_t producer_slots; /* more than any producer in the log */
} machine;

/* With a slot for every possible producer. `apply` may be NULL. */
int machine_open(machine *self, const bus_app *app);
void machine_close(machine *self);

static inline void machine_apply(machine *self, const bus_record *record)
{
    self->producers[record->producer].applied = record->number;
    mark_advance(&self->applied, record);
    self->app.apply(self->app.context, record);
}

void machine_reset(machine *self);
int machine_save(const machine *self, bus_stream *out);
/* Replaces the state with the one at `mark`. With no `load` it only checks the stream. */
int machine_load(machine *self, const log_mark *mark, bus_stream *in);
