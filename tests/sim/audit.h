/*
 * Follows the committed log beside the reference state, tells the model what operators have done, and checks:
 *
 *  - Whenever the log has all that the exchange has said, lots, balances, margins and the balances carried from
 *    yesterday equal the model's, or the status names a problem that bears on them. Only what no platform could know
 *    excuses a difference, until the books are compared again: an operator's untrue entry, or unasked news that a daily
 *    reset threw away.
 *  - No alarm comes without a cause. A blunder is refused, and a refusal or a dry run changes no byte.
 *  - No order passes on a contract that does not trade, and no open on a stale day or with no price.
 *  - A halt and close-only let through only what they should, and a halt takes every grant away.
 *  - A rate limit holds in any second of elapsed time, and refuses nothing else.
 *  - An armed order that is said to have ended unfired never reaches the exchange, and one that it replaces neither.
 *  - No account's reports outlive it in its slot.
 */
#pragma once

#include "sim/fake_exchange.h"
#include "sim/host_clocks.h"
#include "trade/state/partition/partition.h"

/* The partition does not look at who produced an operator's record, so that can say what he meant by it. */
enum { PRODUCER_MENDS = 2, PRODUCER_BLUNDERS };

enum { ACT_BYTES = 2048, GUESTS = 4, SLOTS_MAX = MODEL_ACCOUNTS + GUESTS };

typedef struct {
    int64_t limit; /* 0 is none */
    uint32_t count;
    int64_t times_ns[4 * SIM_REQUESTS_MAX];
} audit_rate;

typedef struct {
    sim *world;
    model *truth;
    fake_exchange *exchange;
    const host_clocks *clocks;
    partition_state *books;

    bool has_new_rules, margins_follow_last, is_excused, may_alarm;
    const bus_record *record; /* that is being applied */
    int64_t clock_error_ns;
    unsigned bar; /* RECORD_HALT or RECORD_CLOSE_ONLY, while that is in force for all */
    struct {
        int64_t price; /* 0 if the operator gave none */
        bool has_ticked, was_held[MODEL_ACCOUNTS];
    } settled[MODEL_CONTRACTS];
    struct {
        int64_t carried;
        bool knows_carried, is_adjusted, is_liquidated;
        unsigned bar;
        uint64_t last_order;
        audit_rate orders, cancels;
        enum { UNARMED, ARMED, ARMED_WITHOUT_PLACE } arms[SIM_REQUESTS_MAX + 1]; /* by request */
        unsigned armed;
    } accounts[MODEL_ACCOUNTS];
    struct {
        char id[ACCOUNT_ID_SIZE];
        bool has_reports;
    } slots[SLOTS_MAX];
    _Alignas(8) char members[ACT_BYTES];
} audit;

/* In place of partition_apply, and as the hooks, of the reference state. */
void audit_apply(audit *self, const bus_record *record);
void audit_on_report(audit *self, uint32_t account, const tw_report *report);
void audit_on_alarm(audit *self, const core_alarm *alarm);
void audit_on_logout(audit *self, uint32_t account);

/* comparison.c */

typedef struct {
    enum { BOOKS_EQUAL, BOOKS_UNPRICED, BOOKS_OTHER_LOTS, BOOKS_OTHER_MONEY } kind;
    unsigned account, contract;
    int64_t missing; /* fen */
} difference;

/* Whether the log has all that the exchange will say of what it has done so far. */
bool audit_is_quiet(const audit *self);
/* The first that there is. */
difference audit_compare(const audit *self);
/* A bit for each problem_id. */
uint64_t audit_problems(const audit *self);
/* Whether those say that the books may differ from the exchange's. */
bool problems_doubt_books(uint64_t problems);
void audit_check_books(audit *self);
/* Whether the same orders are working in the books and at the exchange. */
bool audit_orders_agree(const audit *self);
/* Of all that an act could change. */
uint64_t books_digest(const partition_state *books);
