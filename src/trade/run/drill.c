#include "trade/run/drill.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "trade/admin/console.h"
#include "trade/core/statement.h"

enum { VICTIMS_MAX = 2, KILLS_PER_PAUSE = 5 };
#define STALL_LIMIT_NS (120 * NS_PER_S)

/* One fault at a time goes through these, and then the cluster is whole again. */
typedef enum { PHASE_WAITING, PHASE_AIMED, PHASE_STRUCK } drill_phase;

typedef struct {
    const drill_options *options;
    drill_result *result;
    random_source random;
    console console;
    drill_phase phase;
    unsigned faults_done, faults;
    uint64_t next_tick, ticks_seen;
    int64_t act_at_ns, moved_ns;

    bool is_pause;
    child_process *victims[VICTIMS_MAX];
    unsigned victim_count;
    struct {
        uint32_t epoch; /* of a primary that was killed and not yet followed, or 0 */
        int64_t killed_ns;
    } fallen[PARTITIONS_MAX];
} drill;

/* Each fault has an equal share of the ticks, and falls somewhere in the first half of it. */
static void schedule(drill *self)
{
    uint64_t share = self->options->ticks / (self->faults + 1);
    self->next_tick = MAX(self->faults_done * share + share / 2 + random_below(&self->random, share / 2 + 1), 1);
}

static child_process *child_of(const supervisor *run, const section *role)
{
    for (size_t i = 0; i < run->count; i++)
        if (strcmp(run->children[i].process->name, role->process) == 0)
            return &run->children[i];
    return NULL;
}

/* The feed, the exchange and the strategies are the world around the platform, and stay up. */
static bool may_fail(const supervisor *run, const child_process *child)
{
    const cluster *layout = &run->plan->layout;
    return !process_has_role(layout, child->process, SECTION_FEED) &&
           !process_has_role(layout, child->process, SECTION_EXCHANGE) &&
           !process_has_role(layout, child->process, SECTION_STRATEGY);
}

static void aim_at(drill *self, const supervisor *run, const section *role)
{
    child_process *child = role ? child_of(run, role) : NULL;
    if (child && may_fail(run, child) && (self->victim_count == 0 || self->victims[0] != child))
        self->victims[self->victim_count++] = child;
}

static const section *any_role(drill *self, const cluster *layout, section_kind kind)
{
    const section *role = cluster_next(layout, kind, NULL);
    for (uint64_t skip = random_below(&self->random, cluster_count(layout, kind, UNSET)); skip > 0; skip--)
        role = cluster_next(layout, kind, role);
    return role;
}

/* Half of the faults hit a primary. One kill in five takes a front or a gateway along, as a host's death would. */
static int aim(drill *self, const supervisor *run)
{
    static const section_kind others[] = {SECTION_CORE, SECTION_GATEWAY, SECTION_GATEWAY, SECTION_FRONT, SECTION_FRONT};
    const cluster *layout = &run->plan->layout;
    const drill_options *options = self->options;
    unsigned kills_left = options->kills - self->result->kills;
    self->is_pause = !options->primaries_only && self->faults_done % (KILLS_PER_PAUSE + 1) == KILLS_PER_PAUSE / 2;
    self->victim_count = 0;
    for (int tries = 0; self->victim_count == 0 && tries < 1000; tries++) {
        if (options->primaries_only || random_percent(&self->random, 50))
            aim_at(self, run,
                   console_primary(&self->console, (uint32_t)random_below(&self->random, layout->partitions))->section);
        else
            aim_at(self, run, any_role(self, layout, others[random_below(&self->random, COUNT_OF(others))]));
    }
    if (self->victim_count == 0)
        return error_set(-EINVAL,
                         "no front, core or gateway has a process apart from the feed, exchange and strategies");
    if (!options->primaries_only && !self->is_pause && kills_left > 1 && random_percent(&self->random, 20))
        aim_at(self, run, any_role(self, layout, random_percent(&self->random, 50) ? SECTION_FRONT : SECTION_GATEWAY));
    return 0;
}

static void strike(drill *self, const supervisor *run)
{
    for (unsigned i = 0; i < self->victim_count; i++) {
        for (uint32_t partition = 0; partition < run->plan->layout.partitions && !self->is_pause; partition++) {
            const console_core *primary = console_primary(&self->console, partition);
            if (child_of(run, primary->section) == self->victims[i]) {
                self->fallen[partition].epoch = primary->status.epoch;
                self->fallen[partition].killed_ns = clock_now_ns();
            }
        }
        supervisor_signal(self->victims[i], self->is_pause ? SIGSTOP : SIGKILL);
    }
    *(self->is_pause ? &self->result->pauses : &self->result->kills) += self->victim_count;
    for (unsigned i = 0; i < self->victim_count && self->options->logs_faults; i++)
        log_line("tick %llu: %s %s", (unsigned long long)self->ticks_seen, self->is_pause ? "pausing" : "killing",
                 self->victims[i]->process->name);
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
            TRY(supervisor_start(run, victim));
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

static int is_whole(drill *self, const cluster *layout)
{
    TRY(console_refresh(&self->console, 50 * NS_PER_MS));
    for (uint32_t partition = 0; partition < layout->partitions; partition++) {
        const console_core *primary = console_primary(&self->console, partition);
        if (!console_is_whole(&self->console, partition) ||
            primary->status.fronts < cluster_count(layout, SECTION_FRONT, UNSET) ||
            primary->status.gateways < cluster_count(layout, SECTION_GATEWAY, partition))
            return false;
    }
    return true;
}

/* The replay is let go a moment before the blow, so that orders and reports are in flight when it falls. */
static int start_fault(drill *self, supervisor *run)
{
    int whole = is_whole(self, &run->plan->layout);
    if (whole <= 0)
        return whole;
    TRY(aim(self, run));
    self->faults_done++;
    schedule(self);
    bool is_last = !self->is_pause && self->result->kills + self->victim_count >= self->options->kills;
    run->progress->stop_at = is_last ? self->options->ticks : MIN(self->next_tick, self->options->ticks);
    self->act_at_ns = clock_now_ns() + 1500 * NS_PER_US + (int64_t)random_below(&self->random, NS_PER_MS);
    self->phase = PHASE_AIMED;
    return 0;
}

/* A pause may be too short to notice or long enough to be replaced. A restart leaves the failover its time. */
static int64_t downtime_ns(drill *self, const cluster *layout)
{
    if (self->is_pause)
        return (int64_t)random_below(&self->random, (uint64_t)(3 * layout->settings->failure_timeout_ns));
    return self->options->primaries_only ? 100 * NS_PER_MS : (int64_t)random_below(&self->random, 60 * NS_PER_MS);
}

static int act(void *context, supervisor *run)
{
    drill *self = context;
    int64_t now_ns = clock_now_ns();
    if (run->progress->ticks != self->ticks_seen || !self->moved_ns) {
        self->ticks_seen = run->progress->ticks;
        self->moved_ns = now_ns;
    }
    if (now_ns - self->moved_ns > STALL_LIMIT_NS) {
        console_print_status(&self->console, stderr);
        return error_set(-ECHILD, "the cluster has not recovered from fault %u in two minutes", self->faults_done);
    }
    time_failovers(self, run);
    if (self->phase == PHASE_WAITING && self->result->kills >= self->options->kills) {
        run->progress->stop_at = 0;
    } else if (self->phase == PHASE_WAITING && self->ticks_seen >= run->progress->stop_at) {
        return start_fault(self, run);
    } else if (self->phase == PHASE_AIMED && now_ns >= self->act_at_ns) {
        strike(self, run);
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
    self.faults = options->kills + (options->primaries_only ? 0 : options->kills / KILLS_PER_PAUSE + 1);
    schedule(&self);
    *out = NULL;
    int status = console_open(&self.console, &plan->layout, NS_PER_S);
    if (status == 0)
        status = run_replay(plan, &(run_actor){&self, MIN(self.next_tick, options->ticks), act, NS_PER_MS}, false, out);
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
