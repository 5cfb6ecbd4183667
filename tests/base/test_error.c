#include "base/error.h"
#include "support/test.h"

static void a_saved_failure_outlives_a_later_one(void **state)
{
    (void)state;
    saved_error first = error_save(error_set(-EPIPE, "100%% of the cause"));
    error_write("from the clean-up");
    assert_int_equal(error_restore(&first), -EPIPE);
    assert_string_equal(error_text(), "100% of the cause");
}

static void a_saved_success_hides_no_later_failure(void **state)
{
    (void)state;
    saved_error first = error_save(1);
    error_write("later");
    assert_int_equal(error_restore(&first), 1);
    assert_string_equal(error_text(), "later");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_failure_outlives_a_later_one),
        cmocka_unit_test(a_saved_success_hides_no_later_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
