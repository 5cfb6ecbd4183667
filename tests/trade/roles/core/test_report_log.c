/* Finding the report after which a strategy resumes. */
#include "support/test.h"
#include "trade/roles/core/report_log.h"

static void each_report_that_is_held_is_found_and_no_other(void **state)
{
    (void)state;
    enum { EACH = REPORTS_RECENT / 2 + 1000, FORGOTTEN = EACH - 700 };
    report_log reports;
    assert_ok(report_log_open(&reports));
    for (uint64_t number = 1; number <= EACH; number++) {
        report_log_add(&reports, 0, &(tw_report){.number = number});
        report_log_add(&reports, 1, &(tw_report){.number = number});
        if (number == FORGOTTEN)
            report_log_forget(&reports, 1);
    }
    for (uint32_t account = 0; account < 2; account++)
        for (uint64_t number = 1; number <= EACH + 1; number++) {
            report_cursor found = report_log_find(&reports, account, number);
            bool is_held = number > (account ? FORGOTTEN : 1000) && number <= EACH;
            assert_int_equal(found.number, is_held ? number : 0);
            if (is_held)
                assert_int_equal(report_log_at(&reports, account, found)->report.number, number);
        }
    report_log_close(&reports);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_report_that_is_held_is_found_and_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
