#include "base/percentiles.h"

#include <stdlib.h>

const percentile_point percentile_points[PERCENTILE_POINTS] = {
    {"p50", "p50", 50}, {"p99", "p99", 99}, {"p99_9", "p99.9", 99.9}, {"max", "max", 100}};

/* Counts from 1. The margin keeps 99.9% of 1,000 at 999, although 99.9 has no exact binary form. */
static uint64_t rank_of(uint64_t count, double percent)
{
    double below = (double)count * percent / 100 - 1e-6;
    return below > 0 ? MIN((uint64_t)below + 1, count) : 1;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double samples_percentile(double *samples, size_t count, double percent)
{
    if (count == 0)
        return 0;
    qsort(samples, count, sizeof *samples, by_value);
    return samples[rank_of(count, percent) - 1];
}

double samples_median(double *samples, size_t count)
{
    double lower = samples_percentile(samples, count, 50);
    return count ? (lower + samples[count / 2]) / 2 : 0;
}

static uint64_t count_samples(bucket_list buckets)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < buckets.size; i++)
        count += buckets.counts[i];
    return count;
}

uint64_t buckets_percentile(bucket_list buckets, double percent)
{
    uint64_t rank = rank_of(count_samples(buckets), percent), seen = 0;
    for (unsigned i = 0; i < buckets.size; i++)
        if ((seen += buckets.counts[i]) >= rank)
            return MIN(buckets.top_of(i), buckets.max);
    return 0;
}

percentiles buckets_summarise(bucket_list buckets)
{
    percentiles summary = {.samples = count_samples(buckets)};
    for (size_t i = 0; i < PERCENTILE_POINTS; i++)
        summary.at[i] = buckets_percentile(buckets, percentile_points[i].percent);
    return summary;
}
