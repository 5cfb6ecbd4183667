/*
 * Keeps a tick's code in the caches while the market is quiet. It is a second hub, with a feed that only it reads, so
 * its made-up ticks run the very instructions that a real one will, and reach nobody.
 */
#pragma once

#include "trade/roles/feed/hub.h"
#include "trade/wire/tick_reader.h"

typedef struct {
    hub hub;
    tick_reader reader;
    int64_t due_ns;
} understudy;

/* Close `*out` whatever the result. */
int understudy_open(sieve_options options, understudy **out);
/* NULL is ignored. */
void understudy_close(understudy *self);
/* It also fetches what `real` will need for its next tick. */
void understudy_rehearse(understudy *self, hub *real, const agent_turn *turn);
