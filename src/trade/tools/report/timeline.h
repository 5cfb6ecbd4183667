/* Trading time as an axis: the stretches in which ticks came, side by side, with a narrow gap for each break. */
#pragma once

#include "trade/market/calendar.h"

/* A longer silence is a break. The shortest on these exchanges is the 15 minutes from 10:15. */
#define TIMELINE_BREAK_NS (5 * NS_PER_MINUTE)

typedef struct {
    int64_t start_ns, end_ns;
    int64_t before_ns; /* the length of all earlier sessions */
} trading_session;

/* All zero is empty. */
typedef struct {
    trading_session *sessions;
    size_t count, capacity;
} timeline;

/* Moments come in order. */
int timeline_add(timeline *self, int64_t time_ns);
void timeline_free(timeline *self);

/* The length of all sessions. */
int64_t timeline_length_ns(const timeline *self);
/* From 0 to 1. A moment in a break is at the end of the session before it, and a lone moment is in the middle. */
double timeline_place(const timeline *self, int64_t time_ns);
/* The first moment in a session that is at or after `place`. The timeline is not empty. */
int64_t timeline_moment(const timeline *self, double place);
/* Which of `count` equal slices of the axis the moment is in. */
size_t timeline_slice(const timeline *self, int64_t time_ns, size_t count);
