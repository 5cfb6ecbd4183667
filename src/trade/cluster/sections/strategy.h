/* [strategy]: a program that trades one account. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *account, *command, *subscribe;
} strategy_section;
