/* Times one account's orders while the counter has other work, and with three cores. */
#pragma once

#include "base/histogram.h"

typedef enum {
    LOAD_NONE,
    LOAD_CTP,
    LOAD_TICKS,
    LOAD_HOLDERS_AT_REST,
    LOAD_HOLDERS_TICKS,
    LOAD_REFRESHES,
    LOAD_REFUSED_ORDERS,
    LOAD_REFUSED_CANCELS,
    LOAD_LOGINS,
    LOAD_REPLICAS,
    LOADS,
} order_load;

typedef struct {
    const char *key, *label;
    order_load beside; /* what its ratios are against; itself if it has none */
} load_name;
extern const load_name load_names[LOADS];

enum { LOAD_HOLDERS = 10000, LOAD_ROUNDS_MAX = 99 };

typedef struct {
    unsigned rounds, orders; /* the second is for each load in each round */
    histogram path_ns[LOADS];
    double p50_ratio[LOADS], p99_ratio[LOADS]; /* the medians of the rounds' */
    bool backups_share_a_core;                 /* with the strategy */
} loads_bench;

int loads_bench_run(loads_bench *self);
