/*
 * A list of servers, planned into a fabric. The plan must pass the project's own check and lint.
 * Parts: three characters of options, the node list, the switch list.
 * Words: src/fabric/plan/lists.c src/fabric/plan/plan.c src/base/text/table*.c
 */
#include "base/clock.h"
#include "fabric/opensm/opensm.h"
#include "fabric/plan/advice.h"
#include "fabric/topology/check.h"
#include "fuzz/support/findings.h"

static void require_no_error(findings *found)
{
    if (findings_count(found, SEVERITY_ERROR))
        findings_print(stderr, found);
    REQUIRE(findings_count(found, SEVERITY_ERROR) == 0);
    fuzz_check_findings(found);
}

static void check_written(void)
{
    fabric_report report = {0};
    REQUIRE_OK(fabric_check(&(fabric_check_request){.path = "plan/ibsim.topo", .plan_folder = "plan"}, &report));
    require_no_error(&report.found);
    opensm *manager;
    findings found = {0};
    REQUIRE_OK(opensm_load(&(const char *){"plan"}, 1, &manager));
    opensm_set_fabric(manager, &report.fabric);
    opensm_lint(manager, &found);
    require_no_error(&found);
    opensm_free(manager);
    fabric_report_free(&report);
}

void fuzz_one(fuzz_input input)
{
    static fabric_plan plan;
    fuzz_input options = fuzz_part(&input);
    int ports = PLAN_SWITCH_PORTS_MIN + fuzz_byte(&options) % 16, spare = fuzz_byte(&options) % 4;
    uint8_t flags = fuzz_byte(&options);
    plan = (fabric_plan){.request = {.switch_ports = ports,
                                     .spare_ports = spare,
                                     .min_spines = 2,
                                     .is_one_switch = flags & 1,
                                     .is_roce = flags & 2,
                                     .needs_dual_ports = flags & 4,
                                     .config_dir = "/etc/opensm"},
                         .load = {.orders_per_s = 1000, .ticks_per_s = 1000, .tick_bytes = 200, .stall_ns = NS_PER_MS}};
    REQUIRE_OK(plan_rate_find("100", plan.request.is_roce, &plan.request.rate));
    const char *nodes = fuzz_file("nodes.csv", fuzz_part(&input));
    const char *switches = fuzz_part_file(&input, "switches.csv") ? "switches.csv" : NULL;
    if (SUCCEEDS(fabric_plan_read_hosts(&plan, nodes, NULL), nodes) && SUCCEEDS(fabric_plan_lay_out(&plan), "") &&
        SUCCEEDS(fabric_plan_name_switches(&plan, switches, NULL), switches ? switches : "")) {
        findings advice = {0};
        fabric_plan_advise(&plan, &advice);
        fuzz_check_findings(&advice);
        REQUIRE_OK(fabric_plan_write(&plan, "plan"));
        if (!plan.request.is_roce)
            check_written();
    }
    fabric_plan_free(&plan);
}
