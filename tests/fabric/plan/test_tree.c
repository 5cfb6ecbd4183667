/* The rules of a layout, on seeded mixes of hosts and switches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fabric/plan/plan.h"
#include "support/test.h"

static int draw(unsigned *seed, int below)
{
    return rand_r(seed) % below;
}

static fabric_plan *plan_new(int hosts, int switch_ports, host_role role)
{
    fabric_plan *plan = calloc(1, sizeof *plan);
    assert_non_null(plan);
    plan->request = (plan_request){.switch_ports = switch_ports, .min_spines = 2};
    plan->host_count = hosts;
    plan->hosts = calloc((size_t)hosts, sizeof *plan->hosts);
    assert_non_null(plan->hosts);
    for (int i = 0; i < hosts; i++)
        plan->hosts[i] = (plan_host){.role = role, .port_count = 1};
    return plan;
}

static void plan_delete(fabric_plan *plan)
{
    fabric_plan_free(plan);
    free(plan);
}

static fabric_plan *plan_random(unsigned *seed)
{
    int ports = 4 + draw(seed, 37), dual_percent = 50 * draw(seed, 3), roles = 1 + draw(seed, HOST_ROLE_COUNT);
    int hosts = 2 + draw(seed, draw(seed, 2) ? 12 : ports * ports / 2), first_role = draw(seed, HOST_ROLE_COUNT);
    fabric_plan *plan = plan_new(hosts, ports, HOST_CORE);
    plan->request.spare_ports = draw(seed, 2) * draw(seed, ports / 2);
    plan->request.min_spines = 2 + draw(seed, 2) * draw(seed, 3);
    for (int i = 0, cores = 0, replicas = 2 + draw(seed, 2); i < hosts; i++) {
        plan_host *host = &plan->hosts[i];
        host->role = (host_role)((first_role + draw(seed, roles)) % HOST_ROLE_COUNT);
        host->port_count = 1 + (draw(seed, 100) < dual_percent);
        if (host->role == HOST_CORE)
            snprintf(host->partition, sizeof host->partition, "p%d", cores++ / replicas);
    }
    return plan;
}

static void assert_ports_are_sound(const fabric_plan *plan)
{
    int usable = plan->request.switch_ports - plan->request.spare_ports, uplinks = fabric_plan_uplinks(plan);
    uint64_t taken[PLAN_SWITCH_PORTS_MAX] = {0};
    assert_true(plan->spine_count >= plan->request.min_spines);
    assert_true(plan->leaf_count * plan->bundle <= usable);
    for (const plan_host *host = plan->hosts; host < plan->hosts + plan->host_count; host++) {
        leaf_zone zone = host_role_zone(host->role);
        assert_true(host->port_count == 1 || host->leaves[0] != host->leaves[1]);
        for (int port = 0; port < host->port_count; port++) {
            assert_in_range(host->leaves[port], 0, plan->leaf_count - 1);
            assert_in_range(host->leaf_ports[port], 1, fabric_plan_uplink(plan, 0, 0, 0)->leaf_port - 1);
            assert_true(zone == ZONE_ANY || zone == plan->switches[host->leaves[port]].zone);
            assert_false(taken[host->leaves[port]] >> host->leaf_ports[port] & 1);
            taken[host->leaves[port]] |= UINT64_C(1) << host->leaf_ports[port];
        }
    }
    for (int leaf = 0; leaf < plan->leaf_count; leaf++)
        assert_in_range(__builtin_popcountll(taken[leaf]), 1, MIN(uplinks, usable - uplinks));
}

static void assert_replicas_are_apart(const fabric_plan *plan)
{
    int trading_leaves = 0;
    for (int leaf = 0; leaf < plan->leaf_count; leaf++)
        trading_leaves += plan->switches[leaf].zone == ZONE_TRADING;
    for (const plan_host *a = plan->hosts; a < plan->hosts + plan->host_count; a++) {
        int replicas = 0, beside = 0;
        for (const plan_host *b = plan->hosts; b < plan->hosts + plan->host_count; b++) {
            replicas += plan_hosts_are_replicas(a, b);
            beside += a != b && plan_hosts_are_replicas(a, b) && a->leaves[0] == b->leaves[0];
        }
        assert_true(beside == 0 || replicas > trading_leaves);
    }
}

/* Follows the first suggestion in the error's sentence. */
static bool take_advice(fabric_plan *plan)
{
    static const char words[] = "would fit with --switch-ports ";
    const char *advice = strstr(error_text(), words);
    if (advice)
        plan->request.switch_ports = (int)strtol(advice + strlen(words), NULL, 10);
    return advice != NULL;
}

static void every_layout_keeps_the_rules(void **state)
{
    (void)state;
    int refused = 0;
    for (unsigned round = 0, seed = 7; round < 1500; round++) {
        fabric_plan *plan = plan_random(&seed);
        if (fabric_plan_lay_out(plan) < 0) {
            refused++;
            assert_true(take_advice(plan));
            assert_int_equal(fabric_plan_lay_out(plan), 0);
        }
        assert_ports_are_sound(plan);
        assert_replicas_are_apart(plan);
        assert_int_not_equal(plan->managers[0], plan->managers[1]);
        plan_delete(plan);
    }
    assert_in_range(refused, 50, 750);
}

static void textbook_sizes_take_the_textbook_switches(void **state)
{
    (void)state;
    static const int sizes[][4] = {{72, 36, 4, 2}, {216, 36, 12, 6}, {648, 36, 36, 18}, {2048, 64, 64, 32}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        fabric_plan *plan = plan_new(sizes[i][0], sizes[i][1], HOST_STRATEGY);
        assert_int_equal(fabric_plan_lay_out(plan), 0);
        assert_int_equal(plan->leaf_count, sizes[i][2]);
        assert_int_equal(plan->spine_count, sizes[i][3]);
        plan_delete(plan);
    }
}

static void three_replicas_get_three_leaves(void **state)
{
    (void)state;
    fabric_plan *plan = plan_new(3, 36, HOST_CORE);
    for (int i = 0; i < 3; i++)
        plan->hosts[i].partition[0] = 'a';
    assert_int_equal(fabric_plan_lay_out(plan), 0);
    assert_int_equal(plan->leaf_count, 3);
    assert_replicas_are_apart(plan);
    plan_delete(plan);
}

static void strategies_of_one_partition_buy_no_extra_leaves(void **state)
{
    (void)state;
    fabric_plan *plan = plan_new(72, 36, HOST_STRATEGY);
    for (int i = 0; i < plan->host_count; i++)
        plan->hosts[i].partition[0] = 'a';
    assert_int_equal(fabric_plan_lay_out(plan), 0);
    assert_int_equal(plan->leaf_count, 4);
    plan_delete(plan);
}

/* The market leaf is far the emptiest, and would otherwise take both. */
static void subnet_managers_are_on_different_leaves(void **state)
{
    (void)state;
    fabric_plan *plan = plan_new(15, 36, HOST_STRATEGY);
    plan->hosts[0].role = HOST_MARKET;
    plan->hosts[5].role = plan->hosts[9].role = HOST_MANAGEMENT;
    assert_int_equal(fabric_plan_lay_out(plan), 0);
    assert_int_equal(plan->managers[0], 5);
    assert_int_equal(plan->managers[1], 9);
    assert_int_not_equal(plan->hosts[5].leaves[0], plan->hosts[9].leaves[0]);
    plan_delete(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_keeps_the_rules),
        cmocka_unit_test(textbook_sizes_take_the_textbook_switches),
        cmocka_unit_test(three_replicas_get_three_leaves),
        cmocka_unit_test(strategies_of_one_partition_buy_no_extra_leaves),
        cmocka_unit_test(subnet_managers_are_on_different_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
