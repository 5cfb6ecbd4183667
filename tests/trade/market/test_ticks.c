#include <stdio.h>

#include "trade/market/market_test.h"
#include "trade/market/settlement.h"
#include "trade/market/ticks.h"

#define CTP "InstrumentID,TradingDay,ActionDay,UpdateTime,UpdateMillisec,LastPrice\n"
#define YUAN(price) ((price)*TW_PRICE_SCALE)

static tw_tick ticks[16];
static char first_note[512];

/* Reads one or two files into `ticks`. Returns how many there were, or the error. */
static int read_named(const char *name, const char *text, const char *second)
{
    const char *paths[] = {text_file(name, text), second ? text_file("second.csv", second) : NULL};
    tick_source *source = NULL;
    TRY(ticks_open(&(tick_options){.paths = paths, .path_count = second ? 2 : 1}, &source));
    int count = 0, result;
    while ((result = ticks_next(source, &ticks[count])) > 0)
        count++;
    snprintf(first_note, sizeof first_note, "%s", ticks_note(source, 0) ? ticks_note(source, 0) : "");
    ticks_close(source);
    return result < 0 ? result : count;
}

static int read_ticks(const char *text)
{
    return read_named("ticks.csv", text, NULL);
}

static void expect_live(size_t index, int64_t time_ns, uint32_t trading_day)
{
    assert_int_equal(ticks[index].time_ns, time_ns);
    assert_int_equal(ticks[index].trading_day, trading_day);
    assert_int_equal(ticks[index].flags, 0);
}

static void a_friday_night_is_the_same_moment_on_every_exchange(void **state)
{
    (void)state;
    assert_int_equal(read_ticks(CTP "ru1901,20181015,20181012,21:30:00,0,1\n"
                                    "m1901,20181015,20181015,21:30:00,0,1\n"
                                    "MA901,20181012,20181012,21:30:00,0,1\n"
                                    "y1901,20181015,20181012,21:30:00,0,1\n"
                                    "rb1901,20181015,,21:30:00,0,1\n"
                                    "zz1901,20181015,20181015,21:30:00,0,1\n"),
                     6);
    for (size_t i = 0; i < 6; i++)
        expect_live(i, at(20181012, 213000), 20181015);
}

static void midnight_is_crossed_in_half_a_second_and_one_trading_day(void **state)
{
    (void)state;
    static const char *const files[] = {
        CTP "au1812,20181015,20181012,23:59:59,500,1\nau1812,20181015,20181013,00:00:00,0,2\n",
        CTP "au1812,20181015,20181012,23:59:59,500,1\nau1812,20181015,20181012,00:00:00,0,2\n",
        ("code,trading_date,action_date,action_time,price\nau1812,20181015,20181012,235959500,1\nau1812,20181015,"
         "20181013,0,2\n"),
        "time,last\n23:59:59.5,1\n0:00:00,2\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(read_named("au1812_20181015.csv", files[i], NULL), 2);
        expect_live(0, at(20181013, 0) - 500 * NS_PER_MS, 20181015);
        expect_live(1, at(20181013, 0), 20181015);
        assert_string_equal(ticks[1].symbol, "au1812");
    }
}

static void a_spreadsheets_round_hour_is_not_a_packed_time(void **state)
{
    (void)state;
    assert_int_equal(read_ticks("symbol,time,last\nrb2510,45818.375,1\nrb2510,45818.3750115741,1\n"), 2);
    expect_live(0, at(20250610, 90000), 20250610);
    expect_live(1, at(20250610, 90001), 20250610);
}

static void two_czce_ticks_in_one_second_both_arrive_in_order(void **state)
{
    (void)state;
    assert_int_equal(
        read_ticks(CTP "AP010,20200804,20200804,09:00:01,0,7150\nAP010,20200804,20200804,09:00:01,0,7151\n"), 2);
    assert_true(ticks[0].last == YUAN(7150) && ticks[1].last == YUAN(7151) && ticks[1].flags == 0);
}

static void absent_prices_are_absent_and_float_noise_is_gone(void **state)
{
    (void)state;
    assert_int_equal(read_ticks("symbol,datetime,last,bid,bid_lots,ask,ask_lots,upper_limit\n"
                                "ru1901,2018-10-12 09:00:00,12910.000000000002,1.7976931348623157e+308,3,0,4,N/A\n"),
                     1);
    assert_int_equal(ticks[0].last, YUAN(12910));
    assert_true(ticks[0].bid == TW_NO_PRICE && ticks[0].ask == TW_NO_PRICE && ticks[0].upper_limit == TW_NO_PRICE);
    assert_true(ticks[0].bid_lots == 0 && ticks[0].ask_lots == 0 && ticks[0].pre_settle == TW_NO_PRICE);
}

static void login_ticks_are_stale_and_do_not_spoil_the_day(void **state)
{
    (void)state;
    /* CZCE gives last night's final tick under today's date, which would be tonight. */
    assert_int_equal(read_ticks(CTP "MA901,20181011,20181011,22:59:59,0,1\n"
                                    "SR901,20181011,20181011,22:59:58,0,1\n"
                                    "ru1901,20181011,20181011,07:40:00,0,1\n"
                                    "MA901,20181011,20181011,09:00:00,0,2\n"
                                    "MA901,20181011,20181011,09:00:02,0,3\n"
                                    "MA901,20181011,20181011,09:00:01,0,4\n"
                                    "MA901,20181011,20181011,13:30:00,0,5\n"),
                     7);
    static const uint32_t stale[] = {1, 1, 1, 0, 0, 1, 0};
    for (size_t i = 0; i < COUNT_OF(stale); i++)
        assert_int_equal(ticks[i].flags, stale[i]);
    assert_int_equal(ticks[0].time_ns, at(20181010, 225959));
    expect_live(6, at(20181011, 133000), 20181011);
}

static void files_merge_by_time_and_a_stale_stamp_holds_up_none(void **state)
{
    (void)state;
    assert_int_equal(read_named("a.csv",
                                CTP "au1812,20181015,20181015,17:00:00,0,9\nau1812,20181015,20181012,23:59:59,0,2\n"
                                    "au1812,20181015,20181013,00:00:01,0,4\n",
                                CTP "cu1812,20181015,20181012,21:00:00,0,1\ncu1812,20181015,20181013,00:00:00,0,3\n"
                                    "cu1812,20181015,20181015,09:00:00,0,5\n"),
                     6);
    int64_t expected = 1;
    for (size_t i = 0; i < 6; i++)
        if (!ticks[i].flags)
            assert_int_equal(ticks[i].last, YUAN(expected++));
    assert_int_equal(expected, 6);
}

static void what_had_to_be_assumed_is_said(void **state)
{
    (void)state;
    assert_int_equal(read_ticks("symbol,time,last\nTF1706,59:59.5,1\nTF1706,00:00.0,2\n"), 2);
    assert_contains(first_note, "no hour");
    assert_true(ticks[1].time_ns - ticks[0].time_ns == 500 * NS_PER_MS && ticks[0].flags && ticks[1].flags);
    assert_int_equal(read_ticks("symbol,time,last\nTF1706,10:00:00,1\n"), 1);
    assert_contains(first_note, "--date");
    assert_int_equal(read_ticks(CTP), 0);
    assert_contains(first_note, "no tick");
}

static void a_bad_row_is_named_after_the_rows_before_it(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {CTP "ru1901,20181012,20181012,09:00:00,0,1\nru1901,20181012,20181012,09:00",
         "ticks.csv:3: the row is cut short"},
        {CTP "ru1901,20181012,20181012,9h,0,1\n", "ticks.csv:2: column 'UpdateTime': '9h' is not a time"},
        {CTP "ru1901,20181032,20181012,09:00:00,0,1\n", "column 'TradingDay'"},
        {CTP ",20181012,20181012,09:00:00,0,1\n", "is not a symbol"},
        {CTP "ru1901,20181012,20181012,09:00:00,0,1e12\n", "too large for a price"},
        {"time,last\n09:00:00,1\n", "--columns symbol="},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ticks[0].last = 0;
        assert_int_equal(read_ticks(cases[i][0]), -EINVAL);
        assert_error_has(cases[i][1]);
        assert_true(i > 0 || ticks[0].last == YUAN(1));
    }
}

/* Checks a generated day, and returns a digest of it. */
static uint64_t generate(uint64_t seed)
{
    instrument_list builtin;
    tick_source *source = NULL;
    assert_ok(instruments_builtin(&builtin));
    assert_ok(ticks_open(&(tick_options){.seed = seed}, &source));
    uint64_t digest = 0, count = 0;
    for (tw_tick tick, previous = {0}; ticks_next(source, &tick) > 0; previous = tick, count++) {
        const instrument *contract = instruments_find(&builtin, tick.symbol);
        assert_non_null(contract);
        assert_true(calendar_market(NULL, contract, tick.time_ns).open && tick.time_ns > previous.time_ns);
        assert_true(tick.trading_day == calendar_trading_day(NULL, tick.time_ns) && tick.trading_day == 20250107);
        assert_true(tick.lower_limit <= tick.bid && tick.bid < tick.ask && tick.ask <= tick.upper_limit);
        assert_true(tick.last % contract->price_tick == 0 && tick.turnover > tick.volume && tick.bid_lots > 0);
        digest = digest * 31 + (uint64_t)tick.last;
    }
    assert_in_range(count, 19990, 20010);
    ticks_close(source);
    instruments_free(&builtin);
    return digest;
}

static void the_generator_gives_a_lawful_day_that_follows_its_seed(void **state)
{
    (void)state;
    assert_true(generate(1) == generate(1) && generate(1) != generate(2));
}

/* One lot at 100 in the morning, then three at an average of 110 whose last is 112. */
static int64_t settle(exchange_id exchange, int64_t fen_per_yuan_of_price)
{
    instrument contract = {.exchange = (uint8_t)exchange, .multiplier = 10, .price_tick = YUAN(2)};
    tw_tick tick = {.trading_day = 20181012, .time_ns = at(20181012, 100000), .last = YUAN(100), .volume = 1};
    settlement day = {0};
    assert_true(settlement_price(&day, &contract) == TW_NO_PRICE);
    tick.turnover = 100 * fen_per_yuan_of_price;
    settlement_add(&day, &contract, &tick);
    tick = (tw_tick){.trading_day = 20181012, .time_ns = at(20181012, 143000), .last = YUAN(112), .volume = 4};
    tick.turnover = 430 * fen_per_yuan_of_price;
    settlement_add(&day, &contract, &tick);
    settlement_add(&day, &contract, &(tw_tick){.flags = TW_TICK_STALE, .trading_day = 20181015});
    return settlement_price(&day, &contract);
}

static void settlement_follows_each_kind_of_turnover(void **state)
{
    (void)state;
    assert_int_equal(settle(EXCHANGE_SHFE, 1000), YUAN(106));
    assert_int_equal(settle(EXCHANGE_CZCE, 100), YUAN(106));
    assert_int_equal(settle(EXCHANGE_DCE, 0), YUAN(108));
    assert_int_equal(settle(EXCHANGE_CFFEX, 1000), YUAN(110));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_friday_night_is_the_same_moment_on_every_exchange),
        cmocka_unit_test(midnight_is_crossed_in_half_a_second_and_one_trading_day),
        cmocka_unit_test(a_spreadsheets_round_hour_is_not_a_packed_time),
        cmocka_unit_test(two_czce_ticks_in_one_second_both_arrive_in_order),
        cmocka_unit_test(absent_prices_are_absent_and_float_noise_is_gone),
        cmocka_unit_test(login_ticks_are_stale_and_do_not_spoil_the_day),
        cmocka_unit_test(files_merge_by_time_and_a_stale_stamp_holds_up_none),
        cmocka_unit_test(what_had_to_be_assumed_is_said),
        cmocka_unit_test(a_bad_row_is_named_after_the_rows_before_it),
        cmocka_unit_test(the_generator_gives_a_lawful_day_that_follows_its_seed),
        cmocka_unit_test(settlement_follows_each_kind_of_turnover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
