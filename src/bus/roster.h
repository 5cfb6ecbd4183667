/* Who the members of a partition are. Every member has the same list, so an index names one. */
#pragma once

#include <string.h>

#include "bus/app.h"

typedef struct {
    char cluster[BUS_NAME_MAX];
    uint32_t partition, count;
    char names[BUS_MEMBERS_MAX][BUS_NAME_MAX];
} roster;
ASSERT_SIZE(roster, 200);

/* -1 if there is no such member. */
static inline int roster_find(const roster *self, const char *name)
{
    for (unsigned member = 0; name && member < self->count; member++)
        if (strcmp(self->names[member], name) == 0)
            return (int)member;
    return -1;
}
