/* Turns the counter's reports into rows of orders, trades and reports. */
#pragma once

#include "trade/history/reports.h"
#include "trade/state/counter/core.h"

/* Stored in the history: add at the end. */
typedef enum { ORIGIN_VENUE, ORIGIN_OUTSIDE, ORIGIN_CORRECTION } trade_origin;
typedef enum { FATE_STANDS, FATE_BUSTED, FATE_CORRECTED } trade_fate;

typedef struct {
    int64_t fees, closed_profit;
} trade_money;

/* Start with {.db = db}. */
typedef struct {
    sql *db;
    uint32_t day;
    uint64_t sequence; /* of the record being applied */
    bool is_query;     /* that record only asks, so its reports change nothing */

    struct account_rows *accounts; /* by index */
    size_t account_count, account_capacity;
    /* Most orders are over within moments, so each waits here and is written once. */
    struct order_row *orders;
    size_t order_count, order_capacity;
    hash_map order_places;
    struct {
        uint64_t sequence, report;
        int64_t trade; /* the report that had booked it, or 0 */
        uint32_t account;
        trade_money left; /* what the books moved by, beyond undoing it */
    } bust;
} history_rows;

/* Before the first report, and after the counter has been given another state. */
int rows_start(history_rows *self, const core *counter);
int rows_take(history_rows *self, const core *counter, uint32_t account, const tw_report *report);
/* Writes all that waits. It must come before the day changes. */
int rows_flush(history_rows *self);
/* After store_cut or a gap, and rows_start: makes the orders and reports agree with the counter. */
int rows_mend(history_rows *self, const core *counter);
void rows_free(history_rows *self);
