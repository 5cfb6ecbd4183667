/* [process]: one thread that polls roles. */
#pragma once

#include "trade/cluster/section.h"

enum { WAITING_AUTO, WAITING_SPIN };

typedef struct {
    section head;
    int64_t cpu, wait, spin_ns;
    const char *launcher;
    bool takes_turns; /* no key: others that are pinned to its core are stopped while it runs */
} process_section;
