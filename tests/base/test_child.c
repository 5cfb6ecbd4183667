#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "support/test.h"

static void a_program_gets_its_folder_settings_and_output(void **state)
{
    (void)state;
    int ends[2];
    char said[64] = "";
    assert_ok(pipe(ends));
    setenv("GONE", "here", 1);
    setenv("KEPT", "kept", 1);
    const char *words[] = {"sh", "-c", "echo $PWD $GONE $KEPT $NEW \"$0\"; exit 3", "$KEPT;", NULL};
    const char *settings[] = {"GONE", "NEW=new", NULL};
    pid_t pid = child_start(&(child_program){.words = words, .settings = settings, .folder = "/", .output = ends[1]});
    assert_ok(pid);
    assert_int_equal(child_wait(pid), W_EXITCODE(3, 0));
    assert_ok(read(ends[0], said, sizeof said - 1));
    assert_string_equal(said, "/ kept new $KEPT;\n");
    close(ends[0]);
    close(ends[1]);
}

static void a_missing_program_is_named_and_leaves_nothing(void **state)
{
    (void)state;
    int descriptors = test_count_descriptors();
    setenv("PATH", "/usr/bin:/bin", 1);
    assert_int_equal(child_start(&(child_program){.words = (const char *[]){"tickwire-absent", NULL}}), -ENOENT);
    assert_error_has("cannot run tickwire-absent");
    assert_int_equal(test_count_descriptors(), descriptors);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void a_child_ends_with_its_parent(void **state)
{
    (void)state;
    int ends[2];
    char byte;
    assert_ok(pipe(ends));
    pid_t parent = child_fork("the parent", SIGKILL);
    if (parent == 0) {
        if (child_fork("the child", SIGKILL) == 0 && write(ends[1], "", 1) != 1)
            _exit(1);
        for (;;)
            pause();
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    child_kill(&parent);
    assert_int_equal(read(ends[0], &byte, 1), 0);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_gets_its_folder_settings_and_output),
        cmocka_unit_test(a_missing_program_is_named_and_leaves_nothing),
        cmocka_unit_test(a_child_ends_with_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
