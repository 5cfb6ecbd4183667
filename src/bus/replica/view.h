/* The membership: one small value that changes only by compare-and-swap. */
#pragma once

#include "bus/app.h"

/* All zero means that the store has none yet. */
typedef struct {
    uint64_t history;   /* drawn when the partition was founded */
    uint64_t version;   /* rises with every swap */
    uint32_t epoch;     /* rises with every new primary */
    uint32_t recovered; /* the last epoch that a recovery began */
    uint32_t primary, reserved;
    uint64_t in_sync[BUS_MEMBERS_MAX]; /* each member's incarnation, or 0 if it is not in the set */
} view;
ASSERT_SIZE(view, 72);

static inline bool view_newer(const view *a, const view *b)
{
    return a->epoch != b->epoch ? a->epoch > b->epoch : a->version > b->version;
}

static inline unsigned view_size(const view *self)
{
    unsigned count = 0;
    for (unsigned member = 0; member < BUS_MEMBERS_MAX; member++)
        count += self->in_sync[member] != 0;
    return count;
}
