/* [core]: one replica of a partition. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *dir, *listen, *admin, *replicate;
} core_section;
