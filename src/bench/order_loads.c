#include "bench/order_loads.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "bench/order_ctp.h"

const load_name load_names[LOADS] = {
    [LOAD_NONE] = {"alone", "alone", LOAD_NONE},
    [LOAD_CTP] = {"ctp", "through the CTP drop-in", LOAD_NONE},
    [LOAD_TICKS] = {"ticks", "among 900 contracts' ticks", LOAD_TICKS},
    [LOAD_HOLDERS_AT_REST] = {"holders_at_rest", "with 10,000 holders, and no tick", LOAD_HOLDERS_AT_REST},
    [LOAD_HOLDERS_TICKS] = {"holders", "among the ticks, with the holders", LOAD_TICKS},
    [LOAD_REFRESHES] = {"refreshes", "beside a flood of refreshes", LOAD_HOLDERS_AT_REST},
    [LOAD_REFUSED_ORDERS] = {"refused_orders", "beside a flood of refused orders", LOAD_HOLDERS_AT_REST},
    [LOAD_REFUSED_CANCELS] = {"refused_cancels", "beside a flood of refused cancels", LOAD_HOLDERS_AT_REST},
    [LOAD_LOGINS] = {"logins", "beside large logins", LOAD_HOLDERS_AT_REST},
    [LOAD_REPLICAS] = {"replicated", "replicated on three cores", LOAD_NONE},
};

static const struct {
    rig_shape shape;
    order_load first, last;
} clusters[] = {
    {{.cores = 1}, LOAD_NONE, LOAD_TICKS},
    {{.cores = 1, .holders = LOAD_HOLDERS}, LOAD_HOLDERS_AT_REST, LOAD_LOGINS},
    {{.cores = 3}, LOAD_REPLICAS, LOAD_REPLICAS},
};

/* The stamps are read only between batches, since that takes their cache lines from the gateway. */
enum { BATCH = 100, WARM_UP = 5, WORKING_ORDERS = 5000 };
#define LONGEST_GAP_NS (200 * NS_PER_US)
#define DISK_PAUSE_NS (200 * NS_PER_MS)

typedef struct {
    rig *bed;
    random_source random;
    tw_trader *other;
    ctp_client *ctp;
    bool is_logged_in;
    unsigned orders_heard;
    double ns_per_cycle;
    histogram round_ns[LOADS];
    double p50[LOADS][LOAD_ROUNDS_MAX], p99[LOADS][LOAD_ROUNDS_MAX];
} loads_run;

/* Takes all that has come for the other trader. */
static int drain_other(loads_run *self)
{
    tw_trader_event event;
    int result;
    while ((result = tw_trader_poll(self->other, &event, 0)) > 0)
        self->orders_heard += event.report && event.report->state == TW_QUEUED;
    return result;
}

static void drop_other(loads_run *self)
{
    tw_trader_close(self->other);
    self->other = NULL;
    self->is_logged_in = false;
    self->orders_heard = 0;
}

/* It sends until the library takes no more. */
static int flood(loads_run *self, order_load load)
{
    TRY(drain_other(self));
    int64_t result;
    do
        result = load == LOAD_REFRESHES ? tw_trader_refresh(self->other)
                 : load == LOAD_REFUSED_CANCELS
                     ? tw_trader_cancel(self->other, UINT32_MAX)
                     : tw_trader_order(self->other, "none", TW_BUY, TW_OPEN, 1, RIG_PRICE, 0);
    while (result > 0);
    return result == -EAGAIN ? 0 : (int)result;
}

/* One step of logging in, hearing of all the working orders, and leaving. */
static int step_login(loads_run *self)
{
    if (self->orders_heard == WORKING_ORDERS) {
        drop_other(self);
        return 0;
    }
    if (self->is_logged_in)
        return drain_other(self);
    TRY(self->other ? 0 : rig_open_trader(self->bed, &self->other));
    int result = tw_trader_login(self->other, RIG_OTHER_ACCOUNT, self->bed->secret, 0);
    self->is_logged_in = result == 0;
    return result == -EAGAIN ? 0 : result;
}

static int finish_login(loads_run *self)
{
    while (self->orders_heard < WORKING_ORDERS) {
        TRY(step_login(self));
        TRY(rig_poll(self->bed));
    }
    return 0;
}

/* They rest below the timed account's price, on the same side. */
static int leave_working_orders(loads_run *self)
{
    rig *bed = self->bed;
    TRY(rig_connect_trader(bed, RIG_OTHER_ACCOUNT, &self->other));
    for (unsigned placed = 0; self->orders_heard < WORKING_ORDERS;) {
        if (placed < MIN(self->orders_heard + BATCH, WORKING_ORDERS))
            placed += tw_trader_order(self->other, bed->marks[1].mark.symbol, TW_BUY, TW_OPEN, 1, RIG_PRICE, 0) > 0;
        TRY(drain_other(self));
        TRY(rig_poll(bed));
    }
    drop_other(self);
    return 0;
}

static int poll_for(rig *bed, int64_t duration_ns)
{
    for (int64_t until_ns = clock_now_ns() + duration_ns; clock_now_ns() < until_ns;)
        TRY(rig_poll(bed));
    return 0;
}

/* The order comes at any place in a burst of ticks, and straight after whatever the other trader does. */
static int trade_once(loads_run *self, order_load load, int64_t *order)
{
    rig *bed = self->bed;
    bool has_ticks = load == LOAD_TICKS || load == LOAD_HOLDERS_TICKS;
    TRY(poll_for(bed, (int64_t)random_below(&self->random, LONGEST_GAP_NS)));
    if (load == LOAD_CTP)
        return ctp_client_trade(self->ctp);
    unsigned ticks_before = has_ticks ? 1 + (unsigned)random_below(&self->random, RIG_CONTRACTS) : 0;
    rig_write_marks(bed, ticks_before);
    TRY(load == LOAD_LOGINS ? step_login(self) : self->other ? flood(self, load) : 0);
    TRY(rig_send_order(bed));
    *order = bed->order;
    rig_write_marks(bed, has_ticks ? RIG_CONTRACTS - ticks_before : 0);
    TRY(rig_await_order(bed));
    return has_ticks ? rig_await_marks(bed) : 0;
}

static int time_batch(loads_run *self, order_load load, unsigned count)
{
    struct {
        int64_t order;
        uint64_t called;
    } sent[WARM_UP + BATCH] = {0};
    uint64_t cursor = self->bed->trace->count;
    for (unsigned i = 0; i < WARM_UP + count; i++) {
        TRY(trade_once(self, load, &sent[i].order));
        sent[i].called = self->bed->called_cycles;
    }
    for (unsigned i = 0; i < WARM_UP + count; i++) {
        uint64_t left = rig_wire_cycles(self->bed, sent[i].order, &cursor);
        if (i < WARM_UP)
            continue;
        if (left <= sent[i].called)
            return error_set(-ECHILD, "order %lld has no time stamp after its call", (long long)sent[i].order);
        histogram_add(&self->round_ns[load], (uint64_t)llround((double)(left - sent[i].called) * self->ns_per_cycle));
    }
    return 0;
}

static int time_load(loads_run *self, order_load load, unsigned count)
{
    if (load >= LOAD_REFRESHES && load <= LOAD_REFUSED_CANCELS)
        TRY(finish_login(self));
    /* Ticks come a thousand times as fast as a market's, so the disk may fall behind. That batch is then made anew. */
    int result;
    while ((result = time_batch(self, load, count)) == -ENOBUFS)
        TRY(poll_for(self->bed, DISK_PAUSE_NS));
    TRY(result);
    if (load != LOAD_LOGINS)
        drop_other(self);
    return 0;
}

/* The drop-in takes the native trader's place, so that the front has one link to poll either way. */
static int change_trader(loads_run *self, order_load load)
{
    rig *bed = self->bed;
    ctp_client_close(self->ctp);
    self->ctp = NULL;
    if (load != LOAD_CTP)
        return bed->trader ? 0 : rig_connect_trader(bed, RIG_TIMED_ACCOUNT, &bed->trader);
    tw_trader_close(bed->trader);
    bed->trader = NULL;
    return ctp_client_open(bed, &self->ctp);
}

static int time_cluster(loads_run *self, size_t which, loads_bench *bench)
{
    TRY(rig_open(&clusters[which].shape, &self->bed));
    bench->backups_share_a_core |= self->bed->hosts_any;
    TRY(clusters[which].shape.holders ? leave_working_orders(self) : 0);
    for (order_load load = clusters[which].first; load <= clusters[which].last; load++) {
        TRY(change_trader(self, load));
        for (unsigned done = 0; done < bench->orders; done += BATCH)
            TRY(time_load(self, load, MIN(BATCH, bench->orders - done)));
    }
    return 0;
}

static int time_round(loads_run *self, loads_bench *bench, unsigned round)
{
    memset(self->round_ns, 0, sizeof self->round_ns);
    for (size_t which = 0; which < COUNT_OF(clusters); which++) {
        saved_error outcome = error_save(time_cluster(self, which, bench));
        drop_other(self);
        ctp_client_close(self->ctp);
        self->ctp = NULL;
        rig_close(self->bed);
        TRY(error_restore(&outcome));
    }
    for (order_load load = 0; load < LOADS; load++) {
        const histogram *own = &self->round_ns[load], *beside = &self->round_ns[load_names[load].beside];
        histogram_merge(&bench->path_ns[load], own);
        self->p50[load][round] = (double)histogram_percentile(own, 50) / (double)histogram_percentile(beside, 50);
        self->p99[load][round] = (double)histogram_percentile(own, 99) / (double)histogram_percentile(beside, 99);
    }
    return 0;
}

int loads_bench_run(loads_bench *self)
{
    loads_run *run = calloc(1, sizeof *run);
    if (!run)
        return error_set(-ENOMEM, "not enough memory");
    run->random.state = 1;
    run->ns_per_cycle = clock_ns_per_cycle();
    int result = 0;
    for (unsigned round = 0; round < self->rounds && result == 0; round++)
        result = time_round(run, self, round);
    for (order_load load = 0; load < LOADS; load++) {
        self->p50_ratio[load] = samples_median(run->p50[load], self->rounds);
        self->p99_ratio[load] = samples_median(run->p99[load], self->rounds);
    }
    free(run);
    return result;
}
