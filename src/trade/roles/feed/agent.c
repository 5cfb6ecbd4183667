/* A [feed] that is live: it publishes what its sources give, and marks the books with it. It never settles a day. */
#include "base/log.h"
#include "base/memory.h"
#include "trade/agent/tick_links.h"
#include "trade/cluster/accounts.h"
#include "trade/roles/feed/lookout.h"
#include "trade/roles/feed/marks.h"
#include "trade/roles/feed/understudy.h"

enum { TICKS_PER_POLL = 64 };

typedef struct {
    source_setup setup;
    live_source *source;
    lookout lookout;
    char name[BUS_NAME_MAX];
} source_slot;

typedef struct {
    agent agent;
    const cluster *cluster;
    uint64_t marked, relayed;   /* counts of the hub's ticks: given to the marks, and to the links */
    int64_t commit_deadline_ns; /* while ticks wait for their marks to be committed, or 0 */
    int64_t look_at_ns, files_at_ns, files_stamp;
    unsigned source_count;
    source_slot sources[SOURCES_MAX];
    instrument_list instruments;
    holiday_list holidays;
    tick_links links;
    live_marks marks;
    understudy *understudy; /* or NULL */
    hub hub;
} live_agent;

/*
 * A core refuses an order until it has a price for the contract. So the day's first tick, or one with new limits, waits
 * for its mark to be committed: otherwise the order that it causes could get there first.
 */
static bool mark_ticks(live_agent *self, int64_t now_ns)
{
    uint64_t before = self->marked;
    bool has_news = false;
    for (uint64_t end = MIN(self->hub.written, before + TICKS_PER_POLL);
         !self->commit_deadline_ns && self->marked < end;) {
        const hub_entry *entry = hub_entry_at(&self->hub, self->marked++);
        has_news |= entry->facts.is_news;
        if (entry->facts.is_listed && !(entry->frame.tick.flags & TW_TICK_STALE))
            live_marks_add(&self->marks, entry->facts.contract, &entry->frame.tick);
    }
    if (has_news)
        self->commit_deadline_ns = now_ns + self->cluster->settings->failure_timeout_ns;
    bool was_waiting = self->commit_deadline_ns;
    if (was_waiting ? !live_marks_confirm(&self->marks, now_ns >= self->commit_deadline_ns) : self->marked == before)
        return self->marked != before;
    self->commit_deadline_ns = 0;
    hub_release(&self->hub, self->marked);
    return true;
}

static bool relay_ticks(live_agent *self)
{
    uint64_t before = self->relayed;
    for (uint64_t end = MIN(self->hub.published, self->marked); self->relayed < end; self->relayed++)
        tick_links_push(&self->links, &hub_entry_at(&self->hub, self->relayed)->frame);
    if (self->relayed != before)
        self->hub.finished = self->relayed;
    return self->relayed != before;
}

/* Contracts are listed every month, and the feed need not restart for that. */
static int follow_files(live_agent *self)
{
    int64_t stamp = cluster_market_stamp(self->cluster);
    if (stamp == self->files_stamp)
        return 0;
    self->files_stamp = stamp;
    instrument_list instruments;
    holiday_list holidays;
    if (cluster_load_market(self->cluster, &instruments, &holidays) < 0) {
        log_line("the feed keeps the contracts and holidays that it had: %s", error_text());
        return 0;
    }
    pthread_mutex_lock(&self->hub.lock);
    instruments_free(&self->instruments);
    self->instruments = instruments;
    self->holidays = holidays;
    int result = sieve_relist(self->hub.sieve);
    pthread_mutex_unlock(&self->hub.lock);
    for (source_slot *each = self->sources; each < self->sources + self->source_count && result == 0; each++)
        result = each->source->relist ? each->source->relist(each->source) : 0;
    log_line("the feed has read its files again, and follows %zu contracts", instruments.count);
    return result;
}

static int look_around(live_agent *self, const agent_turn *turn)
{
    self->look_at_ns = turn->now_ns + LOOKOUT_INTERVAL_NS;
    for (source_slot *each = self->sources; each < self->sources + self->source_count; each++)
        lookout_check(&each->lookout, &each->setup, turn);
    if (turn->now_ns < self->files_at_ns)
        return 0;
    self->files_at_ns = turn->now_ns + NS_PER_S;
    return follow_files(self);
}

static int poll_sources(agent *base, const agent_turn *turn)
{
    live_agent *self = (live_agent *)base;
    int work = 0;
    for (source_slot *each = self->sources; each < self->sources + self->source_count; each++) {
        int result = each->source->poll ? each->source->poll(each->source, turn) : 0;
        TRY(result);
        work |= result;
    }
    return work;
}

static int poll_live(agent *base, const agent_turn *turn)
{
    live_agent *self = (live_agent *)base;
    int work = live_marks_poll(&self->marks, turn->chores);
    TRY(work);
    if (UNLIKELY(turn->chores))
        self->agent.expects_orders = live_marks_are_awaited(&self->marks);
    work |= mark_ticks(self, turn->now_ns);
    TRY(hub_poll(&self->hub, turn));
    work |= relay_ticks(self);
    work |= tick_links_poll(&self->links, turn->chores);
    if (UNLIKELY(turn->now_ns >= self->look_at_ns))
        TRY(look_around(self, turn));
    return work;
}

static void rehearse(agent *base, const agent_turn *turn)
{
    live_agent *self = (live_agent *)base;
    understudy_rehearse(self->understudy, &self->hub, turn);
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    live_agent *self = (live_agent *)base;
    for (source_slot *each = self->sources; each < self->sources + self->source_count; each++)
        if (each->source->prepare_wait)
            each->source->prepare_wait(each->source, hub_has_room(&self->hub), wait);
    live_marks_prepare_wait(&self->marks, wait);
    tick_links_prepare_wait(&self->links);
    hub_prepare_wait(&self->hub, turn, self->commit_deadline_ns ? self->hub.written : self->marked, wait);
    waiter_wake_by(wait, self->commit_deadline_ns ? MIN(self->commit_deadline_ns, self->look_at_ns) : self->look_at_ns);
}

static bool count_live(agent *base, role_counters *out)
{
    _Static_assert((int)SOURCES_MAX <= COUNTERS_MEMBERS, "each source has a row");
    const live_agent *self = (live_agent *)base;
    memset(out->values, 0, sizeof out->values);
    out->values[FEED_TICKS] = self->hub.published;
    for (unsigned i = 0; i < self->source_count; i++) {
        const hub_source *counts = &self->hub.sources[i];
        out->values[FEED_REPEATS] += counts->verdicts[SIEVE_REPEAT];
        out->values[FEED_SNAPSHOTS] += counts->verdicts[SIEVE_SNAPSHOT];
        out->values[FEED_BAD] += counts->verdicts[SIEVE_BAD];
        out->values[FEED_OFF_CLOCK] += counts->off_clock;
        memcpy(out->sources[i].name, self->sources[i].name, MIN(sizeof out->sources[i].name, (size_t)BUS_NAME_MAX));
        out->sources[i].first_ticks = counts->verdicts[SIEVE_PASSED];
        out->sources[i].is_silent = self->sources[i].lookout.is_silent;
    }
    tick_links_count(&self->links, out);
    return true;
}

static int close_live(agent *base)
{
    live_agent *self = (live_agent *)base;
    self->hub.is_closing = true;
    for (unsigned i = 0; i < self->source_count; i++)
        self->sources[i].source->close(self->sources[i].source);
    understudy_close(self->understudy);
    hub_close(&self->hub);
    live_marks_close(&self->marks);
    tick_links_close(&self->links);
    instruments_free(&self->instruments);
    memory_unmap(self, sizeof *self);
    return 0;
}

static int add_source(live_agent *self, tw_ctx *ctx, const source_section *config)
{
    unsigned index = self->source_count;
    if (index == SOURCES_MAX)
        return error_set(-E2BIG, "a feed has at most %d sources", SOURCES_MAX);
    source_slot *slot = &self->sources[index];
    snprintf(slot->name, sizeof slot->name, "%s", config->head.name);
    slot->setup = (source_setup){*config, &self->hub, index, ctx, &self->instruments, &self->holidays};
    slot->setup.config.head.name = slot->name;
    slot->lookout.heard_at_ns = clock_now_ns();
    TRY(cluster_parse_exchanges(config->exchanges, &self->hub.sources[index].exchanges));
    int result = config->multicast ? multicast_source_open(&slot->setup, &slot->source)
                 : config->plugin  ? plugin_source_open(&slot->setup, &slot->source)
                 : config->pipe    ? pipe_source_open(&slot->setup, &slot->source)
                                   : link_source_open(&slot->setup, &slot->source);
    self->source_count += slot->source != NULL;
    return result < 0 ? error_wrap(result, "source %s", slot->name) : 0;
}

static int add_sources(live_agent *self, tw_ctx *ctx, const feed_section *config)
{
    for (size_t i = 0; i < config->ticks.count; i++) {
        char name[BUS_NAME_MAX];
        snprintf(name, sizeof name, config->ticks.count > 1 ? "ticks%zu" : "ticks", i + 1);
        TRY(add_source(self, ctx,
                       &(source_section){.head.name = name,
                                         .silence_ns = SOURCE_SILENCE_NS,
                                         .pipe = config->ticks.items[i],
                                         .columns = config->columns}));
    }
    FOR_EACH_OF (source_section, each, self->cluster)
        TRY(add_source(self, ctx, each));
    return 0;
}

int live_agent_open(const agent_setup *setup, agent **out)
{
    const cluster *layout = setup->cluster;
    const feed_section *config = SECTION_AS(feed_section, setup->role);
    /* A strategy's host cannot see that `ticks` is a pipe, and would wait there for a replay to start. */
    if (config->control && strncmp(config->control, "shm:", strlen("shm:")) != 0 &&
        !CLUSTER_FIRST(source_section, layout))
        return error_set(-EINVAL, "%s:%lld: a live feed paces nobody: remove 'control'", layout->path,
                         (long long)section_line(setup->role, "control"));
    live_agent *self = memory_map(sizeof *self, "a feed");
    if (!self)
        return -ENOMEM;
    self->agent = (agent){.lead = poll_sources,
                          .poll = poll_live,
                          .prepare_wait = prepare_wait,
                          .close = close_live,
                          .count = count_live};
    self->cluster = layout;
    self->hub.wake_fd = -1;
    *out = &self->agent;

    self->files_stamp = cluster_market_stamp(self->cluster);
    TRY(cluster_load_market(layout, &self->instruments, &self->holidays));
    sieve_options options = {&self->instruments, &self->holidays, !cluster_has_real_venue(layout), NULL, NULL};
    /* On paper, the simulator must have each quote before a strategy can trade on it. */
    TRY(hub_open(&self->hub, config, options, CLUSTER_FIRST(exchange_section, layout) != NULL));
    self->hub.gateway = *setup->gateway;
    TRY(live_marks_open(&self->marks, setup->ctx, layout));
    TRY(tick_links_open(&self->links, setup->ctx, config));
    TRY(add_sources(self, setup->ctx, config));
    /* Only a group is read on this thread with no delay, and only a process that may stay awake rehearses. */
    bool has_group = false;
    FOR_EACH_OF (source_section, each, layout)
        has_group |= each->multicast != NULL;
    if (!has_group || (setup->process->cpu == UNSET && setup->process->wait != WAITING_SPIN))
        return 0;
    self->agent.rehearse = rehearse;
    return understudy_open(options, &self->understudy);
}
