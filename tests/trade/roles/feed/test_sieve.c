/* Which live ticks go out, and with what date. */
#include "base/random.h"
#include "support/test.h"
#include "trade/roles/feed/sieve.h"

enum { FRIDAY = 20250606, MONDAY = 20250609, TUESDAY = 20250610, PASSED_MAX = 4000 };
#define AT(hour, minute, second) ((hour)*NS_PER_HOUR + (minute)*NS_PER_MINUTE + (int64_t)((second)*1000) * NS_PER_MS)
#define ON(date, hour, minute, second) calendar_moment(date, AT(hour, minute, second))

static instrument contracts[] = {
    {.symbol = "rb2510", .exchange = EXCHANGE_SHFE, .night_end_minute = 120},
    {.symbol = "au2508", .exchange = EXCHANGE_SHFE, .night_end_minute = 330},
    {.symbol = "SA509", .exchange = EXCHANGE_CZCE, .night_end_minute = 120},
};
static instrument_list listed = {.items = contracts};
static sieve *filter;
static tw_tick passed[PASSED_MAX];
static sieve_facts facts;
static size_t count;

static void keep(void *context, const tw_tick *tick, sieve_facts about)
{
    (void)context;
    assert_true(count < PASSED_MAX);
    passed[count++] = *tick;
    facts = about;
}

static void start(bool trusts_off_clock)
{
    sieve_close(filter);
    count = 0;
    listed.count = COUNT_OF(contracts);
    assert_ok(sieve_open(&(sieve_options){&listed, NULL, trusts_off_clock, keep, NULL}, &filter));
}

static sieve_verdict offer(unsigned source, int64_t wall_ns, tw_tick tick)
{
    return sieve_take(filter, source, 0, &tick, wall_ns);
}

#define RB(stamp, ...) ((tw_tick){.symbol = "rb2510", .time_ns = (stamp), .last = 30000000, __VA_ARGS__})

static void every_way_of_dating_a_friday_night_gives_the_same_tick(void **unused)
{
    (void)unused;
    const int64_t moment_ns = ON(FRIDAY, 21, 0, 1.5), stamps[] = {moment_ns, AT(21, 0, 1.5), ON(MONDAY, 21, 0, 1.5)};
    for (size_t i = 0; i < COUNT_OF(stamps); i++) {
        start(false);
        assert_int_equal(offer(0, moment_ns + NS_PER_MS, RB(stamps[i])), SIEVE_PASSED);
        assert_int_equal(passed[0].time_ns, moment_ns);
        assert_int_equal(passed[0].trading_day, MONDAY);
        assert_int_equal(passed[0].received_ns, moment_ns + NS_PER_MS);
        assert_int_equal(passed[0].flags, 0);
    }
}

static void midnight_may_lie_between_the_stamp_and_our_clock(void **unused)
{
    (void)unused;
    start(false);
    offer(0, ON(FRIDAY + 1, 0, 0, 0.2), (tw_tick){.symbol = "au2508", .time_ns = AT(23, 59, 59.5)});
    offer(0, ON(FRIDAY, 23, 59, 59.9), (tw_tick){.symbol = "au2508", .time_ns = AT(0, 0, 0)});
    assert_int_equal(count, 2);
    assert_int_equal(passed[0].time_ns, ON(FRIDAY, 23, 59, 59.5));
    assert_int_equal(passed[1].time_ns, ON(FRIDAY + 1, 0, 0, 0));
    assert_int_equal(passed[1].trading_day, MONDAY);
}

static void a_login_snapshot_is_dropped_and_blocks_nothing(void **unused)
{
    (void)unused;
    const int64_t snapshots[] = {ON(MONDAY, 23, 0, 0), ON(TUESDAY, 23, 0, 0), ON(TUESDAY, 15, 0, 0), AT(22, 59, 59),
                                 AT(15, 0, 0),         AT(19, 22, 55),        AT(7, 30, 0),          AT(9, 10, 0)};
    for (size_t i = 0; i < COUNT_OF(snapshots); i++) {
        start(true);
        for (int login = 0; login < 4; login++)
            assert_int_equal(offer(login % 2, ON(TUESDAY, 8, 50, login * 25), RB(snapshots[i])), SIEVE_SNAPSHOT);
        assert_int_equal(offer(0, ON(TUESDAY, 8, 59, 0.6), RB(AT(8, 59, 0.5))), SIEVE_PASSED);
        assert_int_equal(count, 1);
        assert_int_equal(passed[0].flags, 0);
    }
}

static void a_stream_that_runs_late_loses_nothing_and_is_stale_for_a_real_venue(void **unused)
{
    (void)unused;
    for (int trusts = 0; trusts < 2; trusts++) {
        start(trusts);
        for (int i = 0; i < 300; i++)
            offer(0, ON(TUESDAY, 9, 5, i), RB(ON(TUESDAY, 9, 0, i)));
        assert_int_equal(count, 300);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(passed[i].time_ns, ON(TUESDAY, 9, 0, i));
            assert_int_equal(passed[i].flags, trusts ? 0 : TW_TICK_STALE);
        }
    }
}

static void history_passes_at_once_and_survives_a_first_row_from_the_future(void **unused)
{
    (void)unused;
    start(true);
    const int64_t now_ns = ON(TUESDAY, 12, 0, 0);
    assert_int_equal(offer(0, now_ns, RB(ON(20181012, 15, 0, 0))), SIEVE_PASSED);
    assert_int_equal(offer(0, now_ns, RB(ON(20181012, 9, 0, 0))), SIEVE_PASSED);
    assert_int_equal(offer(0, now_ns, RB(ON(20181012, 9, 0, 1))), SIEVE_PASSED);
    assert_int_equal(offer(0, now_ns, RB(ON(20181012, 9, 0, 0))), SIEVE_REPEAT);
}

static void the_settlement_price_after_the_close_passes_once_as_stale(void **unused)
{
    (void)unused;
    start(false);
    for (unsigned source = 0; source < 2; source++)
        offer(source, ON(TUESDAY, 15, 16, 1), RB(AT(15, 16, 0), .settle = 30100000));
    assert_int_equal(count, 1);
    assert_int_equal(passed[0].flags, TW_TICK_STALE);
    assert_int_equal(passed[0].settle, 30100000);
}

static void the_hours_that_it_remembers_end_with_the_session(void **unused)
{
    (void)unused;
    start(false);
    for (int64_t at_ns = ON(TUESDAY, 10, 12, 0); at_ns < ON(TUESDAY, 10, 32, 0); at_ns += NS_PER_S / 2) {
        offer(0, at_ns, RB(at_ns));
        bool is_shut = at_ns >= ON(TUESDAY, 10, 15, 3) && at_ns < ON(TUESDAY, 10, 30, 0);
        assert_int_equal(passed[count - 1].flags, is_shut ? TW_TICK_STALE : 0);
    }
}

/* Three sources each give the same ticks in order, at their own pace, and any may die or log in again. */
static void the_first_copy_of_each_tick_wins(void **unused)
{
    (void)unused;
    enum { TICKS = 300, SOURCES = 3 };
    for (uint64_t seed = 1; seed <= 200; seed++) {
        random_source random = {seed};
        tw_tick ticks[TICKS];
        for (int i = 0; i < TICKS; i++) /* Three share each stamp, as on CZCE, and few have a trade. */
            ticks[i] = (tw_tick){.symbol = "SA509",
                                 .time_ns = AT(9, 0, 0) + i / 3 * NS_PER_S,
                                 .volume = i / 7,
                                 .bid = 12000000,
                                 .bid_lots = 1 + i};
        start(false);
        int next[SOURCES] = {0}, dies_at[SOURCES] = {TICKS, (int)random_below(&random, TICKS), TICKS};
        int furthest = 0;
        while (next[0] < TICKS) {
            unsigned source = (unsigned)random_below(&random, SOURCES);
            if (next[source] == dies_at[source])
                continue;
            next[source] -= next[source] > 0 && random_percent(&random, 5);
            tw_tick copy = ticks[next[source]++];
            copy.deeper[0].bid = source == 2 ? 11990000 : 0; /* Only one has the depth. */
            furthest = MAX(furthest, next[source]);
            offer(source, ON(TUESDAY, 9, 0, 50), copy);
            assert_int_equal(count, furthest);
        }
        for (int i = 0; i < TICKS; i++)
            assert_int_equal(passed[i].bid_lots, 1 + i);
    }
}

static void a_book_may_come_back_to_itself_within_one_stamp(void **unused)
{
    (void)unused;
    start(false);
    const int32_t sizes[] = {5, 6, 5, 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        offer(0, ON(TUESDAY, 9, 0, 1), RB(AT(9, 0, 1), .bid = 30000000, .bid_lots = sizes[i]));
    assert_int_equal(count, 3);
}

static void symbols_and_absent_values_take_one_spelling(void **unused)
{
    (void)unused;
    start(false);
    offer(0, ON(TUESDAY, 9, 0, 1),
          (tw_tick){.symbol = "SA2509", .time_ns = AT(9, 0, 1), .ask = INT64_MAX, .ask_lots = 4});
    assert_string_equal(passed[0].symbol, "SA509");
    assert_true(passed[0].last == TW_NO_PRICE && passed[0].ask == TW_NO_PRICE && passed[0].ask_lots == 0);
    assert_true(passed[0].deeper[3].bid == TW_NO_PRICE && facts.is_listed);

    tw_tick endless = RB(AT(9, 0, 1)), foreign = endless;
    memset(endless.symbol, 'x', sizeof endless.symbol);
    assert_int_equal(offer(0, ON(TUESDAY, 9, 0, 1), endless), SIEVE_BAD);
    assert_int_equal(offer(0, ON(TUESDAY, 9, 0, 1), RB(INT64_MAX)), SIEVE_BAD);
    assert_int_equal(sieve_take(filter, 0, 1u << EXCHANGE_DCE, &foreign, ON(TUESDAY, 9, 0, 1)), SIEVE_FOREIGN);
}

static void only_a_new_day_or_new_limits_are_news_to_the_cores(void **unused)
{
    (void)unused;
    const struct {
        int64_t at_ns, upper;
        bool is_news;
    } steps[] = {{ON(MONDAY, 9, 0, 0), 100, true},
                 {ON(MONDAY, 9, 0, 1), 100, false},
                 {ON(MONDAY, 9, 0, 2), 0, false},
                 {ON(MONDAY, 9, 0, 3), 110, true},
                 {ON(MONDAY, 21, 0, 0), 110, true}};
    start(false);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        offer(0, steps[i].at_ns, RB(steps[i].at_ns, .upper_limit = steps[i].upper));
        assert_int_equal(facts.is_news, steps[i].is_news);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_dating_a_friday_night_gives_the_same_tick),
        cmocka_unit_test(midnight_may_lie_between_the_stamp_and_our_clock),
        cmocka_unit_test(a_login_snapshot_is_dropped_and_blocks_nothing),
        cmocka_unit_test(a_stream_that_runs_late_loses_nothing_and_is_stale_for_a_real_venue),
        cmocka_unit_test(history_passes_at_once_and_survives_a_first_row_from_the_future),
        cmocka_unit_test(the_settlement_price_after_the_close_passes_once_as_stale),
        cmocka_unit_test(the_hours_that_it_remembers_end_with_the_session),
        cmocka_unit_test(the_first_copy_of_each_tick_wins),
        cmocka_unit_test(a_book_may_come_back_to_itself_within_one_stamp),
        cmocka_unit_test(symbols_and_absent_values_take_one_spelling),
        cmocka_unit_test(only_a_new_day_or_new_limits_are_news_to_the_cores),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    sieve_close(filter);
    return failed;
}
