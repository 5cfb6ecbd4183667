#include "base/number.h"
#include "base/random.h"
#include "support/test.h"

static void decimals_read_exactly_or_say_that_they_rounded(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int result;
        int64_t value;
    } cases[] = {
        {"12910", 0, 129100000},
        {"-0.005", 0, -50},
        {".5", 0, 5000},
        {"3.55E+09", 0, 35500000000000},
        {"12910.000000000002", 1, 129100000},
        {"12909.999999999998", 1, 129100000},
        {"0.00005", 1, 1},
        {"0.000005", 1, 0},
        {"1e-99999999", 1, 0},
        {"0e400", 0, 0},
        {"1.7976931348623157e308", -ERANGE, 0},
        {"922337203685477.5808", -ERANGE, 0},
        {"", -EINVAL, 0},
        {"-", -EINVAL, 0},
        {"1e", -EINVAL, 0},
        {"1.2.3", -EINVAL, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = 0;
        assert_int_equal(decimal_parse(cases[i].text, strlen(cases[i].text), 4, &value), cases[i].result);
        assert_int_equal(value, cases[i].value);
    }
}

static void what_is_printed_reads_back(void **state)
{
    (void)state;
    char text[DECIMAL_TEXT_MAX];
    assert_string_equal(decimal_format(text, -5, 2, 2), "-0.05");
    assert_string_equal(decimal_format(text, 122400000, 4, 0), "12240");
    assert_string_equal(decimal_format(text, INT64_MIN, 2, 2), "-92233720368547758.08");
    random_source random = {1};
    for (int i = 0; i < 10000; i++) {
        int64_t value = (int64_t)random_next(&random) >> random_below(&random, 63), read = 0;
        int decimals = (int)random_below(&random, 11);
        decimal_format(text, value, decimals, 0);
        assert_int_equal(decimal_parse(text, strlen(text), decimals, &read), 0);
        assert_int_equal(read, value);
    }
}

static void durations_and_sizes_need_a_known_unit(void **state)
{
    (void)state;
    int64_t value = 0;
    assert_ok(duration_parse("1.5ms", &value));
    assert_int_equal(value, 1500000);
    assert_int_equal(duration_parse("5", &value), -EINVAL);
    assert_error_has("'5' is not a duration");
    assert_ok(size_parse("16MiB", &value));
    assert_int_equal(value, 16 << 20);
    assert_int_equal(size_parse("99999999999G", &value), -EINVAL);
    assert_int_equal(integer_parse("11", 0, 10, &value), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_read_exactly_or_say_that_they_rounded),
        cmocka_unit_test(what_is_printed_reads_back),
        cmocka_unit_test(durations_and_sizes_need_a_known_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
