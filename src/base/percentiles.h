/* Percentiles of samples or of buckets. Each is the least sample that so many percent of them do not exceed. */
#pragma once

#include "base/common.h"

/* These two sort the samples, and give 0 if there are none. */
double samples_percentile(double *samples, size_t count, double percent);
/* Of an even count, the mean of the middle two. */
double samples_median(double *samples, size_t count);

/* Counts of samples, by rising size. */
typedef struct {
    const uint64_t *counts;
    unsigned size;
    uint64_t (*top_of)(unsigned bucket);
    uint64_t max; /* no figure is given above this */
} bucket_list;

/* Rounded up to its bucket's top. 0 if there are no samples. */
uint64_t buckets_percentile(bucket_list buckets, double percent);

/* The figures that every report of a latency gives. */
enum { PERCENTILE_POINTS = 4 };
typedef struct {
    const char *key, *label; /* in JSON, and in a table */
    double percent;
} percentile_point;
extern const percentile_point percentile_points[PERCENTILE_POINTS];

typedef struct {
    uint64_t samples, at[PERCENTILE_POINTS];
} percentiles;

percentiles buckets_summarise(bucket_list buckets);
