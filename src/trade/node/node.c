#include "trade/node/node.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/tenancy.h"
#include "base/thread.h"
#include "base/warm_code.h"
#include "msg/helper.h"
#include "msg/rdma/control.h"
#include "tickwire/msg.h"
#include "trade/cluster/placement.h"
#include "trade/node/meter.h"
#include "trade/node/network.h"
#include "trade/roles/strategy/launch.h"

enum { NODE_AGENTS_MAX = COUNTERS_ROLES_MAX, IDLE_POLLS_PER_CLOCK_READ = 8, LEADS_AWAITING_TICK = 6 };
#define CHORE_INTERVAL_NS (20 * NS_PER_US)
/* Other work pushes the order path out of the first-level cache, and in a long quiet so do interrupts. */
#define REHEARSE_AFTER_WORK_NS (3 * NS_PER_US)
#define REHEARSE_WHEN_QUIET_NS (100 * NS_PER_US)
/* By then the answers to the last work have come, and the next work is likely to be a tick. */
#define AWAIT_TICK_AFTER_NS (30 * NS_PER_US)
#define LONGEST_SLEEP_NS NS_PER_S
/* Counting delays an order, so it waits for this much idle time, unless it is overdue by one of the limits below. */
#define LULL_NS (100 * NS_PER_US)
#define COUNT_WHEN_IDLE_NS (200 * NS_PER_MS)
#define COUNT_WHEN_BUSY_NS (400 * NS_PER_MS)

typedef enum { VIGIL_IDLE, VIGIL_AWAKE, VIGIL_CROWDED } vigil;

typedef struct {
    agent *agents[NODE_AGENTS_MAX];
    const section *roles[NODE_AGENTS_MAX];
    unsigned count;
    agent *leader; /* the feed, if it is here and live */
    const section *leader_role;
    agent *gateways[PARTITIONS_MAX];
    tw_ctx *ctx;
    int64_t spin_ns;
    bool keeps_hours, is_replay, awaits_tick;
    vigil vigil;
    unsigned told; /* a bit for each vigil that has been logged since the last idle one */
    tenancy core;
    net_stack *net; /* NULL on kernel sockets */
    agent_turn turn;
    int64_t wall_offset_ns, next_chores_ns, rehearsed_ns;
    meter meter;
} node;

static volatile sig_atomic_t stop_asked;

static void ask_to_stop(int signal_number)
{
    (void)signal_number;
    stop_asked = 1;
}

static int blame(const section *role, int result)
{
    const char *kind = section_kind_name(role->kind);
    if (strcmp(role->name, role->process) == 0)
        return result; /* The log line starts with the process's name, which is this role's too. */
    return strcmp(role->name, kind) == 0 ? error_wrap(result, "%s", kind)
                                         : error_wrap(result, "%s %s", kind, role->name);
}

static void read_clock(node *self, bool slept)
{
    agent_turn *turn = &self->turn;
    turn->now_ns = clock_now_ns();
    turn->after_sleep = slept;
    turn->chores = slept || turn->now_ns >= self->next_chores_ns;
    if (turn->chores) {
        self->next_chores_ns = turn->now_ns + CHORE_INTERVAL_NS;
        self->wall_offset_ns = clock_wall_offset_ns();
    }
    turn->wall_ns = turn->now_ns + self->wall_offset_ns;
}

COLD static void tell_hours(node *self, vigil now)
{
    static const char *const sentences[] = {
        [VIGIL_IDLE] = "sleeping when idle: no market is open, or no strategy is logged in",
        [VIGIL_AWAKE] = "staying awake: a market is open, and a strategy is logged in",
        [VIGIL_CROWDED] =
            "another program uses this process's core, so it sleeps when idle, and answers later for that",
    };
    /* A crowded process tries again every so often, which is no news. */
    bool is_news = now == VIGIL_IDLE || !(self->told >> now & 1);
    self->vigil = now;
    self->told = now == VIGIL_IDLE ? 0 : self->told | 1u << now;
    if (is_news && !self->is_replay)
        log_line("%s", sentences[now]);
}

/* Staying awake saves the tens of microseconds that waking takes, and as many again for caches that have gone cold. */
static void keep_hours(node *self)
{
    bool expects_orders = false;
    for (unsigned i = 0; i < self->count; i++)
        expects_orders |= self->agents[i]->expects_orders;
    self->turn.is_awake = expects_orders && tenancy_holds(&self->core, self->turn.now_ns);
    vigil now = self->turn.is_awake ? VIGIL_AWAKE : expects_orders ? VIGIL_CROWDED : VIGIL_IDLE;
    if (UNLIKELY(now != self->vigil))
        tell_hours(self, now);
}

static bool all_finished(const node *self)
{
    for (unsigned i = 0; i < self->count; i++)
        if (!self->agents[i]->finished)
            return false;
    return true;
}

static void sleep_until_work(node *self, int64_t busy_at_ns)
{
    waiter wait;
    wait.count = 0;
    wait.deadline_ns = self->turn.now_ns + LONGEST_SLEEP_NS;
    if (busy_at_ns >= self->meter.begun_ns || self->meter.is_counting)
        waiter_wake_by(&wait, self->meter.due_ns);
    for (unsigned i = 0; i < self->count; i++)
        self->agents[i]->prepare_wait(self->agents[i], &self->turn, &wait);
    waiter_add(&wait, tw_fd(self->ctx), POLLIN);
    bool is_armed = wait.deadline_ns > clock_now_ns() && tw_arm(self->ctx) == 0;
    if (self->net)
        net_arm(self->net, &wait);
    int64_t duration_ns = wait.deadline_ns - clock_now_ns();
    if (duration_ns <= 0 || !is_armed) {
        sched_yield();
        return;
    }
    /* A signal between the test of stop_asked and ppoll would be slept through, so ppoll itself unblocks them. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    struct timespec duration = clock_timespec(duration_ns);
    if (!stop_asked)
        ppoll(wait.fds, wait.count, &duration, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A tick waits while the other agents are polled, so the feed has more turns when they have nothing to do. */
static int lead(node *self)
{
    int work = 0;
    for (int left = self->awaits_tick ? LEADS_AWAITING_TICK : 1; left > 0 && !work; left--)
        work = self->leader->lead(self->leader, &self->turn);
    return work;
}

static int poll_agents(node *self)
{
    int work = self->leader ? lead(self) : 0;
    if (UNLIKELY(work < 0))
        return blame(self->leader_role, work);
    for (unsigned i = 0; i < self->count; i++) {
        int result = self->agents[i]->poll(self->agents[i], &self->turn);
        if (UNLIKELY(result < 0))
            return blame(self->roles[i], result);
        work |= result;
    }
    if (UNLIKELY(self->turn.chores) && self->net)
        TRY(net_chores(self->net, self->turn.now_ns));
    return work;
}

static void rehearse_if_due(node *self, int64_t busy_at_ns)
{
    bool is_after_work = busy_at_ns > self->rehearsed_ns;
    if (self->turn.now_ns - self->rehearsed_ns < (is_after_work ? REHEARSE_AFTER_WORK_NS : REHEARSE_WHEN_QUIET_NS))
        return;
    self->rehearsed_ns = self->turn.now_ns;
    if (self->net)
        net_warm(self->net, self->turn.now_ns);
    trace_warm(self->meter.file.trace);
    if (!is_after_work)
        warm_code();
    for (unsigned i = 0; i < self->count; i++)
        if (self->agents[i]->rehearse)
            self->agents[i]->rehearse(self->agents[i], &self->turn);
}

static void count_if_late(node *self, int64_t late_ns)
{
    if (UNLIKELY(self->turn.now_ns - late_ns >= self->meter.due_ns))
        meter_step(&self->meter, self->agents, self->count, self->turn.now_ns);
}

static int loop(node *self)
{
    read_clock(self, true);
    int64_t busy_at_ns = self->turn.now_ns;
    for (unsigned idle_polls = 0; !stop_asked;) {
        int work = poll_agents(self);
        TRY(work);
        self->awaits_tick = !work && self->leader && self->turn.now_ns - busy_at_ns >= AWAIT_TICK_AFTER_NS;
        if (work) {
            read_clock(self, false);
            busy_at_ns = self->turn.now_ns;
            count_if_late(self, COUNT_WHEN_BUSY_NS);
            continue;
        }
        if (self->turn.chores && self->keeps_hours)
            keep_hours(self);
        bool tired = !self->turn.is_awake && self->turn.now_ns - busy_at_ns >= self->spin_ns;
        if (self->turn.chores && all_finished(self))
            break;
        /* Run the chores once more before sleeping: the last work may have left one, which would wake nobody. */
        if (tired && !self->turn.chores) {
            self->turn.chores = true;
            continue;
        }
        count_if_late(self, tired || self->turn.now_ns - busy_at_ns >= LULL_NS ? 0 : COUNT_WHEN_IDLE_NS);
        if (tired)
            sleep_until_work(self, busy_at_ns);
        else
            rehearse_if_due(self, busy_at_ns);
        if (tired || self->awaits_tick || ++idle_polls % IDLE_POLLS_PER_CLOCK_READ == 0)
            read_clock(self, tired);
        else
            self->turn.chores = self->turn.after_sleep = false;
    }
    return 0;
}

static int open_live_or_replay(const agent_setup *setup, agent **out)
{
    return cluster_is_live(setup->cluster) ? live_agent_open(setup, out) : replay_agent_open(setup, out);
}

static int open_paper_or_replayed(const agent_setup *setup, agent **out)
{
    return cluster_is_live(setup->cluster) ? paper_agent_open(setup, out) : exchange_agent_open(setup, out);
}

static int open_agents(node *self, agent_setup *setup)
{
    static agent_open *const openers[SECTION_ROLES] = {
        [SECTION_STRATEGY] = strategy_agent_open, [SECTION_FRONT] = front_agent_open,
        [SECTION_CORE] = core_agent_open,         [SECTION_GATEWAY] = gateway_agent_open,
        [SECTION_FEED] = open_live_or_replay,     [SECTION_EXCHANGE] = open_paper_or_replayed,
        [SECTION_HISTORY] = history_agent_open,
    };
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        FOR_EACH_SECTION (role, setup->cluster, kind) {
            if (cluster_process_of(setup->cluster, role) != setup->process)
                continue;
            if (self->count == NODE_AGENTS_MAX)
                return error_set(-E2BIG, "a process runs at most %d roles", NODE_AGENTS_MAX);
            setup->role = self->roles[self->count] = role;
            setup->gateway = &self->gateways[role->partition];
            int result = openers[kind](setup, &self->agents[self->count]);
            if (kind == SECTION_GATEWAY)
                *setup->gateway = self->agents[self->count];
            if (result == 0 && self->agents[self->count]->lead) {
                self->leader = self->agents[self->count];
                self->leader_role = role;
            }
            self->count += self->agents[self->count] != NULL;
            if (result < 0)
                return blame(role, result);
        }
    return self->count ? 0 : error_set(-EINVAL, "no role is placed in process %s", setup->process->head.name);
}

static int close_agents(node *self, int result)
{
    saved_error first = error_save(MIN(result, 0));
    for (unsigned i = 0; i < self->count; i++) {
        int closed = self->agents[i]->close(self->agents[i]);
        if (closed < 0 && first.code == 0)
            first = error_save(blame(self->roles[i], closed));
    }
    tw_destroy(self->ctx);
    network_close(self->net);
    meter_close(&self->meter);
    tenancy_close(&self->core);
    return error_restore(&first);
}

int node_run(const cluster *layout, const process_section *process, struct replay_progress *progress)
{
    int spare_cores[CPU_SETSIZE], allowed = cpu_allowed(spare_cores, CPU_SETSIZE);
    agent_setup setup = {.cluster = layout,
                         .process = process,
                         .progress = progress,
                         .spare_cores = spare_cores,
                         .spare_core_count = cluster_spare_cores(layout, spare_cores, (unsigned)MAX(allowed, 0))};
    control_confine(setup.spare_cores, setup.spare_core_count);
    if (process->cpu != UNSET)
        TRY(cpu_pin((int)process->cpu));
    FOR_EACH_OF (strategy_section, strategy, layout)
        if (strategy->command && cluster_process_of(layout, &strategy->head) == process)
            return blame(&strategy->head, strategy_exec(layout, strategy));

    struct sigaction stop = {.sa_handler = ask_to_stop}, before;
    sigaction(SIGTERM, &stop, NULL);
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    log_set_name(process->head.name);
    prctl(PR_SET_TIMERSLACK, 1000);

    bool spins = process->wait == WAITING_SPIN;
    node self = {.spin_ns = process->spin_ns, .is_replay = cluster_replays(layout), .turn.is_awake = spins};
    TRY(tw_open(spins ? "connect_timeout=forever&wait=spin" : "connect_timeout=forever", &self.ctx));
    setup.ctx = self.ctx;
    tenancy_open(&self.core, process->takes_turns ? UNSET : (int)process->cpu);
    self.keeps_hours =
        !self.core.is_refused && process_keeps_hours(layout, process, (unsigned)sysconf(_SC_NPROCESSORS_ONLN));
    meter_open(&self.meter, &setup);
    setup.trace = self.meter.file.trace;
    cpu_set_t spare;
    int result = worker_choose_cores(setup.spare_cores, setup.spare_core_count, &spare);
    if (result == 0)
        result = helper_start(self.ctx, &spare);
    if (result == 0)
        result = network_open(layout, process, &self.net);
    setup.net = self.net;
    if (result == 0)
        result = open_agents(&self, &setup);
    if (result == 0) {
        meter_start(&self.meter, self.roles, self.count);
        result = loop(&self);
        meter_finish(&self.meter, self.agents, self.count);
    }
    return close_agents(&self, result);
}
