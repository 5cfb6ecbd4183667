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

static json_t *span_json(const durations *self)
{
    static const struct {
        const char *key;
        uint64_t thousandths;
    } points[] = {{"p50", 500}, {"p99", 990}, {"p99_9", 999}, {"max", 1000}};
    uint64_t count = 0, seen = self->buckets[0];
    for (unsigned i = 0; i < DURATION_BUCKETS; i++)
        count += self->buckets[i];
    json_t *object = json_pack("{sI}", "samples", (json_int_t)count);
    unsigned bucket = 0;
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        while (seen * 1000 < count * points[i].thousandths && bucket + 1 < DURATION_BUCKETS)
            seen += self->buckets[++bucket];
        json_object_set_new(object, points[i].key,
                            count ? json_integer((json_int_t)duration_bucket_top(bucket)) : json_null());
    }
    return object;
}

json_t *durations_json(const span_durations *self)
{
    json_t *object = json_object(), *hops = json_object();
    for (size_t i = 0; i < LATENCY_SPANS; i++)
        json_object_set_new(i < LATENCY_HOPS ? hops : object, latency_spans[i].key, span_json(&self->spans[i]));
    json_object_set_new(object, "hops", hops);
    return object;
}
