#include "trade/market/instruments.h"
#include "trade/market/market_test.h"

#define HEADER "symbol,multiplier,price_tick,margin"

static void columns_give_the_terms_and_the_product_gives_the_rest(void **state)
{
    (void)state;
    instrument_list list;
    assert_ok(instruments_load(
        text_file("i.csv", "合约代码,交易所,合约乘数,最小变动价位,保证金率,open_fee,night_end,close_today_first\n"
                           "CU1909,上期所,5,10,7%,1.5,,\n"
                           "TF1706.CFFEX,,10000,0.005,0.012,3,,\n"
                           "zz2601,dce,1,1,0.1,0,01:00,yes\n"
                           "m2601-C-3000,dce,10,0.5,,,,\n"
                           "cu1909,SHFE,5,10,0.07,1.5,,\n"),
        NULL, &list));
    assert_true(list.count == 3 && list.skipped == 1 && list.has_fees);
    const instrument *copper = instruments_find(&list, "cu1909"), *bond = &list.items[1], *other = &list.items[2];
    assert_non_null(copper);
    assert_string_equal(copper->product, "cu");
    assert_true(copper->exchange == EXCHANGE_SHFE && copper->night_end_minute == 240 && !copper->close_today_first);
    assert_true(copper->short_margin == RATE_SCALE * 7 / 100 && copper->fees[FEE_CLOSE_TODAY].by_lot == 15000);
    assert_true(bond->price_tick == 50 && bond->day_hours == DAY_HOURS_BOND && bond->close_today_first);
    assert_true(other->exchange == EXCHANGE_DCE && other->night_end_minute == 240 && other->close_today_first);
    instruments_free(&list);
}

static void bad_terms_are_refused_by_line_and_column(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {HEADER "\nru1901,10,5,9\n", "i.csv:2: column 'margin': '9' is not a fraction"},
        {HEADER "\nru1901,10,0,0.1\n", "column 'price_tick'"},
        {HEADER "\nru1901,10,0.00005,0.1\n", "at most four decimals"},
        {HEADER "\nru1901,2.5,5,0.1\n", "not a whole number"},
        {HEADER "\nru1901,10,5,\n", "a value is needed"},
        {HEADER "\nzz1901,10,5,0.1\n", "its exchange must be given"},
        {HEADER "\n<b>ru1901</b>&nbsp;,10,5,0.1\n", "is not a symbol"},
        {HEADER "\n=cmd(),10,5,0.1\n", "is not a symbol"},
        {HEADER "\nru1901,10,5,0.1\nRU1901,10,5,0.2\n", "i.csv:3: column 'symbol': ru1901 is listed twice"},
        {HEADER ",exchange\nru1901,10,5,0.1,NYSE\n", "'NYSE' is not SHFE"},
        {HEADER ",night_end\nru1901,10,5,0.1,04:00\n", "from 21:00 to 02:30"},
        {HEADER ",class\nru1901,10,5,0.1,futur\n", "'futur' is not"},
        {HEADER ",open_fee,close_fee\nru1901,10,5,0.1,1\n", "cut short"},
        {HEADER ",open_fee\nru1901,10,5,0.1,N/A\n", "write 0"},
        {HEADER "\n", "lists no futures"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(instruments_load(text_file("i.csv", cases[i][0]), NULL, &(instrument_list){0}), -EINVAL);
        assert_error_has(cases[i][1]);
    }
}

static void real_files_read_as_they_are(void **state)
{
    (void)state;
    const char *export = test_shared("data/instruments/ctp_2025_gbk.csv");
    instrument_list list;
    assert_ok(instruments_load(export, NULL, &list));
    assert_true(list.count == 789 && list.skipped == 3 && !list.has_fees);
    const instrument *oil = instruments_find(&list, "sc2506");
    assert_non_null(oil);
    assert_true(oil->exchange == EXCHANGE_INE && oil->multiplier == 1000 && oil->price_tick == 1000);
    assert_true(oil->long_margin == RATE_SCALE * 17 / 100 && oil->large_side_margin && oil->night_end_minute == 330);
    instruments_free(&list);

    assert_ok(instruments_load(test_shared("data/instruments/test_contracts.csv"), NULL, &list));
    const instrument *index = instruments_find(&list, "IF2101");
    assert_non_null(index);
    assert_true(list.count == 7 && index->max_order_lots == 20 && index->fees[FEE_CLOSE_TODAY].by_value == 3450000);
    instruments_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_give_the_terms_and_the_product_gives_the_rest),
        cmocka_unit_test(bad_terms_are_refused_by_line_and_column),
        cmocka_unit_test(real_files_read_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
