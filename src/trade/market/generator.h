/* Makes up one trading day of ticks from a seed: a random walk within each contract's hours and price limits. */
#pragma once

#include "trade/market/ticks.h"

typedef struct tick_generator tick_generator;

/* Returns NULL, with the sentence set, if it cannot start. Release it with free. */
tick_generator *tick_generator_create(const tick_options *options, const instrument_list *instruments);

/* False at the end of the day. */
bool tick_generator_next(tick_generator *self, tw_tick *tick);
