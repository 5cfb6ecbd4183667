/* Faults that ibsim cannot show, set by hand in the model, and the saved-text reader on damaged input. */
#include <stdlib.h>

#include "base/random.h"
#include "fabric/topology/check.h"
#include "fabric/topology/saved.h"
#include "fabric/topology/takeover.h"
#include "support/test.h"

static const char saved[] = "Switch 8 \"S-0000000000000010\" # \"leaf\" base port 0 lid 1 lmc 0\n"
                            "[1] \"H-0000000000000020\"[1](21) # \"a mlx5_0\" lid 2 4xEDR\n"
                            "[2] \"H-0000000000000030\"[1](31) # \"a mlx5_1\" lid 3 4xEDR\n"
                            "[3][ext 7] \"H-0000000000000040\"[1](41) # \"b mlx5_0\" lid 4 4xEDR\n"
                            "Ca 1 \"H-0000000000000020\" # \"a mlx5_0\"\n"
                            "[1](21) \"S-0000000000000010\"[1] # lid 2 lmc 0 \"leaf\" lid 1 4xEDR\n"
                            "Ca 1 \"H-0000000000000030\" # \"a mlx5_1\"\n"
                            "[1](31) \"S-0000000000000010\"[2] # lid 3 lmc 0 \"leaf\" lid 1 4xEDR\n"
                            "Ca 1 \"H-0000000000000040\" # \"b mlx5_0\"\n"
                            "[1](41) \"S-0000000000000010\"[3][ext 7] # lid 4 lmc 0 \"leaf\" lid 1 4xEDR\n";

static topology fabric;

static topo_port *host(uint64_t guid)
{
    topo_port *port = hash_map_get(&fabric.ports_by_guid, HASH_NUMBER(guid));
    assert_non_null(port);
    return port;
}

static int make_healthy(void **state)
{
    (void)state;
    assert_ok(topology_read_saved(test_file("saved.txt", saved, strlen(saved)), &fabric));
    fabric.is_live = true;
    for (size_t i = 0; i < fabric.port_count; i++) {
        fabric.ports[i]->state = STATE_ACTIVE;
        fabric.ports[i]->mtu_bytes = 4096;
    }
    host(0x21)->manager = MANAGER_MASTER;
    host(0x41)->manager = MANAGER_STANDBY;
    return 0;
}

static void expect_only(const char *id, const char *name)
{
    fault_list faults = {0};
    topology_check(&fabric, NULL, &faults);
    assert_non_null(faults.first);
    assert_string_equal(faults.first->kind->id, id);
    assert_string_equal(faults.first->name, name);
    assert_null(faults.first->next);
    faults_free(&faults);
    topology_free(&fabric);
}

static void a_small_mtu_is_a_bottleneck(void **state)
{
    (void)state;
    host(0x31)->mtu_bytes = 1024;
    expect_only("mtu_bottleneck", "a mlx5_1[1] - leaf[2]");
}

static void a_standby_on_the_masters_host_is_none(void **state)
{
    (void)state;
    host(0x41)->manager = MANAGER_NONE;
    host(0x31)->manager = MANAGER_STANDBY;
    expect_only("standby_missing", "a mlx5_0[1]");
}

static void two_masters_are_an_error(void **state)
{
    (void)state;
    host(0x41)->manager = MANAGER_MASTER;
    expect_only("manager_split", "b mlx5_0[1]");
}

static void a_link_below_what_both_ends_allow_is_slow(void **state)
{
    (void)state;
    host(0x31)->enabled_speed = host(0x31)->peer->enabled_speed = host(0x41)->peer->enabled_speed = SPEED_HDR;
    expect_only("link_slow", "a mlx5_1[1] - leaf[2]");
}

static void a_full_narrow_counter_is_saturated(void **state)
{
    (void)state;
    host(0x31)->counters_reading = READING_DONE;
    host(0x31)->counters[COUNTER_LINK_DOWNED] = 255;
    expect_only("counter_saturated", "a mlx5_1[1] - leaf[2] (255)");
}

/* Checks what a takeover would be blamed for, had `fabric` been a copy of `before` until the caller changed them. */
static void expect_change(const topology *before, const char *id)
{
    fault_list faults = {0};
    takeover_compare(before, &fabric, &faults);
    assert_string_equal(faults.first ? faults.first->kind->id : "nothing", id);
    assert_true(!faults.first || !faults.first->next);
    faults_free(&faults);
}

static void a_takeover_is_blamed_for_new_lids_new_routes_and_lost_ports(void **state)
{
    topology before = fabric;
    topo_port *was = host(0x31);
    fabric = (topology){0};
    make_healthy(state);
    topo_node *switches[] = {was->peer->node, host(0x31)->peer->node};
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        switches[i]->forwarding_size = 5;
        assert_non_null(switches[i]->forwarding = calloc(5, 1));
    }
    expect_change(&before, "nothing");

    host(0x31)->lid = 9;
    expect_change(&before, "lid_changed");
    host(0x31)->lid = was->lid;

    switches[1]->forwarding[4] = 3;
    expect_change(&before, "routes_changed");
    switches[1]->forwarding[4] = 0;

    assert_non_null(was->tables = calloc(1, sizeof *was->tables));
    expect_change(&before, "port_lost");
    topology_free(&before);
    topology_free(&fabric);
}

static void damaged_text_is_refused_by_name_or_checked(void **state)
{
    (void)state;
    static const char signs[] = "0123489\"[]()#SH- \nx";
    random_source seed = {1};
    int refused = 0, rounds = 500;
    for (int round = 0; round < rounds; round++) {
        char text[sizeof saved];
        memcpy(text, saved, sizeof text);
        for (int change = 0; change <= round % 3; change++)
            text[random_next(&seed) % strlen(saved)] = signs[random_next(&seed) % strlen(signs)];
        fabric_report report = {0};
        if (fabric_check(&(fabric_check_request){.path = test_file("damaged.txt", text, strlen(saved))}, &report) < 0) {
            assert_contains(report.found.items[0].message, "damaged.txt");
            refused++;
        }
        fabric_report_free(&report);
    }
    assert_in_range(refused, 1, rounds - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_small_mtu_is_a_bottleneck, make_healthy),
        cmocka_unit_test_setup(a_standby_on_the_masters_host_is_none, make_healthy),
        cmocka_unit_test_setup(two_masters_are_an_error, make_healthy),
        cmocka_unit_test_setup(a_link_below_what_both_ends_allow_is_slow, make_healthy),
        cmocka_unit_test_setup(a_full_narrow_counter_is_saturated, make_healthy),
        cmocka_unit_test_setup(a_takeover_is_blamed_for_new_lids_new_routes_and_lost_ports, make_healthy),
        cmocka_unit_test(damaged_text_is_refused_by_name_or_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
