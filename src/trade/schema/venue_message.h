/* What the core and a venue say to each other, in no protocol's terms. */
#pragma once

#include "base/common.h"
#include "tickwire/trader.h"

/* An id is the originating epoch above a counter. With the partition it makes a ClOrdID, which never repeats. */
enum { VENUE_ID_COUNTER_BITS = 40 };

static inline uint64_t venue_id_counter(uint64_t id)
{
    return id & ((UINT64_C(1) << VENUE_ID_COUNTER_BITS) - 1);
}

typedef enum { VENUE_NEW = 1, VENUE_CANCEL } venue_command_kind;

/* A cancel repeats its order's terms. */
typedef struct {
    uint64_t order_id;
    uint64_t cancel_id; /* 0 in a new order */
    uint64_t request;   /* the strategy's request that caused this, or 0 */
    int64_t time_ns;    /* when the core accepted it, on the clock that order ages follow */
    int64_t price;
    char symbol[TW_SYMBOL_SIZE];
    char account[16];
    int32_t lots;
    uint32_t account_index;
    uint8_t kind, exchange, side, offset, flags, reserved[3];
} venue_command;
ASSERT_SIZE(venue_command, 88);

typedef enum {
    VENUE_ACK = 1,
    VENUE_FILL,
    VENUE_CANCELLED,
    VENUE_REJECTED,
    VENUE_CANCEL_REJECTED,
    VENUE_EXPIRED, /* from our own side: the venue never received the order, and now never will */
    /* The two answers to a question about an order, which are not for the core. */
    VENUE_STATUS, /* the venue has the order, and `lots` have traded */
    VENUE_NOT_FOUND,
    VENUE_BUST,       /* a trade is undone */
    VENUE_CORRECTION, /* a trade's lots and price are now these */
} venue_report_kind;

/* Nothing in it is trusted. */
typedef struct {
    uint64_t order_id; /* 0 if the venue named an order that cannot be ours */
    int64_t price;     /* of the fill */
    int32_t lots;      /* of the fill; in VENUE_CANCELLED, all that the venue says has traded */
    uint8_t kind, exchange;
    uint8_t never_left; /* in VENUE_CANCELLED: the order was still in our own queue */
    uint8_t reserved;
    char trade_id[TW_TRADE_ID_SIZE];
} venue_report;
ASSERT_SIZE(venue_report, 48);

/*
 * A report, with what ties a bust or a correction to its trade. That is `refers_to` if a trade of the order, or its
 * last correction, had such a `key`, and otherwise the trade id. A key is a hash of FIX's ExecID, or 0 for none.
 */
typedef struct {
    venue_report report;
    uint32_t key, refers_to;
} venue_execution;
ASSERT_SIZE(venue_execution, 56);

/* Where an order that freezes lots stands in the books. */
typedef struct {
    venue_command terms;
    int32_t filled_lots; /* less those that were busted */
    uint8_t state;
    bool is_cancelling;
} order_standing;
