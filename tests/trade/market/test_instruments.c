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
    assert_true(list.count == 3 && list.skipped == 1 && !list.unknown_fees[0] && !list.unread[0]);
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
        {HEADER ",commission\nru1901,10,5,0.1,3\n", "i.csv:1: the column 'commission' seems to be about money"},
        {HEADER ",手续费率(平今)\nru1901,10,5,0.1,0.001\n", "'手续费率(平今)' seems"},
        {HEADER ",LongMarginRatioByMoney\nru1901,10,5,0.1,0.2\n", "both give long_margin"},
        {HEADER ",expire_dat\nru1901,10,5,0.1,20190115\n", "write 'expire_date'"},
        {HEADER ",做空保证金/手\nru1901,10,5,0.1,5\n", "by value only"},
        {HEADER ",open_fee_rate\nru1901,10,5,0.1,0.45\n", "over 5%"},
        {HEADER "(%)\nru1901,10,5,0.09\n", "no margin is 0.09 per cent"},
        {HEADER ",class\ncu2701C80000,5,2,0.1,future\n", "is the name of an option"},
        {HEADER ",upper_limit,lower_limit\nru1901,10,5,0.1,11000,13000\n", "above the upper limit"},
        {HEADER ",pre_settle,lower_limit\nru1901,10,5,0.1,1225.5,11000\n", "outside the day's limits"},
        {HEADER ",expire_date\nru1901,10,5,0.1,20190132\n", "is not a date"},
        {HEADER ",IsTrading\nru1901,10,5,0.1,1\nru1901,10,5,0.1,0\n", "listed twice"},
        {HEADER "\n", "lists no futures"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(instruments_load(text_file("i.csv", cases[i][0]), NULL, &(instrument_list){0}), -EINVAL);
        assert_error_has(cases[i][1]);
    }
}

static instrument_list load(const char *text)
{
    instrument_list list;
    assert_ok(instruments_load(text_file("i.csv", text), NULL, &list));
    return list;
}

static void a_listing_has_prices_an_expiry_and_a_state(void **state)
{
    (void)state;
    instrument_list list = load(HEADER ",上日结算价,涨停板价,LowerLimitPrice,ExpireDate,IsTrading\n"
                                       "ru1901,10,5,0.1,12300,13160,11435,2019-01-15,0\n"
                                       "ru1905,10,5,0.1,,0,1.79769e+308,,\n");
    const instrument_listing full = {123000000, 131600000, 114350000, 20190115, true, {0}};
    const instrument_listing bare = {.pre_settle = TW_NO_PRICE, .upper_limit = TW_NO_PRICE, .lower_limit = TW_NO_PRICE};
    assert_memory_equal(&list.listings[0], &full, sizeof full);
    assert_memory_equal(&list.listings[1], &bare, sizeof bare);
    instruments_free(&list);
    assert_ok(instruments_builtin(&list));
    assert_memory_equal(&list.listings[list.count - 1], &bare, sizeof bare);
    instruments_free(&list);
}

static void fee_tables_read_alike_whatever_their_names_and_units(void **state)
{
    (void)state;
    static const char *const files[] = {
        ("交易所,合约代码,合约名称,品种代码,品种名称,合约乘数,最小跳动,开仓费率,开仓费用/手,平仓费率,平仓费用/"
         "手,平今费率,"
         "平今费用/手,做多保证金率,做多保证金/手,做空保证金率,做空保证金/手,上日结算价,1手开仓费用\n"
         "SHFE,rb2510,rb2510,rb,螺纹钢,10,1,0.0001,0.01,0.0001,0.01,0.0001,0.01,0.08,0,0.09,0,3000,3.01\n"),
        ("合约,合约乘数,最小跳动,开仓手续费（按手数）,开仓手续费（按金额）,做多保证金率(%),做空保证金率(%),备注\n"
         "rb2510,10,1,0.01,1‱,8,9%,x\n"),
        HEADER ",short_margin,手续费率(万分之),每手手续费(元),note_fee\nrb2510,10,1,8%,0.09,1,0.01,7\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        instrument_list list = load(files[i]);
        assert_true(list.items->long_margin == RATE_SCALE / 100 * 8 &&
                    list.items->short_margin == RATE_SCALE / 100 * 9);
        for (size_t kind = 0; kind < FEE_KINDS; kind++)
            assert_true(list.items->fees[kind].by_value == RATE_SCALE / 10000 && list.items->fees[kind].by_lot == 100);
        assert_true(!list.unread[0] && !list.unknown_fees[0]);
        instruments_free(&list);
    }
}

static void absent_fees_and_unread_columns_are_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {HEADER ",open_fee\nru1901,10,5,0.1,0\n", "", ""},
        {HEADER ",open_fee,open_fee_rate\nru1901,10,5,0.1,,0.0001\n", "", ""},
        {HEADER ",rate,sector\nru1901,10,5,0.1,1,x\n", "i.csv:2: fees are not given for 1 of the 1",
         "read: rate, sector"},
        {HEADER ",open_fee\nru1901,10,5,0.1,3\nru1905,10,5,0.1,\n", "i.csv:3: fees are not given for 1 of the 2", ""},
        {HEADER ",open_fee,close_fee\nru1901,10,5,0.1,3,\n", "fees are not given", ""},
        {HEADER ",close_today_fee\nru1901,10,5,0.1,3\n", "fees are not given", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        instrument_list list = load(cases[i][0]);
        assert_true(!list.unknown_fees[0] == !cases[i][1][0] && !list.unread[0] == !cases[i][2][0]);
        assert_contains(list.unknown_fees, cases[i][1]);
        assert_contains(list.unread, cases[i][2]);
        instruments_free(&list);
    }
}

static void a_column_that_the_user_chose_puts_its_twin_aside(void **state)
{
    (void)state;
    instrument_list list;
    assert_ok(instruments_load(text_file("i.csv", HEADER ",LongMarginRatio\nru1901,10,5,0.2,0.1\n"),
                               "long_margin=margin", &list));
    assert_int_equal(list.items->long_margin, RATE_SCALE / 5);
    instruments_free(&list);
}

static void every_exchanges_options_are_skipped_by_name(void **state)
{
    (void)state;
    instrument_list list = load(HEADER "\ncu2701C80000,5,2,0.1\nSHFE.au2512p800,1,1,0.1\nsc2512C500.INE,1,1,0.1\n"
                                       "SR601C5600,1,1,0.1\nSR603MSP5600,1,1,0.1\nm2601-C-3000,1,1,0.1\n"
                                       "M2601P3000,1,1,0.1\nc2605-MS-C-2200,1,1,0.1\nsi2601-P-9000,1,1,0.1\n"
                                       "IO2512-C-4000,1,1,0.1\nSP m2601&m2605,1,1,0.1\nsc2512TAS,1,1,0.1\n"
                                       "c2601,10,1,0.1\np2601,10,2,0.1\nl2602F,5,1,0.1\nCF601,5,5,0.1\n");
    assert_true(list.count == 4 && list.skipped == 12);
    instruments_free(&list);
}

static void a_symbol_matches_as_other_files_spell_it(void **state)
{
    (void)state;
    instrument_list list =
        load(HEADER "\nSA509,20,1,0.1\nMA2509,10,1,0.1\nTA1509,5,2,0.1\nTA2509,5,2,0.1\nm509,1,1,0.1\n");
    static const struct {
        const char *text;
        int index;
    } cases[] = {{"sa2509.XZCE", 0}, {"CZCE.MA509", 1}, {"MA1509", -1}, {"TA2509", 3}, {"TA509", -1}, {"m2509", -1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ptr_equal(instruments_match(&list, cases[i].text),
                         cases[i].index < 0 ? NULL : &list.items[cases[i].index]);
    instruments_free(&list);
}

static void real_files_read_as_they_are(void **state)
{
    (void)state;
    const char *export = test_shared("data/instruments/ctp_2025_gbk.csv");
    instrument_list list;
    assert_ok(instruments_load(export, NULL, &list));
    assert_true(list.count == 789 && list.skipped == 3 && list.unknown_fees[0] && !list.unread[0]);
    assert_true(list.listings[0].expire_date == 20250530 && !list.listings[0].is_suspended);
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
        cmocka_unit_test(a_listing_has_prices_an_expiry_and_a_state),
        cmocka_unit_test(fee_tables_read_alike_whatever_their_names_and_units),
        cmocka_unit_test(absent_fees_and_unread_columns_are_named),
        cmocka_unit_test(a_column_that_the_user_chose_puts_its_twin_aside),
        cmocka_unit_test(every_exchanges_options_are_skipped_by_name),
        cmocka_unit_test(a_symbol_matches_as_other_files_spell_it),
        cmocka_unit_test(real_files_read_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
