/* A trader inside a process of the platform, which keeps the counters for it. */
#pragma once

#include "tickwire/trader.h"
#include "trade/metrics/counters.h"

/* As tw_trader_open. It stamps its orders into `trace`, which may be NULL. */
int trader_open_hosted(const char *options, trace_ring *trace, tw_trader **out);
void trader_count(const tw_trader *trader, role_counters *out);
/* Whether its front says that a market is open. */
bool trader_expects_orders(const tw_trader *trader);
#define REHEARSAL_INTERVAL_NS (500 * NS_PER_US)
/* Sends a rehearsal (schema/rehearsal.h) down the order path. A hosted trader sends none by itself. */
void trader_rehearse(tw_trader *trader);
