/* [gateway]: a partition's way to its venues. */
#pragma once

#include "trade/cluster/section.h"

enum { TRIGGER_SOFTWARE, TRIGGER_RTL };

typedef struct {
    section head;
    int64_t trigger;
    const char *subscribe;
} gateway_section;
