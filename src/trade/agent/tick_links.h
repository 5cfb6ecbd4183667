/*
 * Serves ticks over links, to readers that cannot get the feed. They share one ring and each has its own place in it,
 * so a slow reader costs no memory and holds nobody up: once it is a whole ring behind, it skips to the present.
 */
#pragma once

#include "trade/agent/agent.h"
#include "trade/wire/ticks.h"

enum { TICK_LINKS_MAX = 256, TICK_LINKS_KEPT = 16384 };

typedef struct {
    tw_link *link;
    uint64_t sent; /* of the ticks that were pushed */
    bool is_greeted, is_full;
} tick_link;

/* All zero serves nobody, and takes every call. */
typedef struct {
    tw_link *listener;
    tick_frame *ring;
    uint64_t pushed, skipped;
    bool has_unsent;
    unsigned count;
    tick_link readers[TICK_LINKS_MAX];
} tick_links;

/* It listens if the section says where. Close it whatever the result. */
int tick_links_open(tick_links *self, tw_ctx *ctx, const feed_section *config);
void tick_links_close(tick_links *self);

void tick_links_push(tick_links *self, const tick_frame *frame);
/* Returns whether it did anything. */
bool tick_links_poll(tick_links *self, bool chores);
void tick_links_prepare_wait(tick_links *self);
void tick_links_count(const tick_links *self, role_counters *out);

/* Opens the feed that the section names. */
int ticks_publish(tw_ctx *ctx, const feed_section *config, tw_link **out);
