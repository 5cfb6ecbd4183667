/* [feed]: where ticks come from, and where they go. */
#pragma once

#include "trade/cluster/section.h"

enum { SPEED_STEP = 0, SPEED_MAX = -1, SPEED_DECIMALS = 3 }; /* any other speed is a multiple of real time */

typedef struct {
    section head;
    const char *publish, *listen, *control, *columns;
    text_list ticks;
    int64_t speed, limit, date, seed;
} feed_section;
