/* What the log and a gateway's trigger say to each other about armed orders. docs/armed.md has the protocol. */
#pragma once

#include "trade/schema/request.h"

enum { ARMED_SLOTS = 64, ARMED_LEAST_LOTS_MAX = UINT16_MAX };

/* A set of slots is a word. This walks it from the lowest, as it was at the start. */
#define FOR_EACH_BIT(index, bits)                                                                                      \
    for (uint64_t left_ = (bits), (index) = 0; left_ && ((index) = (uint64_t)__builtin_ctzll(left_), true);            \
         left_ &= left_ - 1)

static inline uint64_t slot_bit(uint64_t slot)
{
    return UINT64_C(1) << slot;
}

/* In a venue_output, in place of a MsgType. None of them goes to the exchange. */
enum {
    ARMED_LOAD = 2, /* `command` is the order of the ARMED_GRANT that follows */
    ARMED_GRANT,    /* the stamp has the session's next number */
    ARMED_REVOKE,
    ARMED_COUNTED, /* from here on, the log's numbers allow for the oldest firing that they did not */
};

typedef struct {
    uint32_t slot, reserved;
    tw_condition when;
} armed_grant;

/* The end of a grant, as the gateway tells it. It comes before all that the exchange said afterwards. */
typedef struct {
    uint64_t order_id;
    uint32_t seq; /* that the order bore, or 0 if it never left */
    uint16_t slot;
    uint16_t cycles; /* in hardware, from the deciding word to the first of a tick's first order; otherwise 0 */
} armed_news;
ASSERT_SIZE(armed_news, 16);

/* An order that is armed once the one that it replaces is known not to have fired. */
typedef struct {
    uint64_t request; /* 0 for none */
    uint32_t account, is_forestalled;
    arm_request order;
} armed_successor;
ASSERT_SIZE(armed_successor, 104);
