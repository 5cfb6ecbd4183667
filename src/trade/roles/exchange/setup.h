/* Opens the simulator that a cluster's [exchange] describes. */
#pragma once

#include "trade/agent/agent.h"
#include "trade/roles/exchange/exchange.h"

typedef struct {
    size_t count;
    venue_settings items[PARTITIONS_MAX * EXCHANGE_COUNT];
} simulator_sessions;

/* `options` gives `hold` and `keep_path`, and the cluster's files give the rest. */
int simulator_open(const cluster *layout, exchange_options options, simulator_sessions *sessions,
                   exchange_simulator **out);
int simulator_listen_for_feed(const agent_setup *setup, tw_link **out);
void simulator_count(const exchange_simulator *simulator, role_counters *out);
