/* Real ticks through the reader, the settlement price and the core, across a weekend. */
#include "desk.h"
#include "trade/market/settlement.h"
#include "trade/market/ticks.h"

static void ru1901_settles_at_its_published_price_and_rolls_into_monday(void **state)
{
    (void)state;
    const char *paths[] = {test_shared("data/ticks/ru1901_20181011.csv.gz"),
                           test_shared("data/ticks/ru1901_20181012.csv.gz")};
    instrument_list list;
    assert_ok(instruments_load(test_shared("data/instruments/test_contracts.csv"), NULL, &list));
    const instrument *rubber = instruments_find(&list, "ru1901");
    assert_non_null(rubber);
    desk_open(&(core_capacity){1, 1, 1, 8, 8, 0});
    MUST(desk_apply(RECORD_INSTRUMENT, 0, rubber, sizeof *rubber));
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "A", .cash = FEN(100000)));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = 1));

    tick_source *source;
    assert_ok(ticks_open(&(tick_options){.paths = paths, .path_count = 2, .instruments = &list}, &source));
    settlement day = {0};
    tw_tick tick;
    record_mark mark;
    tw_funds monday = {0};
    while (ticks_next(source, &tick) == 1) {
        if (!record_mark_from_tick(&mark, &tick))
            continue;
        desk.time_ns = tick.time_ns;
        if (day.trading_day && tick.trading_day != day.trading_day) {
            desk_settle("ru1901", settlement_price(&day, rubber));
            assert_int_equal(core_trading_day(desk.counter), tick.trading_day);
            monday = core_funds(desk.counter, A);
        }
        settlement_add(&day, rubber, &tick);
        MUST(desk_apply(RECORD_MARK, 0, &mark, sizeof mark));
        if (tick.trading_day == 20181012 && desk.commands == 0 && calendar_market(NULL, rubber, tick.time_ns).open)
            desk_trade(A, TW_BUY, TW_OPEN, "ru1901", 2, PRICE(12240));
    }
    assert_int_equal(core_trading_day(desk.counter), 20181015);
    assert_int_equal(core_position(desk.counter, A, "ru1901").long_yesterday, 2);
    assert_int_equal(monday.balance, FEN(100000 - 11.02 + (12255 - 12240) * 20));
    assert_int_equal(monday.margin, FEN(12255 * 20 * 0.09));
    assert_int_equal(core_funds(desk.counter, A).open_profit, (day.last - PRICE(12255)) * 20 / 100);
    ticks_close(source);
    instruments_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {DESK_TEST(ru1901_settles_at_its_published_price_and_rolls_into_monday)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
