/* Runs the checks in turn, and gathers what they found into one document. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "fabric/inspect/checks.h"
#include "fabric/inspect/outputs.h"
#include "fabric/opensm/opensm.h"

void outcome_sum_up(check_outcome *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->summary, sizeof self->summary, format, arguments);
    va_end(arguments);
}

int outcome_skip(check_outcome *self, const char *reason)
{
    self->is_skipped = true;
    outcome_sum_up(self, "%s", reason);
    return 0;
}

void inspect_accept(const inspect_request *request, findings *found)
{
    for (size_t i = 0; i < found->count; i++)
        for (size_t k = 0; k < request->accepted_count; k++)
            if (found->items[i].severity == SEVERITY_WARNING && strcmp(found->items[i].id, request->accepted[k]) == 0)
                found->items[i].severity = SEVERITY_INFO;
}

static int inspect_host(const inspection *self, check_outcome *out)
{
    size_t count = host_port_count(self->host), active = 0;
    for (size_t i = 0; i < count; i++)
        active += strcmp(host_port_at(self->host, i)->state, "ACTIVE") == 0;
    outcome_sum_up(out, "ports active: %zu of %zu", active, count);
    return host_check(self->host, &out->found);
}

static int inspect_fabric(const inspection *self, check_outcome *out)
{
    const fabric_check_request *request = &self->request->fabric;
    if (self->request->host.root && !request->path)
        return outcome_skip(out, "a saved host has no live fabric: give --fabric");
    fabric_report report = {0};
    int result = fabric_check(request, &report);
    if (result == -ENODEV && !request->path && !request->plan_folder && !request->port.device[0] &&
        !request->port.port) {
        outcome_skip(out, "this host has no InfiniBand port");
    } else {
        out->found = report.found;
        report.found = (findings){0};
        if (result == 0)
            outcome_sum_up(out, "switches: %zu, links: %zu%s", topology_count(&report.fabric, NODE_SWITCH),
                           report.fabric.link_count, request->path ? " (from a saved file)" : "");
    }
    fabric_report_free(&report);
    return findings_failed(&out->found) || out->is_skipped ? 0 : result;
}

static int report_differences(const opensm *master, const opensm *standby, check_outcome *out)
{
    json_t *diff = opensm_diff(master, standby);
    const json_t *each;
    if (!diff)
        return error_set(-ENOMEM, "not enough memory to compare the subnet managers");
    FOR_EACH_ROW (each, diff, "differences")
        findings_add(&out->found, "managers_differ", SEVERITY_WARNING, report_text(each, "key"),
                     "give both managers the same files; 'tickwire fabric diff' compares them",
                     "A takeover would change it. Master: %s. Standby: %s.", report_text(each, "a"),
                     report_text(each, "b"));
    outcome_sum_up(out, "differences between master and standby: %zu", out->found.count);
    json_decref(diff);
    return 0;
}

static int inspect_managers(const inspection *self, check_outcome *out)
{
    if (!self->request->master)
        return outcome_skip(out, "give --master and --standby");
    opensm *master = NULL, *standby = NULL;
    int result = opensm_load(&self->request->master, 1, &master);
    if (result == 0)
        result = opensm_load(&self->request->standby, 1, &standby);
    if (result == 0)
        result = report_differences(master, standby, out);
    opensm_free(master);
    opensm_free(standby);
    return result;
}

static const struct {
    const char *name;
    inspect_check *run;
} checks[] = {
    {"host", inspect_host},         {"fabric", inspect_fabric}, {"managers", inspect_managers},
    {"counters", inspect_counters}, {"peers", inspect_peers},
};

int inspect_skip(inspect_request *self, const char *check)
{
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (strcmp(check, checks[i].name) == 0) {
            self->skipped |= 1U << i;
            return 0;
        }
    return error_set(-EINVAL, "'%s' is not host, fabric, managers, counters or peers", check);
}

static void run_check(const inspection *self, size_t index, check_outcome *out)
{
    outcome_sum_up(out, "it could not be done");
    if (self->request->skipped & 1U << index)
        outcome_skip(out, "left out by --skip");
    else if (checks[index].run(self, out) < 0)
        findings_add(&out->found, "check_incomplete", SEVERITY_ERROR, checks[index].name, NULL, "%s", error_text());
    inspect_accept(self->request, &out->found);
}

static json_t *check_json(const char *name, const check_outcome *outcome)
{
    bool has_failed = findings_failed(&outcome->found);
    const char *status = outcome->is_skipped ? "skipped" : has_failed ? "failed" : "passed";
    return json_pack("{ss ss so* so}", "name", name, "status", status, "ok",
                     outcome->is_skipped ? NULL : json_boolean(!has_failed), "summary", json_text(outcome->summary));
}

/* Adds those of one severity to `all`, each with the name of its check. Gives -1 if memory ran out. */
static int gather_findings(json_t *all, const char *check, const findings *found, severity level)
{
    json_t *list = findings_json(found);
    int failed = list ? 0 : -1;
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *each = json_array_get(list, i);
        if (strcmp(report_text(each, "severity"), severity_name(level)) == 0)
            failed |= json_object_set_new(each, "check", json_string(check)) | json_array_append(all, each);
    }
    json_decref(list);
    return failed;
}

static json_t *report_json(const inspection *self, const check_outcome *outcomes)
{
    char name[HOST_NAME_MAX + 1] = "";
    json_t *rows = json_array(), *all = json_array();
    json_int_t errors = 0, warnings = 0;
    int failed = 0;
    gethostname(name, sizeof name - 1);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        failed |= json_array_append_new(rows, check_json(checks[i].name, &outcomes[i]));
        errors += (json_int_t)findings_count(&outcomes[i].found, SEVERITY_ERROR);
        warnings += (json_int_t)findings_count(&outcomes[i].found, SEVERITY_WARNING);
    }
    for (int level = SEVERITY_ERROR; level >= SEVERITY_INFO; level--)
        for (size_t i = 0; i < COUNT_OF(checks); i++)
            failed |= gather_findings(all, checks[i].name, &outcomes[i].found, (severity)level);
    const char *root = self->request->host.root;
    json_t *report =
        json_pack("{sb so sI sI sI so sO sO so}", "ok", errors + warnings == 0, "host", json_text(root ? root : name),
                  "time_s", (json_int_t)self->time_s, "errors", errors, "warnings", warnings, "checks", rows, "peers",
                  self->peers, "counters", self->counters, "findings", all);
    if (failed)
        json_decref(report);
    return failed ? NULL : report;
}

int inspect_run(const inspect_request *request, json_t **out)
{
    inspection self = {.request = request, .time_s = clock_wall_ns() / NS_PER_S};
    check_outcome outcomes[COUNT_OF(checks)] = {0};
    bool has_run = false;
    TRY(host_open(&request->host, &self.host));
    self.peers = json_array();
    self.counters = json_array();
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        run_check(&self, i, &outcomes[i]);
        has_run |= !outcomes[i].is_skipped;
    }
    *out = has_run ? report_json(&self, outcomes) : NULL;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        findings_free(&outcomes[i].found);
    json_decref(self.peers);
    json_decref(self.counters);
    host_close(self.host);
    if (!has_run)
        return error_set(-EINVAL, "every check was skipped, so nothing was inspected");
    return *out ? 0 : error_set(-ENOMEM, "not enough memory for the report");
}
