/* Probes each named peer, and holds the result to its baselines. */
#include <string.h>

#include "base/emulation.h"
#include "base/error.h"
#include "base/file.h"
#include "fabric/inspect/checks.h"
#include "fabric/inspect/probe.h"

/* A name becomes part of a Zabbix key. */
static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

int inspect_add_peer(inspect_request *self, const char *text)
{
    size_t length = strspn(text, name_characters);
    if (length == 0 || length > PEER_NAME_MAX || text[length] != '=' || !strstr(text, "://"))
        return error_set(-EINVAL,
                         "'%s' is not NAME=URL, such as core2=rdma://10.1.0.2:7470. A name is up to %d letters, "
                         "digits, '.', '_' or '-'",
                         text, PEER_NAME_MAX);
    if (self->peer_count == INSPECT_PEERS_MAX)
        return error_set(-E2BIG, "at most %d peers can be probed", INSPECT_PEERS_MAX);
    inspect_peer added = {.url = text + length + 1};
    memcpy(added.name, text, length);
    for (size_t i = 0; i < self->peer_count; i++)
        if (strcmp(self->peers[i].name, added.name) == 0)
            return error_set(-EINVAL, "two peers are called %s", added.name);
    self->peers[self->peer_count++] = added;
    return 0;
}

typedef struct {
    const inspect_request *request;
    baseline_rows stored, fresh;
} peer_survey;

static baseline_row probe_row(const inspect_peer *peer, const probe_result *probe)
{
    baseline_row row = {.test = "inspect round trip",
                        .bytes = PROBE_BYTES,
                        .is_emulated = timings_are_emulated(strcmp(probe->transport, "rdma") == 0)};
    snprintf(row.path, sizeof row.path, "%s", peer->name);
    snprintf(row.setup, sizeof row.setup, "transport=%s", probe->transport);
    /* The tail of so short a probe, from an unpinned process, is too noisy to be held to a baseline. */
    row.figures[FIGURE_TYPICAL_US] = (double)probe->p50_ns / 1000;
    return row;
}

/* The lowest median that the probe was held to, or NULL. */
static json_t *lowest_baseline_ns(const json_t *comparisons)
{
    double lowest_us = 0;
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        double each_us = json_number_value(json_object_get(json_array_get(comparisons, i), "baseline"));
        lowest_us = i ? MIN(lowest_us, each_us) : each_us;
    }
    return lowest_us > 0 ? json_integer((json_int_t)(lowest_us * 1000 + 0.5)) : NULL;
}

static int judge_probe(peer_survey *self, const inspect_peer *peer, const probe_result *probe, findings *found,
                       json_t *row)
{
    baseline_row measured = probe_row(peer, probe);
    TRY(baseline_rows_add(&self->fresh, &measured));
    json_t *comparisons = json_array();
    int result = baseline_compare(&self->stored, &(baseline_rows){.items = &measured, .count = 1},
                                  (double)self->request->tolerance_percent, found, comparisons);
    json_t *figures =
        json_pack("{ss sb si sI sI sI so*}", "transport", probe->transport, "emulated", measured.is_emulated, "trips",
                  probe->trips, "p50_ns", (json_int_t)probe->p50_ns, "p99_ns", (json_int_t)probe->p99_ns, "max_ns",
                  (json_int_t)probe->max_ns, "baseline_p50_ns", lowest_baseline_ns(comparisons));
    json_decref(comparisons);
    return json_object_update_new(row, figures) < 0 ? error_set(-ENOMEM, "not enough memory for the probe") : result;
}

/* A baseline for a probe is recorded by the inspection, and not by 'tickwire baseline add'. */
static const struct {
    const char *id, *fix;
} fixes[] = {
    {"baseline_missing", "while the path is healthy, inspect with --record delivery"},
    {"baseline_regressed", "run 'tickwire doctor' on the peer, and 'tickwire fabric check'"},
    {"baseline_improved", "inspect with --record change, so that losing the gain is noticed"},
};

static void pass_on(const inspect_request *request, const findings *found, findings *out)
{
    for (size_t i = 0; i < found->count; i++) {
        const finding *each = &found->items[i];
        const char *fix = each->fix;
        for (size_t k = 0; k < COUNT_OF(fixes); k++)
            if (strcmp(each->id, fixes[k].id) == 0)
                fix = fixes[k].fix;
        if (!request->records || strcmp(each->id, "baseline_missing") != 0)
            findings_add(out, each->id, each->severity, each->subject, fix, "%s", each->message);
    }
    out->is_out_of_memory |= found->is_out_of_memory;
}

static int survey_peer(peer_survey *self, const inspect_peer *peer, json_t *rows, findings *out)
{
    char address[256];
    probe_result probe;
    findings found = {0};
    snprintf(address, sizeof address, "%.*s", (int)strcspn(peer->url, "?"), peer->url);
    bool is_up = probe_measure(peer->url, self->request->timeout_ns, &probe) == 0;
    if (!is_up)
        findings_add(&found, "peer_unreachable", SEVERITY_ERROR, peer->name,
                     "check the path, and that 'tickwire inspect --listen' runs there (tickwire-probe.service)",
                     "No answer: %s.", error_text());
    json_t *row = json_pack("{ss so sb}", "name", peer->name, "address", json_text(address), "up", is_up);
    int result = is_up ? judge_probe(self, peer, &probe, &found, row) : 0;
    size_t first = out->count;
    pass_on(self->request, &found, out);
    findings_free(&found);
    inspect_accept(self->request, out);
    bool has_failed = result < 0;
    for (size_t i = first; i < out->count; i++)
        has_failed |= out->items[i].severity != SEVERITY_INFO;
    out->is_out_of_memory |= json_object_set_new(row, "status", json_string(has_failed ? "failed" : "passed")) < 0;
    out->is_out_of_memory |= json_array_append_new(rows, row) < 0;
    return result;
}

static void sum_up(const peer_survey *self, check_outcome *out)
{
    const baseline_row *slowest = self->fresh.items;
    for (size_t i = 1; i < self->fresh.count; i++)
        if (self->fresh.items[i].figures[FIGURE_TYPICAL_US] > slowest->figures[FIGURE_TYPICAL_US])
            slowest = &self->fresh.items[i];
    if (slowest)
        outcome_sum_up(out, "answered: %zu of %zu; slowest median round trip: %.2f us%s, to %s", self->fresh.count,
                       self->request->peer_count, slowest->figures[FIGURE_TYPICAL_US],
                       slowest->is_emulated ? " (EMULATED)" : "", slowest->path);
    else
        outcome_sum_up(out, "answered: 0 of %zu", self->request->peer_count);
}

static int survey_all(peer_survey *self, const inspection *whole, check_outcome *out)
{
    const inspect_request *request = self->request;
    int loaded = baseline_store_load(request->store, &self->stored, &out->found);
    if (loaded < 0 && loaded != -ENOENT)
        findings_add(&out->found, "unreadable", SEVERITY_ERROR, request->store, NULL, "%s", error_text());
    for (size_t i = 0; i < request->peer_count; i++)
        TRY(survey_peer(self, &request->peers[i], whole->peers, &out->found));
    sum_up(self, out);
    if (!request->records || self->fresh.count == 0)
        return 0;
    if (request->state_folder)
        TRY(folder_create(request->state_folder));
    TRY(baseline_store_append(request->store, &self->fresh, request->record_kind, whole->time_s, ""));
    findings_add(&out->found, "baseline_recorded", SEVERITY_INFO, request->store, NULL,
                 "Probes recorded as the %s baseline: %zu.", baseline_kind_name(request->record_kind),
                 self->fresh.count);
    return 0;
}

int inspect_peers(const inspection *self, check_outcome *out)
{
    if (self->request->peer_count == 0)
        return outcome_skip(out, "give --peer");
    peer_survey survey = {.request = self->request};
    int result = survey_all(&survey, self, out);
    baseline_rows_free(&survey.stored);
    baseline_rows_free(&survey.fresh);
    return result;
}
