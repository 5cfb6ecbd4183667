/* Full tables, long runs and snapshots. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "desk.h"

#define OPEN(lots, yuan) desk_order(A, TW_BUY, TW_OPEN, "m", lots, PRICE(yuan))

static void reopen(uint32_t holdings, uint32_t orders, uint32_t fills)
{
    desk_open(&(core_capacity){3, DESK_CONTRACTS, holdings, orders, fills, 0});
    desk_furnish();
}

static void a_full_order_table_still_takes_cancels_and_fills(void **state)
{
    (void)state;
    reopen(4, 2, 100);
    ticket first = OPEN(1, 100), second = OPEN(2, 100);
    OPEN(1, 100);
    assert_refusal(RULE_ORDER_TABLE, 3, 2);
    assert_int_equal(desk.report.reason, TW_REASON_CAPACITY);
    desk_cancel(first);
    assert_int_equal(desk.report.kind, TW_REPORT_CANCEL_SENT);
    desk_fill(second, 2, PRICE(100), "T");
    assert_int_equal(desk.report.state, TW_FILLED);
    assert_sent(OPEN(1, 100));
    /* Only one finished order is remembered here. An older one's fill, heard again, is still not booked. */
    desk_venue(first, VENUE_CANCELLED, 0);
    desk_fill(second, 2, PRICE(100), "T");
    assert_int_equal(desk.alarm.kind, ALARM_UNKNOWN_ORDER);
    assert_int_equal(core_position(desk.counter, A, "m").long_today, 2);
}

static void every_working_lot_has_room_to_fill_alone_and_be_closed(void **state)
{
    (void)state;
    reopen(4, 8, 10);
    ticket order = OPEN(10, 100);
    OPEN(1, 100);
    assert_refusal(RULE_FILL_TABLE, 11, 10);
    for (int lot = 0; lot < 10; lot++)
        desk_fill(order, 1, PRICE(100 - lot), (char[]){(char)('a' + lot), 0});
    assert_int_equal(desk.report.state, TW_FILLED);
    OPEN(1, 100);
    assert_refusal(RULE_FILL_TABLE, 11, 10);
    ticket close = desk_order(A, TW_SELL, TW_CLOSE, "m", 10, PRICE(100));
    for (int lot = 0; lot < 20; lot++)
        desk_fill(close, 1, PRICE(100), (char[]){(char)('a' + lot % 10), 0});
    assert_int_equal(core_funds(desk.counter, A).closed_profit, FEN(450));
    assert_int_equal(desk.alarms, 0);
    assert_sent(OPEN(10, 100));
}

static void an_unforeseen_fill_never_takes_reserved_room(void **state)
{
    (void)state;
    reopen(4, 8, 10);
    ticket cancelled = OPEN(5, 100);
    desk_venue(cancelled, VENUE_CANCELLED, 0);
    OPEN(10, 100);
    desk_fill(cancelled, 1, PRICE(100), "T");
    assert_int_equal(desk.alarm.kind, ALARM_NO_ROOM);
}

static void the_other_tables_say_when_they_are_full(void **state)
{
    (void)state;
    reopen(1, 8, 10);
    OPEN(1, 100);
    desk_order(B, TW_BUY, TW_OPEN, "m", 1, PRICE(100));
    assert_refusal(RULE_HOLDING_TABLE, 2, 1);
    REFUSED(APPLY(RECORD_POSITION, record_position, "B", "m", PRICE(100), 1, TW_BUY, {0}), "holdings is full at 1");
    REFUSED(APPLY(RECORD_ACCOUNT, record_account, .id = "D"), "holds 3 accounts");
    REFUSED(APPLY(RECORD_INSTRUMENT, instrument, .symbol = "y", .multiplier = 1, .price_tick = 1),
            "holds 7 instruments");
    REFUSED(APPLY(RECORD_CAPACITY, core_capacity, .accounts = 4), "before any account");
    core_reset(desk.counter);
    REFUSED(APPLY(RECORD_CAPACITY, core_capacity, .accounts = 65537), "at most 65536 accounts");
    MUST(APPLY(RECORD_CAPACITY, core_capacity, 4, 8, 8, 8, 8, 0));
    desk_furnish();
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "D"));
}

static void finished_orders_never_exhaust_a_small_core(void **state)
{
    (void)state;
    reopen(4, 8, 6);
    ticket resting = OPEN(2, 50);
    desk_fill(resting, 1, PRICE(50), "first");
    for (int round = 0; round < 20000; round++) {
        desk_trade(A, TW_BUY, TW_OPEN, "m", 1, PRICE(100 + round % 7));
        desk_trade(A, TW_SELL, TW_CLOSE, "m", 1, PRICE(104));
        desk_venue(OPEN(1, 90), VENUE_CANCELLED, 0);
    }
    desk_fill(resting, 1, PRICE(50), "first");
    assert_int_equal(desk.alarms, 0);
    assert_int_equal(desk_status().totals.fills, 40001);
}

static long resident_mib(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(text, sizeof text, file));
    fclose(file);
    return strtol(text + strcspn(text, " "), NULL, 10) * sysconf(_SC_PAGESIZE) >> 20;
}

static void a_default_core_takes_a_busy_day_in_under_180_mb(void **state)
{
    (void)state;
    long before = resident_mib();
    desk_open(NULL);
    assert_in_range(resident_mib() - before, 50, 180000000 >> 20);
    desk_furnish();
    for (int order = 0; order < 100000; order++)
        assert_sent(OPEN(1, 1));
}

static void a_damaged_snapshot_is_refused_and_leaves_the_core_empty(void **state)
{
    (void)state;
    reopen(4, 8, 10);
    desk_trade(A, TW_BUY, TW_OPEN, "m", 2, PRICE(100));
    OPEN(1, 90);
    desk_bytes good = desk_save();
    for (size_t at = 0; at < good.size; at++) {
        good.data[at] ^= 0x10;
        assert_true(desk_load(good) < 0);
        good.data[at] ^= 0x10;
        assert_true(desk_load((desk_bytes){good.data, at, 0}) < 0);
        assert_int_equal(core_account_count(desk.counter), 0);
    }
    assert_ok(desk_load(good));
    assert_ok(desk_load(good));
    desk_assert_state(good);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DESK_TEST(a_full_order_table_still_takes_cancels_and_fills),
        DESK_TEST(every_working_lot_has_room_to_fill_alone_and_be_closed),
        DESK_TEST(an_unforeseen_fill_never_takes_reserved_room),
        DESK_TEST(the_other_tables_say_when_they_are_full),
        DESK_TEST(finished_orders_never_exhaust_a_small_core),
        DESK_TEST(a_default_core_takes_a_busy_day_in_under_180_mb),
        DESK_TEST(a_damaged_snapshot_is_refused_and_leaves_the_core_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
