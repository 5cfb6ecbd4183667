/*
 * A plain ledger to compare the core with. It shares no code with it: it keeps one entry for each lot and each order,
 * and works every figure out from those whenever it is asked.
 */
#pragma once

#include "desk.h"

enum { REFERENCE_ACCOUNTS = 3, REFERENCE_ITEMS = 8192 };

typedef struct {
    int account, contract, side, offset, lots, filled;
    int64_t price, freeze_price;
    int promised;       /* after a cancellation: all that traded */
    int expected_today; /* of a close */
    int state;
} reference_order;

typedef struct {
    int account, contract;
    bool is_long, today;
    int64_t price;
} reference_lot;

typedef struct {
    int64_t cash[REFERENCE_ACCOUNTS], closed_profit[REFERENCE_ACCOUNTS], fees[REFERENCE_ACCOUNTS];
    int64_t last[DESK_CONTRACTS];
    bool has_references; /* the newest rules: a sale freezes at the market, and a fill marks what no tick has today */
    bool has_ticked[DESK_CONTRACTS];
    int64_t max_position; /* of A and B together */
    reference_order orders[REFERENCE_ITEMS];
    reference_lot lots[REFERENCE_ITEMS]; /* oldest first */
    int order_count, lot_count;
} reference;

/* Returns the reason for refusing it, or 0 after adding it. */
int reference_place(reference *self, reference_order order);
/* Each real event once, in any order. */
void reference_ack(reference_order *order);
void reference_end(reference_order *order, int state, int traded);
void reference_fill(reference *self, reference_order *order, int lots, int64_t price);
void reference_settle(reference *self, const int64_t prices[DESK_CONTRACTS]);

tw_funds reference_funds(const reference *self, int account);
tw_position reference_position(const reference *self, int account, int contract);
