/* How every sentence names an order: by the number that its strategy, the history and `admin cancel` know it by. */
#pragma once

#include <stdio.h>

#include "trade/schema/venue_message.h"

typedef struct {
    char text[64];
} order_name;

/* `known` is NULL for one that the books do not have. It goes by the exchange's name for it. */
static inline order_name order_name_of(const venue_command *known, uint64_t order_id)
{
    order_name name = {"an order that is not ours"};
    if (known)
        snprintf(name.text, sizeof name.text, "order %llu of %.16s", (unsigned long long)known->request,
                 known->account);
    else if (order_id)
        snprintf(name.text, sizeof name.text, "the ClOrdID that ends in %016llX", (unsigned long long)order_id);
    return name;
}
