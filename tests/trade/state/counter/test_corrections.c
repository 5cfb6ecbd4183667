/* Busts, corrections, outside trades and adjustments: each leaves the books as if the truth had been booked at first.
 */
#include <stdio.h>

#include "desk.h"
#include "trade/schema/names.h"

static ticket trade(int side, int offset, int32_t lots, int64_t price, const char *id)
{
    ticket order = desk_order(A, side, offset, "m", lots, price);
    desk_fill(order, lots, price, id);
    assert_int_equal(desk.report.state, TW_FILLED);
    return order;
}

static void correct(ticket order, const char *id, int32_t lots, int64_t price, uint32_t key, uint32_t refers_to)
{
    venue_execution news = {
        {order.order_id, price, lots, lots ? VENUE_CORRECTION : VENUE_BUST, order.exchange, 0, 0, ""}, key, refers_to};
    name_pad(news.report.trade_id, sizeof news.report.trade_id, id);
    MUST(desk_apply(RECORD_EXECUTION, 0, &news, sizeof news));
}

#define assert_funds(expected)                                                                                         \
    do {                                                                                                               \
        tw_funds now = core_funds(desk.counter, A);                                                                    \
        assert_memory_equal(&now, &(expected), sizeof now);                                                            \
    } while (0)

static void a_bust_of_an_open_gives_back_its_own_lots_and_fee_once(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    trade(TW_BUY, TW_OPEN, 2, PRICE(2990), "1");
    tw_funds before = core_funds(desk.counter, A);
    ticket order = trade(TW_BUY, TW_OPEN, 10, PRICE(3010), "2");
    desk_reload();
    correct(order, "2", 0, 0, 0, 0);
    assert_true(desk.report.kind == TW_REPORT_BUST && desk.report.fill_lots == 10 && desk.report.filled_lots == 0);
    assert_true(desk.report.position.long_today == 2 && desk.report.state == TW_CANCELLED);
    assert_funds(before);
    desk_reload();
    uint64_t reports = desk.reports;
    correct(order, "2", 0, 0, 0, 0);
    desk_fill(order, 10, PRICE(3010), "2");
    assert_true(desk.reports == reports && desk.alarms == 0);
    desk_order(A, TW_SELL, TW_CLOSE, "m", 10, PRICE(3000));
    assert_refusal(RULE_CLOSABLE, 10, 2);
}

static void a_bust_of_a_close_brings_back_yesterdays_and_todays_lots(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    trade(TW_SELL, TW_OPEN, 2, PRICE(3000), "1");
    desk_settle("m", PRICE(3020));
    desk_mark("m", PRICE(3030), 0, 0);
    trade(TW_SELL, TW_OPEN, 2, PRICE(3001), "2");
    trade(TW_SELL, TW_OPEN, 1, PRICE(3002), "3");
    tw_funds before = core_funds(desk.counter, A);
    ticket order = trade(TW_BUY, TW_CLOSE, 5, PRICE(3050), "4");
    desk_reload();
    correct(order, "4", 0, 0, 0, 0);
    assert_true(desk.report.position.short_today == 3 && desk.report.position.short_yesterday == 2);
    assert_funds(before);
}

static void a_corrected_price_is_booked_even_after_the_lots_are_closed(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    ticket order = desk_order(A, TW_BUY, TW_OPEN, "m", 4, PRICE(3000));
    MUST(APPLY(RECORD_EXECUTION, venue_execution,
               {order.order_id, PRICE(3000), 4, VENUE_FILL, order.exchange, 0, 0, "1"}, 11, 0));
    trade(TW_SELL, TW_CLOSE, 4, PRICE(3010), "2");
    correct(order, "another id", 4, PRICE(2990), 12, 11);
    assert_true(desk.report.kind == TW_REPORT_FILL && desk.report.fill_price == PRICE(2990) &&
                desk.report.state == TW_FILLED);
    assert_int_equal(desk.report.funds.closed_profit, FEN(4 * 20 * 10));
    assert_int_equal(desk.report.funds.fees, FEN(4 * 1.5 + 4 * 0.75));
    correct(order, "another id", 4, PRICE(2990), 12, 11);
    correct(order, "", 4, PRICE(2995), 13, 12);
    assert_int_equal(desk.report.funds.closed_profit, FEN(4 * 15 * 10));
    assert_int_equal(desk.alarms, 0);

    tw_funds funds = core_funds(desk.counter, A);
    correct(order, "", 0, 0, 14, 13);
    assert_int_equal(desk.alarm.kind, ALARM_NOT_UNDONE);
    assert_funds(funds);
}

static void an_order_goes_on_after_a_bust_whether_or_not_its_lots_come_back(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    ticket order = desk_order(A, TW_BUY, TW_OPEN, "m", 5, PRICE(3000));
    desk_fill(order, 2, PRICE(3000), "1");
    correct(order, "1", 0, 0, 0, 0);
    assert_true(desk.report.open_lots == 3 && desk.report.filled_lots == 0);
    desk_fill(order, 5, PRICE(3000), "2");
    assert_true(desk.report.state == TW_FILLED && desk.report.position.long_today == 5 &&
                desk.report.funds.frozen == 0);

    order = desk_order(A, TW_BUY, TW_OPEN, "m", 5, PRICE(3000));
    desk_fill(order, 3, PRICE(3000), "3");
    correct(order, "3", 1, PRICE(3000), 0, 0);
    uint64_t alarms = desk.alarms;
    desk_venue(order, VENUE_CANCELLED, 1);
    assert_true(desk.report.filled_lots == 1 && desk.report.open_lots == 0 && desk.report.funds.frozen == 0);
    assert_true(desk.alarms == alarms && desk.report.position.long_today == 6);
    desk_reload();
}

static void a_close_whose_lots_are_busted_is_cancelled(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    trade(TW_BUY, TW_OPEN, 2, PRICE(3000), "1");
    ticket close = desk_order(A, TW_SELL, TW_CLOSE, "m", 2, PRICE(3100));
    MUST(APPLY(RECORD_BUST, record_bust, "A", .trade_id = "1"));
    assert_true(desk.command.kind == VENUE_CANCEL && desk.command.order_id == close.order_id);
    REFUSED(APPLY(RECORD_BUST, record_bust, "A", .trade_id = "1"), "undone already");
    REFUSED(APPLY(RECORD_BUST, record_bust, "B", .trade_id = "1"), "B has no trade '1'");
}

static void an_outside_trade_is_booked_once_and_can_be_undone(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    tw_funds before = core_funds(desk.counter, A);
    record_trade phoned = {"A", {"m", PRICE(3010), 10, TW_BUY, TW_OPEN, 0, 0}, "880412", 0, 0};
    MUST(APPLY(RECORD_HALT, record_target, ""));
    MUST(desk_apply(RECORD_TRADE, 0, &phoned, sizeof phoned));
    assert_true(desk.report.kind == TW_REPORT_FILL && desk.report.order == 0 && desk.report.position.long_today == 10);
    assert_true(desk.commands == 0 && desk.report.funds.open_profit == FEN(-1000) && desk.report.funds.frozen == 0);
    desk_reload();
    REFUSED(desk_apply(RECORD_TRADE, 0, &phoned, sizeof phoned), "booked already");
    REFUSED(APPLY(RECORD_TRADE, record_trade, "A", .terms = {"m", PRICE(301), 1, TW_BUY, TW_OPEN, 0, 0}),
            "outside the day's range");
    REFUSED(APPLY(RECORD_TRADE, record_trade, "A", .terms = {"m", PRICE(3000), 11, TW_SELL, TW_CLOSE, 0, 0}),
            "too few");
    REFUSED(APPLY(RECORD_TRADE, record_trade, "C", .terms = {"m", PRICE(3000.5), 1, TW_BUY, TW_OPEN, 0, 0}),
            "on the tick");
    MUST(APPLY(RECORD_BUST, record_bust, "A", .trade_id = "880412"));
    assert_funds(before);
}

static void an_adjustment_sets_lots_and_repeats_harmlessly(void **state)
{
    (void)state;
    record_adjust adjust = {"A", "m", TW_NO_PRICE, {ADJUST_KEEP, 1}, {3, ADJUST_KEEP}};
    REFUSED(desk_apply(RECORD_ADJUST, 0, &adjust, sizeof adjust), "needs a usable price");
    desk_mark("m", PRICE(3000), 0, 0);
    for (int i = 0; i < 2; i++) {
        MUST(desk_apply(RECORD_ADJUST, 0, &adjust, sizeof adjust));
        assert_true(desk.report.position.long_yesterday == 3 && desk.report.position.short_today == 1);
        assert_true(desk.report.funds.margin == FEN(3 * 2400 + 2700) && desk.report.funds.balance == FEN(1000000));
        desk_reload();
    }
    MUST(APPLY(RECORD_ADJUST, record_adjust, "A", "m", TW_NO_PRICE, {0, 0}, {0, 0}));
    assert_int_equal(desk.report.funds.available, FEN(1000000));
}

static void lots_that_come_back_are_closed_again_to_the_fen(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    trade(TW_BUY, TW_OPEN, 2, PRICE(3000), "1");
    trade(TW_BUY, TW_OPEN, 1, PRICE(3001), "2");
    correct(trade(TW_SELL, TW_CLOSE, 3, PRICE(3010), "3"), "3", 0, 0, 0, 0);
    for (char id[] = "4"; id[0] <= '6'; id[0]++)
        trade(TW_SELL, TW_CLOSE, 1, PRICE(3010), id);
    assert_int_equal(desk.report.funds.closed_profit, FEN(290));
}

static void reopen_with_small_tables(void)
{
    desk_open(&(core_capacity){3, DESK_CONTRACTS, .holdings = 1, .orders = 4, .fills = 8});
    desk_furnish();
    MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    desk_mark("m", PRICE(3000), 0, 0);
    desk_mark("AP", PRICE(9000), 0, 0);
}

static void only_what_is_booked_grows_a_full_table(void **state)
{
    (void)state;
    reopen_with_small_tables();
    trade(TW_BUY, TW_OPEN, 1, PRICE(3000), "1");
    REFUSED(APPLY(RECORD_TRADE, record_trade, "A", .terms = {"AP", PRICE(9000.5), 1, TW_BUY, TW_OPEN, 0, 0}), "tick");
    REFUSED(APPLY(RECORD_ADJUST, record_adjust, "A", "AP", .today = {-2}), "fewer than 0");
    REFUSED(APPLY(RECORD_POSITION, record_position, "A", "AP", .lots = 0), "at least 1 lot");
    MUST(APPLY(RECORD_TRADE, record_trade, "A", .terms = {"AP", PRICE(9000), 1, TW_BUY, TW_OPEN, 0, 0}));
    MUST(APPLY(RECORD_ADJUST, record_adjust, "B", "AP", PRICE(9000), .today = {2}));
    assert_true(desk_status().capacity.holdings == 4 && core_position(desk.counter, B, "AP").long_today == 2);
}

static void an_order_that_is_busted_and_filled_for_ever_finds_the_table_full(void **state)
{
    (void)state;
    reopen_with_small_tables();
    char id[16] = "0";
    ticket order = trade(TW_BUY, TW_OPEN, 1, PRICE(3000), id);
    for (int count = 1; count <= 8; count++) {
        assert_int_equal(desk.alarm.kind, count == 1 ? 0 : ALARM_LATE_FILL);
        correct(order, id, 0, 0, 0, 0);
        snprintf(id, sizeof id, "%d", count);
        desk_fill(order, 1, PRICE(3000), id);
    }
    assert_int_equal(desk.alarm.kind, ALARM_NO_ROOM);
    desk_reload();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NEWEST_TEST(a_bust_of_an_open_gives_back_its_own_lots_and_fee_once),
        NEWEST_TEST(a_bust_of_a_close_brings_back_yesterdays_and_todays_lots),
        NEWEST_TEST(a_corrected_price_is_booked_even_after_the_lots_are_closed),
        NEWEST_TEST(an_order_goes_on_after_a_bust_whether_or_not_its_lots_come_back),
        NEWEST_TEST(a_close_whose_lots_are_busted_is_cancelled),
        NEWEST_TEST(an_outside_trade_is_booked_once_and_can_be_undone),
        NEWEST_TEST(an_adjustment_sets_lots_and_repeats_harmlessly),
        NEWEST_TEST(lots_that_come_back_are_closed_again_to_the_fen),
        NEWEST_TEST(only_what_is_booked_grows_a_full_table),
        NEWEST_TEST(an_order_that_is_busted_and_filled_for_ever_finds_the_table_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
