/* A venue session's settings, and what it gives the gateway to send. */
#pragma once

#include "trade/schema/armed.h"
#include "trade/schema/fix_admin.h"
#include "trade/schema/rehearsal.h"
#include "trade/schema/venue_message.h"

enum {
    VENUE_INBOUND_MAX = FIX_MESSAGE_MAX,
    VENUE_IN_FLIGHT_MAX = 4096, /* sent, and not yet known to have arrived; more wait in the queue */
    VENUE_PACE_MAX = 100000,
};

typedef enum { VENUE_FIX44 = 1, VENUE_FIXT11, VENUE_PLUGIN } venue_protocol;

/* The journal stores this struct as it is. */
typedef struct {
    char sender[FIX_COMP_ID_SIZE], target[FIX_COMP_ID_SIZE]; /* our comp id, and the exchange's */
    int64_t order_age_ns;                                    /* an order older than this never leaves; 0 for no limit */
    uint32_t heartbeat_s;
    uint32_t pace_per_s;  /* most orders and cancels in any second of trading time; 0 for no limit */
    uint32_t max_waiting; /* new orders that may wait for the connection or the pace */
    uint32_t max_working; /* the core's order capacity: this many cancels can wait. Untouched until needed. */
    uint16_t partition;
    uint8_t exchange, protocol;
    uint8_t reset_daily;    /* hang up at the day roll, and log on again with both sequence numbers at 1 */
    uint8_t reset_on_logon; /* every Logon starts both sequences at 1 */
    uint8_t reserved[2];
} venue_settings;
ASSERT_SIZE(venue_settings, 96);

/* In place of a MsgType: close this connection, after writing what came before. */
enum { VENUE_HANG_UP = 1 };

/* One message for the gateway, on the connection that is open now. */
typedef struct {
    fix_stamp stamp;
    union {
        venue_command command; /* FIX_NEW_ORDER, FIX_CANCEL and FIX_STATUS_REQUEST */
        fix_admin admin;
        armed_grant grant; /* ARMED_GRANT and ARMED_REVOKE */
        uint64_t position; /* FIX_LOGON to a plug-in: the last report that the log holds */
    };
} venue_output;
ASSERT_SIZE(venue_output, 112);

static inline bool venue_output_is_for_trigger(const venue_output *output)
{
    return output->stamp.type >= ARMED_LOAD && output->stamp.type <= ARMED_COUNTED;
}

/* The id of the order that an output places, or 0. */
static inline uint64_t venue_output_order(const venue_output *output)
{
    return output->stamp.type == FIX_NEW_ORDER ? output->command.order_id : 0;
}
