#include "base/histogram.h"
#include "support/test.h"

static void percentiles_are_never_under_and_barely_over(void **state)
{
    (void)state;
    static histogram samples;
    assert_int_equal(histogram_percentile(&samples, 50), 0);
    for (uint64_t value = 1; value <= 100000; value++)
        histogram_add(&samples, value);
    assert_int_equal(histogram_percentile(&samples, 0.5), 500);
    assert_in_range(histogram_percentile(&samples, 50), 50000, 50200);
    assert_in_range(histogram_percentile(&samples, 99.9), 99900, 100000);
    histogram_add(&samples, UINT64_MAX);
    assert_int_equal(histogram_percentile(&samples, 100), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(percentiles_are_never_under_and_barely_over)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
