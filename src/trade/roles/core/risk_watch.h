/* The primary's watch over its accounts' risk. A level follows from the state, so none of this is in the log. */
#pragma once

#include "trade/state/counter/exposure.h"

/* What has been logged of an account. */
typedef struct {
    uint32_t near_limits : 24, level : 8;
} risk_told;

typedef struct {
    risk_summary summary; /* of the last whole pass */
    risk_summary pass;
    bool is_passing, forgets;
    uint32_t next_account, news;
    uint64_t commit; /* when the last pass began */
    int64_t next_pass_ns, next_forgetting_ns;
    risk_told told[CORE_ACCOUNTS_MAX];
} risk_watch;
