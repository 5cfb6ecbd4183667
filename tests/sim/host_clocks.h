/*
 * Each member's wall clock, which may be stepped, beside the time that has truly elapsed. That runs faster than the
 * simulator's, so that a run spans several seconds, and it can leap to the market's close or the next morning.
 */
#pragma once

#include "sim/sim.h"

enum { CLOCK_SETTINGS_MAX = 1024 };

/* A reading's low bits say which error it has, so a record's time tells when it was truly stamped. */
typedef struct {
    const sim *world;
    int64_t leapt_ns;
    unsigned count, of_member[BUS_MEMBERS_MAX];
    int64_t errors_ns[CLOCK_SETTINGS_MAX];
} host_clocks;

static inline void host_clocks_start(host_clocks *self, const sim *world, int64_t start_ns)
{
    *self = (host_clocks){world, start_ns, .count = 1};
}

static inline int64_t host_clocks_true_ns(const host_clocks *self)
{
    enum { SPEED = 16 };
    return (self->leapt_ns + sim_now_ns(self->world) * SPEED) & -CLOCK_SETTINGS_MAX;
}

static inline void host_clocks_wait_until(host_clocks *self, int64_t true_ns)
{
    self->leapt_ns += MAX(true_ns - host_clocks_true_ns(self), 0);
}

static inline int64_t host_clocks_read(const host_clocks *self, unsigned member)
{
    return host_clocks_true_ns(self) + self->errors_ns[self->of_member[member]];
}

static inline int64_t host_clocks_error_of(const host_clocks *self, int64_t reading_ns)
{
    return self->errors_ns[reading_ns % CLOCK_SETTINGS_MAX];
}

/* Returns a value for `of_member`, at which a clock is wrong by about so much. */
static inline unsigned host_clocks_add_error(host_clocks *self, int64_t error_ns)
{
    if (self->count == CLOCK_SETTINGS_MAX)
        return 0;
    self->errors_ns[self->count] = (error_ns & -CLOCK_SETTINGS_MAX) + self->count;
    return self->count++;
}
