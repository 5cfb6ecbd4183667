#include "trade/tools/run/drill.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "trade/tools/journal/statement.h"

enum { VICTIMS_MAX = 2, KILLS_PER_PAUSE = 5 };
#define STALL_LIMIT_NS (120 * NS_PER_S)

/* One fault at a time goes through these, and then the cluster is whole again. */
typedef enum { PHASE_WAITING, PHASE_AIMED, PHASE_STRUCK, PHASE_OVER } drill_phase;

typedef struct {
    const drill_options *options;
    drill_result *result;
    random_source random;
    console console;
    drill_phase phase;
    unsigned faults_done;
    uint64_t ticks_seen;
    int64_t act_at_ns, moved_ns;

    bool is_pause;
    child_process *victims[VICTIMS_MAX];
    unsigned victim_count;
    struct {
        uint32_t epoch; /* of a primary that was killed and not yet followed, or 0 */
        int64_t killed_ns;
    } fallen[PARTITIONS_MAX];
} drill;

/* The faults to come share the ticks that are left. If those are few, the replay stands still for some. */
static uint64_t next_stop(drill *self, unsigned kills_left)
{
    uint64_t ticks = self->options->ticks, faults = kills_left + kills_left / KILLS_PER_PAUSE;
    uint64_t share = (ticks - MIN(self->ticks_seen, ticks)) / (faults + 1);
    uint64_t stop = self->ticks_seen + share / 2 + random_below(&self->random, share + 1);
    return kills_left ? MAX(MIN(stop, ticks), 1) : ticks;
}

/* The feed, the exchange and the strategies are the world around the platform, and stay up. */
static bool may_fail(const cluster *layout, const process_section *process)
{
    return !process_has_role(layout, process, SECTION_FEED) && !process_has_role(layout, process, SECTION_EXCHANGE) &&
           !process_has_role(layout, process, SECTION_STRATEGY);
}

int drill_check(const run_plan *plan, unsigned kills)
{
    const cluster *layout = &plan->layout;
    FOR_EACH_OF (core_section, each, layout)
        if (!each->admin)
            return error_set(-EINVAL, "%s:%lld: [core %s] needs 'admin', by which a drill follows its recovery",
                             layout->path, (long long)each->head.line, each->head.name);
    for (section_kind kind = SECTION_FRONT; kind <= SECTION_GATEWAY; kind++)
        FOR_EACH_SECTION (role, layout, kind)
            if (kills == 0 || may_fail(layout, cluster_process_of(layout, role)))
                return 0;
    return error_set(-EINVAL,
                     "%s: no front, core or gateway has a process apart from the feed, exchange and strategies",
                     layout->path);
}

static void aim_at(drill *self, const supervisor *run, const section *role)
{
    child_process *child = role ? supervisor_child_of(run, role) : NULL;
    if (child && may_fail(&run->plan->layout, child->process) && (self->victim_count == 0 || self->victims[0] != child))
        self->victims[self->victim_count++] = child;
}

static const section *any_role(drill *self, const cluster *layout, section_kind kind)
{
    const section *role = cluster_next(layout, kind, NULL);
    for (uint64_t skip = role ? random_below(&self->random, cluster_count(layout, kind, UNSET)) : 0; skip > 0; skip--)
        role = cluster_next(layout, kind, role);
    return role;
}

/* Half of the faults hit a primary. One kill in five takes a front or a gateway along, as a host's death would. */
static void aim(drill *self, const supervisor *run)
{
    static const section_kind others[] = {SECTION_CORE, SECTION_GATEWAY, SECTION_GATEWAY, SECTION_FRONT, SECTION_FRONT};
    const cluster *layout = &run->plan->layout;
    unsigned kills_left = self->options->kills - self->result->kills;
    self->is_pause = self->faults_done % (KILLS_PER_PAUSE + 1) == KILLS_PER_PAUSE / 2;
    self->victim_count = 0;
    while (self->victim_count == 0) {
        if (random_percent(&self->random, 50))
            aim_at(self, run,
                   &console_primary(&self->console, (uint32_t)random_below(&self->random, layout->partitions))
                        ->section->head);
        else
            aim_at(self, run, any_role(self, layout, others[random_below(&self->random, COUNT_OF(others))]));
    }
    if (!self->is_pause && kills_left > 1 && random_percent(&self->random, 20))
        aim_at(self, run, any_role(self, layout, random_percent(&self->random, 50) ? SECTION_FRONT : SECTION_GATEWAY));
}

static void strike(drill *self, const supervisor *run)
{
    for (unsigned i = 0; i < self->victim_count; i++) {
        for (uint32_t partition = 0; partition < run->plan->layout.partitions && !self->is_pause; partition++) {
            const console_core *primary = console_primary(&self->console, partition);
            if (supervisor_child_of(run, &primary->section->head) == self->victims[i]) {
                self->fallen[partition].epoch = primary->status.epoch;
                self->fallen[partition].killed_ns = clock_now_ns();
            }
        }
        supervisor_signal(self->victims[i], self->is_pause ? SIGSTOP : SIGKILL);
    }
    *(self->is_pause ? &self->result->pauses : &self->result->kills) += self->victim_count;
    for (unsigned i = 0; i < self->victim_count && self->options->logs_faults; i++)
        log_line("tick %llu: %s %s", (unsigned long long)self->ticks_seen, self->is_pause ? "pausing" : "killing",
                 self->victims[i]->process->head.name);
}

/* Returns whether all are running again. */
static int revive(drill *self, supervisor *run)
{
    for (; self->victim_count > 0; self->victim_count--) {
        child_process *victim = self->victims[self->victim_count - 1];
        if (self->is_pause)
            supervisor_signal(victim, SIGCONT);
        else if (victim->pid)
            return false;
        else
            TRY(supervisor_restart(run, victim));
    }
    return true;
}

static void time_failovers(drill *self, const supervisor *run)
{
    for (uint32_t partition = 0; partition < run->plan->layout.partitions; partition++) {
        uint32_t fallen = self->fallen[partition].epoch;
        if (fallen && run->progress->first_orders[partition].epoch > fallen) {
            int64_t took_ns = run->progress->first_orders[partition].arrived_ns - self->fallen[partition].killed_ns;
            histogram_add(&self->result->failover_ns, (uint64_t)MAX(took_ns, 0));
            self->fallen[partition].epoch = 0;
        }
    }
}

int drill_cluster_is_whole(console *cores)
{
    const cluster *layout = cores->cluster;
    TRY(console_refresh(cores, MAX(layout->settings->failure_timeout_ns, NS_PER_S)));
    for (uint32_t partition = 0; partition < layout->partitions; partition++) {
        const console_core *primary = console_primary(cores, partition);
        if (!console_is_whole(cores, partition) ||
            primary->status.fronts < cluster_count(layout, SECTION_FRONT, UNSET) ||
            primary->status.gateways < cluster_count(layout, SECTION_GATEWAY, partition))
            return false;
    }
    return true;
}

/*
 * The replay is let go a moment before the blow, so that orders and reports are in flight when it falls. It may end
 * only once the last victim is back too.
 */
static int start_fault(drill *self, supervisor *run)
{
    int whole = drill_cluster_is_whole(&self->console);
    if (whole <= 0)
        return whole;
    unsigned kills_left = self->options->kills - self->result->kills;
    if (kills_left == 0) {
        run->progress->stop_at = 0;
        self->phase = PHASE_OVER;
        return 0;
    }
    aim(self, run);
    self->faults_done++;
    run->progress->stop_at = next_stop(self, kills_left - (self->is_pause ? 0 : self->victim_count));
    self->act_at_ns = clock_now_ns() + 1500 * NS_PER_US + (int64_t)random_below(&self->random, NS_PER_MS);
    self->phase = PHASE_AIMED;
    return 0;
}

/* A pause may be too short to notice or long enough to be replaced. A restart leaves the failover its time. */
static int64_t downtime_ns(drill *self, const cluster *layout)
{
    if (self->is_pause)
        return (int64_t)random_below(&self->random, (uint64_t)(3 * layout->settings->failure_timeout_ns));
    return (int64_t)random_below(&self->random, 60 * NS_PER_MS);
}

static int explain_stall(drill *self)
{
    if (self->phase == PHASE_STRUCK && !self->is_pause)
        return error_set(-ECHILD, "%s has not ended two minutes after it was killed",
                         self->victims[self->victim_count - 1]->process->head.name);
    TRY(console_refresh(&self->console, NS_PER_S));
    console_print_status(&self->console, stderr);
    return error_set(-ECHILD, "the cluster has not recovered from fault %u in two minutes", self->faults_done);
}

static int act(void *context, supervisor *run)
{
    drill *self = context;
    if (!self->console.cluster) {
        TRY(supervisor_prepare_restarts(run));
        TRY(console_open(&self->console, &run->plan->layout, NS_PER_S));
    }
    int64_t now_ns = clock_now_ns();
    if (run->progress->ticks != self->ticks_seen || !self->moved_ns) {
        self->ticks_seen = run->progress->ticks;
        self->moved_ns = now_ns;
    }
    if (now_ns - self->moved_ns > STALL_LIMIT_NS)
        return explain_stall(self);
    time_failovers(self, run);
    if (self->phase == PHASE_WAITING && self->ticks_seen >= run->progress->stop_at)
        return start_fault(self, run);
    if (self->phase == PHASE_AIMED && now_ns >= self->act_at_ns) {
        strike(self, run);
        self->moved_ns = now_ns; /* With few ticks, faults are all the progress that there is. */
        self->act_at_ns = now_ns + downtime_ns(self, &run->plan->layout);
        self->phase = PHASE_STRUCK;
    } else if (self->phase == PHASE_STRUCK && now_ns >= self->act_at_ns) {
        int revived = revive(self, run);
        TRY(revived);
        self->phase = revived ? PHASE_WAITING : PHASE_STRUCK;
    }
    return 0;
}

int drill_replay(const run_plan *plan, const drill_options *options, drill_result *result, run_outcome **out)
{
    drill self = {.options = options, .result = result, .random = {options->seed}};
    int status = run_replay(plan, &(run_actor){&self, next_stop(&self, options->kills), act, NS_PER_MS}, false, out);
    console_close(&self.console);
    return status;
}

static char *statement_text(const run_outcome *outcome)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool failed = !out || statement_print(out, STATEMENT_JSON, outcome->cores, outcome->partition_count) < 0;
    if (out && fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}

bool drill_statements_equal(const run_outcome *a, const run_outcome *b)
{
    char *left = statement_text(a), *right = statement_text(b);
    bool equal = left && right && strcmp(left, right) == 0;
    free(left);
    free(right);
    return equal;
}
