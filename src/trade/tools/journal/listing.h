/* Prints orders, trades, the audit or equity from the histories, a row at a time, so that any number fit in memory. */
#pragma once

#include "trade/tools/journal/histories.h"
#include "trade/tools/journal/statement.h"

/* The audit is the acts and the logins together. Its JSON has a list of each. */
typedef enum {
    LISTING_ORDERS,
    LISTING_TRADES,
    LISTING_ACTS,
    LISTING_LOGINS,
    LISTING_AUDIT,
    LISTING_EQUITY
} listing_kind;

typedef struct {
    listing_kind kind;
    statement_format format;
    const char *account;  /* or NULL for all */
    uint32_t day;         /* or 0 for all */
    bool with_undone;     /* trades that were busted or corrected */
    const char *operator; /* in the audit; or NULL for all */
    uint32_t last;        /* only each partition's newest rows; or 0 for all */
} listing_request;

/* Gives 1 if the answer is whole, or 0 after a warning. */
int listing_print(FILE *out, history_list *histories, const listing_request *request);
