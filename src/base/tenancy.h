/*
 * Whether a thread has its core to itself, so that it may spin there. Two that spin on one core each wait milliseconds
 * for their turns, which is far worse than sleeping.
 */
#pragma once

#include "base/common.h"

/* Set to anything, it says that this machine's cores are all shared. */
#define TENANCY_VARIABLE "TICKWIRE_SHARED_CORES"

/* The thread's account with the scheduler. */
typedef struct {
    int64_t now_ns, used_ns, sleeps, preemptions;
} tenancy_usage;

typedef struct {
    int64_t look_at_ns;
    bool is_alone, is_refused;
    int core, claim_fd;
    tenancy_usage last;
    unsigned crowded_looks, calm_looks;
    int64_t absence_ns; /* for how long it gives way next */
} tenancy;

/* Tells every other tenant of this host that `core` is taken. With -1 it claims none, and heeds no claim. */
void tenancy_open(tenancy *self, int core);
void tenancy_close(tenancy *self);

void tenancy_look(tenancy *self, int64_t now_ns);
/* The part of that which makes no system call. */
void tenancy_judge(tenancy *self, tenancy_usage usage, bool has_rival);

/* Call it often while the thread would like to spin, and spin only while it is true. */
static inline bool tenancy_holds(tenancy *self, int64_t now_ns)
{
    if (UNLIKELY(now_ns >= self->look_at_ns))
        tenancy_look(self, now_ns);
    return self->is_alone;
}
