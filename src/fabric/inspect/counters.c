/* How this host's error counters changed since the last run, and the file that remembers them. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "fabric/inspect/checks.h"
#include "fabric/inspect/outputs.h"

enum { STATE_VERSION = 1, STATE_BYTES_MAX = 16 << 20, BOOT_ID_BYTES_MAX = 64, KEY_BYTES = 2 * HOST_NAME_SIZE + 16 };

typedef struct {
    const inspection *inspection;
    findings *found;
    json_t *values; /* by "device/port/counter". One that cannot be read today keeps its last value. */
    char since[32];
    size_t compared, risen, unknown, fresh;
    int failed;
} counter_watch;

static bool is_sound(const json_t *state)
{
    json_t *values = json_object_get(state, "counters");
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        if (!json_is_integer(json_object_iter_value(at)) || json_integer_value(json_object_iter_value(at)) < 0)
            return false;
    return report_number(state, "version") == STATE_VERSION && json_is_object(values);
}

/* Leaves `out` NULL if there is nothing to compare with. */
static int state_load(const char *path, findings *found, json_t **out)
{
    char *text, aside[PATH_MAX];
    size_t size;
    int result = file_read(path, STATE_BYTES_MAX, &text, &size);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    json_t *state = json_loadb(text, size, 0, NULL);
    free(text);
    if (is_sound(state)) {
        *out = state;
        return 0;
    }
    long long version = report_number(state, "version");
    json_decref(state);
    if (version > STATE_VERSION)
        return error_set(-EPROTO, "%s has version %lld, which takes a newer Tickwire", path, version);
    TRY(path_format(aside, "%s.damaged", path));
    if (rename(path, aside) != 0)
        return error_errno("cannot move the damaged %s aside", path);
    findings_add(found, "state_damaged", SEVERITY_WARNING, path, "run the inspection again",
                 "The file is damaged, so changes since the last run are unknown. It is kept as %s.", aside);
    return 0;
}

/* Gives "" if it is unknown. */
static json_t *read_boot_id(const char *root)
{
    char path[PATH_MAX], *text;
    size_t size;
    if (path_format(path, "%s/proc/sys/kernel/random/boot_id", root ? root : "") < 0 ||
        file_read(path, BOOT_ID_BYTES_MAX, &text, &size) < 0)
        return json_string("");
    text[strcspn(text, "\n")] = '\0';
    json_t *id = json_text(text);
    free(text);
    return id;
}

static void report_rise(counter_watch *self, const char *port, const host_counter *counter, json_int_t now,
                        json_int_t last)
{
    char subject[KEY_BYTES + HOST_NAME_SIZE];
    json_int_t rise = now < last ? now : now - last;
    snprintf(subject, sizeof subject, "%s %s", port, counter->name);
    if (rise) {
        self->risen++;
        findings_add(self->found, "counter_rose", SEVERITY_WARNING, subject,
                     "find the cause before trading: 'tickwire doctor' here, 'tickwire fabric check' for the far end",
                     "It %s %lld since %s: %s", now < last ? "was cleared, and then rose by" : "rose by", rise,
                     self->since, counter->meaning);
        self->failed |= json_array_append_new(self->inspection->counters,
                                              json_pack("{so so sI sI}", "port", json_text(port), "counter",
                                                        json_text(counter->name), "value", now, "rise", rise));
    } else if (now < last) {
        findings_add(self->found, "counter_cleared", SEVERITY_INFO, subject, NULL,
                     "It was cleared after %s, so a rise before that is unknown.", self->since);
    }
    if (counter->state == COUNTER_SATURATED)
        findings_add(self->found, "counter_saturated", SEVERITY_WARNING, subject, "clear the counters (perfquery -R)",
                     "It is saturated at %lld, so new errors cannot be seen.", now);
}

static void watch_port(counter_watch *self, const host_port *port)
{
    char name[KEY_BYTES], key[KEY_BYTES];
    size_t unknown = 0;
    snprintf(name, sizeof name, "%s/%d", port->device, port->number);
    for (const host_counter *each = port->counters; each < port->counters + port->counter_count; each++) {
        unknown += each->meaning && each->state == COUNTER_UNAVAILABLE;
        if (!each->meaning || each->state == COUNTER_UNAVAILABLE)
            continue;
        snprintf(key, sizeof key, "%s/%d/%s", port->device, port->number, each->name);
        for (char *at = key; *at; at++) /* a key must be UTF-8 */
            *at = *at & 0x80 ? '?' : *at;
        const json_t *last = json_object_get(self->values, key);
        json_int_t now = (json_int_t)MIN(each->value, (uint64_t)INT64_MAX);
        *(last ? &self->compared : &self->fresh) += 1;
        report_rise(self, name, each, now, last ? json_integer_value(last) : now);
        self->failed |= json_object_set_new(self->values, key, json_integer(now));
    }
    self->unknown += unknown;
    if (unknown)
        findings_add(self->found, "counter_change_unknown", SEVERITY_INFO, name, NULL,
                     "Error counters that cannot be read: %zu. Whether they rose is unknown.", unknown);
}

static int write_state(FILE *out, const json_t *state)
{
    return json_print(out, json_deep_copy(state));
}

static void sum_up(const counter_watch *watch, check_outcome *out)
{
    if (watch->compared)
        outcome_sum_up(out, "risen since %s: %zu of %zu; new: %zu, unreadable: %zu", watch->since, watch->risen,
                       watch->compared, watch->fresh, watch->unknown);
    else
        outcome_sum_up(out, "%s",
                       watch->fresh ? "first reading, kept for the next run" : "no error counter can be read");
    out->is_skipped = !watch->compared && !findings_failed(&out->found);
}

static int compare_and_save(const inspection *self, const char *path, check_outcome *out)
{
    json_t *last = NULL;
    TRY(state_load(path, &out->found, &last));
    json_t *boot = read_boot_id(self->request->host.root);
    counter_watch watch = {self, &out->found, last ? json_incref(json_object_get(last, "counters")) : json_object(),
                           .since = ""};
    report_time(report_number(last, "time_s"), watch.since);
    /* A restart clears the counters, which may since have climbed back to where they were. */
    if (json_string_length(boot) && *report_text(last, "boot_id") &&
        !json_equal(boot, json_object_get(last, "boot_id")))
        for (void *at = json_object_iter(watch.values); at; at = json_object_iter_next(watch.values, at))
            json_integer_set(json_object_iter_value(at), 0);
    json_decref(last);
    for (size_t i = 0; i < host_port_count(self->host); i++)
        watch_port(&watch, host_port_at(self->host, i));
    sum_up(&watch, out);
    json_t *state = json_pack("{si sI so so}", "version", STATE_VERSION, "time_s", (json_int_t)self->time_s, "boot_id",
                              boot, "counters", watch.values);
    int result = watch.failed || !state ? error_set(-ENOMEM, "not enough memory for the counters")
                                        : report_save(state, write_state, path);
    json_decref(state);
    out->is_skipped &= result == 0;
    return result;
}

int inspect_counters(const inspection *self, check_outcome *out)
{
    const char *folder = self->request->state_folder;
    char path[PATH_MAX];
    if (!folder)
        return outcome_skip(out, "give --state");
    TRY(path_format(path, "%s/counters.json", folder));
    TRY(folder_create(folder));
    return compare_and_save(self, path, out);
}
