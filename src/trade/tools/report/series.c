#include "trade/tools/report/series.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static int append(series *self, int64_t time_ns, int64_t value)
{
    TRY(array_reserve(&self->points, &self->capacity, self->count + 1, sizeof *self->points));
    self->points[self->count++] = (series_point){time_ns, value};
    return 0;
}

int series_set(series *self, int64_t time_ns, int64_t value)
{
    series_point *last = self->count ? &self->points[self->count - 1] : NULL;
    if (last && last->time_ns == time_ns)
        last->value = value;
    return last && last->value == value ? 0 : append(self, time_ns, value);
}

int series_observe(series *self, int64_t time_ns, int64_t value)
{
    series_point *pair = self->count >= 2 ? &self->points[self->count - 2] : NULL;
    if (!pair || pair[0].value != value || pair[1].value != value || time_ns - pair[0].time_ns > TIMELINE_BREAK_NS)
        return append(self, time_ns, value);
    pair[1].time_ns = time_ns;
    return 0;
}

int series_add(series *self, const series *other)
{
    series sum = {0};
    int64_t ours = 0, theirs = 0;
    int result = 0;
    for (size_t i = 0, j = 0; result == 0 && (i < self->count || j < other->count);) {
        bool is_ours = j == other->count || (i < self->count && self->points[i].time_ns <= other->points[j].time_ns);
        series_point next = is_ours ? self->points[i++] : other->points[j++];
        *(is_ours ? &ours : &theirs) = next.value;
        result = series_set(&sum, next.time_ns, ours + theirs);
    }
    series_free(self);
    *self = sum;
    return result;
}

void series_free(series *self)
{
    free(self->points);
    *self = (series){0};
}

int64_t series_drawdown(const series *self)
{
    int64_t peak = 0, deepest = 0;
    for (size_t i = 0; i < self->count; i++) {
        peak = MAX(peak, self->points[i].value);
        deepest = MAX(deepest, peak - self->points[i].value);
    }
    return deepest;
}

static series_slice slice_of(int64_t value)
{
    return (series_slice){.low = value, .high = value, .last = value, .is_used = true};
}

void series_thin(const series *self, const timeline *times, bool holds, series_slice *slices, size_t count)
{
    memset(slices, 0, count * sizeof *slices);
    for (size_t i = 0; i < self->count; i++) {
        const series_point *point = &self->points[i];
        series_slice *slice = &slices[timeline_slice(times, point->time_ns, count)];
        if (!slice->is_used) {
            *slice = slice_of(point->value);
            slice->after_break = !holds && i > 0 && point->time_ns - point[-1].time_ns > TIMELINE_BREAK_NS;
        }
        if (point->value < slice->low || point->value > slice->high)
            slice->falls = point->value < slice->low;
        slice->low = MIN(slice->low, point->value);
        slice->high = MAX(slice->high, point->value);
        slice->last = point->value;
    }
    for (size_t i = 1; holds && i < count; i++)
        if (!slices[i].is_used && slices[i - 1].is_used)
            slices[i] = slice_of(slices[i - 1].last);
}
