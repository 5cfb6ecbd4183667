/* Loads a plug-in: a shared object with one table of functions, whose first member is its version. */
#pragma once

#include <sched.h>

#include "base/common.h"

typedef struct {
    const char *what, *header, *entry; /* "venue", "venue.h", "tw_venue_entry" */
    uint32_t version;
} plugin_kind;

/* The caller gives `library`, if that has been set, to dlclose. */
int plugin_load(const plugin_kind *kind, const char *path, void **library, const void **table);

/*
 * A thread inherits its creator's cores, and ours may be one that we spin on. So the calls in which a plug-in starts
 * threads run with the parent process's cores as well. Returns the set to go back to.
 */
cpu_set_t plugin_widen_affinity(void);
