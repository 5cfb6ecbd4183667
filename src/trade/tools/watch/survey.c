#include "trade/tools/watch/survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/text/json.h"

#define FROZEN_AFTER_NS (3 * NS_PER_S) /* An idle process wakes every second. */
#define CRASH_SHOWN_NS (300 * NS_PER_S)

const char *process_state_name(process_state state)
{
    static const char *const names[PROCESS_STATES] = {"down", "starting", "running", "frozen", "damaged"};
    return names[state];
}

static void make_printable(char *text)
{
    json_t *valid = json_string(text);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f || ((unsigned char)*at > 0x7f && !valid))
            *at = '?';
    json_decref(valid);
}

static watched_process *add_process(survey *self, const char *name)
{
    watched_process *added = self->count < SURVEY_PROCESSES_MAX ? calloc(1, sizeof *added) : NULL;
    if (added) {
        snprintf(added->name, sizeof added->name, "%s", name);
        self->processes[self->count++] = added;
    }
    return added;
}

static void free_process(watched_process *process)
{
    finder_unmap(process->page);
    free(process);
}

static int check_names(const cluster *layout, const text_list *only)
{
    for (size_t i = 0; i < only->count; i++) {
        if (CLUSTER_FIND(process_section, layout, only->items[i]))
            continue;
        nearest guess = {.typed = only->items[i]};
        FOR_EACH_SECTION (each, layout, SECTION_PROCESS)
            nearest_offer(&guess, each->name);
        return error_set(-ENOENT, "%s has no process '%s'; the nearest is '%s'", layout->path, guess.typed, guess.best);
    }
    return 0;
}

static int list_processes(survey *self, const text_list *only)
{
    TRY(check_names(&self->layout, only));
    FOR_EACH_OF (process_section, each, &self->layout) {
        bool is_wanted = only->count == 0;
        for (size_t i = 0; i < only->count; i++)
            is_wanted |= CLUSTER_FIND(process_section, &self->layout, only->items[i]) == each;
        if (!is_wanted)
            continue;
        watched_process *added = add_process(self, each->head.name);
        if (!added)
            return error_set(-ENOMEM, "not enough memory");
        added->process = each;
        FOR_EACH_OF (strategy_section, strategy, &self->layout)
            if (strategy->command && cluster_process_of(&self->layout, &strategy->head) == each)
                added->strategy = strategy;
    }
    return 0;
}

int survey_open(const char *place, const text_list *only, survey **out)
{
    survey *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    struct stat status;
    uint64_t running_id = 0;
    bool is_folder = place && stat(place, &status) == 0 && S_ISDIR(status.st_mode);
    TRY(place ? path_format(self->file, "%s%s", place, is_folder ? "/cluster.ini" : "")
              : survey_locate(self->file, &running_id));
    TRY(cluster_load(self->file, &self->layout));
    const char *name = self->layout.settings->cluster_name;
    snprintf(self->name, sizeof self->name, "%s", name ? name : "tickwire");
    make_printable(self->name);
    cluster_ids_of(&self->layout, &self->ids);
    if (!place && !cluster_ids_have(&self->ids, running_id))
        self->ids.items[0] = running_id; /* The file has been changed since. */
    return list_processes(self, only);
}

void survey_close(survey *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        free_process(self->processes[i]);
    cluster_free(&self->layout);
    free(self);
}

/* A trader knows only its account. One that no command of the cluster file accounts for is added to the list. */
static watched_process *owner_of(survey *self, const counters_page *page)
{
    char own[COUNTERS_NAME_SIZE] = "", name[SURVEY_NAME_SIZE];
    memcpy(own, page->name, sizeof own - 1);
    make_printable(own);
    bool is_trader = !page->cluster_file[0];
    snprintf(name, sizeof name, "%s%s", is_trader ? "strategy:" : "", own);
    for (size_t i = 0; i < self->count; i++) {
        const strategy_section *strategy = self->processes[i]->strategy;
        if (strategy ? is_trader && strcmp(strategy->account, own) == 0 : strcmp(self->processes[i]->name, name) == 0)
            return self->processes[i];
    }
    return is_trader ? add_process(self, name) : NULL;
}

static bool has_started(const counters_page *page)
{
    return page->snapshots[atomic_load(&page->published) % 2].stage != COUNTERS_STARTING;
}

/* Of two that claim one name, the newer one counts once it has started. */
static bool displaces(const watched_process *holder, const counters_page *page)
{
    if (!holder->is_there)
        return true;
    return has_started(page) != has_started(holder->page) ? has_started(page)
                                                          : page->started_ns > holder->address.started_ns;
}

static void take_address(void *context, const page_address *address)
{
    survey *self = context;
    const counters_page *page;
    if (!cluster_ids_have(&self->ids, address->cluster_id))
        return;
    if (address->user != geteuid()) {
        self->other_user = address->user;
        return;
    }
    for (size_t i = 0; i < self->count; i++)
        if (self->processes[i]->page && page_address_equal(&self->processes[i]->address, address))
            return;
    int result = finder_map(address, &page);
    if (result < 0) {
        if (result != -ENOENT)
            snprintf(self->obstacle, sizeof self->obstacle, "pid %d: %s", address->pid, error_text());
        return;
    }
    watched_process *owner = owner_of(self, page);
    if (!owner || !displaces(owner, page)) {
        finder_unmap(page);
        return;
    }
    finder_unmap(owner->page);
    owner->page = page;
    owner->address = *address;
    owner->is_there = true;
    owner->counted_ns = 0;
    owner->now.role_count = 0;
    memset(&owner->latency, 0, sizeof owner->latency);
    if (address->started_ns < self->opened_ns)
        durations_follow(&owner->latency, page, NULL);
}

/* The letter of /proc/PID/stat, or 0 if there is no such process. */
static char kernel_state(pid_t pid)
{
    char path[32], *text, state = 0;
    size_t size;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (file_read(path, 4096, &text, &size) < 0)
        return 0;
    const char *name_end = strrchr(text, ')');
    if (name_end && name_end[1])
        state = name_end[2];
    free(text);
    return state;
}

static process_state judge(const watched_process *process, int64_t alive_ns, int64_t now_ns)
{
    char state = process->is_there ? kernel_state(process->address.pid) : '\0';
    if (!state || state == 'Z' || state == 'X' || process->now.stage == COUNTERS_STOPPED)
        return PROCESS_DOWN;
    if (state == 'T')
        return PROCESS_FROZEN;
    if (process->now.stage == COUNTERS_STARTING)
        return PROCESS_STARTING;
    /* A strategy may wait for as long as it likes, but not in a debugger. */
    bool is_silent = alive_ns == COUNTERS_WAITING ? state == 't' : alive_ns < now_ns - FROZEN_AFTER_NS;
    return is_silent ? PROCESS_FROZEN : PROCESS_RUNNING;
}

static void tidy_roles(watched_process *process)
{
    for (role_counters *role = process->now.roles; role < process->now.roles + process->now.role_count; role++) {
        if (process->strategy)
            snprintf(role->name, sizeof role->name, "%s", process->strategy->head.name);
        make_printable(role->name);
        make_printable(role->last_alarm);
        for (unsigned i = 0; i < COUNTERS_MEMBERS; i++)
            make_printable(role->members[i].name);
    }
}

static void read_process(survey *self, watched_process *process, int64_t now_ns)
{
    for (uint32_t i = 0; i < process->now.role_count; i++)
        memcpy(process->before[i], process->now.roles[i].values, sizeof process->before[i]);
    process->counted_before_ns = process->now.role_count ? process->counted_ns : 0;
    int64_t alive_ns = atomic_load(&process->page->alive_ns);
    bool is_whole = counters_read(process->page, &process->now);
    /* A trader's counters are always fresh. The others' are as old as their last sign of life. */
    process->counted_ns = process->page->cluster_file[0] ? MIN(MAX(alive_ns, 1), now_ns) : now_ns;
    process->state = is_whole ? judge(process, alive_ns, now_ns) : process->is_there ? PROCESS_DAMAGED : PROCESS_DOWN;
    if (process->state != PROCESS_DOWN)
        process->seen_ns = now_ns;
    if (process->now.stage == COUNTERS_STARTING)
        process->now.role_count = 0;
    tidy_roles(process);
    if (!is_whole)
        return;
    process->untimed = atomic_load(&process->page->untimed);
    durations_follow(&process->latency, process->page, &self->fresh);
}

/* A strategy that was started by hand leaves the list when it closes its trader, or a while after it has crashed. */
static bool is_forgotten(const watched_process *process, int64_t now_ns)
{
    return !process->process && process->state == PROCESS_DOWN &&
           (process->now.stage != COUNTERS_RUNNING || now_ns - process->seen_ns > CRASH_SHOWN_NS);
}

int survey_refresh(survey *self)
{
    self->obstacle[0] = '\0';
    self->other_user = geteuid();
    self->opened_ns = self->opened_ns ? self->opened_ns : clock_wall_ns();
    memset(&self->fresh, 0, sizeof self->fresh);
    for (size_t i = 0; i < self->count; i++)
        self->processes[i]->is_there = self->processes[i]->is_there && finder_is_there(&self->processes[i]->address);
    TRY(finder_each(take_address, self));
    int64_t now_ns = clock_now_ns();
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        watched_process *process = self->processes[i];
        if (process->page)
            read_process(self, process, now_ns);
        if (is_forgotten(process, now_ns))
            free_process(process);
        else
            self->processes[kept++] = process;
    }
    self->count = kept;
    survey_compare_files(self);
    return 0;
}

double survey_rate(const watched_process *process, const role_counters *role, unsigned place)
{
    uint64_t before = process->before[role - process->now.roles][place];
    if (!process->counted_before_ns || process->counted_ns <= process->counted_before_ns ||
        role->values[place] < before)
        return 0;
    return (double)(role->values[place] - before) * 1e9 / (double)(process->counted_ns - process->counted_before_ns);
}
