/* Each risk rule: the last order that it lets through, the first that it refuses, and the numbers that it gives. */
#include "desk.h"

#define BUY(account, lots, yuan) desk_order(account, TW_BUY, TW_OPEN, "m", lots, PRICE(yuan))
#define SELL(account, lots, yuan) desk_order(account, TW_SELL, TW_OPEN, "m", lots, PRICE(yuan))

static void the_command_goes_out_before_the_report_and_carries_the_terms(void **state)
{
    (void)state;
    desk.epoch = 7;
    ticket order = desk_send(B, &(order_request){"IF", PRICE(3000.2), 1, TW_SELL, TW_OPEN, TW_FOK | TW_HEDGE, 0});
    assert_int_equal(desk.reports_at_command, desk.reports - 1);
    venue_command expected = {.order_id = UINT64_C(7) << VENUE_ID_COUNTER_BITS | 1,
                              .request = 1,
                              .time_ns = desk.time_ns,
                              .price = PRICE(3000.2),
                              .symbol = "IF",
                              .account = "B",
                              .lots = 1,
                              .account_index = B,
                              .kind = VENUE_NEW,
                              .exchange = EXCHANGE_CFFEX,
                              .side = TW_SELL,
                              .offset = TW_OPEN,
                              .flags = TW_FOK | TW_HEDGE};
    assert_memory_equal(&order, &expected, sizeof expected);
    desk.epoch = 8;
    desk_cancel(order);
    expected.kind = VENUE_CANCEL;
    expected.request = 2;
    expected.cancel_id = UINT64_C(8) << VENUE_ID_COUNTER_BITS | 2;
    assert_memory_equal(&desk.command, &expected, sizeof expected);
}

static void terms_are_checked_and_never_rounded(void **state)
{
    (void)state;
    desk_order(A, TW_BUY, TW_OPEN, "RB", 1, PRICE(12910));
    assert_refusal(RULE_SYMBOL, 0, 0);
    desk_order(A, TW_BUY, TW_OPEN, "rb", 1, PRICE(12912));
    assert_refusal(RULE_TICK, PRICE(12912), PRICE(5));
    BUY(A, 0, 100);
    assert_refusal(RULE_LEAST_LOTS, 0, 1);
    BUY(A, 501, 100);
    assert_refusal(RULE_EXCHANGE_LOTS, 501, 500);
    assert_sent(BUY(A, 500, 100));
    const int64_t impossible[] = {0, -PRICE(5), TW_NO_PRICE, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        desk_order(A, TW_BUY, TW_OPEN, "rb", 1, impossible[i]);
        assert_refusal(RULE_PRICE_RANGE, impossible[i], PRICE(5000000));
    }
    for (unsigned code = 0; code < 8 * 8 * 256; code++) {
        uint8_t side = (code & 7) == 7 ? 255 : code & 7, offset = code >> 3 & 7, flags = (uint8_t)(code >> 6);
        bool valid =
            side >= 1 && side <= 2 && offset >= 1 && offset <= 4 && flags < 16 && flags % 4 != 3 && flags / 4 != 3;
        desk_send(A, &(order_request){"none", PRICE(100), 1, side, offset, flags, 0});
        assert_int_equal(desk.report.reason, valid ? TW_REASON_SYMBOL : TW_REASON_INVALID);
    }
}

static void price_limits_come_from_marks_and_end_with_the_day(void **state)
{
    (void)state;
    desk_mark("m", PRICE(100), PRICE(90), PRICE(110));
    desk_mark("m", PRICE(101), TW_NO_PRICE, INT64_MAX); /* absent, and DBL_MAX squeezed into an integer */
    assert_sent(BUY(A, 1, 90));
    assert_sent(SELL(A, 1, 110));
    BUY(A, 1, 89);
    assert_refusal(RULE_LOWER_LIMIT, PRICE(89), PRICE(90));
    SELL(A, 1, 111);
    assert_refusal(RULE_UPPER_LIMIT, PRICE(111), PRICE(110));
    desk_settle("m", PRICE(110));
    MUST(APPLY(RECORD_MARK, record_mark, "m", PRICE(100), PRICE(110), PRICE(90), 0, 20181012, 0));
    assert_sent(SELL(A, 1, 115));

    record_mark mark;
    assert_false(record_mark_from_tick(&mark, &(tw_tick){.flags = TW_TICK_STALE}));
    assert_true(record_mark_from_tick(&mark, &(tw_tick){.last = 1}));
}

static void funds_are_enough_to_the_fen_and_a_close_needs_none(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(81.49 - 1000000)));
    BUY(C, 1, 100);
    assert_refusal(RULE_FUNDS, FEN(81.50), FEN(81.49));
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", 1));
    desk_trade(C, TW_BUY, TW_OPEN, "m", 1, PRICE(100));
    desk_mark("m", PRICE(50), 0, 0);
    assert_int_equal(core_funds(desk.counter, C).available, FEN(-500));
    assert_sent(desk_order(C, TW_SELL, TW_CLOSE, "m", 1, PRICE(50)));
}

static void related_accounts_cannot_trade_with_each_other(void **state)
{
    (void)state;
    ticket best = SELL(A, 1, 100);
    SELL(A, 1, 102);
    BUY(B, 1, 105);
    assert_refusal(RULE_SELF_TRADE, PRICE(105), PRICE(100));
    assert_sent(BUY(B, 1, 99));
    SELL(A, 1, 99);
    assert_refusal(RULE_SELF_TRADE, PRICE(99), PRICE(99));
    assert_sent(BUY(C, 1, 105));
    desk_cancel(best);
    BUY(B, 1, 101);
    assert_refusal(RULE_SELF_TRADE, PRICE(101), PRICE(100));
    desk_venue(best, VENUE_CANCELLED, 0);
    assert_sent(BUY(B, 1, 101));
}

static void position_and_opening_limits_count_working_orders(void **state)
{
    (void)state;
    desk_limit(SCOPE_GROUP, "G", LIMIT_POSITION, 5);
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_OPEN_LOTS, 4);
    desk_trade(A, TW_BUY, TW_OPEN, "m", 2, PRICE(100));
    ticket working = BUY(B, 3, 100);
    BUY(A, 1, 100);
    assert_refusal(RULE_POSITION | RULE_OF_GROUP, 6, 5);
    desk_venue(working, VENUE_REJECTED, 0);
    desk_trade(A, TW_SELL, TW_CLOSE, "m", 2, PRICE(100));
    assert_sent(SELL(A, 2, 200));
    BUY(A, 1, 100);
    assert_refusal(RULE_OPEN_LOTS, 5, 4);
    desk_settle("m", PRICE(100));
    assert_sent(BUY(A, 4, 100));
}

static void an_own_limit_overrides_the_default_until_it_is_given_back(void **state)
{
    (void)state;
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_ORDER_LOTS, 9);
    desk_limit(SCOPE_DEFAULT, "", LIMIT_ORDER_LOTS, 3);
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "later", .cash = FEN(10000)));
    assert_sent(BUY(A, 9, 100));
    BUY(C + 1, 4, 100);
    assert_refusal(RULE_ORDER_LOTS, 4, 3);
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_ORDER_LOTS, LIMIT_INHERIT);
    assert_string_equal(core_result(desk.counter), "max_order_lots is now 3 for account A");
    BUY(A, 4, 100);
    assert_refusal(RULE_ORDER_LOTS, 4, 3);
    desk_limit(SCOPE_GROUP_DEFAULT, "", LIMIT_WORKING_ORDERS, 1);
    BUY(B, 1, 100);
    assert_refusal(RULE_WORKING_ORDERS | RULE_OF_GROUP, 2, 1);
    assert_sent(BUY(C, 1, 100));
}

static void rates_count_by_the_second_and_a_clock_that_steps_back_gains_nothing(void **state)
{
    (void)state;
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_ORDERS_PER_SECOND, 2);
    desk_limit(SCOPE_GROUP, "A", LIMIT_CANCELS_PER_SECOND, 1);
    ticket first = BUY(A, 1, 100);
    desk.time_ns += NS_PER_S - 1;
    ticket second = BUY(A, 1, 101);
    BUY(A, 1, 102);
    assert_refusal(RULE_ORDERS_PER_SECOND, 3, 2);
    desk_cancel(first);
    desk_cancel(second);
    assert_refusal(RULE_CANCELS_PER_SECOND | RULE_OF_GROUP, 2, 1);
    desk.time_ns -= 5 * NS_PER_S;
    BUY(A, 1, 102);
    assert_int_equal(desk.report.reason, TW_REASON_RATE);
    desk.time_ns += 5 * NS_PER_S + 1;
    assert_sent(BUY(A, 1, 102));
    desk_cancel(second);
    assert_int_equal(desk.report.kind, TW_REPORT_CANCEL_SENT);
}

static void spent_cancels_stop_cancels_and_opens_but_not_closes_or_an_operator(void **state)
{
    (void)state;
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_INSTRUMENT_CANCELS, 1);
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_CANCELS, 2);
    desk_trade(A, TW_BUY, TW_OPEN, "m", 1, PRICE(100));
    ticket first = BUY(A, 1, 90), second = BUY(A, 1, 91);
    desk_cancel(first);
    desk_cancel(second);
    assert_refusal(RULE_INSTRUMENT_CANCELS, 2, 1);
    assert_int_equal(desk.report.state, TW_SENT);
    BUY(A, 1, 92);
    assert_refusal(RULE_INSTRUMENT_CANCELS, 2, 1);
    desk_cancel(desk_order(A, TW_BUY, TW_OPEN, "si", 1, PRICE(100)));
    desk_order(A, TW_BUY, TW_OPEN, "AP", 1, PRICE(100));
    assert_refusal(RULE_CANCELS, 3, 2);
    assert_sent(desk_order(A, TW_SELL, TW_CLOSE, "m", 1, PRICE(100)));
    MUST(APPLY(RECORD_CANCEL_ALL, record_target, "A"));
    assert_string_equal(core_result(desk.counter), "2 cancels were sent");
}

static void a_fak_counts_as_a_cancel_only_if_the_setting_says_so(void **state)
{
    (void)state;
    const order_request fak = {"m", PRICE(100), 1, TW_BUY, TW_OPEN, TW_FAK, 0};
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_CANCELS, 1);
    desk_venue(desk_send(A, &fak), VENUE_CANCELLED, 0);
    MUST(APPLY(RECORD_SETTINGS, record_settings, .count_fak_cancels = 1));
    ticket second = desk_send(A, &fak);
    assert_sent(second);
    desk_venue(second, VENUE_CANCELLED, 0);
    desk_venue(second, VENUE_CANCELLED, 0);
    desk_send(A, &fak);
    assert_refusal(RULE_CANCELS, 2, 1);
}

static void identical_orders_in_a_row_are_limited(void **state)
{
    (void)state;
    desk_limit(SCOPE_DEFAULT, "", LIMIT_REPEATS, 2);
    BUY(A, 1, 100);
    assert_sent(BUY(A, 1, 100));
    desk_send(A, &(order_request){"m", PRICE(100), 1, TW_BUY, TW_OPEN, 0, .reserved = 0xff});
    assert_refusal(RULE_REPEATS, 3, 2);
    assert_sent(BUY(B, 1, 100));
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "si", 1, PRICE(100)));
    assert_sent(BUY(A, 1, 100));
}

static void order_types_and_counters_survive_a_restart_and_no_id_is_reused(void **state)
{
    (void)state;
    desk_limit(SCOPE_GROUP, "G", LIMIT_ORDERS, 2);
    ticket before = desk_send(A, &(order_request){"m", PRICE(100), 1, TW_BUY, TW_OPEN, TW_FOK, 0});
    desk_reload();
    tw_report working;
    uint32_t cursor = 0;
    assert_true(core_next_order(desk.counter, A, &cursor, &working));
    assert_int_equal(working.flags, TW_FOK);
    assert_false(core_next_order(desk.counter, A, &cursor, &working));
    assert_int_equal(BUY(B, 1, 100).order_id, before.order_id + 1);
    BUY(A, 1, 100);
    assert_refusal(RULE_ORDERS | RULE_OF_GROUP, 3, 2);
    assert_int_equal(desk.report.number, 2);
}

static void halts_and_pressure_stop_orders_and_let_cancels_through(void **state)
{
    (void)state;
    ticket first = BUY(A, 1, 100), second = BUY(A, 1, 100);
    MUST(APPLY(RECORD_HALT, record_target, "A"));
    MUST(APPLY(RECORD_HALT, record_target, ""));
    BUY(B, 1, 100);
    assert_refusal(RULE_HALT, 0, 0);
    desk_cancel(first);
    assert_int_equal(desk.report.kind, TW_REPORT_CANCEL_SENT);
    MUST(APPLY(RECORD_RESUME, record_target, ""));
    assert_sent(BUY(B, 1, 100));
    BUY(A, 1, 100);
    assert_refusal(RULE_ACCOUNT_HALT, 0, 0);
    assert_int_equal(desk_status().halted_accounts, 1);
    MUST(APPLY(RECORD_RESUME, record_target, "A"));

    MUST(APPLY(RECORD_PRESSURE, record_pressure, .full = 1));
    BUY(A, 1, 100);
    assert_int_equal(desk.report.reason, TW_REASON_CAPACITY);
    desk_cancel(second);
    assert_int_equal(desk.report.kind, TW_REPORT_CANCEL_SENT);
    MUST(APPLY(RECORD_PRESSURE, record_pressure, .full = 0));
    for (desk.refusal = TW_REASON_CAPACITY; desk.refusal <= TW_REASON_EXPIRED; desk.refusal++) {
        BUY(A, 1, 100);
        assert_int_equal(desk.report.reason, desk.refusal);
    }
    desk.refusal = 0;
    assert_sent(BUY(A, 1, 100));
}

static void an_account_cancels_only_its_own_orders_and_only_once(void **state)
{
    (void)state;
    ticket order = BUY(A, 1, 100), foreign = order;
    foreign.account_index = B;
    desk_cancel(foreign);
    assert_refusal(RULE_NO_ORDER, 0, 0);
    assert_string_equal(desk.report.symbol, "");
    desk_cancel(order);
    desk_cancel(order);
    assert_refusal(RULE_CANCEL_PENDING, 0, 0);
    desk_venue(order, VENUE_CANCEL_REJECTED, 0);
    assert_int_equal(desk.report.reason, TW_REASON_VENUE);
    desk_cancel(order);
    desk_venue(order, VENUE_CANCELLED, 0);
    desk_cancel(order);
    assert_refusal(RULE_ORDER_ENDED, 0, 0);
    assert_int_equal(desk.commands, 3);
}

static void cancel_on_disconnect_is_an_option(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "D", .cash = FEN(10000), .flags = ACCOUNT_CANCEL_ON_DISCONNECT));
    BUY(A, 1, 100);
    ticket order = BUY(C + 1, 1, 100);
    MUST(APPLY(RECORD_SESSION_END, record_session_end, .account = A));
    MUST(APPLY(RECORD_SESSION_END, record_session_end, .account = C + 1));
    assert_int_equal(desk.commands, 3);
    assert_int_equal(desk.command.order_id, order.order_id);
    MUST(APPLY(RECORD_SETTINGS, record_settings, .cancel_on_disconnect = 1));
    MUST(APPLY(RECORD_SESSION_END, record_session_end, .account = A));
    assert_int_equal(desk.commands, 4);
}

static bool open_at(const char *symbol, uint32_t date, int hour, int minute)
{
    desk.time_ns = calendar_moment(date, NS_PER_S * 60 * (hour * 60 + minute));
    ticket order = desk_order(A, TW_BUY, TW_OPEN, symbol, 1, PRICE(100));
    assert_int_equal(desk.report.reason, order.order_id ? TW_REASON_NONE : TW_REASON_CLOSED);
    return order.order_id != 0;
}

static void hours_follow_the_product_and_the_holidays(void **state)
{
    (void)state;
    assert_true(open_at("rb", 20181012, 12, 0));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = 1));
    assert_true(open_at("rb", 20181012, 10, 14));
    assert_false(open_at("rb", 20181012, 10, 20));
    assert_true(open_at("IF", 20181012, 10, 20));
    assert_false(open_at("IF", 20181012, 21, 30));
    assert_true(open_at("rb", 20181013, 0, 30));
    assert_true(open_at("rb", 20181012, 21, 30));
    MUST(APPLY(RECORD_HOLIDAYS, holiday_list, 1, {20181015}));
    assert_false(open_at("rb", 20181012, 21, 30));
    desk_settle("rb", PRICE(100));
    assert_int_equal(core_trading_day(desk.counter), 20181016);
}

static void warming_changes_nothing(void **state)
{
    (void)state;
    BUY(A, 1, 100);
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = 1));
    BUY(A, 1, 100);
    desk_bytes before = desk_save();
    for (uint32_t account = A; account <= C + 1; account++)
        for (int i = 0; i < DESK_CONTRACTS; i++) {
            order_request order = {.price = PRICE(100), .lots = 1, .side = TW_BUY, .offset = TW_OPEN};
            memcpy(order.symbol, desk_contracts[i].symbol, sizeof order.symbol);
            core_stamp stamp = {desk.time_ns, REHEARSAL, account, 1, RECORD_ORDER, RECORD_VERSION, 0};
            core_apply(desk.counter, &stamp, &order, sizeof order);
            core_warm(desk.counter, account);
        }
    assert_true(desk.commands > 2);
    assert_int_equal(desk.reports, 2);
    desk_assert_state(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DESK_TEST(the_command_goes_out_before_the_report_and_carries_the_terms),
        DESK_TEST(terms_are_checked_and_never_rounded),
        DESK_TEST(price_limits_come_from_marks_and_end_with_the_day),
        DESK_TEST(funds_are_enough_to_the_fen_and_a_close_needs_none),
        DESK_TEST(related_accounts_cannot_trade_with_each_other),
        DESK_TEST(position_and_opening_limits_count_working_orders),
        DESK_TEST(an_own_limit_overrides_the_default_until_it_is_given_back),
        DESK_TEST(rates_count_by_the_second_and_a_clock_that_steps_back_gains_nothing),
        DESK_TEST(spent_cancels_stop_cancels_and_opens_but_not_closes_or_an_operator),
        DESK_TEST(a_fak_counts_as_a_cancel_only_if_the_setting_says_so),
        DESK_TEST(identical_orders_in_a_row_are_limited),
        DESK_TEST(order_types_and_counters_survive_a_restart_and_no_id_is_reused),
        DESK_TEST(halts_and_pressure_stop_orders_and_let_cancels_through),
        DESK_TEST(an_account_cancels_only_its_own_orders_and_only_once),
        DESK_TEST(cancel_on_disconnect_is_an_option),
        DESK_TEST(hours_follow_the_product_and_the_holidays),
        DESK_TEST(warming_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
