/* Percentiles of a few samples, for benchmarks that compare contenders round by round. */
#pragma once

#include <stdlib.h>

static inline int samples_compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Sorts the samples, of which there is at least one. */
static inline double samples_percentile(double *samples, size_t count, double percent)
{
    qsort(samples, count, sizeof *samples, samples_compare);
    return samples[(size_t)((double)(count - 1) * percent / 100 + 0.5)];
}
