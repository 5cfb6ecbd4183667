/*
 * Which lots a settled day's closes took, and which are left. The counter keeps only sums, so this follows the trades
 * in the history by the counter's own rule: among today's lots and among older ones, the oldest go first.
 */
#pragma once

#include "trade/history/sheets.h"

/* A contract as it stood at one settlement. */
typedef struct {
    char symbol[TW_SYMBOL_SIZE], product[TW_NAME_SIZE + 1];
    uint8_t exchange;
    bool splits_today, closes_today_first;
    int32_t multiplier;
    int64_t pre_settle; /* or TW_NO_PRICE */
} settled_contract;

/* Stores every contract, from the counter's day_ends hook. */
int settled_contracts_store(sql *db, const core *counter);
int settled_contract_load(sql *db, uint32_t day, const char *symbol, settled_contract *out);

/* Lots that one trade opened. Those that came from a file or a correction have no day, and stand at `pre_settle`. */
typedef struct {
    settled_contract contract;
    uint8_t side; /* of the opening trade */
    int32_t lots;
    uint32_t open_day;
    int64_t open_price;
    int64_t close_price; /* TW_NO_PRICE if they are still held */
} lot_run;

/* All zero is empty. */
typedef struct {
    lot_run *runs;
    size_t count, capacity;
} lot_list;

/* Adds the day's closed lots and the held ones, by symbol. The caller frees `runs` whatever the result. */
int lots_trace(lot_list *self, sql *db, const sheet *settled);
