#include "trade/tools/report/timeline.h"

#include <stdlib.h>

#include "base/array.h"

int64_t timeline_length_ns(const timeline *self)
{
    const trading_session *last = self->count ? &self->sessions[self->count - 1] : NULL;
    return last ? last->before_ns + last->end_ns - last->start_ns : 0;
}

int timeline_add(timeline *self, int64_t time_ns)
{
    if (self->count > 0 && time_ns - self->sessions[self->count - 1].end_ns <= TIMELINE_BREAK_NS) {
        self->sessions[self->count - 1].end_ns = time_ns;
        return 0;
    }
    TRY(array_reserve(&self->sessions, &self->capacity, self->count + 1, sizeof *self->sessions));
    self->sessions[self->count] = (trading_session){time_ns, time_ns, timeline_length_ns(self)};
    self->count++;
    return 0;
}

void timeline_free(timeline *self)
{
    free(self->sessions);
    *self = (timeline){0};
}

/* However many breaks there are, they take a small share of the axis, unless the sessions are single moments. */
static double place_in(const timeline *self, size_t index, int64_t time_ns)
{
    const trading_session *session = &self->sessions[index];
    double length = (double)timeline_length_ns(self), breaks = (double)(self->count - 1);
    double gap = MAX(length * MIN(0.008, 0.1 / (double)self->count), 1.0), whole = length + gap * breaks;
    int64_t into_ns = MAX(MIN(time_ns, session->end_ns) - session->start_ns, 0);
    return whole > 0 ? ((double)(session->before_ns + into_ns) + gap * (double)index) / whole : 0.5;
}

double timeline_place(const timeline *self, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = self->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(self->sessions[middle].start_ns <= time_ns ? &low : &high) = middle;
    }
    return self->count ? place_in(self, low, time_ns) : 0.5;
}

int64_t timeline_moment(const timeline *self, double place)
{
    int64_t low_ns = self->sessions[0].start_ns, high_ns = self->sessions[self->count - 1].end_ns;
    while (low_ns < high_ns) {
        int64_t middle_ns = low_ns + (high_ns - low_ns) / 2;
        if (timeline_place(self, middle_ns) >= place)
            high_ns = middle_ns;
        else
            low_ns = middle_ns + 1;
    }
    return low_ns;
}

size_t timeline_slice(const timeline *self, int64_t time_ns, size_t count)
{
    size_t slice = (size_t)(timeline_place(self, time_ns) * (double)count);
    return MIN(slice, count - 1);
}
