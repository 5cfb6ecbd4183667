#include "bench/rig.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "trade/client/hosted.h"
#include "trade/market/calendar.h"
#include "trade/node/node.h"
#include "trade/schema/rules.h"

enum { TRADING_DAY = 20250107, PRICE_STEPS = 7 };
#define PATIENCE_NS (120 * NS_PER_S)

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

void rig_pass_time(rig *self, int64_t duration_ns)
{
    self->turn.now_ns += duration_ns;
    self->turn.wall_ns = self->turn.now_ns + clock_wall_offset_ns();
}

int rig_poll_process(rig *self, rig_process *process)
{
    int work = 0;
    for (unsigned i = 0; i < process->agent_count; i++) {
        int result = process->agents[i]->poll(process->agents[i], &self->turn);
        TRY(result);
        work |= result;
    }
    return work;
}

static int poll_hosted(rig *self, bool chores)
{
    self->turn.chores = chores;
    for (unsigned i = 0; i < self->process_count; i++)
        TRY(rig_poll_process(self, &self->processes[i]));
    self->turn.chores = false;
    return 0;
}

static int poll_trader(rig *self)
{
    tw_trader_event event = {0};
    TRY(self->trader ? tw_trader_poll(self->trader, &event, 0) : 0);
    const tw_report *report = event.report;
    if (!report || report->order != (uint64_t)self->order)
        return 0;
    if (report->state == TW_REJECTED) {
        char why[ERROR_TEXT_MAX];
        tw_report_explain(report, why, sizeof why);
        self->order = 0;
        return error_set(report->rule == RULE_PRESSURE ? -ENOBUFS : -ECHILD, "a timed order was rejected: %s", why);
    }
    self->is_order_sent = true;
    self->order = report->state >= TW_FILLED ? 0 : self->order;
    return 0;
}

static int check_patience(const rig *self, int64_t now_ns)
{
    if (is_interrupted)
        return error_set(-EINTR, "interrupted");
    if (now_ns <= self->deadline_ns)
        return 0;
    return error_set(-ECHILD, "the benchmark's cluster has not answered for two minutes");
}

int rig_poll(rig *self)
{
    int64_t now_ns = clock_now_ns();
    TRY(check_patience(self, now_ns));
    if (!self->is_frozen)
        rig_pass_time(self, MAX(now_ns - self->turn.now_ns, 0));
    TRY(poll_hosted(self, true));
    exchange_poll(self->exchange, clock_wall_ns());
    synced_frame answer;
    TRY(mark_stream_poll(&self->feed, true, &answer));
    return poll_trader(self);
}

int rig_open_trader(const rig *self, tw_trader **out)
{
    char options[4 * sizeof self->front] = "spin=0";
    FOR_EACH_OF (front_section, each, &self->layout)
        snprintf(options + strlen(options), sizeof options - strlen(options), " front=%s", each->listen);
    return trader_open_hosted(options, NULL, out);
}

/* For the slow waits of starting. */
static int poll_and_watch(rig *self)
{
    for (rig_process *each = self->processes; each < self->processes + self->process_count; each++)
        if (each->pid > 0 && waitpid(each->pid, NULL, WNOHANG) != 0) {
            each->pid = 0;
            return error_set(-ECHILD, "the benchmark's process %s has ended", each->section->head.name);
        }
    return rig_poll(self);
}

int rig_connect_trader(rig *self, const char *account, tw_trader **out)
{
    tw_trader *trader;
    TRY(rig_open_trader(self, &trader));
    int result;
    while ((result = tw_trader_login(trader, account, self->secret, 0)) == -EAGAIN &&
           (result = poll_and_watch(self)) == 0)
        continue;
    *out = trader;
    return result;
}

void rig_write_marks(rig *self, unsigned count)
{
    for (; count > 0; count--, self->marks_written++) {
        record_tick *tick = &self->marks[self->marks_written % RIG_CONTRACTS];
        tick->mark.last = RIG_PRICE + (int64_t)(1 + self->marks_written / RIG_CONTRACTS % PRICE_STEPS) * TW_PRICE_SCALE;
        mark_stream_write(&self->feed, RECORD_TICK, tick, sizeof *tick);
    }
}

int rig_await_marks(rig *self)
{
    mark_stream_sync(&self->feed, &(sync_frame){.head.detail = SYNC_VENUES | SYNC_LOGONS});
    while (self->feed.awaits_sync)
        TRY(rig_poll(self));
    return 0;
}

int rig_send_order(rig *self)
{
    self->is_order_sent = false;
    self->called_cycles = clock_cycles();
    self->order = tw_trader_order(self->trader, self->marks[0].mark.symbol, TW_BUY, TW_OPEN, 1, RIG_PRICE, TW_FAK);
    return self->order < 0 ? (int)self->order : 0;
}

/* Until the order has left, hosted backups must not wait for the exchange's system calls. */
int rig_await_order(rig *self)
{
    for (unsigned polls = 0; !self->is_order_sent && self->hosts_any && polls < 1000; polls++) {
        TRY(poll_hosted(self, false));
        TRY(poll_trader(self));
    }
    while (self->order)
        TRY(rig_poll(self));
    self->deadline_ns = clock_now_ns() + PATIENCE_NS;
    return 0;
}

uint64_t rig_wire_cycles(const rig *self, int64_t order, uint64_t *cursor)
{
    const trace_ring *ring = self->trace;
    uint64_t key = trace_key(0, 0, (uint64_t)order) | TRACE_ON_WIRE;
    for (uint64_t end = __atomic_load_n(&ring->count, __ATOMIC_ACQUIRE); *cursor < end;) {
        const trace_stamp *stamp = &ring->stamps[(*cursor)++ & ring->mask];
        if ((order ? stamp->key : stamp->key & ((1U << TRACE_STAGE_BITS) - 1)) == key)
            return stamp->cycles;
    }
    return 0;
}

static int fork_process(rig *self, rig_process *process, bool is_traced)
{
    process->pid = child_fork(process->section->head.name, SIGTERM);
    if (process->pid != 0)
        return MIN(process->pid, 0);
    char number[16];
    snprintf(number, sizeof number, "%d", self->trace_fd);
    if (is_traced)
        setenv("TICKWIRE_TRACE_FD", number, 1);
    int result = node_run(&self->layout, process->section, &self->progress);
    if (result < 0)
        log_line("%s", error_text());
    _exit(result < 0);
}

static int host_process(rig *self, rig_process *process)
{
    static const struct {
        section_kind kind;
        agent_open *open;
    } roles[RIG_ROLES_MAX] = {
        {SECTION_FRONT, front_agent_open}, {SECTION_CORE, core_agent_open}, {SECTION_GATEWAY, gateway_agent_open}};
    self->hosts_any = true;
    TRY(tw_open("connect_timeout=forever&wait=spin", &process->ctx));
    agent_setup setup = {.cluster = &self->layout,
                         .process = process->section,
                         .ctx = process->ctx,
                         .gateway = &process->gateway,
                         .trace = self->shape.is_hosted ? self->trace : NULL,
                         .progress = &self->progress,
                         .spare_cores = self->processors,
                         .spare_core_count = self->shape.is_hosted ? (unsigned)self->processor_count : 1};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        FOR_EACH_SECTION (role, &self->layout, roles[i].kind) {
            if (cluster_process_of(&self->layout, role) != process->section)
                continue;
            agent **opened = &process->agents[process->agent_count];
            setup.role = role;
            int result = roles[i].open(&setup, opened);
            process->agent_count += *opened != NULL;
            process->gateway = role->kind == SECTION_GATEWAY ? *opened : NULL;
            TRY(result);
        }
    return 0;
}

/* Every fork comes before this process has a thread or a link. */
static int start_processes(rig *self)
{
    FOR_EACH_OF (process_section, each, &self->layout)
        if (!process_has_role(&self->layout, each, SECTION_FEED))
            self->processes[self->process_count++].section = each;
    for (unsigned i = 0; i < self->process_count; i++)
        if (self->processes[i].section->cpu != UNSET)
            TRY(fork_process(self, &self->processes[i], i == 0));
    TRY(self->shape.is_hosted ? 0 : cpu_pin(self->processors[0]));
    for (unsigned i = 0; i < self->process_count; i++)
        if (self->processes[i].section->cpu == UNSET)
            TRY(host_process(self, &self->processes[i]));
    return 0;
}

static int open_market(rig *self)
{
    TRY(simulator_open(&self->layout, (exchange_options){0}, &self->sessions, &self->exchange));
    TRY(tw_open("connect_timeout=forever&wait=spin", &self->ctx));
    TRY(mark_stream_open(&self->feed, self->ctx, &self->layout, 0));
    for (unsigned contract = 0; contract < RIG_CONTRACTS; contract++) {
        record_tick *tick = &self->marks[contract];
        *tick = (record_tick){calendar_moment(TRADING_DAY, 10 * NS_PER_HOUR), {.trading_day = TRADING_DAY}};
        rig_symbol(contract, tick->mark.symbol);
    }
    while (!self->feed.is_resumed)
        TRY(poll_and_watch(self));
    rig_write_marks(self, RIG_CONTRACTS);
    return rig_await_marks(self);
}

int rig_open(const rig_shape *shape, rig **out)
{
    rig *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->shape = *shape;
    self->port_fd = self->trace_fd = -1;
    self->deadline_ns = clock_now_ns() + PATIENCE_NS;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, &self->interrupt_before);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_interrupt}, &self->terminate_before);
    self->processor_count = cpu_allowed(self->processors, RIG_CORES_MAX);
    if (self->processor_count < (shape->is_hosted ? 1 : 2))
        return error_set(-ENOTSUP, "this needs two cores, and this process may use only one");
    TRY(folder_create_temporary(self->folder, "tickwire-bench"));
    TRY(rig_write_files(self));
    TRY(cluster_load(self->file, &self->layout));
    self->trace_fd = trace_create();
    TRY(self->trace_fd);
    if (!(self->trace = trace_map(self->trace_fd)))
        return error_set(-ENOMEM, "cannot map the time stamps");
    TRY(start_processes(self));
    TRY(open_market(self));
    TRY(rig_connect_trader(self, RIG_TIMED_ACCOUNT, &self->trader));
    TRY(rig_send_order(self));
    return rig_await_order(self);
}

static void stop_process(rig_process *process)
{
    if (process->pid > 0) {
        kill(process->pid, SIGTERM);
        child_wait(process->pid);
    }
    for (unsigned i = 0; i < process->agent_count; i++)
        process->agents[i]->close(process->agents[i]);
    tw_destroy(process->ctx);
}

void rig_close(rig *self)
{
    if (!self)
        return;
    saved_error cause = error_save(-1);
    tw_trader_close(self->trader);
    mark_stream_close(&self->feed);
    tw_destroy(self->ctx);
    for (unsigned i = 0; i < self->process_count; i++)
        stop_process(&self->processes[i]);
    if (self->exchange)
        exchange_close(self->exchange);
    trace_unmap(self->trace);
    if (self->trace_fd >= 0)
        close(self->trace_fd);
    if (self->port_fd >= 0)
        close(self->port_fd);
    cluster_free(&self->layout);
    if (self->folder[0])
        folder_remove(self->folder);
    if (self->processor_count > 0)
        cpu_confine(self->processors, (unsigned)self->processor_count);
    sigaction(SIGINT, &self->interrupt_before, NULL);
    sigaction(SIGTERM, &self->terminate_before, NULL);
    free(self);
    error_restore(&cause);
}
