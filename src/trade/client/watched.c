/* A trader's counters and histograms. The library starts no thread, so it keeps them when it has nothing else to do. */
#include "trade/client/hosted.h"
#include "trade/client/state.h"

enum { TRADER_STAMPS = 1 << 15, STAMPS_PER_FOLD = 48 };
#define PUBLISH_WHEN_BUSY_NS (500 * NS_PER_MS)

void trader_count(const tw_trader *trader, role_counters *out)
{
    out->values[STRATEGY_CONNECTED] = trader->attached && !trader->failure;
    out->values[STRATEGY_TICKS] = trader->feed.ticks;
    out->values[STRATEGY_REQUESTS] = trader->requests_made;
    out->values[STRATEGY_REPORTS] = trader->reports_given;
    out->values[STRATEGY_FEED_GAPS] = trader->feed.gaps;
    out->values[STRATEGY_LOST_TICKS] = trader->feed.lost;
    out->values[STRATEGY_FEED_RESTARTS] = trader->feed.restarts;
}

/* A strategy trades all the same if it cannot be watched. */
void watched_open(tw_trader *trader)
{
    watched_part *self = &trader->watched;
    counters_open(&self->file, counters_cluster_id(trader->fronts[0].url), trader->account, "", TRADER_STAMPS);
    trader->trace = self->file.trace;
    if (!self->file.page)
        return;
    counters_add_role(self->file.page, COUNTED_STRATEGY, trader->account, 0);
    self->folded = trader->trace->count;
    self->opened = clock_read_pair(CLOCK_MONOTONIC);
}

static void calibrate(watched_part *self)
{
    self->is_calibrated = clock_now_ns() - self->opened.ns > 10 * NS_PER_MS;
    self->ns_per_cycle = clock_ns_per_cycle_since(self->opened);
}

/* The stamps of an order that a tick caused are side by side. Other traders of this thread may share the ring. */
static void fold_stamps(tw_trader *trader, uint64_t most)
{
    watched_part *self = &trader->watched;
    const trace_ring *ring = trader->trace;
    if (ring->count - self->folded > ring->mask + 1) {
        atomic_fetch_add(&self->file.page->untimed, ring->count - ring->mask - 1 - self->folded);
        self->folded = ring->count - ring->mask - 1;
    }
    for (uint64_t end = MIN(ring->count, self->folded + most); self->folded < end; self->folded++) {
        uint64_t key = ring->stamps[self->folded & ring->mask].key;
        if (key != (trace_key(trader->partition, trader->account_index, key >> TRACE_STAGE_BITS) | TRACE_TICK_SENT))
            continue;
        if (!self->is_calibrated)
            calibrate(self);
        for (uint64_t hop = TRACE_TICK_SENT; hop < TRACE_ORDER_CALLED; hop++)
            durations_add(&self->file.page->spans[hop], ring->stamps[(self->folded + hop) & ring->mask].cycles,
                          ring->stamps[(self->folded + hop + 1) & ring->mask].cycles, self->ns_per_cycle);
    }
}

static void publish(tw_trader *trader, counters_stage stage)
{
    counters_page *page = trader->watched.file.page;
    trader_count(trader, counters_draft(page)->roles);
    counters_publish(page, stage);
}

void watched_publish(tw_trader *trader)
{
    trader->watched.due_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE) + PUBLISH_WHEN_BUSY_NS;
    fold_stamps(trader, TRADER_STAMPS);
    publish(trader, trader->logged_in ? COUNTERS_RUNNING : COUNTERS_STARTING);
}

void watched_idle(tw_trader *trader)
{
    watched_part *self = &trader->watched;
    uint64_t changes = trader->feed.ticks + trader->requests_made + trader->reports_given + trader->feed.gaps +
                       trader->feed.restarts + trader->logged_in;
    uint64_t shown = changes * 2 + (trader->attached && !trader->failure);
    self->due_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE) + PUBLISH_WHEN_BUSY_NS;
    if (self->folded != trader->trace->count)
        fold_stamps(trader, STAMPS_PER_FOLD);
    if (shown != self->shown)
        publish(trader, trader->logged_in ? COUNTERS_RUNNING : COUNTERS_STARTING);
    self->shown = shown;
}

void watched_close(tw_trader *trader)
{
    if (trader->watched.file.page) {
        fold_stamps(trader, TRADER_STAMPS);
        publish(trader, COUNTERS_STOPPED);
    }
    counters_close(&trader->watched.file);
}
