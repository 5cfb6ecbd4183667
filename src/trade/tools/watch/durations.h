/* A reader's copy of a histogram in a page of counters. */
#pragma once

#include "base/percentiles.h"
#include "trade/metrics/counters.h"

typedef struct {
    uint64_t sum_ns, buckets[DURATION_BUCKETS];
} durations;

typedef struct {
    durations spans[LATENCY_SPANS];
} span_durations;

/* Brings a copy up to date, and adds the samples that it lacked to `fresh`, unless that is NULL. */
void durations_follow(span_durations *copy, const counters_page *page, span_durations *fresh);
void durations_merge(span_durations *self, const span_durations *other);
/* {order_path, tick_to_order, hops}, as both `top` and `run` print it. */
struct json_t *spans_json(const percentiles spans[LATENCY_SPANS]);
/* The same. Each figure is the top of its bucket. */
struct json_t *durations_json(const span_durations *self);
