#include <stdio.h>

#include "base/random.h"
#include "trade/market/market_test.h"
#include "trade/market/products.h"
#include "trade/market/stamp.h"

static const holiday_list national_day = {5, {20181001, 20181002, 20181003, 20181004, 20181005}};

static instrument contract_of(const char *symbol)
{
    instrument contract;
    assert_int_equal(product_describe(symbol, -1, &contract), 1);
    return contract;
}

static void dates_agree_with_the_c_library(void **state)
{
    (void)state;
    for (uint32_t date = 19700102; date < 22001231; date = calendar_add_days(date, 1)) {
        time_t noon = at(date, 120000) / NS_PER_S;
        struct tm parts;
        gmtime_r(&noon, &parts);
        assert_int_equal((parts.tm_year + 1900) * 10000 + (parts.tm_mon + 1) * 100 + parts.tm_mday, date);
        assert_true(parts.tm_hour == 4 && calendar_weekday(date) == (parts.tm_wday + 6) % 7 && calendar_is_date(date));
    }
    assert_false(calendar_is_date(20230229) || calendar_is_date(20231301) || calendar_is_date(20230100));
    char text[MOMENT_TEXT_MAX];
    assert_string_equal(calendar_format(text, INT64_C(1568613706500000000)), "2019-09-16 14:01:46.500");
    assert_true(calendar_trading_day(NULL, INT64_MIN) < calendar_trading_day(NULL, INT64_MAX));
}

static void friday_evening_belongs_to_monday(void **state)
{
    (void)state;
    assert_int_equal(calendar_trading_day(NULL, at(20181012, 150000)), 20181012);
    assert_int_equal(calendar_trading_day(NULL, at(20181012, 205500)), 20181015);
    assert_int_equal(calendar_trading_day(NULL, at(20181013, 13000)), 20181015);
    assert_int_equal(calendar_trading_day(NULL, at(20181015, 90000)), 20181015);
    assert_int_equal(calendar_trading_day(&national_day, at(20180928, 210000)), 20181008);
    assert_int_equal(calendar_previous_trading_day(&national_day, 20181008), 20180928);
}

static void each_product_keeps_its_hours_as_they_were_then(void **state)
{
    (void)state;
    static const struct {
        const char *symbol;
        uint32_t date;
        int time;
        bool open, live;
    } cases[] = {
        {"ru1901", 20181012, 205459, false, false}, {"ru1901", 20181012, 205500, true, false},
        {"ru1901", 20181012, 205900, false, true},  {"ru1901", 20181012, 225959, true, true},
        {"ru1901", 20181012, 230000, false, true},  {"ru1901", 20181012, 230010, false, false},
        {"ru1901", 20181012, 102000, false, false}, {"ru1901", 20181013, 100000, false, false},
        {"ru1901", 20180928, 213000, false, false}, {"ru1901", 20181003, 100000, false, false},
        {"au1912", 20181013, 22959, true, true},    {"au1912", 20181015, 10000, false, false},
        {"m1901", 20181012, 231500, true, true},    {"m2001", 20191011, 231500, false, false},
        {"MA001", 20191011, 231500, true, true},    {"MA101", 20201012, 231500, false, false},
        {"AP010", 20200804, 213000, false, false},  {"IF2101", 20210104, 102000, true, true},
        {"IF2101", 20210104, 150500, false, false}, {"TF1706", 20170320, 92000, true, true},
        {"TF2106", 20210322, 92000, false, false},  {"TF2106", 20210322, 151000, true, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        instrument contract = contract_of(cases[i].symbol);
        int64_t time_ns = at(cases[i].date, cases[i].time);
        if (calendar_market(&national_day, &contract, time_ns).open != cases[i].open ||
            calendar_tick_in_hours(&national_day, &contract, time_ns) != cases[i].live)
            fail_msg("%s at %u %06d", cases[i].symbol, cases[i].date, cases[i].time);
    }
}

static void an_answer_holds_until_the_moment_that_it_names(void **state)
{
    (void)state;
    const instrument contracts[] = {contract_of("ag1812"), contract_of("T1812"), contract_of("jd1901")};
    random_source random = {1};
    for (int i = 0; i < 20000; i++) {
        const instrument *contract = &contracts[i % 3];
        int64_t time_ns = at(20180925, 0) + (int64_t)random_below(&random, 20 * NS_PER_DAY);
        market_state now = calendar_market(&national_day, contract, time_ns);
        assert_true(now.until_ns > time_ns);
        int64_t later_ns = time_ns + (int64_t)random_below(&random, (uint64_t)(now.until_ns - time_ns));
        assert_int_equal(calendar_market(&national_day, contract, later_ns).open, now.open);
        assert_int_not_equal(calendar_market(&national_day, contract, now.until_ns).open, now.open);
    }
}

static void an_order_on_a_live_tick_is_never_refused_as_shut(void **state)
{
    (void)state;
    const instrument contracts[] = {contract_of("ag1812"), contract_of("T1812"), contract_of("ru1901")};
    for (const instrument *contract = contracts; contract < contracts + COUNT_OF(contracts); contract++) {
        for (int64_t time_ns = at(20181011, 200000); time_ns < at(20181012, 160000); time_ns += 1500 * NS_PER_MS) {
            market_state now = calendar_market_with_grace(NULL, contract, time_ns);
            bool is_live = calendar_tick_in_hours(NULL, contract, time_ns);
            assert_true(now.until_ns > time_ns && (now.auction ? now.open : now.open == is_live));
        }
        int64_t closing_ns = at(20181012, 113000) + 500 * NS_PER_MS;
        assert_true(calendar_market_with_grace(NULL, contract, closing_ns).open);
        assert_false(calendar_market(NULL, contract, closing_ns).open);
    }
}

static void a_moment_reads_in_any_spelling(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "2018-10-15 21:03:04.500", "2018/10/15 21:03:04.5",     "20181015 21:03:04:500",
        "20181015210304500",       "2018-10-15T13:03:04.5Z",    "2018-10-15 18:33:04,5+05:30",
        "15.10.2018 21:03:04.5",   "10/15/2018 9:03:04.5 PM",   "15-Oct-18 21:03:04.5",
        "Oct 15, 2018 21:03:04.5", "2018年10月15日 21:03:04.5", "1539608584.5",
        "1539608584500",           "1539608584500000000",       "43388.877135417",
        "1,539,608,584,500",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        stamp read;
        assert_ok(stamp_parse_time(spellings[i], &(stamp_habits){0}, &read));
        if (calendar_moment(read.date, read.time_ns) != at(20181015, 210304) + 500 * NS_PER_MS)
            fail_msg("%s", spellings[i]);
    }
    static const char *const refused[] = {"", "25:00:00", "9:61", "2018-02-30 09:00:00", "2018-10-15", "1.53961E+18"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(stamp_parse_time(refused[i], &(stamp_habits){0}, &(stamp){0}), -EINVAL);
    assert_int_equal(stamp_parse_date("10/11/2018", &(stamp_habits){0}, &(stamp){0}), -EINVAL);
    assert_error_has("either the day or the month");
}

static void holidays_are_dates_and_ranges_in_any_order(void **state)
{
    (void)state;
    static const char *const files[] = {
        "# National Day\n2018-10-01..2018-10-05\n",
        "Holidays 2018\ndate,name\r\n20181005,国庆节\r\n\r\n\"2018/10/1\",x\r\n2018年10月2日 至 2018年10月5日\r\n",
    };
    holiday_list read;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(holidays_load(text_file("holidays", files[i]), &read));
        assert_memory_equal(&read, &national_day, sizeof read);
    }
    static const char *const refused[][2] = {
        {"2018-10-01\n2018-13-01\n", "holidays:2: '2018-13-01' is not a date"},
        {"2018-10-01\nnext week\n", "holidays:2:"},
        {"2018-10-01,2018-10-05\n", "two holidays or a range"},
        {"2018-10-05..2018-10-01\n", "must run forwards"},
        {"# nothing\n", "holds no date"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_true(holidays_load(text_file("holidays", refused[i][0]), &read) < 0);
        assert_error_has(refused[i][1]);
    }
    char many[1024] = "";
    for (int year = 2000; year < 2020; year++)
        snprintf(many + strlen(many), sizeof many - strlen(many), "%d0101..%d0131\n", year, year);
    assert_int_equal(holidays_load(text_file("holidays", many), &read), -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_agree_with_the_c_library),
        cmocka_unit_test(friday_evening_belongs_to_monday),
        cmocka_unit_test(each_product_keeps_its_hours_as_they_were_then),
        cmocka_unit_test(an_answer_holds_until_the_moment_that_it_names),
        cmocka_unit_test(an_order_on_a_live_tick_is_never_refused_as_shut),
        cmocka_unit_test(a_moment_reads_in_any_spelling),
        cmocka_unit_test(holidays_are_dates_and_ranges_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
