#include "trade/tools/watch/durations.h"

#include "base/text/json.h"

void durations_follow(span_durations *copy, const counters_page *page, span_durations *fresh)
{
    for (size_t span = 0; span < LATENCY_SPANS; span++) {
        durations *own = &copy->spans[span];
        for (unsigned i = 0; i < DURATION_BUCKETS; i++) {
            uint64_t count = atomic_load_explicit(&page->spans[span].buckets[i], memory_order_relaxed);
            if (fresh && count > own->buckets[i])
                fresh->spans[span].buckets[i] += count - own->buckets[i];
            own->buckets[i] = count;
        }
        own->sum_ns = atomic_load_explicit(&page->spans[span].sum_ns, memory_order_relaxed);
    }
}

void durations_merge(span_durations *self, const span_durations *other)
{
    for (size_t span = 0; span < LATENCY_SPANS; span++) {
        for (unsigned i = 0; i < DURATION_BUCKETS; i++)
            self->spans[span].buckets[i] += other->spans[span].buckets[i];
        self->spans[span].sum_ns += other->spans[span].sum_ns;
    }
}

json_t *spans_json(const percentiles spans[LATENCY_SPANS])
{
    json_t *object = json_object(), *hops = json_object();
    for (size_t i = 0; i < LATENCY_SPANS; i++)
        json_object_set_new(i < LATENCY_HOPS ? hops : object, latency_spans[i].key, json_percentiles(spans[i]));
    json_object_set_new(object, "hops", hops);
    return object;
}

json_t *durations_json(const span_durations *self)
{
    percentiles spans[LATENCY_SPANS];
    for (size_t i = 0; i < LATENCY_SPANS; i++)
        spans[i] =
            buckets_summarise((bucket_list){self->spans[i].buckets, DURATION_BUCKETS, duration_bucket_top, UINT64_MAX});
    return spans_json(spans);
}
