/* A strategy's requests. The same bytes cross the links and go into the journal. */
#pragma once

#include "base/common.h"
#include "tickwire/trader.h"

/* An order is known by its account and the number of the request that placed it. */
typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t price;
    int32_t lots;
    uint8_t side, offset, flags, reserved;
} order_request;
ASSERT_SIZE(order_request, 32);

/* Where an order_request may stand, so may this. Their lengths tell them apart. */
typedef struct {
    order_request order;
    uint64_t tag;
} tagged_order;
ASSERT_SIZE(tagged_order, 40);

/* Each login counts its own requests, below these bits. They hold its place among the names, or 0 if it has none. */
enum { LOGIN_SHIFT = 56, NAMED_LOGINS_MAX = 16, LOGIN_NAME_SIZE = 16 };

/* In place of a login: who placed an order that no strategy did. */
enum { OPERATOR_LOGIN = NAMED_LOGINS_MAX + 1, LIQUIDATION_LOGIN };

static inline unsigned login_of_request(uint64_t request)
{
    return (unsigned)(request >> LOGIN_SHIFT);
}

static inline uint64_t login_base(unsigned login)
{
    return (uint64_t)login << LOGIN_SHIFT;
}

typedef struct {
    uint64_t order;
} cancel_request;
ASSERT_SIZE(cancel_request, 8);

typedef struct {
    tagged_order terms;
    tw_condition when; /* its symbol is never empty */
    uint64_t replaces; /* an armed order, or 0 */
} arm_request;
ASSERT_SIZE(arm_request, 88);
