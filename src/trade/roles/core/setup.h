/* Brings a partition's log into line with the cluster's files, each time that a core becomes its primary. */
#pragma once

#include "trade/cluster/accounts.h"
#include "trade/state/partition/partition.h"

typedef struct {
    const cluster *cluster;
    uint32_t partition;
    instrument_list instruments;
    holiday_list holidays;
    account_list accounts;
    position_list positions; /* sorted by account */
    size_t step;
} partition_setup;

typedef struct {
    uint16_t type;
    size_t length;
    _Alignas(8) uint8_t data[BUS_DATA_MAX];
} setup_record;

/* Reads the files, so that a mistake in one stops the core at once. Close it whatever the result. */
int setup_open(partition_setup *self, const cluster *layout, uint32_t partition_index);
void setup_close(partition_setup *self);

/*
 * Gives 1 with the record that the state lacks at `step` or after, 0 if it lacks none, or an error. The caller starts
 * with `step` at 0, and adds 1 once the record is in the log.
 */
int setup_next(partition_setup *self, const partition_state *state, setup_record *out);
