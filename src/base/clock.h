/* Clocks. State machines never call these: they are given the time. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* Monotonic, and comparable between the processes of one host. */
static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Since 1970, UTC. */
static inline int64_t clock_wall_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME);
}

/* The processor's constant-rate counter: the cheapest stamp that the cores of one host share. */
static inline uint64_t clock_cycles(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#else
    return (uint64_t)clock_now_ns();
#endif
}

/* As clock_cycles, but not before earlier loads have finished: for stamping the arrival of a message. */
static inline uint64_t clock_cycles_after_loads(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
    return clock_cycles();
}

/* A moment on a clock that has stepped. It stays within int64_t, whatever a journal or a peer says. */
static inline int64_t clock_shifted(int64_t time_ns, int64_t step_ns)
{
    int64_t shifted;
    return __builtin_add_overflow(time_ns, step_ns, &shifted) ? time_ns : shifted;
}

static inline struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

/* A clock and the counter at one moment. */
typedef struct {
    int64_t ns;
    uint64_t cycles;
} clock_pair;

/* The wall clock less the monotonic one, to within 50 us even if this thread is preempted. */
int64_t clock_wall_offset_ns(void);

clock_pair clock_read_pair(clockid_t clock);
/* The counter's rate since a pair of the monotonic clock. A millisecond gives it to about 0.01%. */
double clock_ns_per_cycle_since(clock_pair first);
/* Measures the counter's rate, which takes 20 ms. */
double clock_ns_per_cycle(void);

/* Returns early on a signal. */
void clock_sleep_ns(int64_t duration_ns);
