/* A core with a few made-up contracts and a sink that remembers, for the core's tests. One desk is open at a time. */
#pragma once

#include "base/clock.h"
#include "support/test.h"
#include "trade/schema/rules.h"
#include "trade/state/counter/core.h"

#define PRICE(yuan) ((int64_t)((yuan)*10000.0 + 0.5))
#define FEN(yuan) ((int64_t)((yuan)*100.0 + ((yuan) < 0 ? -0.5 : 0.5)))

/*
 * rb and rb2 (one product, larger side only) are on SHFE, sc on INE, m on DCE, AP on CZCE, IF on CFFEX, si on GFEX.
 * All have a multiplier of 10 and a tick of 1, but for rb's tick of 5 and IF's 300 and 0.2.
 */
enum { DESK_CONTRACTS = 7 };
extern const instrument desk_contracts[DESK_CONTRACTS];

/* The indexes of the accounts that desk_setup opens with 1,000,000 each. A and B have the owner G. */
enum { A, B, C };

typedef struct {
    core *counter;
    int64_t time_ns;
    uint32_t epoch;
    uint16_t refusal;
    uint64_t requests; /* one count for all accounts, so that it alone names an order */
    uint64_t commands, reports, alarms;
    venue_command command; /* the last of each */
    tw_report report;
    core_alarm alarm;
    uint64_t reports_at_command;
    void (*watch)(uint32_t account, const tw_report *report);
} desk_state;

extern desk_state desk;

/* An empty core, on Friday 2018-10-12 at 09:30. */
void desk_open(const core_capacity *capacity);
/* And the trading day, the contracts and the three accounts. */
void desk_furnish(void);
/* For cmocka: a small furnished desk, under the rules that a log starts with or under the newest. */
int desk_setup(void **state);
int desk_setup_newest(void **state);
int desk_teardown(void **state);
#define DESK_TEST(test) cmocka_unit_test_setup_teardown(test, desk_setup, desk_teardown)
#define NEWEST_TEST(test) cmocka_unit_test_setup_teardown(test, desk_setup_newest, desk_teardown)

int desk_apply(unsigned type, uint32_t account, const void *data, size_t length);
/* APPLY(RECORD_HALT, record_target, "A") */
#define APPLY(type, record_struct, ...) desk_apply(type, 0, &(record_struct){__VA_ARGS__}, sizeof(record_struct))
#define MUST(call) assert_string_equal((call) < 0 ? core_result(desk.counter) : "", "")
#define REFUSED(call, part)                                                                                            \
    do {                                                                                                               \
        desk_bytes before = desk_save();                                                                               \
        assert_true((call) < 0);                                                                                       \
        assert_contains(core_result(desk.counter), part);                                                              \
        desk_assert_state(before);                                                                                     \
    } while (0)

/* An order that was refused has an `order_id` of 0. */
typedef venue_command ticket;

ticket desk_send(uint32_t account, const order_request *request);
ticket desk_order(uint32_t account, int side, int offset, const char *symbol, int32_t lots, int64_t price);
void desk_cancel(ticket order);
void desk_venue(ticket order, int kind, int32_t lots);
void desk_fill(ticket order, int32_t lots, int64_t price, const char *trade_id);
/* An order that fills at once. */
void desk_trade(uint32_t account, int side, int offset, const char *symbol, int32_t lots, int64_t price);
void desk_mark(const char *symbol, int64_t last, int64_t lower, int64_t upper);
/* One of desk_contracts, with no prices. */
record_contract desk_contract(const char *symbol);
int desk_list(const char *symbol, instrument_listing listing);
void desk_limit(limit_scope scope, const char *id, limit_id limit, int64_t value);
void desk_settle(const char *symbol, int64_t price);
core_status desk_status(void);

/* The last report must be a refusal by this rule, with these numbers. */
#define assert_refusal(expected_rule, expected_wanted, expected_allowed)                                               \
    do {                                                                                                               \
        assert_string_equal(rule_name(desk.report.rule), rule_name(expected_rule));                                    \
        assert_int_equal(desk.report.rule, expected_rule);                                                             \
        assert_int_equal(desk.report.wanted, expected_wanted);                                                         \
        assert_int_equal(desk.report.allowed, expected_allowed);                                                       \
    } while (0)
#define assert_sent(order) assert_string_equal((order).order_id ? "none" : rule_name(desk.report.rule), "none")

typedef struct {
    char *data;
    size_t size, read;
} desk_bytes;

desk_bytes desk_save(void);
int desk_load(desk_bytes bytes);
/* Frees the bytes. */
void desk_assert_state(desk_bytes expected);
/* Goes on with a new core, loaded from this one's snapshot. */
void desk_reload(void);
