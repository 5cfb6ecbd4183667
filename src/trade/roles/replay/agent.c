/* A [feed] that replays, as an agent. */
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "trade/cluster/accounts.h"
#include "trade/roles/replay/source.h"
#include "trade/roles/replay/state.h"

#define PATIENCE_NS (10 * NS_PER_S)

static void log_long_wait(replay *self)
{
    char text[128];
    const char *awaited = conductor_awaited(self, text);
    if (awaited && self->must_settle)
        log_line("the replay is still waiting for %s", awaited);
    self->wait_was_logged = true;
}

static int poll_replay(agent *base, const agent_turn *turn)
{
    replay *self = (replay *)base;
    self->turn = *turn;
    int heard = conductor_poll(self);
    TRY(heard);
    int moved = script_advance(self);
    TRY(moved);
    if (moved || !self->moved_ns) {
        self->moved_ns = turn->now_ns;
        self->wait_was_logged = false;
    } else if (!self->wait_was_logged && turn->now_ns - self->moved_ns > PATIENCE_NS) {
        log_long_wait(self);
    }
    return heard | moved | tick_links_poll(&self->links, turn->chores);
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)turn;
    replay *self = (replay *)base;
    conductor_prepare_wait(self, wait);
    tick_links_prepare_wait(&self->links);
    waiter_wake_by(wait, script_due_ns(self));
}

static bool count_replay(agent *base, role_counters *out)
{
    out->values[FEED_TICKS] = ((replay *)base)->published;
    tick_links_count(&((replay *)base)->links, out);
    return true;
}

static int close_replay(agent *base)
{
    replay *self = (replay *)base;
    conductor_close(self);
    tw_close(self->publisher);
    tick_links_close(&self->links);
    ticks_close(self->source);
    instruments_free(&self->instruments);
    free(self->by_symbol);
    free(self);
    return 0;
}

static int by_symbol(const void *a, const void *b)
{
    return strcmp(((const replay_instrument *)a)->contract->symbol, ((const replay_instrument *)b)->contract->symbol);
}

int replay_open_source(const feed_section *role, const instrument_list *instruments, const holiday_list *holidays,
                       tick_source **out)
{
    tick_options options = {.paths = role->ticks.items,
                            .path_count = role->ticks.count,
                            .instruments = instruments,
                            .holidays = holidays,
                            .columns = role->columns,
                            .date = (uint32_t)role->date,
                            .seed = (uint64_t)role->seed};
    return ticks_open(&options, out);
}

int replay_agent_open(const agent_setup *setup, agent **out)
{
    replay *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->agent =
        (agent){.poll = poll_replay, .prepare_wait = prepare_wait, .close = close_replay, .count = count_replay};
    self->cluster = setup->cluster;
    self->role = SECTION_AS(feed_section, setup->role);
    self->progress = setup->progress;
    self->trace = setup->trace;
    self->host = trace_host();
    *out = &self->agent;

    TRY(cluster_check_replay(self->cluster));
    TRY(cluster_load_market(self->cluster, &self->instruments, &self->holidays));
    if (!(self->by_symbol = calloc(self->instruments.count, sizeof *self->by_symbol)))
        return error_set(-ENOMEM, "not enough memory");
    for (size_t i = 0; i < self->instruments.count; i++)
        self->by_symbol[i].contract = &self->instruments.items[i];
    qsort(self->by_symbol, self->instruments.count, sizeof *self->by_symbol, by_symbol);
    TRY(replay_open_source(self->role, &self->instruments, &self->holidays, &self->source));

    TRY(ticks_publish(setup->ctx, self->role, &self->publisher));
    TRY(tick_links_open(&self->links, setup->ctx, self->role));
    return conductor_open(self, setup->ctx);
}
