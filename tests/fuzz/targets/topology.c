/*
 * Saved ibnetdiscover output, through every check and the drawing. Parts: that file, plan.json, cables.csv.
 * Words: src/fabric/topology/saved.c src/fabric/topology/speed.c src/fabric/topology/model.c
 */
#include "fabric/topology/check.h"
#include "fuzz/support/findings.h"

static void check_model(const topology *fabric)
{
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *port = fabric->ports[i];
        REQUIRE(!port->peer || port->peer->peer == port);
    }
}

void fuzz_one(fuzz_input input)
{
    fabric_check_request request = {.path = fuzz_file("site/fabric.txt", fuzz_part(&input))};
    if (fuzz_part_file(&input, "site/plan.json"))
        request.plan_folder = "site";
    fuzz_part_file(&input, "site/cables.csv");
    fabric_report report = {0};
    if (SUCCEEDS(fabric_check(&request, &report), "site")) {
        check_model(&report.fabric);
        fuzz_check_json(faults_json(&report.faults));
        SUCCEEDS(topology_draw(&report.fabric, &report.faults, "fabric.svg"), "fabric.svg");
    } else {
        REQUIRE(findings_failed(&report.found));
    }
    fuzz_check_findings(&report.found);
    fabric_report_free(&report);
}
