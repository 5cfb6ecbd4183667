/*
 * Frames between a core and the other roles. A role links to every core of a partition, says HELLO with its kind in
 * `detail`, and follows the core whose PRIMARY has the highest `number`, which is the epoch. Epoch 0 is "no longer".
 * HELLO's `key` is 1 if the role is in that core's own process.
 * SECRETS tells a front, in `number`, the sum of account_digest over the partition's open accounts.
 *
 * AWAKE has 1 or 0 in `detail`, and is taken as 0 on a new link. From a front to every core, it says whether a strategy
 * of that partition is logged in there. From the primary to every role, and from a front on to its strategies, it says
 * whether one is at any front while a market is open. A PRIMARY takes that back.
 */
#pragma once

#include "trade/schema/instrument.h"
#include "trade/schema/partition_records.h"
#include "trade/schema/venue.h"
#include "trade/wire/frame.h"

typedef enum { PEER_UNKNOWN, PEER_FRONT, PEER_GATEWAY, PEER_FEED, PEER_ADMIN } peer_kind;

/*
 * A generation is one connection to one exchange, by one gateway. It is the number of the log record that granted it,
 * and the gateway's inputs count on from there. Outputs count from 1 in each generation, and never move to another.
 *
 * In the venue frames below, `detail` is the exchange and `key` is the low half of the generation.
 *
 * VENUE_STATE   gateway to a new primary: what it holds
 * VENUE_GRANT   connect; `number` is the generation
 * VENUE_RESUME  keep the connection; `number` is the last input in the log
 * VENUE_REVOKE  hang up
 * VENUE_OUTPUT  send this; if `number` is REHEARSAL, only encode it
 * VENUE_SYNC    in a replay: let the trigger catch up. The gateway answers with the same `number`.
 */
typedef struct {
    frame_head head;
    struct {
        uint64_t generation, last_output; /* 0, 0 for none */
    } venues[EXCHANGE_COUNT];
} venue_state_frame;
ASSERT_SIZE(venue_state_frame, 112);

typedef struct {
    frame_head head;
    venue_settings settings;
    uint32_t rescues, reserved; /* When the first changes, the gateway reads its password and certificates again. */
} venue_grant_frame;
ASSERT_SIZE(venue_grant_frame, 120);

typedef struct {
    frame_head head;
    venue_output output;
} venue_output_frame;
ASSERT_SIZE(venue_output_frame, 128);

typedef struct {
    frame_head head;
    uint64_t last; /* the tick that the trigger must have seen, or 0; in the answer, the gateway's last input */
} venue_sync_frame;
ASSERT_SIZE(venue_sync_frame, 24);

typedef enum {
    VENUE_INPUT_CONNECTED = 1,
    VENUE_INPUT_MESSAGE,
    VENUE_INPUT_DISCONNECTED,
    VENUE_INPUT_TRIGGER
} venue_input_kind;

/* The venue's message follows, or an armed_news. */
typedef struct {
    frame_head head;
    uint32_t kind, reserved;
} venue_input_frame;
ASSERT_SIZE(venue_input_frame, 24);

/*
 * FEED_ATTACH asks for FEED_RESUME, whose `number` is the feed's last record that is committed.
 * FEED_RECORD is a head, with the record's type in `detail`, and then the record.
 *
 * SYNC asks the primary to answer once it has applied this much. SYNCED gives back the same `number`.
 */
enum {
    SYNC_VENUES = 1,  /* in `detail`: also wait until every accepted order has left for its exchange */
    SYNC_LOGONS = 2,  /* and until every exchange is logged on */
    SYNC_ANSWERS = 4, /* and until the exchanges have answered every order and cancel */
};
enum { SYNC_ACCOUNTS_MAX = 16 }; /* whose last reports one SYNC can ask about */

typedef struct {
    frame_head head;
    uint64_t feed_records;
    uint64_t venue_reports; /* over all exchanges */
    uint64_t last_tick;     /* that the triggers must have seen, or 0 */
    uint32_t account_count, reserved;
    uint32_t accounts[SYNC_ACCOUNTS_MAX];
} sync_frame;
ASSERT_SIZE(sync_frame, 112);

/* `key` counts the exchanges' reports in the log, and stops at its greatest value. `detail` is 1 if an order is armed.
 */
typedef struct {
    frame_head head;
    uint64_t venue_commands; /* orders and cancels that have left for the exchanges */
    uint64_t last_reports[SYNC_ACCOUNTS_MAX];
} synced_frame;
ASSERT_SIZE(synced_frame, 152);
