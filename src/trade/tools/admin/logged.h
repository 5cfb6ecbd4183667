/* The reference data that a partition's log holds, as its primary tells it. */
#pragma once

#include "trade/tools/admin/console.h"

typedef struct {
    uint32_t partition;
    uint64_t revision;
    reference_summary summary;
    logged_contract *contracts;        /* by symbol */
    logged_account *accounts;          /* by id */
    record_rates *rates;               /* by account, then by what they cover */
    record_message_fees *message_fees; /* by what they cover */
} logged_reference;

/* All of one revision. Free it whatever the result. */
int logged_fetch(logged_reference *self, console *link, uint32_t partition);
void logged_free(logged_reference *self);

/* The contract that a typed symbol means: RU1901 for ru1901, or SA2509 for SA509. NULL if there is none. */
const record_contract *logged_match(const logged_reference *self, const char *symbol);
