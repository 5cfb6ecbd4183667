/* [gateway]: a partition's way to its venues. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
} gateway_section;
