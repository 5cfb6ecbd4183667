/* What a replay and the simulator tell `tickwire run`, in memory that they share with it. No other role looks inside.
 */
#pragma once

#include <stdatomic.h>

#include "trade/schema/partition_records.h"

typedef struct replay_progress {
    _Atomic uint64_t ticks;
    _Atomic uint64_t stop_at; /* the replay waits at this tick until it is raised; 0 never */
    _Atomic bool done;
    int strategy_record_fd, exchange_record_fd; /* the replay writes each side's audit entries here */
    /* For each partition: the newest epoch from which an order has reached the exchange, and when the first did. */
    struct {
        _Atomic uint32_t epoch;
        _Atomic int64_t arrived_ns;
    } first_orders[PARTITIONS_MAX];
} replay_progress;
