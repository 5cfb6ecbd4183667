#include "base/histogram.h"

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

static unsigned bucket_of(uint64_t value)
{
    if (value < STEPS)
        return (unsigned)value;
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(value);
    return shift * STEPS + (unsigned)(value >> shift);
}

static uint64_t bucket_top(unsigned bucket)
{
    if (bucket < STEPS)
        return bucket;
    unsigned shift = bucket / STEPS - 1;
    return (((uint64_t)(bucket % STEPS + STEPS) + 1) << shift) - 1;
}

void histogram_add(histogram *self, uint64_t value)
{
    self->buckets[bucket_of(value)]++;
    self->count++;
    self->max = MAX(self->max, value);
}

void histogram_merge(histogram *self, const histogram *other)
{
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        self->buckets[bucket] += other->buckets[bucket];
    self->count += other->count;
    self->max = MAX(self->max, other->max);
}

static bucket_list buckets_of(const histogram *self)
{
    return (bucket_list){self->buckets, bucket_of(self->max) + 1, bucket_top, self->max};
}

uint64_t histogram_percentile(const histogram *self, double percent)
{
    return buckets_percentile(buckets_of(self), percent);
}

percentiles histogram_summarise(const histogram *self)
{
    return buckets_summarise(buckets_of(self));
}
