#include "base/random.h"
#include "support/test.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/series.h"

enum { SLICES = 900, TICKS = 1000000, TICKS_IN_SESSION = 9000 };

static void a_million_ticks_thin_to_their_extremes(void **state)
{
    (void)state;
    static series_slice slices[SLICES], wanted[SLICES];
    timeline times = {0};
    series prices = {0};
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < TICKS; i++) {
            int64_t time_ns = i / TICKS_IN_SESSION * NS_PER_DAY + i % TICKS_IN_SESSION * NS_PER_S;
            uint64_t chance = random_mix((uint64_t)i);
            int64_t price = chance % 50 ? 1000 : (int64_t)(chance % 2001);
            if (pass == 0) {
                assert_ok(timeline_add(&times, time_ns));
                assert_ok(series_observe(&prices, time_ns, price));
                continue;
            }
            series_slice *slice = &wanted[timeline_slice(&times, time_ns, SLICES)];
            slice->low = slice->is_used ? MIN(slice->low, price) : price;
            slice->high = MAX(slice->high, price);
            slice->is_used |= price != 1000;
        }
    assert_int_equal(times.count, TICKS / TICKS_IN_SESSION + 1);
    assert_true(prices.count < TICKS / 10);
    series_thin(&prices, &times, false, slices, SLICES);
    int compared = 0;
    for (size_t i = 0; i < SLICES; i++)
        if (wanted[i].is_used && wanted[i].low < 1000 && wanted[i].high > 1000) {
            assert_int_equal(slices[i].low, wanted[i].low);
            assert_int_equal(slices[i].high, wanted[i].high);
            compared++;
        }
    assert_true(compared > SLICES * 9 / 10);
    series_free(&prices);
    timeline_free(&times);
}

static void a_flat_price_is_no_break_and_a_silence_is(void **state)
{
    (void)state;
    series_slice slices[4];
    timeline times = {0};
    series flat = {0}, silent = {0};
    for (int64_t minute = 0; minute <= 120; minute++) {
        assert_ok(timeline_add(&times, minute * NS_PER_MINUTE));
        assert_ok(series_observe(&flat, minute * NS_PER_MINUTE, 7));
        if (minute < 20 || minute > 100)
            assert_ok(series_observe(&silent, minute * NS_PER_MINUTE, 7));
    }
    series_thin(&flat, &times, false, slices, 4);
    assert_true(slices[1].is_used && !slices[3].after_break);
    series_thin(&silent, &times, false, slices, 4);
    assert_true(!slices[1].is_used && slices[3].after_break);
    series_free(&flat);
    series_free(&silent);
    timeline_free(&times);
}

static void the_drawdown_of_a_sum_is_not_the_sum_of_drawdowns(void **state)
{
    (void)state;
    static const int64_t ours[] = {10, -20, 5}, theirs[] = {-4, 21, 1};
    series sum = {0}, other = {0};
    for (int64_t i = 0; i < 3; i++) {
        assert_ok(series_set(&sum, i, ours[i]));
        assert_ok(series_set(&other, i, theirs[i]));
    }
    assert_int_equal(series_drawdown(&sum), 30);
    assert_ok(series_add(&sum, &other));
    assert_int_equal(series_drawdown(&sum), 5);
    series_free(&sum);
    series_free(&other);
}

static void figures_are_grouped_and_rounded(void **state)
{
    (void)state;
    assert_string_equal(figure_profit(-5).text, "−0.05");
    assert_string_equal(figure_profit(10000000).text, "+100,000.00");
    assert_string_equal(figure_profit(0).text, "0.00");
    assert_string_equal(figure_price(992100, 50).text, "99.210");
    assert_string_equal(figure_duration(999).text, "999 ns");
    assert_string_equal(figure_duration(1955.1).text, "1.96 µs");
    assert_string_equal(figure_duration(999600).text, "1 ms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_ticks_thin_to_their_extremes),
        cmocka_unit_test(a_flat_price_is_no_break_and_a_silence_is),
        cmocka_unit_test(the_drawdown_of_a_sum_is_not_the_sum_of_drawdowns),
        cmocka_unit_test(figures_are_grouped_and_rounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
