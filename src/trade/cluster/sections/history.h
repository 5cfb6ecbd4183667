/* [history]: writes one core's history outside that core's process. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *core;
} history_section;
