/* Puts together the stamps that several rings hold of each recent order, in a table of fixed size. */
#pragma once

#include "trade/wire/counters.h"

enum { JOINER_ORDERS = 1 << 15 };

typedef struct {
    uint64_t key; /* trace_key; 0 for a free place */
    uint32_t round;
    uint8_t own, counted; /* a bit for each stage */
    uint64_t cycles[TRACE_STAGES];
} joined_order;

/* All zero is empty. */
typedef struct {
    uint32_t round, waiting_count;
    uint64_t lost; /* own stamps that were pushed out before they were counted */
    uint32_t waiting[JOINER_ORDERS];
    joined_order orders[JOINER_ORDERS];
} joiner;

/* A failover makes an order pass a stage twice, and the first time counts. */
void joiner_take(joiner *self, const trace_stamp *stamps, size_t count, bool are_own);
/* Ends a round: adds each span that ends in one of our own new stamps, if its beginning is known. */
void joiner_count(joiner *self, shared_durations spans[LATENCY_SPANS], double ns_per_cycle);
