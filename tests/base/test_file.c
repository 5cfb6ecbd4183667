#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "support/test.h"

static void a_file_reads_back_whole_within_its_limit(void **state)
{
    (void)state;
    static char content[20000] = "first";
    const char *path = test_file("a", content, sizeof content);
    char *data;
    size_t size;
    assert_ok(file_read(path, sizeof content, &data, &size));
    assert_int_equal(size, sizeof content);
    assert_memory_equal(data, content, size);
    free(data);
    assert_int_equal(file_read(path, sizeof content - 1, &data, &size), -EFBIG);
    assert_error_has(path);
}

static void a_file_is_not_taken_for_a_folder(void **state)
{
    (void)state;
    assert_int_equal(folder_create(test_file("a", "", 0)), -ENOTDIR);
}

static void what_cannot_be_replaced_is_known_beforehand(void **state)
{
    (void)state;
    char folder[PATH_MAX], path[PATH_MAX];
    assert_ok(folder_create_temporary(folder, "tickwire-test"));
    assert_ok(path_format(path, "%s/new", folder));
    assert_ok(file_check_replace(path));
    assert_int_equal(file_check_replace(folder), -EINVAL);
    assert_int_equal(rmdir(folder), 0); /* So the check left nothing. */
    assert_int_equal(file_check_replace(path), -ENOENT);
    assert_error_has(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_back_whole_within_its_limit),
        cmocka_unit_test(a_file_is_not_taken_for_a_folder),
        cmocka_unit_test(what_cannot_be_replaced_is_known_beforehand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
