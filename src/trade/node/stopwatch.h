/*
 * A background thread that turns time stamps into histograms. It counts the spans that end in its own process, and
 * finds their beginnings in the rings of the cluster's other processes on this host. Its memory is fixed.
 */
#pragma once

#include "trade/agent/agent.h"
#include "trade/node/finder.h"

typedef struct stopwatch stopwatch;

/* Leaves `out` NULL if no span ends in this process. */
int stopwatch_open(const agent_setup *setup, const cluster_ids *ids, const counters_file *file, stopwatch **out);
/* Counts what is left first. NULL is ignored. */
void stopwatch_close(stopwatch *self);
