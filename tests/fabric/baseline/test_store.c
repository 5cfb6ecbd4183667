/* The store's format, and what a writer that dies at any byte leaves behind. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "fabric/baseline/baseline.h"
#include "support/test.h"

/* Every later version must read these bytes. */
static const char version_1[] =
    "tickwire-baselines 1\n"
    "9e0fed8d {\"time\":\"2026-03-01T00:00:00Z\",\"kind\":\"change\",\"label\":\"换线\",\"rows\":[{\"path\":\"a-b\","
    "\"test\":\"T\",\"setup\":\"\",\"emulated\":false,\"bytes\":2,\"typical_us\":1.47}]}\n";

static void append(const char *path, double typical_us)
{
    baseline_row row = {.path = "a-b", .test = "T", .bytes = 2, .figures[FIGURE_TYPICAL_US] = typical_us};
    assert_ok(baseline_store_append(path, &(baseline_rows){&row, 1, 1}, BASELINE_CHANGE, 1772323200, "换线"));
}

static void expect_rows(const char *path, size_t count, double last_us, bool is_torn)
{
    baseline_rows rows = {0};
    findings found = {0};
    assert_ok(baseline_store_load(path, &rows, &found));
    assert_int_equal(rows.count, count);
    assert_true(count == 0 || rows.items[count - 1].figures[FIGURE_TYPICAL_US] == last_us);
    assert_int_equal(found.count, is_torn);
    if (is_torn)
        assert_string_equal(found.items[0].id, "store_line_torn");
    assert_false(findings_failed(&found));
    baseline_rows_free(&rows);
    findings_free(&found);
}

static void expect_start(const char *path, size_t size)
{
    char *text;
    size_t length;
    assert_ok(file_read(path, 4096, &text, &length));
    assert_true(length >= size);
    assert_memory_equal(text, version_1, size);
    free(text);
}

static void version_1_is_written_byte_for_byte(void **state)
{
    (void)state;
    const char *path = test_file("store", "", 0);
    append(path, 1.47);
    expect_start(path, strlen(version_1));
}

static void a_store_cut_at_any_byte_is_read_and_only_added_to(void **state)
{
    (void)state;
    const char *path = test_file("cut", version_1, strlen(version_1));
    size_t header = strcspn(version_1, "\n") + 1, whole = strlen(version_1) - 1;
    for (size_t size = whole + 2; size-- > 0;) {
        assert_ok(truncate(path, (off_t)size));
        bool is_torn = size > header && size < whole;
        expect_rows(path, size >= whole, 1.47, is_torn);
        append(path, 2);
        expect_rows(path, 1 + (size >= whole), 2, is_torn);
        expect_start(path, size);
    }
}

/* After a power cut, a file can be longer than what reached the disk. */
static void a_tail_of_zeros_is_a_torn_line(void **state)
{
    (void)state;
    const char *path = test_file("zeros", version_1, strlen(version_1));
    assert_ok(truncate(path, 1024));
    append(path, 2);
    expect_rows(path, 2, 2, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_is_written_byte_for_byte),
        cmocka_unit_test(a_store_cut_at_any_byte_is_read_and_only_added_to),
        cmocka_unit_test(a_tail_of_zeros_is_a_torn_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
