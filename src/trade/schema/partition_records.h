/* The log's producers, and the record types that are the partition's own. The core's are in records.h. */
#pragma once

#include "trade/schema/act.h"
#include "trade/schema/venue.h"

enum { PARTITIONS_MAX = 64 };

enum {
    PRODUCER_PRIMARY = 0,
    PRODUCER_FEED = 1,
    PRODUCER_VENUES = 8,    /* plus the exchange */
    PRODUCER_ACCOUNTS = 64, /* plus the account's index */
};

/* Stored in the log: add at the end. */
typedef enum {
    RECORD_CLOCK_SOURCE = 100, /* record_clock_source */
    RECORD_CLOCK,              /* record_clock */
    RECORD_TICK,               /* record_tick */
    RECORD_LOGIN,              /* record_login */
    RECORD_LATE_ORDER,         /* order_request: it was too old when it reached the core, and is rejected */
    RECORD_VENUE,              /* venue_settings */
    RECORD_VENUE_TIMER,        /* record_venue_timer */

    /* From a venue's producer, which names the exchange. Only a message has data: the venue's own bytes. */
    RECORD_VENUE_GRANT, /* ends any connection; its number is the generation of the next */
    RECORD_VENUE_CONNECTED,
    RECORD_VENUE_MESSAGE,
    RECORD_VENUE_DISCONNECTED,

    RECORD_GROUP,             /* core records that no crash may part, each behind a record_member */
    RECORD_RECOVERY_ACCEPTED, /* no data: an operator ends a recovery that cannot complete */

    RECORD_CLOCK_STEP,  /* record_clock_step */
    RECORD_ACKNOWLEDGE, /* record_acknowledge */

    /* Each is a record_act, and then members. */
    RECORD_PART,
    RECORD_APPLY,      /* changes of the reference data */
    RECORD_SETTLEMENT, /* an operator's, with a RECORD_SETTLE_PRICE for each price */

    RECORD_VENUE_SESSION, /* record_venue_session */
    RECORD_VENUE_TRIGGER, /* armed_news, from a venue's producer */

    /* Of logins that have a name. The first three are a record_named_request, and then that request's own data. */
    RECORD_NAMED_ORDER = 128,
    RECORD_NAMED_CANCEL,
    RECORD_NAMED_QUERY,
    RECORD_NAMED_LOGIN, /* record_named_login */
    RECORD_NAMED_READ,  /* record_named_read */

    /* In operators.h. */
    RECORD_SIGNATURE = 140, /* record_signature */
    RECORD_VISIT,           /* record_visit */
} partition_record_type;

static inline bool record_is_named(unsigned type)
{
    return type >= RECORD_NAMED_ORDER && type <= RECORD_NAMED_READ;
}

static inline bool record_is_named_request(unsigned type)
{
    return type >= RECORD_NAMED_ORDER && type <= RECORD_NAMED_QUERY;
}

/* The record that carries a request of this type from a named login, or 0 if it is no request. */
static inline unsigned record_named_for(unsigned type)
{
    return type == RECORD_ORDER || type == RECORD_LATE_ORDER || type == RECORD_ARM ? RECORD_NAMED_ORDER
           : type == RECORD_CANCEL || type == RECORD_DISARM                        ? RECORD_NAMED_CANCEL
           : type == RECORD_QUERY || type == RECORD_QUERY_ORDERS                   ? RECORD_NAMED_QUERY
                                                                                   : 0;
}

static inline bool record_is_for_audit(unsigned type)
{
    return type == RECORD_SIGNATURE || type == RECORD_VISIT;
}

static inline bool record_is_act(unsigned type)
{
    return type == RECORD_APPLY || type == RECORD_SETTLEMENT;
}

static inline bool record_is_operators(unsigned type)
{
    return (type >= RECORD_LIMIT && type <= RECORD_DEPOSIT) || (type >= RECORD_TRADE && type <= RECORD_LIQUIDATE) ||
           type == RECORD_RECOVERY_ACCEPTED || type == RECORD_ACKNOWLEDGE || type == RECORD_VENUE_SESSION ||
           record_is_act(type);
}

/* Trading time follows the ticks, unless this says that it is the time in each record. */
typedef struct {
    uint32_t is_wall, reserved;
} record_clock_source;
ASSERT_SIZE(record_clock_source, 8);

/* Moves tick time on, with no price. It never goes back. */
typedef struct {
    int64_t time_ns;
} record_clock;
ASSERT_SIZE(record_clock, 8);

typedef struct {
    int64_t time_ns;
    record_mark mark;
} record_tick;
ASSERT_SIZE(record_tick, 64);

/* From here on only this session's requests are taken. */
typedef struct {
    uint64_t session;
    uint32_t account, reserved;
} record_login;
ASSERT_SIZE(record_login, 16);

/* The same for a name, which takes this place among the account's from whatever name had it. */
typedef struct {
    uint64_t session;
    uint32_t account, login;
    char name[LOGIN_NAME_SIZE];
} record_named_login;
ASSERT_SIZE(record_named_login, 32);

/* The account's producer counts the login that has no name. These come from the primary, and are counted in the state.
 */
typedef struct {
    uint64_t number; /* from 1, with no gap */
    uint32_t account;
    uint16_t login, type;
} record_named_request;
ASSERT_SIZE(record_named_request, 16);

/* The strategy is done with the reports up to this one. */
typedef struct {
    uint64_t last_report;
    uint32_t account, login;
} record_named_read;
ASSERT_SIZE(record_named_read, 16);

typedef struct {
    uint32_t exchange, reserved;
} record_venue_timer;
ASSERT_SIZE(record_venue_timer, 8);

enum {
    SESSION_RESET = 1,   /* the next Logon starts both sequences at 1 */
    SESSION_RELEASE = 2, /* the orders in doubt have been put right by hand */
};

/* An operator's. It also lets a session that has stopped try again. A number that is 0 stays as it is. */
typedef struct {
    uint32_t exchange, flags;
    uint32_t next_in, next_out;
} record_venue_session;
ASSERT_SIZE(record_venue_session, 16);

/* The wall clock has leapt forward by this much, which is no elapsed time. A step back shows in a record's own time. */
typedef struct {
    int64_t step_ns;
} record_clock_step;
ASSERT_SIZE(record_clock_step, 8);

enum { REASON_SIZE = 240 };

typedef struct {
    uint64_t alarms; /* how many had been raised when the operator looked; later ones stay */
    char reason[REASON_SIZE];
} record_acknowledge;
ASSERT_SIZE(record_acknowledge, 248);
