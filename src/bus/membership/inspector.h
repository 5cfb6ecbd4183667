/*
 * Finds out now whether the store would take a swap, which it is otherwise asked for only when a member has failed.
 * It has its own thread and connection, so that a real swap never waits behind it.
 */
#pragma once

#include "bus/membership/cell.h"
#include "bus/worker.h"

/* All zero is an inspector that finds nothing. */
typedef struct {
    cell *cell; /* its own */
    mailbox stop;
    pthread_t thread;
    bool running;
    atomic_bool is_at_risk;
} inspector;

/* Does nothing without a cell. */
int inspector_start(inspector *self, const cpu_set_t *cores);
/* Also closes the cell. */
void inspector_stop(inspector *self);
