#include "fabric/topology/check.h"

#include <stdlib.h>

#include "base/error.h"
#include "fabric/topology/checks.h"
#include "fabric/topology/live.h"
#include "fabric/topology/saved.h"

enum { NEEDS_LINKS = 1, NEEDS_LIVE = 2, NEEDS_PLAN = 4, NEEDS_NO_PLAN = 8 };

static const struct {
    check_function *run;
    unsigned needs;
} checks[] = {
    {check_discovery, 0},
    {check_managers, NEEDS_LINKS | NEEDS_LIVE},
    {check_identities, NEEDS_LINKS},
    {check_states, NEEDS_LINKS},
    {check_cables, NEEDS_LINKS | NEEDS_PLAN},
    {check_loopbacks, NEEDS_LINKS},
    {check_rates, NEEDS_LINKS},
    {check_leaves, NEEDS_LINKS | NEEDS_NO_PLAN}, /* with a plan, the wrong or missing cable itself is named */
    {check_mtu, NEEDS_LINKS | NEEDS_LIVE},
    {check_counters, NEEDS_LINKS | NEEDS_LIVE},
    {check_partitions, NEEDS_LINKS | NEEDS_PLAN},
    {check_qos, NEEDS_LINKS | NEEDS_LIVE | NEEDS_PLAN},
};

void topology_check(const topology *fabric, const expected_fabric *plan, fault_list *out)
{
    link_rate *due_rates = due_rates_create(fabric, plan);
    if (!due_rates) {
        out->is_out_of_memory = true;
        return;
    }
    const check_input input = {fabric, plan, topology_master(fabric), due_rates};
    unsigned given = (fabric->link_count ? NEEDS_LINKS : 0U) | (fabric->is_live ? NEEDS_LIVE : 0U) |
                     (plan ? NEEDS_PLAN : NEEDS_NO_PLAN);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (!(checks[i].needs & ~given))
            checks[i].run(&input, out);
    free(due_rates);
}

static int unreadable(int result, const char *subject, findings *out)
{
    findings_add(out, "unreadable", SEVERITY_ERROR, subject, NULL, "%s", error_text());
    return result;
}

static int read_fabric(const fabric_check_request *request, fabric_report *out)
{
    if (request->path) {
        int result = topology_read_saved(request->path, &out->fabric);
        return result < 0 ? unreadable(result, request->path, &out->found) : 0;
    }
    local_port where = request->port;
    int result = local_port_find(&where);
    if (result < 0) {
        findings_add(&out->found, "no_port", SEVERITY_ERROR, "this host",
                     "run it on a host of the fabric, or give it the saved output of ibnetdiscover", "%s",
                     error_text());
        return result;
    }
    result = topology_read_live(&where, LIVE_COUNTERS | (request->plan_folder ? LIVE_TABLES : 0U), &out->fabric);
    return result < 0 ? unreadable(result, where.device, &out->found) : 0;
}

int fabric_check(const fabric_check_request *request, fabric_report *out)
{
    expected_fabric plan = {0};
    int result = request->plan_folder ? expected_read(request->plan_folder, &plan) : 0;
    result = result < 0 ? unreadable(result, request->plan_folder, &out->found) : read_fabric(request, out);
    if (result == 0) {
        topology_check(&out->fabric, request->plan_folder ? &plan : NULL, &out->faults);
        faults_group(&out->faults, &out->found);
    }
    expected_free(&plan);
    return result;
}

void fabric_report_free(fabric_report *self)
{
    findings_free(&self->found);
    faults_free(&self->faults);
    topology_free(&self->fabric);
}
