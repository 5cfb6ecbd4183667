/* Money and positions, against figures that are worked out in the comments. */
#include "desk.h"

#define FUNDS(account) core_funds(desk.counter, account)

static void hold_yesterday(const char *symbol, int32_t lots, int64_t price)
{
    record_position record = {.account = "A", .price = price, .lots = lots, .side = TW_BUY};
    assert_ok(record_set_symbol(record.symbol, symbol));
    MUST(desk_apply(RECORD_POSITION, 0, &record, sizeof record));
}

static void shfe_and_ine_keep_today_apart_from_yesterday(void **state)
{
    (void)state;
    const char *symbols[] = {"rb", "sc"};
    for (int i = 0; i < 2; i++) {
        hold_yesterday(symbols[i], 2, PRICE(100));
        desk_trade(A, TW_BUY, TW_OPEN, symbols[i], 3, PRICE(110));
        desk_order(A, TW_SELL, TW_CLOSE, symbols[i], 3, PRICE(120));
        assert_refusal(RULE_CLOSABLE_YESTERDAY, 3, 2);
        assert_sent(desk_order(A, TW_SELL, TW_CLOSE_TODAY, symbols[i], 3, PRICE(120)));
        desk_order(A, TW_SELL, TW_CLOSE_TODAY, symbols[i], 1, PRICE(120));
        assert_refusal(RULE_CLOSABLE_TODAY, 1, 0);
        desk_trade(A, TW_SELL, TW_CLOSE_YESTERDAY, symbols[i], 1, PRICE(120));
        assert_memory_equal(&desk.report.position, &((tw_position){3, 1, 3, 0, 0, 0}), sizeof(tw_position));
    }
    assert_int_equal(FUNDS(A).closed_profit, FEN(2 * 200));
}

static void other_exchanges_close_the_oldest_lots_whatever_the_offset(void **state)
{
    (void)state;
    const char *symbols[] = {"m", "AP", "si"};
    /* One old lot and one new: m 2 + 0.75, AP 5 + 20, si 1300 x 0.0001 + 0. */
    const int64_t fees[] = {FEN(2.75), FEN(25), FEN(0.13)};
    for (int i = 0; i < 3; i++) {
        hold_yesterday(symbols[i], 1, PRICE(100));
        desk_trade(A, TW_BUY, TW_OPEN, symbols[i], 1, PRICE(110));
        desk_trade(A, TW_BUY, TW_OPEN, symbols[i], 1, PRICE(120));
        tw_funds before = FUNDS(A);
        ticket order = desk_order(A, TW_SELL, TW_CLOSE_TODAY, symbols[i], 2, PRICE(130));
        assert_int_equal(FUNDS(A).frozen, fees[i]);
        desk_fill(order, 2, PRICE(130), "T");
        assert_int_equal(FUNDS(A).fees - before.fees, fees[i]);
        assert_int_equal(FUNDS(A).closed_profit - before.closed_profit, FEN(300 + 200));
        assert_memory_equal(&desk.report.position, &((tw_position){1, 0, 0, 0, 0, 0}), sizeof(tw_position));
    }
}

static void cffex_closes_todays_lots_first_at_their_fee(void **state)
{
    (void)state;
    hold_yesterday("IF", 1, PRICE(3000));
    desk_trade(A, TW_BUY, TW_OPEN, "IF", 1, PRICE(3010));
    assert_int_equal(FUNDS(A).fees, FEN(20.77)); /* 903000 x 0.000023 = 20.769 */
    ticket order = desk_order(A, TW_SELL, TW_CLOSE_YESTERDAY, "IF", 2, PRICE(3020));
    assert_int_equal(FUNDS(A).frozen, FEN(333.41)); /* 906000 x (0.000345 + 0.000023) = 312.57 + 20.838 */
    desk_fill(order, 1, PRICE(3020), "T");
    assert_int_equal(FUNDS(A).fees, FEN(20.77) + FEN(312.57));
    assert_int_equal(FUNDS(A).frozen, FEN(20.84));
    assert_int_equal(FUNDS(A).closed_profit, FEN(3000));
    assert_int_equal(desk.report.position.long_yesterday, 1);
}

static void a_fee_is_rounded_half_up_for_each_fill(void **state)
{
    (void)state;
    ticket order = desk_order(A, TW_BUY, TW_OPEN, "rb2", 3, PRICE(100));
    desk_fill(order, 1, PRICE(100), "1"); /* 0.045 */
    desk_fill(order, 1, PRICE(100), "2");
    assert_int_equal(FUNDS(A).fees, FEN(0.10));
    desk_fill(order, 1, PRICE(99), "3"); /* 0.04455 */
    assert_int_equal(FUNDS(A).fees, FEN(0.14));
}

static void the_larger_side_is_taken_over_the_whole_product(void **state)
{
    (void)state;
    desk_trade(A, TW_BUY, TW_OPEN, "rb", 2, PRICE(1000));   /* 2000 */
    desk_trade(A, TW_SELL, TW_OPEN, "rb2", 1, PRICE(1000)); /* 877 */
    assert_int_equal(FUNDS(A).margin, FEN(2000));
    desk_trade(A, TW_SELL, TW_OPEN, "rb", 2, PRICE(1000)); /* 2200 */
    assert_int_equal(FUNDS(A).margin, FEN(3077));
    desk_trade(C, TW_BUY, TW_OPEN, "m", 1, PRICE(1000));
    desk_trade(C, TW_SELL, TW_OPEN, "m", 1, PRICE(1000));
    assert_int_equal(FUNDS(C).margin, FEN(800 + 900));
}

static void open_profit_is_spendable_only_by_setting_and_never_withdrawn(void **state)
{
    (void)state;
    desk_trade(A, TW_BUY, TW_OPEN, "m", 2, PRICE(1000));
    desk_mark("m", PRICE(990), 0, 0);
    assert_int_equal(FUNDS(A).available, FEN(1000000 - 3 - 1600 - 200));
    desk_mark("m", PRICE(1010), 0, 0);
    assert_int_equal(FUNDS(A).balance, FEN(1000000 - 3 + 200));
    assert_int_equal(FUNDS(A).available, FEN(1000000 - 3 - 1600));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .spend_open_profit = 1));
    assert_int_equal(FUNDS(A).available, FEN(1000000 - 3 - 1600 + 200));
    REFUSED(APPLY(RECORD_DEPOSIT, record_deposit, "A", FEN(-998397.01)), "A can withdraw at most 998397.00");
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "A", FEN(-998397)));
    assert_int_equal(desk.report.funds.available, FEN(200));
}

static void settings_and_new_rates_change_margin_at_once(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_MARK, record_mark, "m", PRICE(1020), PRICE(1100), PRICE(900), PRICE(990), 0, 0));
    desk_trade(A, TW_BUY, TW_OPEN, "m", 1, PRICE(1000));
    MUST(
        APPLY(RECORD_SETTINGS, record_settings, .margin_basis = MARGIN_AT_LAST, .freeze_basis = FREEZE_AT_UPPER_LIMIT));
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(1000));
    assert_int_equal(FUNDS(A).margin, FEN(816));
    assert_int_equal(FUNDS(A).frozen, FEN(881.5));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .margin_basis = MARGIN_AT_PRE_SETTLE,
               .freeze_basis = FREEZE_AT_PRE_SETTLE));
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(1000));
    assert_int_equal(FUNDS(A).margin, FEN(792));
    assert_int_equal(FUNDS(A).frozen, FEN(881.5 + 793.5));
    instrument raised = desk_contracts[3];
    raised.long_margin *= 2;
    MUST(desk_apply(RECORD_INSTRUMENT, 0, &raised, sizeof raised));
    assert_int_equal(FUNDS(A).margin, FEN(1584));
    desk_reload();
    assert_int_equal(FUNDS(A).frozen, FEN(881.5 + 793.5));
    raised.multiplier = 5;
    REFUSED(desk_apply(RECORD_INSTRUMENT, 0, &raised, sizeof raised), "of m cannot change");
}

static void lots_opened_on_friday_night_are_todays_on_monday(void **state)
{
    (void)state;
    desk_settle("rb", PRICE(1000));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = 1));
    desk.time_ns = calendar_moment(20181012, NS_PER_S * 60 * (21 * 60 + 30));
    assert_int_equal(core_trading_day(desk.counter), 20181015);
    desk_trade(A, TW_BUY, TW_OPEN, "rb", 1, PRICE(1000));
    desk.time_ns = calendar_moment(20181015, NS_PER_S * 3600 * 10);
    desk_order(A, TW_SELL, TW_CLOSE, "rb", 1, PRICE(1000));
    assert_refusal(RULE_CLOSABLE_YESTERDAY, 1, 0);
    desk_trade(A, TW_SELL, TW_CLOSE_TODAY, "rb", 1, PRICE(1000));
}

static void settling_needs_prices_and_happens_once(void **state)
{
    (void)state;
    desk_trade(A, TW_SELL, TW_OPEN, "m", 2, PRICE(1000));
    ticket working = desk_order(A, TW_BUY, TW_CLOSE, "m", 1, PRICE(900));
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "A", FEN(5)));
    REFUSED(APPLY(RECORD_SETTLE, record_settle, 20181015, 0), "m is held and has no settlement price");
    MUST(APPLY(RECORD_SETTLE_PRICE, record_settle_price, "m", PRICE(1010)));
    MUST(APPLY(RECORD_SETTLE, record_settle, 20181015, 0));
    REFUSED(APPLY(RECORD_SETTLE, record_settle, 20181015, SETTLE_AT_LAST_PRICE), "already 20181015");
    tw_funds expected = {.balance = FEN(1000005 - 3 - 200), .available = FEN(999802 - 1818), .margin = FEN(1818)};
    tw_funds funds = FUNDS(A);
    assert_memory_equal(&funds, &expected, sizeof funds);
    desk_cancel(working);
    assert_int_equal(desk.report.state, TW_CANCELLED);
    assert_memory_equal(&desk.report.position, &((tw_position){0, 0, 0, 0, 2, 0}), sizeof(tw_position));
    /* Another opinion of the previous settlement must not make money out of lots already marked to ours. */
    MUST(APPLY(RECORD_MARK, record_mark, "m", PRICE(1010), 0, 0, PRICE(1005), 0, 0));
    assert_int_equal(FUNDS(A).balance, expected.balance);
}

static tw_report heard[8];
static size_t heard_count;

static void hear(uint32_t account, const tw_report *report)
{
    assert_true(account == A && heard_count < COUNT_OF(heard));
    heard[heard_count++] = *report;
}

static void a_query_gives_orders_then_positions_then_the_answer(void **state)
{
    (void)state;
    desk_trade(A, TW_BUY, TW_OPEN, "m", 2, PRICE(100));
    desk_trade(B, TW_BUY, TW_OPEN, "AP", 2, PRICE(100));
    ticket order = desk_order(A, TW_BUY, TW_OPEN, "si", 1, PRICE(100));
    desk.watch = hear;
    MUST(APPLY(RECORD_QUERY, record_query, .flags = QUERY_ORDERS));
    assert_int_equal(heard_count, 3);
    assert_true(heard[0].order == order.request && heard[0].request == 0 && heard[0].number == 4);
    assert_true(heard[1].kind == TW_REPORT_ACCOUNT && heard[1].position.long_today == 2 && heard[1].request == 0);
    assert_true(heard[2].request == desk.requests && !heard[2].symbol[0] && heard[2].funds.margin == FEN(160));
    assert_int_equal(core_last_report(desk.counter, A), 6);
}

/* The dearest contract at the highest rates, swung from the lowest price to the highest until a sum would overflow. */
static void extreme_values_are_refused_before_they_overflow(void **state)
{
    (void)state;
    desk_open(&(core_capacity){.accounts = 1, .instruments = 1, .holdings = 1, .orders = 16, .fills = 1000002});
    const int64_t top = PRICE(50000000) / 1000, cash = 999999999999999;
    instrument dear = {
        .symbol = "x", .exchange = EXCHANGE_DCE, .multiplier = 1000, .price_tick = 1, .long_margin = RATE_SCALE};
    MUST(desk_apply(RECORD_INSTRUMENT, 0, &dear, sizeof dear));
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "A", .cash = cash));
    desk_order(A, TW_BUY, TW_OPEN, "x", 1000000, top);
    assert_refusal(RULE_FUNDS, INT64_C(5000000000000000), cash);
    desk_order(A, TW_BUY, TW_OPEN, "x", INT32_MAX, top);
    assert_refusal(RULE_EXCHANGE_LOTS, INT32_MAX, 1000000);
    int rounds = 0;
    for (; desk.alarms == 0; rounds++) {
        char id[] = {'a', (char)('0' + rounds / 64), (char)('0' + rounds % 64), 0};
        desk_fill(desk_order(A, TW_BUY, TW_OPEN, "x", 1000000, 1), 1000000, 1, id);
        if (desk.alarms == 0)
            desk_trade(A, TW_SELL, TW_CLOSE, "x", 1000000, top);
    }
    assert_int_equal(rounds, 202);
    assert_int_equal(desk.alarm.kind, ALARM_NO_ROOM);
    assert_int_equal(FUNDS(A).closed_profit, 201 * (INT64_C(5000000000000000) - 10000000));
    REFUSED(APPLY(RECORD_SETTLE, record_settle, 20181015, 0), "too large to carry");
    REFUSED(APPLY(RECORD_DEPOSIT, record_deposit, "A", INT64_MIN), "an amount must be");
    REFUSED(APPLY(RECORD_POSITION, record_position, "A", "x", top, 9000001, TW_BUY, {0}), "at most 10000000");
    MUST(APPLY(RECORD_POSITION, record_position, "A", "x", top, 9000000, TW_BUY, {0}));
    desk_mark("x", 1, 0, 0);
    assert_int_equal(FUNDS(A).open_profit, -9 * (INT64_C(5000000000000000) - 10000000));
    desk_order(A, TW_BUY, TW_OPEN, "x", 1, 1);
    assert_refusal(RULE_ACCOUNT_LOTS, 10000001, 10000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DESK_TEST(shfe_and_ine_keep_today_apart_from_yesterday),
        DESK_TEST(other_exchanges_close_the_oldest_lots_whatever_the_offset),
        DESK_TEST(cffex_closes_todays_lots_first_at_their_fee),
        DESK_TEST(a_fee_is_rounded_half_up_for_each_fill),
        DESK_TEST(the_larger_side_is_taken_over_the_whole_product),
        DESK_TEST(open_profit_is_spendable_only_by_setting_and_never_withdrawn),
        DESK_TEST(settings_and_new_rates_change_margin_at_once),
        DESK_TEST(lots_opened_on_friday_night_are_todays_on_monday),
        DESK_TEST(settling_needs_prices_and_happens_once),
        DESK_TEST(a_query_gives_orders_then_positions_then_the_answer),
        DESK_TEST(extreme_values_are_refused_before_they_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
