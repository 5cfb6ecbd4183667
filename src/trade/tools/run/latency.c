#include "trade/tools/run/latency.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text/json.h"
#include "trade/tools/watch/durations.h"

typedef struct {
    trace_stamp *stamps;
    size_t count, capacity;
} stamp_list;

static int collect(stamp_list *list, int fd)
{
    trace_ring *ring = trace_map(fd);
    size_t count = ring ? MIN(ring->count, TRACE_STAMPS) : 0;
    int result = array_reserve(&list->stamps, &list->capacity, list->count + count, sizeof *list->stamps);
    if (result == 0 && count > 0) {
        memcpy(list->stamps + list->count, ring->stamps, count * sizeof *list->stamps);
        list->count += count;
    }
    trace_unmap(ring);
    return result;
}

static int by_key_then_latest(const void *a, const void *b)
{
    const trace_stamp *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->cycles < right->cycles) - (left->cycles > right->cycles);
}

static int add_order(latency_table *table, timed_orders *timed, uint64_t key, const uint64_t *cycles,
                     double ns_per_cycle)
{
    if (!cycles[TRACE_ON_WIRE])
        return 0;
    TRY(array_reserve(&timed->orders, &timed->capacity, timed->count + 1, sizeof *timed->orders));
    timed_order *order = &timed->orders[timed->count++];
    order->key = key;
    for (size_t i = 0; i < LATENCY_SPANS; i++) {
        uint64_t from = cycles[latency_spans[i].from], to = cycles[latency_spans[i].to];
        order->ns[i] = LATENCY_UNKNOWN;
        if (!from || !to)
            continue;
        order->ns[i] = to > from ? llround((double)(to - from) * ns_per_cycle) : 0;
        histogram_add(&table->ns[i], (uint64_t)order->ns[i]);
    }
    return 0;
}

static int order_by_key(const void *key, const void *order)
{
    uint64_t wanted = *(const uint64_t *)key, found = ((const timed_order *)order)->key;
    return (wanted > found) - (wanted < found);
}

const timed_order *latency_find(const timed_orders *timed, uint64_t key)
{
    return timed->count ? bsearch(&key, timed->orders, timed->count, sizeof *timed->orders, order_by_key) : NULL;
}

int latency_gather(const supervisor *run, latency_table *table, timed_orders *timed)
{
    stamp_list list = {0};
    int result = 0;
    for (size_t i = 0; i < run->count && result == 0; i++)
        result = collect(&list, run->children[i].trace_fd);
    if (result == 0 && list.count > 0) {
        /* A failover makes an order pass a stage twice. The first time is written last, and so it counts. */
        qsort(list.stamps, list.count, sizeof *list.stamps, by_key_then_latest);
        double ns_per_cycle = clock_ns_per_cycle();
        for (size_t at = 0; at < list.count && result == 0;) {
            uint64_t cycles[1 << TRACE_STAGE_BITS] = {0}, order = list.stamps[at].key >> TRACE_STAGE_BITS;
            for (; at < list.count && list.stamps[at].key >> TRACE_STAGE_BITS == order; at++)
                cycles[list.stamps[at].key % COUNT_OF(cycles)] = list.stamps[at].cycles;
            result = add_order(table, timed, order << TRACE_STAGE_BITS, cycles, ns_per_cycle);
        }
    }
    free(list.stamps);
    return result;
}

json_t *latency_table_json(const latency_table *table)
{
    percentiles spans[LATENCY_SPANS];
    for (size_t i = 0; i < LATENCY_SPANS; i++)
        spans[i] = histogram_summarise(&table->ns[i]);
    return spans_json(spans);
}

void latency_print_heading(FILE *out, const char *title)
{
    fprintf(out, "%-36s", title);
    for (size_t i = 0; i < PERCENTILE_POINTS; i++)
        fprintf(out, " %10s", percentile_points[i].label);
    fprintf(out, " %9s\n", "samples");
}

void latency_print_row(FILE *out, const char *label, const histogram *samples)
{
    fprintf(out, "  %-34s", label);
    for (size_t i = 0; i < PERCENTILE_POINTS; i++)
        if (samples->count)
            fprintf(out, " %10" PRIu64, histogram_percentile(samples, percentile_points[i].percent));
        else
            fprintf(out, " %10s", "-");
    fprintf(out, " %9" PRIu64 "\n", samples->count);
}
