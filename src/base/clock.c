#include "base/clock.h"

/* The tightest of several tries, since any one can be interrupted. */
clock_pair clock_read_pair(clockid_t clock)
{
    clock_pair best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        uint64_t before = clock_cycles_after_loads();
        int64_t ns = clock_read_ns(clock);
        uint64_t width = clock_cycles_after_loads() - before;
        if (width < best_width) {
            best_width = width;
            best = (clock_pair){ns, before + width / 2};
        }
    }
    return best;
}

double clock_ns_per_cycle_since(clock_pair first)
{
    clock_pair last = clock_read_pair(CLOCK_MONOTONIC);
    return (double)(last.ns - first.ns) / (double)(last.cycles - first.cycles);
}

double clock_ns_per_cycle(void)
{
    clock_pair first = clock_read_pair(CLOCK_MONOTONIC);
    while (clock_now_ns() - first.ns < 20 * NS_PER_MS)
        clock_sleep_ns(5 * NS_PER_MS);
    return clock_ns_per_cycle_since(first);
}

void clock_sleep_ns(int64_t duration_ns)
{
    struct timespec duration = clock_timespec(duration_ns);
    nanosleep(&duration, NULL);
}

int64_t clock_wall_offset_ns(void)
{
    enum { TRIES = 8 }; /* Under an emulator no reading is quick. */
    int64_t offset_ns = 0, least_ns = INT64_MAX;
    for (int tries = 0; tries < TRIES && least_ns > 50 * NS_PER_US; tries++) {
        int64_t before_ns = clock_now_ns(), wall_ns = clock_wall_ns(), after_ns = clock_now_ns();
        if (after_ns - before_ns < least_ns) {
            least_ns = after_ns - before_ns;
            offset_ns = wall_ns - after_ns;
        }
    }
    return offset_ns;
}
