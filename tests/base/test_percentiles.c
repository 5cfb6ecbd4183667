#include <stdlib.h>

#include "base/histogram.h"
#include "support/test.h"

static void samples_and_buckets_agree_at_every_count(void **state)
{
    (void)state;
    enum { EXACT_MAX = 511 };
    histogram *buckets = calloc(1, sizeof *buckets);
    assert_non_null(buckets);
    double samples[EXACT_MAX];
    for (size_t count = 1; count <= EXACT_MAX; count++) {
        samples[count - 1] = (double)count;
        histogram_add(buckets, count);
        percentiles summary = histogram_summarise(buckets);
        assert_int_equal(summary.samples, count);
        assert_int_equal(summary.at[1], (count * 99 + 99) / 100);
        for (size_t i = 0; i < PERCENTILE_POINTS; i++)
            assert_int_equal(samples_percentile(samples, count, percentile_points[i].percent), summary.at[i]);
    }
    free(buckets);
}

static void the_median_of_an_even_count_favours_neither_side(void **state)
{
    (void)state;
    assert_true(samples_median((double[]){9, 1, 4, 2}, 4) == 3);
    assert_true(samples_median((double[]){9, 1, 4}, 3) == 4);
    assert_true(samples_median(NULL, 0) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_and_buckets_agree_at_every_count),
        cmocka_unit_test(the_median_of_an_even_count_favours_neither_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
