/* [front]: where strategies log in. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *listen;
} front_section;
