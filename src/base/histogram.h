/* A histogram of durations in fixed memory. Values under 512 are exact, and larger ones within 0.4%. */
#pragma once

#include "base/percentiles.h"

enum { HISTOGRAM_STEP_BITS = 8, HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS };

/* All zero is empty. */
typedef struct {
    uint64_t count, max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_add(histogram *self, uint64_t value);
void histogram_merge(histogram *self, const histogram *other);

/* The least value that `percent` of the samples do not exceed, rounded up to its bucket's top. 0 if empty. */
uint64_t histogram_percentile(const histogram *self, double percent);
percentiles histogram_summarise(const histogram *self);
