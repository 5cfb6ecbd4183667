#include "trade/tools/watch/summary.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/json.h"
#include "bus/bus.h"
#include "tickwire/trader.h"
#include "trade/market/instruments.h"
#include "trade/schema/partition_records.h"
#include "trade/tools/watch/fields.h"

struct window_slot {
    int64_t duration_ns;
    span_durations samples;
};

int window_open(latency_window *self, size_t refreshes)
{
    *self = (latency_window){.slots = calloc(refreshes, sizeof *self->slots), .size = refreshes};
    return self->slots ? 0 : error_set(-ENOMEM, "not enough memory");
}

void window_close(latency_window *self)
{
    free(self->slots);
}

void window_add(latency_window *self, const survey *cluster_now)
{
    int64_t now_ns = clock_now_ns();
    if (self->refreshed_ns) {
        struct window_slot *slot = &self->slots[self->added++ % self->size];
        slot->duration_ns = now_ns - self->refreshed_ns;
        slot->samples = cluster_now->fresh;
    }
    self->refreshed_ns = now_ns;
}

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

static json_t *json_rate(double rate)
{
    return json_decimal(llround(MIN(rate, 1e12) * 10), 1);
}

static json_t *rejections_json(const uint64_t *counts)
{
    json_t *object = json_object();
    for (int reason = TW_REASON_SYMBOL; reason <= TW_REASON_INVALID; reason++)
        if (counts[reason])
            json_object_set_new(object, tw_reason_name(reason), json_count(counts[reason]));
    return object;
}

static void add_core(json_t *object, const role_counters *role)
{
    json_t *alarms = json_array(), *replicas = json_array(), *venues = json_array();
    for (uint32_t alarm = 1; alarm <= BUS_ALARM_LAST; alarm *= 2)
        if (role->values[CORE_BUS_ALARMS] & alarm)
            json_array_append_new(alarms, json_string(bus_alarm_name(alarm)));
    for (unsigned i = 0; i < COUNTERS_MEMBERS && role->members[i].name[0]; i++)
        json_array_append_new(replicas,
                              json_pack("{ss sb so}", "name", role->members[i].name, "in_sync",
                                        role->members[i].in_sync != 0, "lag", json_count(role->members[i].lag)));
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (role->venues[i].exists)
            json_array_append_new(venues, json_pack("{ss sb so}", "exchange", exchange_name(i), "logged_on",
                                                    role->venues[i].logged_on != 0, "waiting",
                                                    json_count(role->venues[i].waiting)));
    json_object_update_new(object, json_pack("{ss so so so so ss?}", "state", core_state_name(role), "bus_alarms",
                                             alarms, "replicas", replicas, "venues", venues, "rejections",
                                             rejections_json(role->rejections), "last_alarm",
                                             role->last_alarm[0] ? role->last_alarm : NULL));
}

static json_t *sources_json(const role_counters *role)
{
    json_t *sources = json_array();
    for (unsigned i = 0; i < COUNTERS_MEMBERS && role->sources[i].name[0]; i++)
        json_array_append_new(sources, json_pack("{ss sb so}", "name", role->sources[i].name, "silent",
                                                 role->sources[i].is_silent != 0, "first_ticks",
                                                 json_count(role->sources[i].first_ticks)));
    return sources;
}

static json_t *role_json(const watched_process *process, const role_counters *role)
{
    json_t *rates = json_object();
    json_t *object = json_pack("{ss ss}", "kind", section_kind_name((section_kind)role->kind), "name", role->name);
    if (role_has_partition(role))
        json_object_set_new(object, "partition", json_count(role->partition));
    for (const counter_field *field = counter_fields; field < counter_fields + counter_field_count; field++) {
        if (field->kind != role->kind)
            continue;
        uint64_t value = role->values[field->place];
        json_object_set_new(object, field->key, field->type == FIELD_FLAG ? json_boolean(value) : json_count(value));
        if (field->type == FIELD_COUNTER)
            json_object_set_new(rates, field->key, json_rate(survey_rate(process, role, field->place)));
    }
    json_object_set_new(object, "per_second", rates);
    if (role->kind == COUNTED_CORE)
        add_core(object, role);
    if (role->kind == COUNTED_FEED)
        json_object_set_new(object, "sources", sources_json(role));
    return object;
}

static json_t *process_json(const watched_process *process)
{
    json_t *roles = json_array();
    FOR_EACH_ROLE (role, process)
        json_array_append_new(roles, role_json(process, role));
    return json_pack("{ss ss so? so? so so}", "name", process->name, "state", process_state_name(process->state), "pid",
                     process->page ? json_integer(process->address.pid) : NULL, "started_s",
                     process->page ? json_integer(process->address.started_ns / NS_PER_S) : NULL, "untimed_stamps",
                     json_count(process->untimed), "roles", roles);
}

/* Each is a sum over the partitions or the strategies. Ticks reach everybody, so they are the most that any has had. */
static const struct {
    const char *key;
    counted_kind kind;
    unsigned place;
} totals[] = {
    {"ticks", COUNTED_FEED, FEED_TICKS},
    {"orders", COUNTED_CORE, CORE_ORDERS},
    {"rejected", COUNTED_CORE, CORE_REJECTED},
    {"cancels", COUNTED_CORE, CORE_CANCELS},
    {"fills", COUNTED_CORE, CORE_FILLS},
    {"alarms", COUNTED_CORE, CORE_ALARMS},
    {"feed_gaps", COUNTED_STRATEGY, STRATEGY_FEED_GAPS},
    {"lost_ticks", COUNTED_STRATEGY, STRATEGY_LOST_TICKS},
};

typedef struct {
    uint64_t counts[COUNT_OF(totals)], rejections[COUNTERS_REASONS];
    double rates[COUNT_OF(totals)];
} tally;

static void tally_role(tally *self, const watched_process *process, const role_counters *role)
{
    if (role->kind == COUNTED_FEED || role->kind == COUNTED_STRATEGY) {
        unsigned place = role->kind == COUNTED_FEED ? (unsigned)FEED_TICKS : (unsigned)STRATEGY_TICKS;
        self->counts[0] = MAX(self->counts[0], role->values[place]);
        self->rates[0] = fmax(self->rates[0], survey_rate(process, role, place));
    }
    for (size_t i = 1; i < COUNT_OF(totals); i++)
        if (totals[i].kind == role->kind) {
            self->counts[i] += role->values[totals[i].place];
            self->rates[i] += survey_rate(process, role, totals[i].place);
        }
    for (unsigned i = 0; role->kind == COUNTED_CORE && i < COUNTERS_REASONS; i++)
        self->rejections[i] += role->rejections[i];
}

/* Replicas count the same things, so a partition is counted by its primary, or else the core that is furthest on. */
static bool speaks_before(const watched_process *process, const role_counters *role, const watched_process *holder,
                          const role_counters *held)
{
    bool serves = process->state == PROCESS_RUNNING && role->values[CORE_SERVING];
    bool held_serves = holder->state == PROCESS_RUNNING && held->values[CORE_SERVING];
    return serves != held_serves ? serves : role->values[CORE_COMMITTED] > held->values[CORE_COMMITTED];
}

static void add_totals(json_t *document, const survey *self)
{
    tally sums = {0};
    const watched_process *holders[PARTITIONS_MAX] = {0};
    const role_counters *cores[PARTITIONS_MAX] = {0};
    for (size_t i = 0; i < self->count; i++)
        FOR_EACH_ROLE (role, self->processes[i]) {
            uint32_t partition = role->partition % PARTITIONS_MAX;
            if (role->kind != COUNTED_CORE) {
                tally_role(&sums, self->processes[i], role);
            } else if (!cores[partition] ||
                       speaks_before(self->processes[i], role, holders[partition], cores[partition])) {
                holders[partition] = self->processes[i];
                cores[partition] = role;
            }
        }
    for (unsigned partition = 0; partition < PARTITIONS_MAX; partition++)
        if (cores[partition])
            tally_role(&sums, holders[partition], cores[partition]);
    json_t *counts = json_object(), *rates = json_object();
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        json_object_set_new(counts, totals[i].key, json_count(sums.counts[i]));
        json_object_set_new(rates, totals[i].key, json_rate(sums.rates[i]));
    }
    json_object_update_new(document, json_pack("{so so so}", "totals", counts, "per_second", rates, "rejections",
                                               rejections_json(sums.rejections)));
}

static bool add_latencies(json_t *document, const survey *self, const latency_window *window)
{
    span_durations *sums = calloc(2, sizeof *sums);
    int64_t window_ns = 0;
    if (!sums)
        return false;
    for (size_t i = 0; i < MIN(window->added, window->size); i++) {
        durations_merge(&sums[0], &window->slots[i].samples);
        window_ns += window->slots[i].duration_ns;
    }
    for (size_t i = 0; i < self->count; i++)
        durations_merge(&sums[1], &self->processes[i]->latency);
    json_object_set_new(document, "window_s", json_decimal(window_ns / NS_PER_MS, 3));
    json_object_set_new(document, "latency_ns", durations_json(&sums[0]));
    json_object_set_new(document, "latency_since_start_ns", durations_json(&sums[1]));
    free(sums);
    return true;
}

json_t *summary_json(const survey *self, const latency_window *window)
{
    json_t *problems = survey_problems(self), *processes = json_array();
    json_t *document = json_pack("{so so sI sb so}", "cluster", json_string(self->name), "file", json_text(self->file),
                                 "time_s", (json_int_t)(clock_wall_ns() / NS_PER_S), "healthy",
                                 json_array_size(problems) == 0, "problems", problems);
    add_totals(document, self);
    bool is_whole = add_latencies(document, self, window);
    for (size_t i = 0; i < self->count; i++)
        json_array_append_new(processes, process_json(self->processes[i]));
    if (json_object_set_new(document, "processes", processes) == 0 && is_whole)
        return document;
    json_decref(document);
    return NULL;
}
