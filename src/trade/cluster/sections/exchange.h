/* [exchange]: the simulator of the exchanges. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *listen, *control, *password_file;
    int64_t seed, disorder, nonsense;
} exchange_section;
