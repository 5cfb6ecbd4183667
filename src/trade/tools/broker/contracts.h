/* The broker's futures, with the margins and fees that each login pays, and the files that say so. */
#pragma once

#include "trade/tools/broker/broker.h"

/* The name under which the rates of several logins are kept. Any other rates file is the operator's own. */
#define BROKER_RATES_FILE "broker-rates.csv"

typedef struct {
    int64_t margins[2]; /* long and short, in TW_RATE_SCALE */
    int64_t fees[3][2]; /* open, close and close today; by value in TW_RATE_SCALE, and by lot in TW_PRICE_SCALE */
} broker_rates;

typedef struct {
    char symbol[TW_SYMBOL_SIZE], exchange[TW_NAME_SIZE], product[TW_SYMBOL_SIZE];
    int32_t multiplier, max_order_lots;
    int64_t price_tick;
    uint32_t expire_date;
    bool is_trading, large_side_margin;
    double exchange_margins[2];
    bool is_held, is_left_out;
    broker_rates *rates; /* for each login */
} broker_contract;

typedef struct {
    broker_contract *items;
    size_t count, room;
} broker_contracts;

/*
 * `wanted` lists products and symbols, or is "all". NULL is all too, unless that would take minutes. Whatever `books`
 * hold or have traded is wanted anyway. `exchanges` has a bit for each that counts. Free it whatever the result.
 */
int broker_fetch_contracts(const venue_section *venue, const char *wanted, unsigned exchanges,
                           const broker_books *books, broker_contracts *out);
void broker_contracts_free(broker_contracts *self);
/* NULL if it is not there, or was left out. */
const broker_contract *broker_contract_find(const broker_contracts *self, const char *symbol);

/*
 * Writes an instruments file, with the lowest margins of any login and the fees of the first. The broker does not know
 * trading hours, so those that the file `before` gives are kept. That may be NULL.
 */
int broker_write_instruments(const broker_contracts *self, const broker_books *books, const char *before, FILE *out);
/* Writes a rates file for the accounts that pay otherwise, and returns its number of rows. */
size_t broker_write_rates(const broker_contracts *self, const broker_books *books, FILE *out);
