/*
 * Gives each contract's latest tick to every partition, as a mark, and to the simulator, as a quote. One that is down
 * or behind holds nobody up: it is owed only the latest of each contract, and gets that when it can.
 */
#pragma once

#include "trade/agent/agent.h"
#include "trade/agent/mark_stream.h"
#include "trade/market/ticks.h"
#include "trade/wire/ticks.h"

/* A queue of the contracts whose latest tick has not been sent, each at most once. */
typedef struct {
    uint64_t first, end;
    uint16_t contracts[TICK_SYMBOLS_MAX];
    bool has[TICK_SYMBOLS_MAX];
} owed_ticks;

typedef struct {
    mark_stream stream;
    bool is_slow; /* it has missed a deadline, so nothing waits for it until it answers again */
    owed_ticks owed;
} marked_partition;

typedef struct {
    tw_tick *latest; /* by contract */
    uint32_t contract_count, partition_count;
    marked_partition *partitions;

    tw_ctx *ctx;
    char simulator_url[CLUSTER_URL_MAX]; /* empty if there is none */
    channel simulator;
    bool simulator_is_up;
    owed_ticks quotes;
} live_marks;

/* Close it whatever the result. */
int live_marks_open(live_marks *self, tw_ctx *ctx, const cluster *layout);
void live_marks_close(live_marks *self);

void live_marks_add(live_marks *self, uint32_t contract, const tw_tick *tick);
/* Whether every partition has committed all its marks, or is slow or down. It asks those that may not have. */
bool live_marks_confirm(live_marks *self, bool is_overdue);

/* Whether any partition expects orders. */
bool live_marks_are_awaited(const live_marks *self);

int live_marks_poll(live_marks *self, bool chores);
void live_marks_prepare_wait(live_marks *self, waiter *wait);
