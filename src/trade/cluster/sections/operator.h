/* [operator]: a person who may use the admin links. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    int64_t choice; /* of role: ask operator_role_of */
    const char *key_file;
} operator_section;
