/* The audit's rows: operators' acts with their signatures, and logins. */
#pragma once

#include "trade/history/sql.h"
#include "trade/state/partition/partition.h"

/* Stored in the history: add at the end. */
typedef enum { OUTCOME_REFUSED, OUTCOME_DONE, OUTCOME_REPEAT } act_outcome;

/* After any record has been applied, with that result. */
int audit_store(sql *db, uint32_t day, const partition_state *state, const bus_record *record, int result);
