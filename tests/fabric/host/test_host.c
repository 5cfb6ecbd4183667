/* Lists of cores, the verdict on jitter, and the readers under damaged input. */
#include "support/test.h"

#include "fabric/host/checks.h"
#include "fabric/host/nic.h"

static void core_lists_read_back_as_written(void **state)
{
    (void)state;
    static const char *const good[] = {"", "0", "0-1", "1,3-5,9", "0-1023", "1021,1023"};
    static const char *const bad[] = {"a", "-1", "3-", "5-3", "1024", "1,,2", "1 2", "99999999999999999999999"};
    char text[CORES_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        cpu_set_t cores = {0};
        assert_ok(cores_parse(good[i], &cores));
        assert_string_equal(cores_format(text, &cores), good[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(cores_parse(bad[i], &(cpu_set_t){0}), -EINVAL);
}

static void only_a_stall_past_the_limit_is_a_finding(void **state)
{
    (void)state;
    findings found = {0};
    jitter_judge(&(core_jitter){.core = 3, .stalls = 9, .max_ns = 50000}, &found);
    assert_int_equal(found.count, 0);
    jitter_judge(&(core_jitter){.core = 3, .stalls = 9, .max_ns = 50100}, &found);
    assert_true(found.count == 1);
    assert_contains(found.items[0].message, "the longest 50.1 us");
    findings_free(&found);
}

static void output_cut_anywhere_is_refused_or_read_truly(void **state)
{
    (void)state;
    static const char text[] = "prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\ndscp-prio AF31:3 CS6:6\n";
    host_tree tree;
    int read = 0;
    assert_ok(tree_open(&tree, NULL, NULL));
    for (size_t size = 0; size < sizeof text; size++) {
        nic_qos qos = {0};
        if (nic_qos_read(&tree, test_file("qos.txt", text, size), "qos", &qos) < 0)
            continue;
        read++;
        assert_int_equal(qos.pfc[3], SWITCH_ON);
        assert_int_equal(qos.priorities[26], qos.has_map ? 1 << 3 : 0);
    }
    assert_in_range(read, 1, sizeof text / 2);
    tree_close(&tree);
}

static void count_findings(const host_request *request, size_t *out)
{
    host *seen = NULL;
    findings found = {0};
    assert_ok(host_open(request, &seen));
    assert_ok(host_check(seen, &found));
    *out = found.count;
    findings_free(&found);
    host_close(seen);
}

static void this_host_and_its_copy_have_as_many_findings(void **state)
{
    (void)state;
    size_t live, saved;
    const char *folder = test_folder();
    count_findings(&(host_request){.save = folder}, &live);
    count_findings(&(host_request){.root = folder}, &saved);
    assert_true(live > 0);
    assert_int_equal(saved, live);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(core_lists_read_back_as_written),
        cmocka_unit_test(only_a_stall_past_the_limit_is_a_finding),
        cmocka_unit_test(output_cut_anywhere_is_refused_or_read_truly),
        cmocka_unit_test(this_host_and_its_copy_have_as_many_findings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
