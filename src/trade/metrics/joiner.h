/* Puts together the stamps that several rings hold of each recent order, in a table of fixed size. */
#pragma once

#include "trade/metrics/counters.h"

enum { JOINER_ORDERS = 1 << 15 };

typedef struct {
    uint64_t key; /* trace_key; 0 for a free place */
    uint32_t round;
    uint8_t own; /* a bit for each stage that this process stamped */
    uint64_t cycles[TRACE_STAGES];
} joined_order;

/* Set the first two, and raise `round` ten times a second. The rest starts as zero. */
typedef struct {
    shared_durations *spans;
    double ns_per_cycle;
    uint32_t round;
    uint64_t lost; /* stamps that were pushed out within their round, before any of our own had joined them */
    joined_order orders[JOINER_ORDERS];
} joiner;

/*
 * A span that ends in one of our own stamps is counted when both its ends are known, whichever comes first. A failover
 * makes an order pass a stage twice, and only the first stamp to be taken counts.
 */
void joiner_take(joiner *self, const trace_stamp *stamps, size_t count, bool are_own);
