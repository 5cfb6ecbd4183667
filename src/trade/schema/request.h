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

typedef struct {
    uint64_t order;
} cancel_request;
ASSERT_SIZE(cancel_request, 8);
