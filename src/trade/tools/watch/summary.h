/* All that `tickwire top` shows, as one JSON document. */
#pragma once

#include "trade/tools/watch/survey.h"

enum { WINDOW_SLOTS_MAX = 600 };

/* The samples of the last few refreshes. */
typedef struct {
    struct window_slot *slots;
    size_t size, added;
    int64_t refreshed_ns;
} latency_window;

int window_open(latency_window *self, size_t refreshes);
void window_close(latency_window *self);
/* After each refresh. The first only starts the clock. */
void window_add(latency_window *self, const survey *cluster_now);

/* NULL if there is no memory. */
struct json_t *summary_json(const survey *self, const latency_window *window);
