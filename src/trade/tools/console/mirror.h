/*
 * The console's own copy of one partition's books. It reads the committed log of a core on this host, as the history
 * does, so no question about an account reaches an order thread. One thread uses it at a time.
 */
#pragma once

#include "base/error.h"
#include "bus/follower.h"
#include "trade/cluster/cluster.h"
#include "trade/state/counter/exposure.h"
#include "trade/state/partition/partition.h"
#include "trade/tools/console/alarms.h"

/* An account as of the last sweep. */
typedef struct {
    account_risk risk;
    char owner[OWNER_NAME_SIZE];
    int64_t profit;    /* of the day, after fees */
    limit_use nearest; /* all zero if no limit is near */
    standing_alarm risk_alarm, limit_alarm;
    uint32_t partition;
} account_row;

typedef struct {
    const cluster *layout;
    uint32_t partition;
    char folder[PATH_MAX]; /* of the core that it follows, or empty */
    bus_follower *log;
    bus_extent extent;
    partition_state *state;
    uint64_t history, sequence, swept;
    uint64_t heard;           /* the last record whose alarms are noted. A change of core reads some again. */
    int64_t time_ns, mark_ns; /* of the last record, and the last price */
    int64_t choose_ns;        /* when to look for another core */
    saved_error failure;      /* why it follows none */
    account_row *rows;        /* by index; the retired are there too */
    size_t row_count, row_capacity;
    alarm_log alarms;
} mirror;

/* It follows nothing until the first step. Close it whatever the result. */
int mirror_open(mirror *self, const cluster *layout, uint32_t partition);
void mirror_close(mirror *self);

/* Sees what is committed. With `is_lost` the primary is far ahead, so another core may serve better. */
void mirror_look(mirror *self, bool is_lost);
/* Applies a few thousand of those records, and gives true if there are more. */
bool mirror_read(mirror *self);
/* Brings the rows up to date, and gives whether they may have changed or moved. */
bool mirror_sweep(mirror *self);

static inline const core *mirror_counter(const mirror *self)
{
    return partition_core(self->state);
}
