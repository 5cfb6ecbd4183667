#include "trade/tools/watch/screen.h"

#include <stdarg.h>
#include <string.h>

#include "trade/metrics/spans.h"

enum { CELL_SIZE = 32, WIDE_COLUMNS = 110, BAR_COLUMNS = 10 };

typedef struct {
    FILE *out;
    const json_t *summary;
    screen_shape shape;
} page;

typedef struct {
    char text[CELL_SIZE];
} cell;

PRINTF_LIKE(3, 4) static void put(const page *self, screen_style style, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (self->shape.has_styles)
        fputc((int)style, self->out);
    for (const char *at = text; *at; at++)
        fputc((unsigned char)*at < ' ' || *at == 0x7f ? '?' : *at, self->out);
}

static void end_line(const page *self)
{
    fputc('\n', self->out);
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* At most 7 columns, up to a million million. */
static cell count_cell(double count)
{
    cell out;
    if (count < 1e7)
        snprintf(out.text, sizeof out.text, count < 100 && count != (int)count ? "%.1f" : "%.0f", count);
    else
        snprintf(out.text, sizeof out.text, "%.1f%c", count / (count < 1e9 ? 1e6 : 1e9), count < 1e9 ? 'M' : 'G');
    return out;
}

static cell count_of(const json_t *object, const char *key)
{
    return count_cell(number_of(object, key));
}

static cell rate_of(const json_t *role, const char *key)
{
    return count_of(json_object_get(role, "per_second"), key);
}

static cell duration_of(const json_t *span, const char *key)
{
    static const char *const units[] = {"ns", "us", "ms", "s "};
    cell out = {"-"};
    double value = number_of(span, key);
    size_t unit = 0;
    for (; value >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    if (json_is_number(json_object_get(span, key)))
        snprintf(out.text, sizeof out.text, "%.*f %s",
                 unit == 0 || value >= 100 ? 0
                 : value >= 10             ? 1
                                           : 2,
                 value, units[unit]);
    return out;
}

static cell age_of(const page *self, const json_t *process)
{
    cell out;
    long seconds = (long)(number_of(self->summary, "time_s") - number_of(process, "started_s"));
    if (seconds < 3600)
        snprintf(out.text, sizeof out.text, "%ldm%02lds", MAX(seconds, 0) / 60, MAX(seconds, 0) % 60);
    else if (seconds < 86400)
        snprintf(out.text, sizeof out.text, "%ldh%02ldm", seconds / 3600, seconds / 60 % 60);
    else
        snprintf(out.text, sizeof out.text, "%ldd%02ldh", seconds / 86400, seconds / 3600 % 24);
    return out;
}

static void put_title(const page *self)
{
    const json_t *problems = json_object_get(self->summary, "problems");
    size_t count = json_array_size(problems), shown = count > self->shape.problems ? self->shape.problems : count;
    char clock[16] = "", verdict[CELL_SIZE] = "healthy", name[512];
    struct tm local;
    time_t now = (time_t)number_of(self->summary, "time_s");
    strftime(clock, sizeof clock, "%H:%M:%S", localtime_r(&now, &local));
    if (count)
        snprintf(verdict, sizeof verdict, "%zu problem%s", count, count == 1 ? "" : "s");
    snprintf(name, sizeof name, "%s  %s", text_of(self->summary, "cluster"), text_of(self->summary, "file"));
    int room = MAX(self->shape.columns - (int)strlen(verdict) - 13, 0), length = MIN((int)strlen(name), room);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    put(self, STYLE_TITLE, " %-*.*s %s ", room, length, name, clock);
    put(self, count ? STYLE_BAD : STYLE_GOOD, " %s", verdict);
    end_line(self);
    for (size_t i = 0; i < shown; i++) {
        put(self, STYLE_BAD, " ! %s", json_string_value(json_array_get(problems, i)));
        if (i + 1 == shown && shown < count)
            put(self, STYLE_BAD, ", and %zu more", count - shown);
        end_line(self);
    }
}

static void put_totals(const page *self)
{
    static const struct {
        const char *key, *label;
        bool is_trouble;
    } columns[] = {{"ticks", "ticks", false}, {"orders", "orders", false},    {"cancels", "cancels", false},
                   {"fills", "fills", false}, {"rejected", "rejected", true}, {"feed_gaps", "feed gaps", true},
                   {"alarms", "alarms", true}};
    put(self, STYLE_HEADING, " %-8s", "FLOW");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        put(self, STYLE_HEADING, "%10s", columns[i].label);
    end_line(self);
    for (int row = 0; row < 2; row++) {
        const json_t *values = json_object_get(self->summary, row ? "totals" : "per_second");
        put(self, STYLE_PLAIN, " %-8s", row ? "in all" : "a second");
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            bool warns = columns[i].is_trouble && number_of(values, columns[i].key) > 0;
            put(self,
                warns ? STYLE_WARNING
                : row ? STYLE_PLAIN
                      : STYLE_STRONG,
                "%10s", count_of(values, columns[i].key).text);
        }
        end_line(self);
    }
}

/* The commonest reason first. */
static void put_rejections(const page *self)
{
    json_t *left = json_copy(json_object_get(self->summary, "rejections"));
    for (bool is_first = true; json_object_size(left) > 0; is_first = false) {
        const char *most = NULL;
        for (void *at = json_object_iter(left); at; at = json_object_iter_next(left, at))
            if (!most || json_number_value(json_object_iter_value(at)) > number_of(left, most))
                most = json_object_iter_key(at);
        put(self, STYLE_PLAIN, "%s%s ", is_first ? " rejected for: " : ", ", most);
        put(self, STYLE_WARNING, "%s", count_of(left, most).text);
        json_object_del(left, most);
        if (json_object_size(left) == 0)
            end_line(self);
    }
    json_decref(left);
}

/* Among the processes that are running. */
static const json_t *find_role(const page *self, bool (*is_wanted)(const json_t *role, const char *name),
                               const char *name)
{
    const json_t *processes = json_object_get(self->summary, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i), *roles = json_object_get(process, "roles");
        for (size_t j = 0; strcmp(text_of(process, "state"), "running") == 0 && j < json_array_size(roles); j++)
            if (is_wanted(json_array_get(roles, j), name))
                return json_array_get(roles, j);
    }
    return NULL;
}

static const json_t *replica_of(const json_t *core, const char *name)
{
    const json_t *replicas = json_object_get(core, "replicas");
    for (size_t i = 0; i < json_array_size(replicas); i++)
        if (strcmp(text_of(json_array_get(replicas, i), "name"), name) == 0)
            return json_array_get(replicas, i);
    return NULL;
}

static bool leads(const json_t *role, const char *name)
{
    return replica_of(role, name) != NULL;
}

static bool has_text(const json_t *role, const char *key)
{
    return text_of(role, key)[0];
}

static void put_last_alarm(const page *self)
{
    const json_t *core = find_role(self, has_text, "last_alarm");
    if (!core)
        return;
    const char *text = text_of(core, "last_alarm");
    int room = MAX(self->shape.columns - 14, 20);
    for (const char *label = "last alarm:"; *text; label = "") {
        int length = (int)strlen(text);
        const char *space = length > room ? memrchr(text, ' ', (size_t)room + 1) : NULL;
        length = space ? (int)(space - text) : length;
        put(self, STYLE_PLAIN, " %-12s", label);
        put(self, STYLE_WARNING, "%.*s", length, text);
        end_line(self);
        text += length + (space != NULL);
    }
}

static const json_t *span_of(const page *self, const char *table, size_t span)
{
    const json_t *spans = json_object_get(self->summary, table);
    return json_object_get(span < LATENCY_HOPS ? json_object_get(spans, "hops") : spans, latency_spans[span].key);
}

static void put_latency(const page *self)
{
    static const char *const labels[LATENCY_SPANS] = {"feed > strategy", "strategy decides", "strategy > front",
                                                      "front > core",    "core > gateway",   "gateway > socket",
                                                      "socket write",    "order path",       "tick to order"};
    static const char bar[] = "##########";
    bool is_wide = self->shape.columns >= WIDE_COLUMNS;
    char title[CELL_SIZE];
    double longest = 1, window_s = number_of(self->summary, "window_s");
    snprintf(title, sizeof title, "LATENCY, last %.*f s", window_s < 0.95, window_s);
    put(self, STYLE_HEADING, " %-*s%9s%9s%9s%9s%9s  %-*s", 21, title, "p50", "p99", "p99.9", "max", "samples",
        is_wide ? BAR_COLUMNS : 0, "hop's p50");
    if (is_wide)
        put(self, STYLE_HEADING, "%13s%9s%9s", "ever: p50", "p99", "max");
    end_line(self);
    for (size_t i = 0; i < LATENCY_HOPS; i++)
        longest = MAX(longest, number_of(span_of(self, "latency_ns", i), "p50"));
    for (size_t i = 0; i < LATENCY_SPANS; i++) {
        const json_t *span = span_of(self, "latency_ns", i), *ever = span_of(self, "latency_since_start_ns", i);
        screen_style style = i < LATENCY_HOPS ? STYLE_PLAIN : STYLE_STRONG;
        int length = i < LATENCY_HOPS ? (int)(number_of(span, "p50") / longest * BAR_COLUMNS + 0.999) : 0;
        put(self, style, " %-21s%9s%9s%9s%9s%9s", labels[i], duration_of(span, "p50").text,
            duration_of(span, "p99").text, duration_of(span, "p99_9").text, duration_of(span, "max").text,
            count_of(span, "samples").text);
        if (length > 0 || is_wide)
            put(self, STYLE_BAR, "  %-*.*s", is_wide ? BAR_COLUMNS : 0, length, bar);
        if (is_wide)
            put(self, style, "%13s%9s%9s", duration_of(ever, "p50").text, duration_of(ever, "p99").text,
                duration_of(ever, "max").text);
        end_line(self);
    }
}

/* A replica's lag is the primary's to say, so it is known while the replica is frozen or down. */
static void put_lag(const page *self, const char *name)
{
    const json_t *replica = replica_of(find_role(self, leads, name), name);
    if (replica)
        put(self, is_set(replica, "in_sync") ? STYLE_PLAIN : STYLE_BAD, ", lag %s%s", count_of(replica, "lag").text,
            is_set(replica, "in_sync") ? "" : ", not in sync");
}

static void put_core(const page *self, const json_t *role)
{
    bool serves = is_set(role, "serving");
    put(self, serves ? STYLE_STRONG : STYLE_PLAIN, "%s", text_of(role, "state"));
    put(self, STYLE_PLAIN, " of %s, epoch %s", count_of(role, "partition").text, count_of(role, "epoch").text);
    if (serves)
        put(self, STYLE_PLAIN, ", %s working", count_of(role, "working_orders").text);
    else
        put_lag(self, text_of(role, "name"));
    if (self->shape.columns >= WIDE_COLUMNS)
        put(self, STYLE_PLAIN, ", %s records/s, %s not on disk", rate_of(role, "committed_records").text,
            count_cell(MAX(number_of(role, "committed_records") - number_of(role, "archived_records"), 0)).text);
}

static void put_trouble(const page *self, const json_t *role, const char *key, const char *label)
{
    if (number_of(role, key) > 0)
        put(self, STYLE_WARNING, ", %s %s", count_of(role, key).text, label);
}

static void put_activity(const page *self, const json_t *role)
{
    const char *kind = text_of(role, "kind");
    if (strcmp(kind, "core") == 0)
        put_core(self, role);
    else if (strcmp(kind, "strategy") == 0)
        put(self, STYLE_PLAIN, "%s requests/s", rate_of(role, "requests").text);
    else if (strcmp(kind, "front") == 0)
        put(self, STYLE_PLAIN, "%s logged in", count_of(role, "strategies").text);
    else if (strcmp(kind, "gateway") == 0)
        put(self, STYLE_PLAIN, "%s out/s, %s in/s", rate_of(role, "sent_messages").text,
            rate_of(role, "received_messages").text);
    else if (strcmp(kind, "feed") == 0)
        put(self, STYLE_PLAIN, "%s ticks/s", rate_of(role, "ticks").text);
    else
        put(self, STYLE_PLAIN, "%s orders/s", rate_of(role, "orders").text);
    put_trouble(self, role, "feed_gaps", "gaps");
    put_trouble(self, role, "lost_ticks", "ticks lost");
    put_trouble(self, role, "bad_ticks", "unreadable");
    put_trouble(self, role, "refused_logins", "refused");
    put_trouble(self, role, "slow_clients", "too slow");
    put_trouble(self, role, "duplicates", "doubled");
}

static void put_process(const page *self, const json_t *process, int name_columns)
{
    const json_t *roles = json_object_get(process, "roles");
    const char *state = text_of(process, "state");
    bool runs = strcmp(state, "running") == 0;
    put(self, STYLE_PLAIN, " %-*s ", name_columns, text_of(process, "name"));
    put(self, runs ? STYLE_GOOD : strcmp(state, "starting") == 0 ? STYLE_WARNING : STYLE_BAD, "%-8s", state);
    if (strcmp(state, "down") != 0 || json_array_size(roles) > 0)
        put(self, STYLE_PLAIN, "%7s", strcmp(state, "down") == 0 ? "" : age_of(self, process).text);
    for (size_t i = 0; i < json_array_size(roles); i++) {
        const json_t *role = json_array_get(roles, i);
        if (i > 0) {
            end_line(self);
            put(self, STYLE_PLAIN, "%*s", name_columns + 17, "");
        }
        put(self, STYLE_PLAIN, "  %-9s", text_of(role, "kind"));
        if (runs) {
            put_activity(self, role);
            continue;
        }
        put(self, STYLE_PLAIN, "silent");
        if (strcmp(text_of(role, "kind"), "core") == 0)
            put_lag(self, text_of(role, "name"));
    }
    end_line(self);
}

static bool has_core(const json_t *process)
{
    const json_t *roles = json_object_get(process, "roles");
    for (size_t i = 0; i < json_array_size(roles); i++)
        if (strcmp(text_of(json_array_get(roles, i), "kind"), "core") == 0)
            return true;
    return false;
}

/* The cores come first, so that a small screen has them. */
static void put_processes(const page *self)
{
    const json_t *processes = json_object_get(self->summary, "processes");
    int name_columns = 9;
    for (size_t i = 0; i < json_array_size(processes); i++)
        name_columns = MAX(name_columns, (int)strlen(text_of(json_array_get(processes, i), "name")));
    put(self, STYLE_HEADING, " %-*s %-8s%7s  %s", name_columns, "PROCESS", "state", "up", "role");
    end_line(self);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < json_array_size(processes); i++)
            if (has_core(json_array_get(processes, i)) == (pass == 0))
                put_process(self, json_array_get(processes, i), name_columns);
}

void screen_write(FILE *out, const json_t *summary, screen_shape shape)
{
    page self = {out, summary, shape};
    put_title(&self);
    end_line(&self);
    put_totals(&self);
    put_rejections(&self);
    put_last_alarm(&self);
    end_line(&self);
    put_latency(&self);
    end_line(&self);
    put_processes(&self);
}
