/*
 * The frames by which a replay paces the strategies and the simulator, and gathers each side's own record.
 *
 * With a strategy, on the feed's control link:
 *   JOIN -> START (`detail` is 1 in step mode) or REFUSED. The link is named after the account, as a front's is.
 *           JOIN's `key` is the account's index.
 *   TURN -> IDLE (`number` is its last request). In step mode a strategy is given events only during its turn.
 *   END  -> FINISHED. AUDIT frames come from it at any time before that.
 * With the exchange simulator:
 *   START (as above), QUOTE
 *   COUNT -> COUNT, laid out as RELEASED: every report ever sent, answers to status requests too
 *   RELEASE -> RELEASED. If it ends the day, that day's AUDIT frames come first.
 *   END -> AUDIT frames for the rest, FINISHED
 */
#pragma once

#include "trade/schema/partition_records.h"
#include "trade/wire/peer.h"
#include "trade/wire/ticks.h"

enum { REPLAY_STRATEGIES_MAX = SYNC_ACCOUNTS_MAX };

/* Take the reports and ticks up to these, and answer once every request that they cause has been answered. */
typedef struct {
    frame_head head;
    uint64_t last_report, last_tick;
} turn_frame;
ASSERT_SIZE(turn_frame, 32);

enum { RELEASE_END_DAY = 1, RELEASED_MORE = 1 };

/*
 * One count for each partition follows the head. In RELEASE they are the orders and cancels to wait for, and in
 * RELEASED the reports that have been sent. `detail` holds the flags above.
 */
typedef struct {
    frame_head head;
    uint64_t counts[PARTITIONS_MAX];
} release_frame;
ASSERT_SIZE(release_frame, 528);

typedef enum {
    AUDIT_ORDER = 1,
    AUDIT_ORDER_END,
    AUDIT_FILL,
    AUDIT_POSITION,
    AUDIT_DUPLICATES,
    AUDIT_PRESENT
} audit_kind;

/*
 * One fact from one side's record. AUDIT frames hold any number of them. AUDIT_DUPLICATES has its count in `order`.
 * AUDIT_PRESENT says that the record covers the account, even if it holds nothing else.
 */
typedef struct {
    char account[ACCOUNT_ID_SIZE], symbol[TW_SYMBOL_SIZE];
    char trade_id[TW_TRADE_ID_SIZE];
    uint64_t order;
    int64_t price;
    int32_t lots; /* ordered, filled or held; in AUDIT_ORDER_END, filled in all */
    uint8_t kind, side, offset;
    uint8_t refused; /* in AUDIT_ORDER_END: the order never left for the exchange */
} audit_entry;
ASSERT_SIZE(audit_entry, 80);

audit_entry audit_from_order(const char account[ACCOUNT_ID_SIZE], uint64_t number, const order_request *order);
/* What a report adds to the record of one who keeps it from reports. Returns how many entries it wrote. */
unsigned audit_from_report(const char account[ACCOUNT_ID_SIZE], const tw_report *report, audit_entry out[2]);
unsigned audit_from_position(const char account[ACCOUNT_ID_SIZE], const char symbol[TW_SYMBOL_SIZE],
                             const tw_position *position, audit_entry out[2]);
