/* The log's producers, and the record types that are the partition's own. The core's are in records.h. */
#pragma once

#include "trade/schema/records.h"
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
} partition_record_type;

static inline bool record_is_operators(unsigned type)
{
    return (type >= RECORD_LIMIT && type <= RECORD_SETTLE) || type == RECORD_RECOVERY_ACCEPTED;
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

typedef struct {
    uint32_t exchange, reserved;
} record_venue_timer;
ASSERT_SIZE(record_venue_timer, 8);

/* `length` bytes follow. Every core record is a multiple of 8 bytes long. */
typedef struct {
    uint16_t type, length;
    uint32_t reserved;
} record_member;
ASSERT_SIZE(record_member, 8);

/* Steps through a RECORD_GROUP's `length` bytes, with *offset starting at 0. NULL at the end. */
static inline const record_member *record_group_next(const void *group, size_t length, size_t *offset)
{
    const record_member *member = (const record_member *)(const void *)((const char *)group + *offset);
    if (length - *offset < sizeof *member || length - *offset - sizeof *member < member->length || member->length % 8)
        return NULL;
    *offset += sizeof *member + member->length;
    return member;
}
