/* Carries a liquidation out: cancels, waits for the exchange, closes, and plans again after each step. */
#pragma once

#include "trade/tools/admin/risk.h"

typedef struct {
    liquidation_query query;
    int64_t most_lots; /* that it may send */
    bool is_dry_run;
    FILE *progress; /* gets the plan and each step, unless it is NULL */
} liquidation_request;

typedef struct {
    bool has_plan;
    liquidation_plan first, last;
    int64_t sent_lots;
    char message[ADMIN_TEXT_SIZE];
} liquidation_outcome;

/*
 * Returns 0 if what it sent is enough, or is all that the account holds. -EPERM says why the account stays short
 * otherwise. Whatever the result, `out` tells what was done, and repeating the call closes nothing twice.
 */
int liquidation_run(console *link, const liquidation_request *request, liquidation_outcome *out);
