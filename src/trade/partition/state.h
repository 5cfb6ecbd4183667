/* The inside of a partition. */
#pragma once

#include "trade/partition/partition.h"

enum { PARTITION_ACCOUNTS_MAX = BUS_PRODUCERS_MAX - PRODUCER_ACCOUNTS };

typedef struct {
    venue_machine *machine;
    venue_connection connection;
    partition_state *owner;
    uint8_t exchange;
} partition_venue_state;

struct partition_state {
    core *core;
    partition_hooks hooks;
    venue_clocks now;
    bool follows_wall;
    bool rolling_day;
    unsigned answers_ready; /* a bit for each venue that wants venue_advance */
    int fault;
    partition_venue_state venues[EXCHANGE_COUNT];
    const char *result;
    char own_result[512];
    uint64_t sessions[PARTITION_ACCOUNTS_MAX];
};

venue_hooks partition_venue_hooks(partition_venue_state *venue);
