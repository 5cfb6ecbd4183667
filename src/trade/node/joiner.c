#include "trade/node/joiner.h"

#include "base/random.h"

/* After this many rounds the same key is another order: a cluster that starts anew numbers its requests from 1. */
enum { ROUNDS_REMEMBERED = 600, PLACES = 4, STAGE_MASK = (1 << TRACE_STAGE_BITS) - 1 };

static uint8_t uncounted(const joined_order *order)
{
    return order->own & (uint8_t)~order->counted;
}

/* An order's places follow those of its account's last order, which is kind to the cache. The oldest makes way. */
static joined_order *find_order(joiner *self, uint64_t key)
{
    uint64_t account = key & ~trace_key(0, 0, UINT64_MAX), request = key >> TRACE_STAGE_BITS;
    joined_order *oldest = NULL;
    for (uint64_t place = 0; place < PLACES; place++) {
        joined_order *each = &self->orders[(random_mix(account + place) + request) % JOINER_ORDERS];
        if (each->key == key && self->round - each->round < ROUNDS_REMEMBERED)
            return each;
        if (!oldest || (oldest->key && (!each->key || self->round - each->round > self->round - oldest->round)))
            oldest = each;
    }
    self->lost += (uint64_t)__builtin_popcount(uncounted(oldest));
    *oldest = (joined_order){.key = key, .round = self->round};
    return oldest;
}

void joiner_take(joiner *self, const trace_stamp *stamps, size_t count, bool are_own)
{
    for (const trace_stamp *stamp = stamps; stamp < stamps + count; stamp++) {
        unsigned stage = stamp->key & STAGE_MASK;
        if (stage >= TRACE_STAGES || stamp->key == stage)
            continue;
        joined_order *order = find_order(self, stamp->key - stage);
        if (order->cycles[stage] && order->cycles[stage] <= stamp->cycles)
            continue;
        order->cycles[stage] = stamp->cycles;
        if (!are_own || order->own >> stage & 1)
            continue;
        if (!uncounted(order) && self->waiting_count == JOINER_ORDERS) {
            self->lost++;
            continue;
        }
        if (!uncounted(order))
            self->waiting[self->waiting_count++] = (uint32_t)(order - self->orders);
        order->own |= (uint8_t)(1 << stage);
    }
}

void joiner_count(joiner *self, shared_durations spans[LATENCY_SPANS], double ns_per_cycle)
{
    for (uint32_t i = 0; i < self->waiting_count; i++) {
        joined_order *order = &self->orders[self->waiting[i]];
        for (size_t span = 0; span < LATENCY_SPANS; span++) {
            trace_stage from = latency_spans[span].from, to = latency_spans[span].to;
            if (uncounted(order) >> to & 1 && order->cycles[from])
                durations_add(&spans[span], order->cycles[from], order->cycles[to], ns_per_cycle);
        }
        order->counted = order->own;
    }
    self->waiting_count = 0;
    self->round++;
}
