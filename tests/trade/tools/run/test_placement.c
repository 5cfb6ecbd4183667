/* Background work goes to the cores that the order path needs least. */
#include "support/test.h"
#include "trade/cluster/placement.h"

static void place(cluster *layout, section_kind kind, const char *name, const char *cpu)
{
    section *process, *role;
    assert_ok(cluster_add(layout, SECTION_PROCESS, name, &process));
    assert_ok(cpu ? cluster_set(layout, process, "cpu", cpu, ".") : 0);
    assert_ok(cluster_add(layout, kind, name, &role));
    assert_ok(cluster_set(layout, role, "process", name, "."));
}

/* Both are sets of cores, a bit for each. */
static unsigned spare_of(unsigned allowed)
{
    cluster layout = {0};
    section *settings;
    assert_ok(cluster_add(&layout, SECTION_CLUSTER, "cluster", &settings));
    place(&layout, SECTION_STRATEGY, "beside", "0");
    place(&layout, SECTION_FRONT, "front", "0");
    place(&layout, SECTION_CORE, "core", "1");
    place(&layout, SECTION_GATEWAY, "gateway", "2");
    place(&layout, SECTION_STRATEGY, "alone", "3");
    place(&layout, SECTION_FEED, "feed", "4");
    place(&layout, SECTION_CORE, "unpinned", NULL);
    int cores[8];
    unsigned count = 0, spare = 0;
    for (int core = 0; core < 8; core++)
        if (allowed >> core & 1)
            cores[count++] = core;
    for (unsigned i = cluster_spare_cores(&layout, cores, count); i > 0; i--)
        spare |= 1U << cores[i - 1];
    cluster_free(&layout);
    return spare;
}

static void it_keeps_off_the_whole_order_path_where_it_can(void **state)
{
    (void)state;
    assert_int_equal(spare_of(0x3f), 0x30);
}

static void it_shares_a_strategys_core_before_any_other(void **state)
{
    (void)state;
    assert_int_equal(spare_of(0x0f), 0x08);
}

static void with_no_choice_any_core_will_do(void **state)
{
    (void)state;
    assert_int_equal(spare_of(0x07), 0x07);
    assert_int_equal(spare_of(0), 0);
}

static bool keeps_hours(const cluster *layout, const char *name, unsigned cores)
{
    return process_keeps_hours(layout, CLUSTER_FIND(process_section, layout, name), cores);
}

static void a_pinned_process_keeps_hours_unless_it_says_how_to_wait_or_takes_the_hosts_last_core(void **state)
{
    (void)state;
    cluster layout = {0};
    place(&layout, SECTION_FEED, "market", "0");
    place(&layout, SECTION_CORE, "engine", "1");
    place(&layout, SECTION_GATEWAY, "unpinned", NULL);
    assert_true(keeps_hours(&layout, "engine", 2));
    assert_false(keeps_hours(&layout, "market", 2));
    assert_true(keeps_hours(&layout, "market", 3));
    assert_false(keeps_hours(&layout, "unpinned", 3));
    assert_ok(cluster_set(&layout, cluster_find(&layout, SECTION_PROCESS, "engine"), "spin", "2ms", "."));
    assert_false(keeps_hours(&layout, "engine", 2));
    cluster_free(&layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_off_the_whole_order_path_where_it_can),
        cmocka_unit_test(it_shares_a_strategys_core_before_any_other),
        cmocka_unit_test(with_no_choice_any_core_will_do),
        cmocka_unit_test(a_pinned_process_keeps_hours_unless_it_says_how_to_wait_or_takes_the_hosts_last_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
