/* Writes tick files that make the built-in quoter send orders at a chosen pace. */
#pragma once

#include <stdint.h>

typedef struct {
    unsigned orders;
    int64_t order_gap_ns;       /* at least 2 ms */
    unsigned other_ticks_per_s; /* of a contract that is not traded, at random moments */
} paced_ticks;

/* The file is for the built-in instruments, and for a replay in real time. */
int paced_ticks_write(const char *path, const paced_ticks *pace);
