/* What is wrong with a cluster now, as far as this host can see. */
#include <stdarg.h>
#include <unistd.h>

#include "base/text/json.h"
#include "bus/bus.h"
#include "trade/market/instruments.h"
#include "trade/tools/watch/fields.h"
#include "trade/tools/watch/survey.h"

PRINTF_LIKE(2, 3) static void add(json_t *problems, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(problems, json_text(text));
}

static void check_core(const survey *self, json_t *problems, const role_counters *role)
{
    if (role->values[CORE_ROLE] != BUS_ROLE_PRIMARY && role->values[CORE_ROLE] != BUS_ROLE_BACKUP)
        add(problems, "core %s is %s", role->name, core_state_name(role));
    for (uint32_t alarm = 1; alarm <= BUS_ALARM_LAST; alarm *= 2)
        if (role->values[CORE_BUS_ALARMS] & alarm)
            add(problems, "core %s has the alarm %s", role->name, bus_alarm_name(alarm));
    for (unsigned i = 0; i < COUNTERS_MEMBERS; i++)
        if (role->members[i].name[0] && !role->members[i].in_sync)
            add(problems, "replica %s is not in sync", role->members[i].name);
    if (role->values[CORE_SERVING] && role->values[CORE_HALTED])
        add(problems, "partition %u is halted", role->partition);
    if (role->values[CORE_CLOSE_ONLY])
        add(problems, "partition %u is close-only", role->partition);
    for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
        if (survey_books_problems(self, role) >> problem & 1)
            add(problems, "partition %u has the problem %s: see 'tickwire admin status'", role->partition,
                problem_name(problem));
    if (!role->values[CORE_SERVING])
        return;
    if (role->values[CORE_FULL])
        add(problems, "partition %u refuses new orders, since its journal is full", role->partition);
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (role->venues[i].exists && !role->venues[i].logged_on)
            add(problems, "partition %u is not logged on to %s", role->partition, exchange_name(i));
}

static void check_role(const survey *self, json_t *problems, const role_counters *role)
{
    _Static_assert((int)STRATEGY_CONNECTED == FRONT_CONNECTED && (int)FRONT_CONNECTED == GATEWAY_CONNECTED,
                   "one place");
    for (unsigned i = 0; role->kind == COUNTED_FEED && i < COUNTERS_MEMBERS; i++)
        if (role->sources[i].name[0] && role->sources[i].is_silent)
            add(problems, "source %s gives no ticks in trading hours", role->sources[i].name);
    if (role->kind == COUNTED_CORE)
        check_core(self, problems, role);
    else if (role->kind <= COUNTED_GATEWAY && !role->values[FRONT_CONNECTED])
        add(problems, "%s %s has no primary to talk to", section_kind_name((section_kind)role->kind), role->name);
}

static void check_process(const survey *self, json_t *problems, const watched_process *process)
{
    static const char *const sentences[PROCESS_STATES] = {
        [PROCESS_DOWN] = "is not running on this host",
        [PROCESS_STARTING] = "is starting",
        [PROCESS_FROZEN] = "is frozen",
        [PROCESS_DAMAGED] = "has damaged counters",
    };
    if (process->state != PROCESS_RUNNING)
        add(problems, "process %s %s", process->name,
            process->state == PROCESS_DOWN && process->page ? "has ended" : sentences[process->state]);
    else
        FOR_EACH_ROLE (role, process)
            check_role(self, problems, role);
}

/* With some of its cores on other hosts, there is no telling. */
static bool lacks_primary(const survey *self, uint32_t partition)
{
    unsigned watched = 0;
    for (size_t i = 0; i < self->count; i++) {
        const watched_process *process = self->processes[i];
        FOR_EACH_ROLE (role, process) {
            if (role->kind != COUNTED_CORE || role->partition != partition)
                continue;
            if (process->state == PROCESS_RUNNING && role->values[CORE_SERVING])
                return false;
            watched++;
        }
    }
    return watched >= cluster_count(&self->layout, SECTION_CORE, partition);
}

json_t *survey_problems(const survey *self)
{
    json_t *problems = json_array();
    bool sees_any = false;
    for (size_t i = 0; i < self->count; i++)
        sees_any |= self->processes[i]->is_there;
    if (!sees_any && self->other_user != geteuid())
        add(problems, "the cluster is user %u's: try sudo -u '#%u'", self->other_user, self->other_user);
    if (self->obstacle[0])
        add(problems, "%s", self->obstacle);
    for (uint32_t partition = 0; partition < self->layout.partitions; partition++)
        if (lacks_primary(self, partition))
            add(problems, "partition %u has no primary", partition);
    for (size_t i = 0; i < self->count; i++)
        check_process(self, problems, self->processes[i]);
    return problems;
}
