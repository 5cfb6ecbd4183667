/* Once a second, asks the cores how they stand, and reads the counters of this host's processes. */
#pragma once

#include <pthread.h>

#include "trade/tools/admin/console.h"
#include "trade/tools/watch/summary.h"

enum { HEALTH_TREND_POINTS = 600 };

/* What a partition's primary last said. */
typedef struct {
    bool has_primary;
    uint64_t commit;
    int64_t asked_ns;
} primary_word;

typedef struct {
    /* The looking thread's own. */
    console link;
    survey *processes;
    latency_window window;

    pthread_mutex_t lock; /* over the rest */
    primary_word primaries[PARTITIONS_MAX];
    int64_t looked_ns;
    struct json_t *troubles, *report, *trend;
} desk_health;

/* `only` is as in survey_open. Close it whatever the result. */
int health_open(desk_health *self, const cluster *layout, const text_list *only);
void health_close(desk_health *self);
/* It blocks for up to a second. */
void health_look(desk_health *self);

/* The rest is for any thread. */
primary_word health_primary(desk_health *self, uint32_t partition);
/* A new list of {code, subject, message}: all that is wrong now. */
struct json_t *health_troubles(desk_health *self);
/* A new object with the documents of `admin status` and `top`, and the order path's percentiles for each second. */
struct json_t *health_report(desk_health *self);
