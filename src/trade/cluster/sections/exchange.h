/* [exchange]: the simulator of the exchanges. */
#pragma once

#include "trade/cluster/section.h"

enum { QUEUE_AUTO, QUEUE_NO, QUEUE_YES };

typedef struct {
    section head;
    const char *listen, *control, *password_file;
    int64_t queue, seed, disorder, nonsense;
} exchange_section;
