#include "trade/metrics/joiner.h"

#include "base/random.h"

/* After this many rounds the same key is another order: a cluster that starts anew numbers its requests from 1. */
enum { ROUNDS_REMEMBERED = 600, PLACES = 4, STAGE_MASK = (1 << TRACE_STAGE_BITS) - 1 };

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
    for (unsigned stage = 0; oldest->round == self->round && !oldest->own && stage < TRACE_STAGES; stage++)
        self->lost += oldest->cycles[stage] != 0;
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
        if (order->cycles[stage])
            continue;
        order->cycles[stage] = stamp->cycles;
        order->own |= (uint8_t)(are_own << stage);
        for (size_t span = 0; order->own && span < LATENCY_SPANS; span++) {
            trace_stage from = latency_spans[span].from, to = latency_spans[span].to;
            if ((from == stage || to == stage) && order->own >> to & 1 && order->cycles[from])
                durations_add(&self->spans[span], order->cycles[from], order->cycles[to], self->ns_per_cycle);
        }
    }
}
