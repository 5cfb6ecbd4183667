/* Each account's balance and margin over time, for a curve. */
#pragma once

#include "trade/history/sql.h"
#include "trade/state/partition/partition.h"

/*
 * After any record has been applied, with the trading time before it. It stores the accounts that have changed, at each
 * settlement and once in every interval. That is 5 s, or longer where it would make over 20 rows a second.
 */
int equity_sample(sql *db, uint32_t day, const partition_state *state, uint64_t sequence, int64_t before_ns,
                  bool has_settled);
