/* The whole cluster's status, as text and as JSON. */
#include <inttypes.h>

#include "base/error.h"
#include "base/text/json.h"
#include "bus/bus.h"
#include "trade/market/instruments.h"
#include "trade/state/partition/findings_text.h"
#include "trade/tools/admin/differences.h"

enum { DIFFERENCES_SHOWN = 20 };

static const char *role_of(const console_core *each)
{
    return !each->has_answered                   ? "down"
           : each->status.role > BUS_ROLE_HALTED ? "unknown"
                                                 : bus_role_name((bus_role)each->status.role);
}

/* As the primary sees it, or -1. */
static int64_t lag_of(const console *self, const console_core *each, bool *in_sync)
{
    const console_core *primary = console_primary(self, (uint32_t)each->section->head.partition);
    *in_sync = each == primary;
    for (uint32_t i = 0; primary && i < MIN(primary->status.member_count, BUS_MEMBERS_MAX); i++)
        if (strncmp(primary->status.members[i].name, each->section->head.name, BUS_NAME_MAX) == 0) {
            *in_sync = primary->status.members[i].in_sync;
            return (int64_t)primary->status.members[i].lag;
        }
    return each == primary ? 0 : -1;
}

static const char *trading_state(const console_core *primary)
{
    return !primary                                              ? "no primary"
           : recovery_holds_trading(&primary->status.recovery)   ? "recovering"
           : primary->status.halted                              ? "halted"
           : primary->status.close_only && !primary->status.full ? "close-only"
           : primary->status.full                                ? "journal full"
                                                                 : "trading";
}

/* A primary that stops answering meanwhile counts as down. */
static int compare_partition(console *self, uint32_t partition, const reference_files *files, json_t *sentences)
{
    logged_reference log;
    differences found = {0};
    int result = logged_fetch(&log, self, partition);
    if (result == 0 && differences_find(&found, files, &log, false) < 0)
        json_array_append_new(sentences, json_text(error_text()));
    json_array_extend(sentences, found.sentences);
    if (result == 0 && files->settings.day_source == DAYS_BY_WALL && files->instruments.unknown_fees[0])
        json_array_append_new(sentences, json_text(files->instruments.unknown_fees));
    if (result == -EAGAIN && console_primary(self, partition))
        json_array_append_new(sentences, json_text(error_text()));
    differences_free(&found);
    logged_free(&log);
    return result == -EAGAIN ? 0 : result;
}

int console_compare_files(console *self)
{
    reference_files files;
    json_t *unread = reference_load(&files, self->cluster) < 0 ? json_text(error_text()) : NULL;
    json_decref(self->differences);
    self->differences = json_array();
    int result = 0;
    for (uint32_t partition = 0; partition < self->cluster->partitions && result == 0; partition++) {
        json_t *sentences = json_array();
        json_array_append_new(self->differences, sentences);
        if (unread)
            json_array_append(sentences, unread);
        else if (console_primary(self, partition))
            result = compare_partition(self, partition, &files, sentences);
    }
    json_decref(unread);
    reference_free(&files);
    return result;
}

static json_t *differences_of(const console *self, uint32_t partition)
{
    return json_array_get(self->differences, partition);
}

/* The problem's sentence, or NULL. */
static const char *problem_of(const console *self, uint32_t partition, problem_id problem)
{
    const console_core *primary = console_primary(self, partition);
    if (problem == PROBLEM_FILES && json_array_size(differences_of(self, partition)) > 0)
        return "the files and the log disagree, and the log is what holds: mend the files, or run 'tickwire admin "
               "apply'";
    for (const console_core *each = self->cores; problem == PROBLEM_HISTORY && each < self->cores + self->count; each++)
        if (each->section->head.partition == partition && each->has_answered && each->status.problems.texts[problem][0])
            return each->status.problems.texts[problem];
    const json_t *risk = json_array_get(self->risks, partition);
    if (problem == PROBLEM_MARGIN_CALL && json_is_object(risk))
        return json_string_value(json_object_get(risk, "margin_call"));
    return primary && primary->status.problems.texts[problem][0] ? primary->status.problems.texts[problem] : NULL;
}

/* "warnings" or "accounts". */
static json_t *risk_list_of(const console *self, uint32_t partition, const char *name)
{
    return json_object_get(json_array_get(self->risks, partition), name);
}

static void print_problems(const console *self, uint32_t partition, FILE *out)
{
    const json_t *sentences = differences_of(self, partition);
    for (problem_id problem = 0; problem < PROBLEM_COUNT; problem++) {
        if (problem_of(self, partition, problem))
            fprintf(out, "  problem: %s\n", problem_of(self, partition, problem));
        for (size_t i = 0; problem == PROBLEM_FILES && i < MIN(json_array_size(sentences), DIFFERENCES_SHOWN); i++)
            fprintf(out, "    %s\n", json_string_value(json_array_get(sentences, i)));
        if (problem == PROBLEM_FILES && json_array_size(sentences) > DIFFERENCES_SHOWN)
            fprintf(out, "    and %zu more, which 'tickwire admin apply --dry-run' lists\n",
                    json_array_size(sentences) - DIFFERENCES_SHOWN);
    }
    const json_t *warnings = risk_list_of(self, partition, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        fprintf(out, "  %s\n", json_string_value(json_object_get(json_array_get(warnings, i), "message")));
}

static void add_problems(const console *self, uint32_t partition, json_t *object)
{
    json_t *problems = json_array(), *sentences = differences_of(self, partition);
    for (problem_id problem = 0; problem < PROBLEM_COUNT; problem++)
        if (problem_of(self, partition, problem))
            json_array_append_new(problems, json_pack("{ss so}", "problem", problem_name(problem), "message",
                                                      json_text(problem_of(self, partition, problem))));
    json_t *warnings = risk_list_of(self, partition, "warnings"), *accounts = risk_list_of(self, partition, "accounts");
    json_object_set_new(object, "problems", problems);
    json_object_set_new(object, "warnings", warnings ? json_incref(warnings) : json_array());
    json_object_set_new(object, "accounts_at_risk", accounts ? json_incref(accounts) : json_array());
    json_object_set_new(object, "differences", sentences ? json_incref(sentences) : json_array());
}

/* What to do about the first thing that keeps a partition from trading safely, or NULL. */
static const char *outage_remedy(const console *self, uint32_t partition)
{
    const console_core *primary = console_primary(self, partition);
    if (!primary)
        return "no core is the primary: start those that are down, and read the logs of the others";
    if (recovery_holds_trading(&primary->status.recovery))
        return "a recovery is not over: 'tickwire recover' says what it waits for";
    if (primary->status.full)
        return "the journal is full: make room on the core's disk";
    if (!console_is_whole(self, partition))
        return "a core is down or behind: start it, and it catches up";
    for (const console_core *each = self->cores; each < self->cores + self->count; each++)
        if (each->section->head.partition == partition && each->status.bus_alarms)
            return "the log has an alarm: that core's own log gives the cause";
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (primary->status.venues[i].exists && !primary->status.venues[i].logged_on)
            return primary->status.gateways ? "an exchange is not logged on: if that lasts, read the gateway's log"
                                            : "no gateway is running: start one";
    if (primary->status.close_only)
        return "trading is close-only: 'tickwire admin resume' takes opens again";
    return primary->status.halted ? "trading is halted: 'tickwire admin resume' takes orders again" : NULL;
}

bool console_is_healthy(const console *self)
{
    for (uint32_t partition = 0; partition < self->cluster->partitions; partition++) {
        if (outage_remedy(self, partition))
            return false;
        for (problem_id problem = 0; problem < PROBLEM_COUNT; problem++)
            if (problem_of(self, partition, problem))
                return false;
    }
    return true;
}

static void print_core(const console *self, const console_core *each, FILE *out)
{
    bool in_sync;
    int64_t lag = lag_of(self, each, &in_sync);
    const admin_status_frame *status = &each->status;
    fprintf(out, "  %-16s %-9s", each->section->head.name, role_of(each));
    if (each->has_answered)
        fprintf(out, " epoch %-4u committed %-10" PRIu64 " on disk %-10" PRIu64, status->epoch, status->commit,
                status->archived);
    if (lag >= 0)
        fprintf(out, " lag %-6" PRId64 " %s", lag, in_sync ? "in sync" : "not in sync");
    fputc('\n', out);
    for (uint32_t alarm = 1; each->has_answered && alarm <= BUS_ALARM_LAST; alarm *= 2)
        if (status->bus_alarms & alarm)
            fprintf(out, "    alarm: %s\n", bus_alarm_name(alarm));
}

static void print_trading(const admin_status_frame *status, FILE *out)
{
    fprintf(out, "  trading day %u; %u fronts, %u gateways, %u strategies; %u accounts, %u halted\n",
            status->trading_day, status->fronts, status->gateways, status->strategies, status->accounts,
            status->halted_accounts);
    fprintf(out, "  %" PRIu64 " orders, %u working, %" PRIu64 " rejected, %" PRIu64 " cancels, %" PRIu64 " fills\n",
            status->orders, status->working_orders, status->rejected, status->cancels, status->fills);
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (status->venues[i].exists)
            fprintf(out, "  %-6s %-10s %" PRIu64 " sent, %" PRIu64 " received, %" PRIu64 " waiting\n", exchange_name(i),
                    status->venues[i].logged_on ? "logged on" : "down", status->venues[i].sent,
                    status->venues[i].received, status->venues[i].waiting);
    char text[RECOVERY_TEXT_SIZE];
    if (status->halted && status->recovery.outcome != RECOVERY_NONE)
        fprintf(out, "  %s\n", recovery_explain(&status->recovery, text));
    if (status->alarms)
        fprintf(out, "  %" PRIu64 " alarms%s%s\n", status->alarms, status->last_alarm[0] ? ", the last being: " : "",
                status->last_alarm);
}

void console_print_status(const console *self, FILE *out)
{
    for (uint32_t partition = 0; partition < self->cluster->partitions; partition++) {
        const console_core *primary = console_primary(self, partition);
        fprintf(out, "partition %u: %s\n", partition, trading_state(primary));
        for (const console_core *each = self->cores; each < self->cores + self->count; each++)
            if (each->section->head.partition == partition)
                print_core(self, each, out);
        if (primary)
            print_trading(&primary->status, out);
        if (outage_remedy(self, partition))
            fprintf(out, "  problem: %s\n", outage_remedy(self, partition));
        print_problems(self, partition, out);
    }
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *core_json(const console *self, const console_core *each)
{
    bool in_sync;
    int64_t lag = lag_of(self, each, &in_sync);
    json_t *alarms = json_array();
    json_t *object = json_pack("{ss ss sb so? so}", "name", each->section->head.name, "role", role_of(each), "in_sync",
                               in_sync, "lag", lag < 0 ? NULL : json_integer(lag), "alarms", alarms);
    if (!object || !each->has_answered)
        return object;
    set_count(object, "epoch", each->status.epoch);
    set_count(object, "committed", each->status.commit);
    set_count(object, "archived", each->status.archived);
    set_count(object, "snapshot", each->status.snapshot);
    for (uint32_t alarm = 1; alarm <= BUS_ALARM_LAST; alarm *= 2)
        if (each->status.bus_alarms & alarm)
            json_array_append_new(alarms, json_string(bus_alarm_name(alarm)));
    return object;
}

static void add_trading(json_t *object, const admin_status_frame *status)
{
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"epoch", status->epoch},       {"trading_day", status->trading_day},
        {"fronts", status->fronts},     {"gateways", status->gateways},
        {"accounts", status->accounts}, {"halted_accounts", status->halted_accounts},
        {"orders", status->orders},     {"working_orders", status->working_orders},
        {"rejected", status->rejected}, {"cancels", status->cancels},
        {"fills", status->fills},       {"strategies", status->strategies},
        {"alarms", status->alarms},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        set_count(object, counts[i].key, counts[i].value);
    json_object_set_new(object, "last_alarm", status->last_alarm[0] ? json_text(status->last_alarm) : json_null());
    json_object_set_new(object, "recovery", recovery_json(&status->recovery));
    json_t *venues = json_array();
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (status->venues[i].exists)
            json_array_append_new(venues, json_pack("{ss sb sI sI sI}", "exchange", exchange_name(i), "logged_on",
                                                    (int)status->venues[i].logged_on, "sent",
                                                    (json_int_t)status->venues[i].sent, "received",
                                                    (json_int_t)status->venues[i].received, "waiting",
                                                    (json_int_t)status->venues[i].waiting));
    json_object_set_new(object, "venues", venues);
}

json_t *console_status_json(const console *self)
{
    json_t *partitions = json_array();
    for (uint32_t partition = 0; partition < self->cluster->partitions; partition++) {
        const console_core *primary = console_primary(self, partition);
        json_t *cores = json_array();
        for (const console_core *each = self->cores; each < self->cores + self->count; each++)
            if (each->section->head.partition == partition)
                json_array_append_new(cores, core_json(self, each));
        json_t *object = json_pack("{si ss ss? so}", "partition", (int)partition, "state", trading_state(primary),
                                   "primary", primary ? primary->section->head.name : NULL, "cores", cores);
        if (primary)
            add_trading(object, &primary->status);
        add_problems(self, partition, object);
        json_array_append_new(partitions, object);
    }
    return json_pack("{sb so}", "healthy", console_is_healthy(self), "partitions", partitions);
}
