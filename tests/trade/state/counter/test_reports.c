/* Late, repeated, reordered and senseless reports from the venue. */
#include <stdlib.h>

#include "desk.h"

#define FUNDS core_funds(desk.counter, A)
#define OPEN(lots) desk_order(A, TW_BUY, TW_OPEN, "m", lots, PRICE(100))

/* The step raises this alarm, or none for 0, and tells the account nothing and moves no money. */
#define assert_only_alarm(step, expected)                                                                              \
    do {                                                                                                               \
        uint64_t reports = desk.reports;                                                                               \
        tw_funds before = FUNDS;                                                                                       \
        desk.alarm.kind = 0;                                                                                           \
        step;                                                                                                          \
        tw_funds after = FUNDS;                                                                                        \
        assert_string_equal(alarm_name(desk.alarm.kind), alarm_name(expected));                                        \
        assert_int_equal(desk.reports, reports);                                                                       \
        assert_memory_equal(&after, &before, sizeof after);                                                            \
    } while (0)

static void every_order_of_four_reports_each_heard_twice_ends_the_same(void **state)
{
    for (int permutation = 0; permutation < 24; permutation++) {
        desk_setup(state);
        ticket order = OPEN(5);
        int left[] = {0, 1, 2, 3}, sequence[4];
        for (int i = 0, code = permutation; i < 4; code /= 4 - i, i++) {
            sequence[i] = left[code % (4 - i)];
            left[code % (4 - i)] = left[3 - i];
        }
        for (int i = 0; i < 8; i++) {
            int which = sequence[i % 4];
            if (which < 2)
                desk_fill(order, 1 + which, PRICE(100), which ? "T2" : "T1");
            else
                desk_venue(order, which == 2 ? VENUE_ACK : VENUE_CANCELLED, 3);
            assert_true(FUNDS.available <= FEN(1000000 - 3 * 81.5));
        }
        assert_int_equal(desk.alarms, 0);
        assert_true(desk.report.state == TW_CANCELLED && desk.report.filled_lots == 3 && desk.report.open_lots == 0);
        assert_int_equal(FUNDS.available, FEN(1000000 - 3 * 81.5));
        assert_int_equal(desk_status().working_orders, 0);
    }
}

static void senseless_reports_raise_an_alarm_and_book_nothing(void **state)
{
    (void)state;
    ticket order = OPEN(3), other = OPEN(3), stranger = order, elsewhere = order;
    stranger.order_id += UINT64_C(1) << VENUE_ID_COUNTER_BITS;
    elsewhere.exchange = EXCHANGE_SHFE;
    desk_fill(order, 1, PRICE(100), "T1");
    assert_only_alarm(desk_fill(stranger, 1, PRICE(100), "T2"), ALARM_UNKNOWN_ORDER);
    assert_only_alarm(desk_fill(elsewhere, 1, PRICE(100), "T2"), ALARM_BAD_REPORT);
    assert_only_alarm(desk_fill(order, 0, PRICE(100), "T2"), ALARM_BAD_REPORT);
    assert_only_alarm(desk_fill(order, -1, PRICE(100), "T2"), ALARM_BAD_REPORT);
    assert_only_alarm(desk_fill(order, 1, INT64_MAX, "T2"), ALARM_BAD_REPORT);
    assert_only_alarm(desk_fill(order, 1, PRICE(100), ""), ALARM_BAD_REPORT);
    assert_only_alarm(desk_venue(order, 99, 0), ALARM_BAD_REPORT);
    assert_only_alarm(desk_fill(order, 2, PRICE(100), "T1"), ALARM_TRADE_CONFLICT);
    assert_only_alarm(desk_fill(other, 1, PRICE(100), "T1"), ALARM_TRADE_CONFLICT);
    assert_only_alarm(desk_venue(order, VENUE_REJECTED, 0), ALARM_CONTRADICTION);
    assert_only_alarm(desk_venue(order, VENUE_CANCELLED, 4), ALARM_OVERFILL);
    assert_only_alarm(desk_fill(order, 3, PRICE(100), "T2"), ALARM_OVERFILL);
    char text[256];
    assert_contains(alarm_explain(desk.counter, &desk.alarm, text, sizeof text),
                    "overfill: the venue's report 'fill' for order 1 of A, 3 lots at 100, trade 'T2'");
    assert_int_equal(desk_status().alarms, 12);
    desk_venue(other, VENUE_REJECTED, 0);
    assert_only_alarm(desk_venue(other, VENUE_REJECTED, 0), 0);
    assert_only_alarm(desk_fill(other, 1, PRICE(100), "T3"), ALARM_CONTRADICTION);
    desk_fill(order, 2, PRICE(100), "T2");
    assert_int_equal(desk.report.state, TW_FILLED);
}

static void a_trade_id_is_shared_by_sides_exchanges_and_days(void **state)
{
    (void)state;
    ticket first = OPEN(1);
    desk_fill(first, 1, PRICE(100), "T");
    desk_fill(desk_order(C, TW_SELL, TW_OPEN, "m", 1, PRICE(100)), 1, PRICE(100), "T");
    desk_fill(desk_order(A, TW_BUY, TW_OPEN, "AP", 1, PRICE(100)), 1, PRICE(100), "T");
    desk_settle("m", PRICE(100));
    desk_fill(OPEN(1), 1, PRICE(100), "T");
    assert_only_alarm(desk_fill(first, 1, PRICE(100), "T"), 0);
    assert_int_equal(desk_status().totals.fills, 4);
    assert_int_equal(desk.alarms, 0);
}

static void a_trade_that_the_cancellation_missed_is_booked_with_an_alarm(void **state)
{
    (void)state;
    ticket order = OPEN(3);
    desk_venue(order, VENUE_CANCELLED, 0);
    desk_fill(order, 2, PRICE(100), "T1");
    assert_int_equal(desk.alarm.kind, ALARM_LATE_FILL);
    assert_true(desk.report.state == TW_CANCELLED && desk.report.position.long_today == 2 && FUNDS.frozen == 0);

    ticket close = desk_order(A, TW_SELL, TW_CLOSE, "m", 2, PRICE(100));
    desk_venue(close, VENUE_CANCELLED, 0);
    desk_trade(A, TW_SELL, TW_CLOSE, "m", 2, PRICE(100));
    assert_only_alarm(desk_fill(close, 1, PRICE(100), "T2"), ALARM_OVERFILL);

    desk_fill(OPEN(1), 1, PRICE(101), "T3");
    assert_int_equal(desk.alarm.kind, ALARM_WORSE_PRICE);
    assert_int_equal(desk.report.position.long_today, 1);
}

static void an_unsent_order_is_released_and_a_sent_one_stays_frozen(void **state)
{
    (void)state;
    ticket unsent = OPEN(1), sent = OPEN(1);
    desk_venue(sent, VENUE_ACK, 0);
    desk.time_ns += 3600 * NS_PER_S;
    desk_venue(unsent, VENUE_EXPIRED, 0);
    assert_true(desk.report.state == TW_REJECTED && desk.report.reason == TW_REASON_EXPIRED);
    assert_only_alarm(desk_venue(sent, VENUE_EXPIRED, 0), ALARM_CONTRADICTION);
    assert_only_alarm(desk_venue(unsent, VENUE_ACK, 0), ALARM_CONTRADICTION);
    desk_cancel(sent);
    desk_reload();
    assert_int_equal(FUNDS.frozen, FEN(81.5));
}

static void a_fill_that_misses_its_day_is_an_alarm(void **state)
{
    (void)state;
    ticket order = OPEN(3);
    desk_venue(order, VENUE_CANCELLED, 2);
    desk_settle("m", PRICE(100));
    assert_true(desk.alarm.kind == ALARM_MISSING_FILL && desk.alarm.report.lots == 2 && FUNDS.frozen == 0);
    assert_only_alarm(desk_fill(order, 2, PRICE(100), "T1"), ALARM_CONTRADICTION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DESK_TEST(every_order_of_four_reports_each_heard_twice_ends_the_same),
        DESK_TEST(senseless_reports_raise_an_alarm_and_book_nothing),
        DESK_TEST(a_trade_id_is_shared_by_sides_exchanges_and_days),
        DESK_TEST(a_trade_that_the_cancellation_missed_is_booked_with_an_alarm),
        DESK_TEST(an_unsent_order_is_released_and_a_sent_one_stays_frozen),
        DESK_TEST(a_fill_that_misses_its_day_is_an_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
