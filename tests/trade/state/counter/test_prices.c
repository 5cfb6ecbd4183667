/* Under the newest rules: reference prices, the trading day, expiry, and rates over a sliding second. */
#include "base/random.h"
#include "desk.h"

static void no_open_passes_without_a_reference_price(void **state)
{
    (void)state;
    desk_order(A, TW_SELL, TW_OPEN, "m", 500, PRICE(1));
    assert_refusal(RULE_NO_PRICE, 0, 0);
    desk_mark("m", TW_NO_PRICE, PRICE(2800), PRICE(3200));
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    assert_refusal(RULE_NO_PRICE, 0, 0);
    desk_mark("m", PRICE(3000), 0, 0);
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000)));
}

static void a_band_stands_in_for_limits_that_are_not_known(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    desk_order(A, TW_SELL, TW_OPEN, "m", 1, PRICE(2699));
    assert_refusal(RULE_PRICE_BAND, PRICE(2699), PRICE(2700));
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3301));
    assert_refusal(RULE_PRICE_BAND, PRICE(3301), PRICE(3300));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .price_band = 20));
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3301)));
    desk_mark("m", PRICE(3000), PRICE(1000), PRICE(5000));
    desk_reload();
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(5000)));
}

static void a_sale_freezes_margin_at_no_less_than_the_market(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), PRICE(2000), PRICE(4000));
    desk_order(A, TW_SELL, TW_OPEN, "m", 10, PRICE(2000));
    assert_int_equal(desk.report.funds.frozen, FEN(10 * 3000 * 10 * 0.09 + 15));
    desk_order(C, TW_SELL, TW_OPEN, "m", 10, PRICE(3500));
    assert_int_equal(desk.report.funds.frozen, FEN(10 * 3500 * 10 * 0.09 + 15));
    desk_order(C, TW_SELL, TW_OPEN, "m", 400, PRICE(2000));
    assert_int_equal(desk.report.rule, RULE_FUNDS);
}

static void the_files_prices_hold_until_a_tick_or_a_settlement_has_others(void **state)
{
    (void)state;
    MUST(desk_list("m", (instrument_listing){PRICE(3000), PRICE(3100), PRICE(2900), 0, 0, {0}}));
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3101));
    assert_refusal(RULE_UPPER_LIMIT, PRICE(3101), PRICE(3100));
    desk_trade(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3100));
    desk_settle("m", PRICE(3100));
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3200)));

    MUST(desk_list("m", (instrument_listing){PRICE(3100), PRICE(3150), PRICE(3050), 0, 0, {0}}));
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3200));
    assert_refusal(RULE_UPPER_LIMIT, PRICE(3200), PRICE(3150));
    desk_mark("m", PRICE(3190), 0, 0);
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3200)));
}

static void a_fill_marks_a_contract_that_has_had_no_tick_for_a_minute(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), PRICE(2000), PRICE(4000));
    desk_trade(A, TW_BUY, TW_OPEN, "m", 100, PRICE(3000));
    desk.time_ns += NS_PER_MINUTE - 1;
    desk_trade(C, TW_BUY, TW_OPEN, "m", 1, PRICE(2750));
    assert_int_equal(core_funds(desk.counter, A).open_profit, 0);
    desk.time_ns++;
    desk_trade(C, TW_BUY, TW_OPEN, "m", 1, PRICE(2750));
    assert_int_equal(core_funds(desk.counter, A).open_profit, FEN(-250000));
    REFUSED(APPLY(RECORD_DEPOSIT, record_deposit, "A", FEN(-600000)), "at most 509850.00");
}

static void a_day_behind_the_calendar_takes_closes_and_no_opens(void **state)
{
    (void)state;
    core_health health;
    desk_mark("m", PRICE(3000), 0, 0);
    desk_trade(A, TW_BUY, TW_OPEN, "m", 2, PRICE(3000));
    desk.time_ns = calendar_moment(20181012, 18 * NS_PER_HOUR) - 1;
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(2900)));
    desk.time_ns++;
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(2900));
    assert_refusal(RULE_STALE_DAY, 20181015, 20181012);
    desk_trade(A, TW_SELL, TW_CLOSE, "m", 1, PRICE(3000));
    core_get_health(desk.counter, desk.time_ns, desk.time_ns, &health);
    assert_int_equal(health.overdue_day, 20181015);
    desk_settle("m", PRICE(3000));
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(2900)));
}

static void an_expired_or_suspended_contract_takes_no_orders(void **state)
{
    (void)state;
    MUST(desk_list("m", (instrument_listing){PRICE(3000), TW_NO_PRICE, TW_NO_PRICE, 20181012, 0, {0}}));
    MUST(desk_list("AP", (instrument_listing){PRICE(3000), TW_NO_PRICE, TW_NO_PRICE, 0, 1, {0}}));
    desk_order(A, TW_BUY, TW_OPEN, "AP", 1, PRICE(3000));
    assert_refusal(RULE_NOT_TRADING, 0, 0);
    desk_trade(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    desk_settle("m", PRICE(3000));
    desk_order(A, TW_SELL, TW_CLOSE, "m", 1, PRICE(3000));
    assert_refusal(RULE_EXPIRY, 20181015, 20181012);
    core_health health;
    core_get_health(desk.counter, desk.time_ns, desk.time_ns, &health);
    assert_string_equal(health.expired->symbol, "m");
}

static void an_order_on_a_closing_tick_is_in_hours(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = 1));
    desk_mark("m", PRICE(3000), 0, 0);
    desk.time_ns = calendar_moment(20181012, (11 * 60 + 30) * NS_PER_MINUTE + 500 * NS_PER_MS);
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000)));
    desk.time_ns += 3 * NS_PER_S;
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    assert_refusal(RULE_HOURS, 0, 0);
}

static uint32_t silent_at(int hour, int minute, int second)
{
    core_health health;
    int64_t time_ns = calendar_moment(20181012, ((hour * 60 + minute) * 60 + second) * NS_PER_S);
    core_get_health(desk.counter, time_ns, time_ns - 30 * NS_PER_S, &health);
    return health.silent_exchanges;
}

static void a_feed_is_silent_only_in_trading_hours(void **state)
{
    (void)state;
    assert_int_equal(silent_at(9, 31, 0), (1 << EXCHANGE_COUNT) - 1);
    desk_mark("m", PRICE(3000), 0, 0);
    assert_int_equal(silent_at(9, 30, 29), 0);
    assert_int_equal(silent_at(9, 30, 30), 1 << EXCHANGE_DCE);
    assert_int_equal(silent_at(10, 20, 0), 0);
    assert_int_equal(silent_at(10, 30, 29), 0);
    assert_int_equal(silent_at(10, 30, 31), 1 << EXCHANGE_DCE);
}

/* No second ever holds more than the limit, and an order is refused only if 1.002 s would. */
static void a_rate_holds_in_any_one_second(void **state)
{
    (void)state;
    enum { LIMIT = 10, TRIES = 5000 };
    static int64_t sent_ns[TRIES];
    random_source random = {7};
    unsigned sent = 0;
    desk_mark("m", PRICE(3000), 0, 0);
    desk_limit(SCOPE_GROUP, "G", LIMIT_ORDERS_PER_SECOND, LIMIT);
    for (unsigned i = 0; i < TRIES; i++) {
        desk.time_ns += (int64_t)random_below(&random, random_percent(&random, 50) ? NS_PER_MS : 200 * NS_PER_MS);
        int64_t since_ns = sent < LIMIT ? INT64_MAX : desk.time_ns - sent_ns[sent - LIMIT];
        ticket order = desk_order(i % 2 ? A : B, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
        assert_true(order.order_id ? since_ns >= NS_PER_S : since_ns < NS_PER_S + 2 * NS_PER_MS);
        if (order.order_id) {
            sent_ns[sent++] = desk.time_ns;
            desk_venue(order, VENUE_REJECTED, 0);
        }
        if (i % 500 == 0)
            desk_reload();
    }
    assert_in_range(sent, TRIES / 4, TRIES * 3 / 4);
}

static void a_step_of_the_clock_changes_no_rate(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    desk_limit(SCOPE_ACCOUNT, "A", LIMIT_ORDERS_PER_SECOND, 1);
    for (int64_t step_ns = NS_PER_HOUR; step_ns >= -NS_PER_HOUR; step_ns -= 2 * NS_PER_HOUR) {
        desk.time_ns += NS_PER_S;
        assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000)));
        core_shift_time(desk.counter, step_ns);
        desk.time_ns += step_ns + NS_PER_S - 1;
        desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
        assert_refusal(RULE_ORDERS_PER_SECOND, 2, 1);
    }
}

static void an_order_that_cannot_be_counted_is_refused(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    desk_limit(SCOPE_DEFAULT, "", LIMIT_ORDERS_PER_SECOND, 1000000);
    desk_limit(SCOPE_GROUP_DEFAULT, "", LIMIT_ORDERS_PER_SECOND, 1000000);
    ticket order;
    for (unsigned i = 0; (order = desk_order(i % 3, TW_BUY, TW_OPEN, "m", 1, PRICE(3000))).order_id; i++) {
        assert_true(i < 900);
        desk_venue(order, VENUE_REJECTED, 0);
        desk.time_ns += 1100 * NS_PER_US;
    }
    assert_int_equal(desk.report.rule, RULE_RATE_TABLE);
    desk.time_ns += NS_PER_S;
    assert_sent(desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(3000)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NEWEST_TEST(no_open_passes_without_a_reference_price),
        NEWEST_TEST(a_band_stands_in_for_limits_that_are_not_known),
        NEWEST_TEST(a_sale_freezes_margin_at_no_less_than_the_market),
        NEWEST_TEST(the_files_prices_hold_until_a_tick_or_a_settlement_has_others),
        NEWEST_TEST(a_fill_marks_a_contract_that_has_had_no_tick_for_a_minute),
        NEWEST_TEST(a_day_behind_the_calendar_takes_closes_and_no_opens),
        NEWEST_TEST(an_expired_or_suspended_contract_takes_no_orders),
        NEWEST_TEST(an_order_on_a_closing_tick_is_in_hours),
        NEWEST_TEST(a_feed_is_silent_only_in_trading_hours),
        NEWEST_TEST(a_rate_holds_in_any_one_second),
        NEWEST_TEST(a_step_of_the_clock_changes_no_rate),
        NEWEST_TEST(an_order_that_cannot_be_counted_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
