#include "trade/tools/console/health.h"

#include "base/error.h"
#include "base/text/json.h"
#include "bus/bus.h"
#include "trade/market/instruments.h"

#define PATIENCE_NS NS_PER_S
enum { WINDOW_LOOKS = 10 };

int health_open(desk_health *self, const cluster *layout, const text_list *only)
{
    *self = (desk_health){.lock = PTHREAD_MUTEX_INITIALIZER, .troubles = json_array(), .trend = json_array()};
    TRY(console_open(&self->link, layout, PATIENCE_NS));
    self->link.is_brief = true;
    TRY(window_open(&self->window, WINDOW_LOOKS));
    return survey_open(layout->path, only, &self->processes);
}

void health_close(desk_health *self)
{
    console_close(&self->link);
    survey_close(self->processes);
    window_close(&self->window);
    json_decref(self->troubles);
    json_decref(self->report);
    json_decref(self->trend);
}

static void add(json_t *troubles, const char *code, const char *subject, const char *message)
{
    json_array_append_new(
        troubles, json_pack("{ss so so}", "code", code, "subject", json_text(subject), "message", json_text(message)));
}

static void check_partition(const desk_health *self, uint32_t partition, json_t *troubles)
{
    const console_core *primary = console_primary(&self->link, partition);
    char number[16];
    snprintf(number, sizeof number, "%u", partition);
    if (!primary) {
        add(troubles, "no_primary", number, "");
        return;
    }
    const admin_status_frame *status = &primary->status;
    if (recovery_holds_trading(&status->recovery))
        add(troubles, "recovering", number, "");
    if (status->full)
        add(troubles, "journal_full", number, "");
    for (uint32_t i = 0; i < MIN(status->member_count, BUS_MEMBERS_MAX); i++) {
        char name[BUS_NAME_MAX + 1] = "";
        memcpy(name, status->members[i].name, BUS_NAME_MAX);
        if (!status->members[i].in_sync)
            add(troubles, "out_of_sync", name, "");
    }
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (status->venues[i].exists && !status->venues[i].logged_on)
            add(troubles, "venue_down", exchange_name(i), "");
    for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
        if (status->problems.texts[problem][0] ||
            (problem == PROBLEM_FILES && self->processes->files.differing >> partition & 1))
            add(troubles, problem_name(problem), number, status->problems.texts[problem]);
}

static void check_cores(const desk_health *self, json_t *troubles)
{
    for (const console_core *each = self->link.cores; each < self->link.cores + self->link.count; each++) {
        if (!each->has_answered)
            add(troubles, "core_down", each->section->head.name, "");
        for (uint32_t alarm = 1; each->has_answered && alarm <= BUS_ALARM_LAST; alarm *= 2)
            if (each->status.bus_alarms & alarm)
                add(troubles, "log_alarm", each->section->head.name, bus_alarm_name(alarm));
    }
}

/* A strategy that was started by hand is its owner's care. */
static void check_processes(const survey *seen, json_t *troubles)
{
    for (size_t i = 0; i < seen->count; i++) {
        const watched_process *each = seen->processes[i];
        if (!each->process)
            continue;
        if (each->state != PROCESS_RUNNING) {
            bool is_feed = process_has_role(&seen->layout, each->process, SECTION_FEED) && each->page;
            add(troubles, is_feed ? "feed_down" : "process_down", each->name, "");
            continue;
        }
        FOR_EACH_ROLE (role, each)
            for (unsigned at = 0; role->kind == COUNTED_FEED && at < COUNTERS_MEMBERS; at++)
                if (role->sources[at].name[0] && role->sources[at].is_silent)
                    add(troubles, "source_silent", role->sources[at].name, "");
    }
}

static json_t *trend_point(const survey *seen)
{
    json_t *spans = durations_json(&seen->fresh), *path = json_object_get(spans, "order_path");
    json_t *point = json_pack("[I O? O?]", (json_int_t)(clock_wall_ns() / NS_PER_MS), json_object_get(path, "p50"),
                              json_object_get(path, "p99"));
    json_decref(spans);
    return point;
}

void health_look(desk_health *self)
{
    json_t *troubles = json_array();
    int64_t asked_ns = clock_now_ns();
    if (console_refresh(&self->link, PATIENCE_NS) < 0)
        add(troubles, "unreadable", "", error_text());
    if (survey_refresh(self->processes) < 0)
        add(troubles, "unreadable", "", error_text());
    window_add(&self->window, self->processes);
    for (uint32_t partition = 0; partition < self->link.cluster->partitions; partition++)
        check_partition(self, partition, troubles);
    check_cores(self, troubles);
    check_processes(self->processes, troubles);
    json_t *report = json_pack("{so so}", "status", console_status_json(&self->link), "top",
                               summary_json(self->processes, &self->window));

    pthread_mutex_lock(&self->lock);
    for (uint32_t partition = 0; partition < self->link.cluster->partitions; partition++) {
        const console_core *primary = console_primary(&self->link, partition);
        self->primaries[partition] = (primary_word){primary != NULL, primary ? primary->status.commit : 0, asked_ns};
    }
    json_decref(self->troubles);
    json_decref(self->report);
    self->troubles = troubles;
    self->report = report;
    self->looked_ns = clock_now_ns();
    json_array_append_new(self->trend, trend_point(self->processes));
    if (json_array_size(self->trend) > HEALTH_TREND_POINTS)
        json_array_remove(self->trend, 0);
    pthread_mutex_unlock(&self->lock);
}

primary_word health_primary(desk_health *self, uint32_t partition)
{
    pthread_mutex_lock(&self->lock);
    primary_word word = self->primaries[partition];
    pthread_mutex_unlock(&self->lock);
    return word;
}

json_t *health_troubles(desk_health *self)
{
    pthread_mutex_lock(&self->lock);
    json_t *copy = json_deep_copy(self->troubles);
    pthread_mutex_unlock(&self->lock);
    return copy;
}

json_t *health_report(desk_health *self)
{
    pthread_mutex_lock(&self->lock);
    json_t *copy = json_deep_copy(self->report);
    json_object_set_new(copy, "trend", json_deep_copy(self->trend));
    json_object_set_new(copy, "age_ms", json_integer((clock_now_ns() - self->looked_ns) / NS_PER_MS));
    pthread_mutex_unlock(&self->lock);
    return copy;
}
