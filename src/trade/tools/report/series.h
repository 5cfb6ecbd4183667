/* A value through time, and thinning it to a fixed number of slices that keep its extremes. */
#pragma once

#include "trade/tools/report/timeline.h"

typedef struct {
    int64_t time_ns, value;
} series_point;

/* In order of time. All zero is empty. */
typedef struct {
    series_point *points;
    size_t count, capacity;
} series;

/* For a value that holds until it changes, such as profit. Of one moment's values the last counts. */
int series_set(series *self, int64_t time_ns, int64_t value);
/* For a value that is only seen now and then, such as a price. Repeats are dropped, but a silence stays visible. */
int series_observe(series *self, int64_t time_ns, int64_t value);
/* Adds `other`'s value at each moment to `self`'s. Both hold, and are 0 before their first point. */
int series_add(series *self, const series *other);
void series_free(series *self);

/* The largest fall from a peak, for a value that starts at 0. */
int64_t series_drawdown(const series *self);

typedef struct {
    int64_t low, high, last;
    bool is_used;
    bool falls;       /* the high came before the low */
    bool after_break; /* of an observed value: it had been silent */
} series_slice;

/* Fills `count` equal slices of the timeline. A value that `holds` also fills those in which it did not change. */
void series_thin(const series *self, const timeline *times, bool holds, series_slice *slices, size_t count);
