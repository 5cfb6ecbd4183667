#include "trade/tools/watch/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text/json.h"
#include "base/text/prometheus.h"
#include "bus/bus.h"
#include "tickwire/trader.h"
#include "trade/market/instruments.h"
#include "trade/tools/watch/fields.h"

enum { LABELS_MAX = 5, FROM_NS = 9 };

/* Each is the top of a bucket, so the counts are exact. */
static const uint64_t bounds_ns[] = {
    50,    100,   200,   300,   500,   700,    1000,   1500,   2000,    3000,     5000,      7000,
    10000, 15000, 20000, 30000, 50000, 100000, 200000, 500000, 1000000, 10000000, 100000000, 1000000000,
};

typedef struct {
    FILE *out;
    const survey *survey;
    const char *name, *type, *help; /* of the family; `help` is NULL once its heading is written */
    char labels[LABELS_MAX * PROMETHEUS_LABEL_ROOM];
} writer;

static void begin_family(writer *self, const char *name, const char *type, const char *help)
{
    self->name = name;
    self->type = type;
    self->help = help;
}

static void add_label(writer *self, const char *name, const char *text)
{
    char *end = self->labels + strlen(self->labels);
    prometheus_put_label(end > self->labels ? stpcpy(end, ",") : end, name, text);
}

/* For the samples that follow. Either may be NULL. */
static void set_labels(writer *self, const watched_process *process, const role_counters *role)
{
    char partition[DECIMAL_TEXT_MAX];
    self->labels[0] = '\0';
    add_label(self, "cluster", self->survey->name);
    if (process)
        add_label(self, "process", process->name);
    if (role)
        add_label(self, "role", role->name);
    if (role && role_has_partition(role))
        add_label(self, "partition", decimal_format(partition, role->partition, 0, 0));
}

/* `label` is one more, or NULL. */
static void put_text(writer *self, const char *suffix, const char *label, const char *text, const char *value)
{
    char more[PROMETHEUS_LABEL_ROOM] = "";
    if (self->help)
        fprintf(self->out, "# HELP tickwire_%s %s\n# TYPE tickwire_%s %s\n", self->name, self->help, self->name,
                self->type);
    self->help = NULL;
    if (label)
        prometheus_put_label(stpcpy(more, ","), label, text);
    fprintf(self->out, "tickwire_%s%s{%s%s} %s\n", self->name, suffix, self->labels, more, value);
}

static void put_count(writer *self, const char *suffix, const char *label, const char *text, uint64_t count)
{
    char value[DECIMAL_TEXT_MAX];
    snprintf(value, sizeof value, "%" PRIu64, count);
    put_text(self, suffix, label, text, value);
}

static void put(writer *self, const char *label, const char *text, uint64_t count)
{
    put_count(self, "", label, text, count);
}

static void put_up(writer *self, const watched_process *process)
{
    put(self, NULL, NULL, process->state == PROCESS_RUNNING);
}

static void put_state(writer *self, const watched_process *process)
{
    for (process_state state = 0; state < PROCESS_STATES; state++)
        put(self, "state", process_state_name(state), process->state == state);
}

static void put_start(writer *self, const watched_process *process)
{
    char value[DECIMAL_TEXT_MAX];
    if (process->page)
        put_text(self, "", NULL, NULL, decimal_format(value, process->address.started_ns / NS_PER_MS, 3, 0));
}

static void put_untimed(writer *self, const watched_process *process)
{
    if (process->page)
        put(self, NULL, NULL, process->untimed);
}

static bool ends_in(const watched_process *process, trace_stage stage)
{
    counted_kind kind = stage <= TRACE_ORDER_CALLED ? COUNTED_STRATEGY
                        : stage == TRACE_FRONT_IN   ? COUNTED_FRONT
                        : stage == TRACE_CORE_IN    ? COUNTED_CORE
                                                    : COUNTED_GATEWAY;
    FOR_EACH_ROLE (role, process)
        if (role->kind == kind)
            return true;
    return false;
}

static void put_histogram(writer *self, const durations *samples)
{
    char text[DECIMAL_TEXT_MAX];
    uint64_t count = 0;
    unsigned bucket = 0;
    for (size_t i = 0; i < COUNT_OF(bounds_ns); i++) {
        for (; bucket <= duration_bucket(bounds_ns[i]); bucket++)
            count += samples->buckets[bucket];
        put_count(self, "_bucket", "le", decimal_format(text, (int64_t)bounds_ns[i], FROM_NS, 0), count);
    }
    for (; bucket < DURATION_BUCKETS; bucket++)
        count += samples->buckets[bucket];
    put_count(self, "_bucket", "le", "+Inf", count);
    put_text(self, "_sum", NULL, NULL, decimal_format(text, (int64_t)(samples->sum_ns & INT64_MAX), FROM_NS, 0));
    put_count(self, "_count", NULL, NULL, count);
}

static void put_latency(writer *self, const watched_process *process)
{
    for (size_t span = 0; span < LATENCY_SPANS; span++) {
        if (!ends_in(process, latency_spans[span].to))
            continue;
        set_labels(self, process, NULL);
        add_label(self, "span", latency_spans[span].key);
        put_histogram(self, &process->latency.spans[span]);
    }
}

static void put_core_state(writer *self, const role_counters *role)
{
    for (bus_role state = 0; state <= BUS_ROLE_HALTED; state++)
        put(self, "state", bus_role_name(state), role->values[CORE_ROLE] == state);
}

static void put_bus_alarms(writer *self, const role_counters *role)
{
    for (uint32_t alarm = 1; alarm <= BUS_ALARM_LAST; alarm *= 2)
        put(self, "alarm", bus_alarm_name(alarm), (role->values[CORE_BUS_ALARMS] & alarm) != 0);
}

static void put_problems(writer *self, const role_counters *role)
{
    for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
        put(self, "problem", problem_name(problem), survey_books_problems(self->survey, role) >> problem & 1);
}

static void put_rejections(writer *self, const role_counters *role)
{
    for (int reason = TW_REASON_SYMBOL; reason <= TW_REASON_INVALID; reason++)
        if (reason != TW_REASON_NO_ORDER)
            put(self, "reason", tw_reason_name(reason), role->rejections[reason]);
}

static void put_lag(writer *self, const role_counters *role)
{
    for (unsigned i = 0; i < COUNTERS_MEMBERS && role->members[i].name[0]; i++)
        put(self, "replica", role->members[i].name, role->members[i].lag);
}

static void put_in_sync(writer *self, const role_counters *role)
{
    for (unsigned i = 0; i < COUNTERS_MEMBERS && role->members[i].name[0]; i++)
        put(self, "replica", role->members[i].name, role->members[i].in_sync != 0);
}

static void put_logged_on(writer *self, const role_counters *role)
{
    for (unsigned i = 0; role->values[CORE_SERVING] && i < EXCHANGE_COUNT; i++)
        if (role->venues[i].exists)
            put(self, "exchange", exchange_name(i), role->venues[i].logged_on != 0);
}

static void put_waiting(writer *self, const role_counters *role)
{
    for (unsigned i = 0; role->values[CORE_SERVING] && i < EXCHANGE_COUNT; i++)
        if (role->venues[i].exists)
            put(self, "exchange", exchange_name(i), role->venues[i].waiting);
}

static void put_source_silence(writer *self, const role_counters *role)
{
    for (unsigned i = 0; i < COUNTERS_MEMBERS && role->sources[i].name[0]; i++)
        put(self, "source", role->sources[i].name, role->sources[i].is_silent != 0);
}

static void put_source_ticks(writer *self, const role_counters *role)
{
    for (unsigned i = 0; i < COUNTERS_MEMBERS && role->sources[i].name[0]; i++)
        put(self, "source", role->sources[i].name, role->sources[i].first_ticks);
}

/* clang-format off */
static const struct {
    const char *name, *type, *help;
    void (*of_process)(writer *self, const watched_process *process);
    void (*of_role)(writer *self, const role_counters *role);
    counted_kind kind; /* of those roles */
} families[] = {
    {"process_up", "gauge", "1 if the process is running on this host and its loop turns.", put_up, NULL, 0},
    {"process_state", "gauge", "1 for the state that the process is in.", put_state, NULL, 0},
    {"process_start_time_seconds", "gauge", "When the process last started.", put_start, NULL, 0},
    {"process_untimed_stamps_total", "counter", "Time stamps that came too fast to be counted.", put_untimed, NULL, 0},
    {"latency_seconds", "histogram", "The time that orders took over a span that ends in this process.", put_latency, NULL, 0},
    {"core_state", "gauge", "1 for what the core is to its partition.", NULL, put_core_state, COUNTED_CORE},
    {"core_bus_alarm", "gauge", "1 while the core's journal has this alarm.", NULL, put_bus_alarms, COUNTED_CORE},
    {"core_problem", "gauge", "1 while the primary's books have this problem. `admin status` says more.", NULL, put_problems, COUNTED_CORE},
    {"core_rejections_total", "counter", "Orders that the checks or an exchange rejected.", NULL, put_rejections, COUNTED_CORE},
    {"replica_lag_records", "gauge", "How far a replica is behind the primary.", NULL, put_lag, COUNTED_CORE},
    {"replica_in_sync", "gauge", "1 if the primary waits for the replica, which may then take over.", NULL, put_in_sync, COUNTED_CORE},
    {"venue_logged_on", "gauge", "1 if the session with the exchange is up.", NULL, put_logged_on, COUNTED_CORE},
    {"venue_waiting_messages", "gauge", "Orders and cancels that wait for the session or its pace.", NULL, put_waiting, COUNTED_CORE},
    {"feed_source_silent", "gauge", "1 while a source gives no ticks in trading hours.", NULL, put_source_silence, COUNTED_FEED},
    {"feed_source_first_ticks_total", "counter", "Ticks that this source was the first to give.", NULL, put_source_ticks, COUNTED_FEED},
};
/* clang-format on */

/* Gives each role of a kind either to `of_role` or to the field. */
static void put_roles(writer *self, counted_kind kind, const counter_field *field,
                      void (*of_role)(writer *, const role_counters *))
{
    for (size_t i = 0; i < self->survey->count; i++) {
        const watched_process *process = self->survey->processes[i];
        if (process->state != PROCESS_RUNNING && strcmp(self->type, "gauge") == 0)
            continue;
        FOR_EACH_ROLE (role, process) {
            if (role->kind != kind)
                continue;
            set_labels(self, process, role);
            if (field)
                put(self, NULL, NULL, role->values[field->place]);
            else
                of_role(self, role);
        }
    }
}

void exposition_write(FILE *out, const survey *cluster_now)
{
    writer self = {.out = out, .survey = cluster_now};
    json_t *problems = survey_problems(cluster_now);
    begin_family(&self, "healthy", "gauge", "1 if `tickwire top` would show no problem.");
    set_labels(&self, NULL, NULL);
    put(&self, NULL, NULL, problems && json_array_size(problems) == 0);
    json_decref(problems);

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        begin_family(&self, families[i].name, families[i].type, families[i].help);
        if (families[i].of_role)
            put_roles(&self, families[i].kind, NULL, families[i].of_role);
        for (size_t at = 0; families[i].of_process && at < cluster_now->count; at++) {
            set_labels(&self, cluster_now->processes[at], NULL);
            families[i].of_process(&self, cluster_now->processes[at]);
        }
    }
    char name[64];
    for (const counter_field *field = counter_fields; field < counter_fields + counter_field_count; field++) {
        bool counts = field->type == FIELD_COUNTER;
        snprintf(name, sizeof name, "%s_%s%s", section_kind_name((section_kind)field->kind), field->key,
                 counts ? "_total" : "");
        begin_family(&self, name, counts ? "counter" : "gauge", field->help);
        put_roles(&self, field->kind, field, NULL);
    }
}
