/*
 * The cluster is a drill's: three cores, two fronts and two gateways, each in its own process. The replay stands still
 * with the market open, and this process takes the strategy's place. It orders straight after the kill, so the time
 * holds no wait for a tick.
 */
#include "bench/failover.h"

#include <stdlib.h>

#include "base/error.h"
#include "bench/failover_etcd.h"
#include "bus/bus.h"
#include "trade/roles/strategy/launch.h"
#include "trade/tools/run/drill.h"

enum { REPLICAS = 3, SWAPS_PER_KILL = 9 };
#define PATIENCE_NS (120 * NS_PER_S)
#define SWAP_PATIENCE_NS (20 * NS_PER_S)
/* Before each kill, so that every process, and etcd too, is woken from sleep as it would be by a real failure. */
#define REST_NS (50 * NS_PER_MS)

typedef struct {
    run_plan plan;
    strategy_section *strategy; /* taken out of the plan */
    strategy_launch launch;
    supervisor run;
    console cores;
    tw_trader *trader;
    tw_tick quote;
    int64_t working; /* our order, until it has ended */
    int64_t deadline_ns;
} bench;

/* With no control link, the feed waits for no strategy. */
static int take_strategys_place(bench *self)
{
    cluster *layout = &self->plan.layout;
    self->strategy = CLUSTER_FIRST(strategy_section, layout);
    if (&self->strategy->head != layout->sections[layout->count - 1])
        return error_set(-EINVAL, "the made cluster does not end with its strategy");
    CLUSTER_FIRST(feed_section, layout)->control = NULL;
    TRY(strategy_prepare(layout, self->strategy, &self->launch));
    layout->count--;
    return 0;
}

/* Keeps the trader going for one event at most, and notices Ctrl-C, a crash and a stall. */
static int step(bench *self, const char *awaited)
{
    tw_trader_event event = {0};
    int got = tw_trader_poll(self->trader, &event, 10 * NS_PER_MS);
    TRY(got);
    if (event.tick && !(event.tick->flags & TW_TICK_STALE) && event.tick->bid != TW_NO_PRICE)
        self->quote = *event.tick;
    const tw_report *report = event.report;
    if (report && report->state == TW_REJECTED)
        return error_set(-ECHILD, "an order was rejected: %s", tw_reason_name(report->reason));
    if (report && report->order == (uint64_t)self->working && report->state >= TW_FILLED)
        self->working = 0;
    if (clock_now_ns() > self->deadline_ns)
        return error_set(-ECHILD, "waited two minutes for %s", awaited);
    return got ? 0 : supervisor_wait(&self->run, 0);
}

/* It is below the ask and fill-and-kill, so it leaves neither an order nor a position behind. */
static int trade_once(bench *self)
{
    self->working = tw_trader_order(self->trader, self->quote.symbol, TW_BUY, TW_OPEN, 1, self->quote.bid, TW_FAK);
    if (self->working < 0)
        return (int)self->working;
    while (self->working)
        TRY(step(self, "an order to end"));
    return 0;
}

static int open_market(bench *self)
{
    TRY(console_open(&self->cores, &self->plan.layout, NS_PER_S));
    TRY(tw_trader_open(self->launch.options, &self->trader));
    TRY(tw_trader_subscribe(self->trader, NULL));
    self->deadline_ns = clock_now_ns() + PATIENCE_NS;
    int result;
    while ((result = tw_trader_login(self->trader, self->strategy->account, self->launch.secret, REST_NS)) ==
               -ETIMEDOUT &&
           clock_now_ns() < self->deadline_ns)
        TRY(supervisor_wait(&self->run, 0));
    TRY(result);
    while (!self->quote.symbol[0]) {
        self->run.progress->stop_at = self->run.progress->ticks + 1;
        TRY(step(self, "a tick"));
    }
    return 0;
}

static int await_whole(bench *self)
{
    int whole;
    while ((whole = drill_cluster_is_whole(&self->cores)) == 0 || (whole > 0 && !console_is_healthy(&self->cores)))
        TRY(step(self, "the cluster to be whole"));
    return whole;
}

static int rest(bench *self)
{
    for (int64_t until_ns = clock_now_ns() + REST_NS; clock_now_ns() < until_ns;)
        TRY(step(self, "a rest"));
    return 0;
}

/* One slow write to etcd's disk must not end the benchmark. */
static int swap_median(const char *etcd, unsigned count, int64_t *out_ns)
{
    return bus_time_swap(&(bus_membership){.etcd_endpoints = etcd, .etcd_timeout_ns = SWAP_PATIENCE_NS}, count, out_ns);
}

static int time_swap(bench *self, failover_result *out)
{
    int64_t swap_ns;
    TRY(swap_median(self->plan.layout.settings->etcd, SWAPS_PER_KILL, &swap_ns));
    histogram_add(&out->swap_ns, (uint64_t)swap_ns);
    return 0;
}

static int time_failover(bench *self, failover_result *out)
{
    self->deadline_ns = clock_now_ns() + PATIENCE_NS;
    TRY(await_whole(self));
    TRY(trade_once(self));
    TRY(time_swap(self, out));
    TRY(await_whole(self));
    TRY(rest(self));

    const console_core *primary = console_primary(&self->cores, 0);
    child_process *victim = supervisor_child_of(&self->run, &primary->section->head);
    int64_t killed_ns = clock_now_ns();
    supervisor_signal(victim, SIGKILL);
    /* An order that the dying primary still took does not count. */
    do
        TRY(trade_once(self));
    while (self->run.progress->first_orders[0].epoch <= primary->status.epoch);
    int64_t took_ns = self->run.progress->first_orders[0].arrived_ns - killed_ns;

    while (victim->pid)
        TRY(step(self, "the primary to die"));
    TRY(supervisor_restart(&self->run, victim));
    /* On a loaded machine another core may have taken over just before the kill. */
    if (took_ns > 0)
        histogram_add(&out->failover_ns, (uint64_t)took_ns);
    return 0;
}

static int measure(bench *self, unsigned kills, failover_result *out)
{
    TRY(supervisor_open(&self->run, &self->plan, 1));
    TRY(supervisor_prepare_restarts(&self->run));
    TRY(open_market(self));
    while (out->failover_ns.count < kills)
        TRY(time_failover(self, out));
    return 0;
}

static int run_cluster(bench *self, const run_request *request, unsigned kills, failover_result *out)
{
    int64_t swap_ns;
    TRY(swap_median(request->etcd, 1, &swap_ns));
    TRY(plan_open(&self->plan, request));
    self->plan.is_untraced = true; /* Unmapping a trace would add to a dying core's time on the processor. */
    out->transport = plan_transport(&self->plan);
    out->is_emulated = plan_is_emulated(&self->plan);
    TRY(take_strategys_place(self));

    saved_error measured = error_save(measure(self, kills, out));
    tw_trader_close(self->trader);
    console_close(&self->cores);
    int stopped = supervisor_stop(&self->run);
    supervisor_close(&self->run);
    self->plan.layout.count++; /* The strategy's section is freed with the rest. */
    return measured.code < 0 ? error_restore(&measured) : stopped;
}

int failover_bench_run(run_request request, unsigned kills, failover_result *out)
{
    bench *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    private_etcd etcd = {0};
    int result = request.etcd ? 0 : private_etcd_start(&etcd);
    request.etcd = request.etcd ? request.etcd : etcd.url;
    request.replicas = REPLICAS;
    request.speed = "max";
    if (result == 0)
        result = run_cluster(self, &request, kills, out);
    plan_close(&self->plan);
    private_etcd_stop(&etcd);
    free(self);
    return result;
}
