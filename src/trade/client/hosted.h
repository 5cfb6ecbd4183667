/* A trader inside a process of the platform, which keeps the counters for it. */
#pragma once

#include "tickwire/trader.h"
#include "trade/metrics/counters.h"

/* As tw_trader_open. It stamps its orders into `trace`, which may be NULL. */
int trader_open_hosted(const char *options, trace_ring *trace, tw_trader **out);
void trader_count(const tw_trader *trader, role_counters *out);
