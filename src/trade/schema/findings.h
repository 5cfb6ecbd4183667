/* What a recovery has found so far. An operator's status frame carries this struct as it is. */
#pragma once

#include "base/common.h"

typedef enum {
    RECOVERY_NONE,
    RECOVERY_WORKING,  /* an exchange has yet to log on, or to account for every working order */
    RECOVERY_BLOCKED,  /* every exchange has answered, but something could not be booked */
    RECOVERY_COMPLETE, /* the books agree with every exchange */
    RECOVERY_ACCEPTED, /* an operator took the books as they were */
} recovery_outcome;

typedef struct {
    uint32_t outcome, epoch;
    uint64_t kept_records; /* the log's length when the recovery began */
    uint64_t adopted;      /* orders that only the exchange remembered */
    uint64_t fills, lots;
    uint64_t released;        /* orders that the exchange never received */
    uint64_t unbooked;        /* reports that could not be booked, and ranges of them that an exchange gave up */
    uint64_t unconfirmed;     /* working orders that the last inquiry could not settle */
    uint32_t down, inquiring; /* a bit for each exchange that has yet to log on and resend, or to answer */
} recovery_findings;
ASSERT_SIZE(recovery_findings, 72);

static inline bool recovery_holds_trading(const recovery_findings *findings)
{
    return findings->outcome == RECOVERY_WORKING || findings->outcome == RECOVERY_BLOCKED;
}
