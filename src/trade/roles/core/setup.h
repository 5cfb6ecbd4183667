/*
 * What a core writes to the log before it serves as the primary: the newest rules, and from the cluster's files
 * whatever the log has never had. It changes nothing that exists, so a restart or a failover changes no term.
 */
#pragma once

#include "trade/cluster/reference.h"
#include "trade/state/partition/partition.h"

typedef struct {
    reference_files files; /* empty if they could not be read */
    uint32_t partition;
    size_t step;

    /* As the log stood when this run began. Its records are not applied until they commit. */
    bool is_new, is_upgrading;
    uint32_t trading_day;
} partition_setup;

typedef struct {
    uint16_t type;
    size_t length;
    _Alignas(8) uint8_t data[BUS_DATA_MAX];
} setup_record;

/* Reads the files. After a failure it seeds nothing, which suits any log but a new one. Close it whatever the result.
 */
int setup_open(partition_setup *self, const cluster *layout, uint32_t partition_index);
void setup_close(partition_setup *self);

void setup_begin(partition_setup *self, const partition_state *state, int64_t wall_ns);
/* Gives 1 with the next record, 0 if there is none, or an error. The caller adds 1 to `step` once it is in the log. */
int setup_next(partition_setup *self, const partition_state *state, setup_record *out);
