/* Statements as plain data: a sheet for each account, taken from a counter, or stored for a day that was settled. */
#pragma once

#include "trade/history/sql.h"
#include "trade/state/counter/core.h"

typedef struct {
    char symbol[TW_SYMBOL_SIZE], product[sizeof((instrument){0}).product + 1];
    int32_t multiplier;
    bool larger_side; /* only the larger of the product's two margins is charged */
    tw_position lots;
    int64_t last; /* or TW_NO_PRICE */
    int64_t long_margin, short_margin, open_profit;
} sheet_position;

typedef struct {
    uint32_t trading_day;
    core_account account;
    sheet_position *positions; /* by symbol */
    size_t position_count, position_capacity;
} sheet;

/* All zero is empty. */
typedef struct {
    sheet *sheets;
    size_t count, capacity;
} sheet_list;

/* Adds every account that is not retired. */
int sheets_gather(sheet_list *self, const core *counter);
/* By account. */
void sheets_sort(sheet_list *self);
void sheets_free(sheet_list *self);

/* Stores sheets that were gathered at the settlement prices, with the margins that the counter carried into the next
 * day. */
int sheets_store_settled(sheet_list *self, sql *db, uint64_t sequence, const core *counter);
/* Stores the last settled day again, as an amendment has left it. The earlier rows stay. */
int sheets_store_amended(sql *db, uint64_t sequence, const core *counter);
/* Adds a day's sheets, as last amended: every account's, or with an id only that one's. */
int sheets_load(sheet_list *self, sql *db, uint32_t day, const char *id);
/* 0 if no day has been settled. */
int sheets_last_day(sql *db, uint32_t *out);

/* NULL if it is not held. */
const sheet_position *sheet_find(const sheet *self, const char *symbol);
/* The position's part of the account's margin: only its lots on the product's larger side, where that is the rule. */
int64_t sheet_charged_margin(const sheet *self, const sheet_position *held);
