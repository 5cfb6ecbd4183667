/* Prints orders, trades or operators' acts from the histories, a row at a time, so that any number fit in memory. */
#pragma once

#include "trade/tools/journal/histories.h"
#include "trade/tools/journal/statement.h"

typedef enum { LISTING_ORDERS, LISTING_TRADES, LISTING_ACTS } listing_kind;

typedef struct {
    listing_kind kind;
    statement_format format;
    const char *account; /* or NULL for all */
    uint32_t day;        /* or 0 for all */
    bool with_undone;    /* trades that were busted or corrected */
} listing_request;

/* Gives 1 if the answer is whole, or 0 after a warning. */
int listing_print(FILE *out, history_list *histories, const listing_request *request);
