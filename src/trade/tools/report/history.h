/*
 * A finished run's prices, fills and profit through time. They come from replaying its journals once more, so the run
 * itself does no work for them, and every amount is the counter's own. Times are the ticks'. Money is in fen.
 */
#pragma once

#include "trade/tools/report/series.h"
#include "trade/tools/run/outcome.h"

/* `net` is after fees, and counts open positions at the last price. */
typedef struct {
    int64_t net, fees;
    uint64_t fills, lots;
} trading_sums;

void sums_add(trading_sums *self, const trading_sums *more);

typedef struct {
    int64_t time_ns, price, fee;
    int32_t lots; /* negative if sold */
} history_fill;

typedef struct {
    instrument terms;
    uint64_t ticks;
    series price, profit, position; /* the last in lots, long less short */
    history_fill *fills;            /* sums.fills of them, in order of time */
    size_t fill_capacity;
    trading_sums sums;
    int64_t opening_lots, opening_price, closing_lots, closing_price; /* lots are long less short */
} instrument_history;

typedef struct {
    char id[ACCOUNT_ID_SIZE];
    int64_t opening_balance, balance, margin;
    uint64_t orders;
    trading_sums sums;
    series profit; /* empty unless `has_curve` */
    bool has_curve, has_traded;
    int64_t day_base; /* the balance that the trading day began with, and its deposits */
    trading_sums day;
    int64_t closed_profit; /* of that day */
} account_history;

typedef struct {
    uint32_t trading_day;
    int64_t start_ns; /* of its first tick, or 0 */
    trading_sums sums;
    uint64_t orders;
    int64_t balance, margin; /* of all accounts, at its end */
} day_history;

typedef struct {
    int64_t time_ns, price, price_tick, fee, closed_profit;
    size_t serial; /* among trades of one moment, which came first */
    char account[ACCOUNT_ID_SIZE], symbol[TW_SYMBOL_SIZE];
    int32_t lots, position; /* the second is the account's afterwards */
    uint8_t side, offset;
} history_trade;

/* The orders, or the cancels, that were refused for one reason and by one rule. */
typedef struct {
    uint64_t count;
    int64_t time_ns;
    tw_report first;
} refusal_history;

typedef struct {
    timeline times;
    series profit, profit_before_fees;
    trading_sums sums;
    bool lacks_start;                /* a journal begins at a snapshot */
    instrument_history *instruments; /* the most traded first */
    account_history *accounts;       /* the same */
    day_history *days;
    size_t instrument_count, account_count, day_count, instrument_capacity, account_capacity, day_capacity;
    history_trade *trades;     /* in order of time */
    refusal_history *refusals; /* the most common first */
    size_t trade_count, trade_capacity, refusal_count, refusal_capacity;
    int64_t *order_times_ns; /* for each of the outcome's timed orders; 0 if it is not in a journal */
} run_history;

/* Free it whatever the result. */
int history_gather(run_history *self, const run_outcome *outcome, const cluster *layout);
void history_free(run_history *self);
