/* The strategy role with no command of its own: a plug-in, or the built-in quoter, on a trader like any user's. */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/warm_code.h"
#include "trade/agent/agent.h"
#include "trade/agent/plugin.h"
#include "trade/client/hosted.h"
#include "trade/roles/strategy/launch.h"
#include "trade/roles/strategy/quoter.h"

typedef struct {
    agent agent;
    tw_trader *trader;
    void (*take)(void *instance, const tw_trader_event *event);
    void *instance; /* NULL once it is closed */
    bool is_logged_in;
    bool ends_alone; /* its failure must not end the process */
    int64_t rehearse_at_ns;
    size_t warmed_at;
    const tw_strategy_plugin *plugin;
    void *library;
    const char *account;
    strategy_launch launch;
} strategy_agent;

static void close_instance(strategy_agent *self)
{
    if (self->instance && self->plugin->close)
        self->plugin->close(self->instance);
    self->instance = NULL;
}

/* A login that is refused or replaced is no reason for a live core or feed to stop serving the other accounts. */
COLD static int stop(strategy_agent *self, int error)
{
    if (error != -EPIPE && !self->ends_alone)
        return error;
    if (error != -EPIPE)
        log_line("ALARM: the strategy of %s has stopped until this process is restarted: %s", self->account,
                 error_text());
    close_instance(self);
    if (error != -EPIPE) {
        tw_trader_close(self->trader);
        self->trader = NULL;
    }
    self->agent.finished = true;
    self->agent.expects_orders = false;
    return 1;
}

COLD static int log_in(strategy_agent *self)
{
    int result = tw_trader_login(self->trader, self->account, self->launch.secret, 0);
    self->is_logged_in = result == 0;
    return result == -EAGAIN ? 0 : result < 0 ? stop(self, result) : 1;
}

KEPT_WARM static int poll_strategy(agent *base, const agent_turn *turn)
{
    strategy_agent *self = (strategy_agent *)base;
    if (UNLIKELY(self->agent.finished))
        return 0;
    if (UNLIKELY(!self->is_logged_in))
        return log_in(self);
    if (UNLIKELY(turn->chores))
        self->agent.expects_orders = trader_expects_orders(self->trader);
    tw_trader_event event;
    int result = tw_trader_poll(self->trader, &event, 0);
    if (result > 0)
        self->take(self->instance, &event);
    return UNLIKELY(result < 0) ? stop(self, result) : result;
}

static void rehearse(agent *base, const agent_turn *turn)
{
    strategy_agent *self = (strategy_agent *)base;
    if (!turn->is_awake || self->agent.finished || turn->now_ns < self->rehearse_at_ns)
        return;
    self->rehearse_at_ns = turn->now_ns + REHEARSAL_INTERVAL_NS;
    warm_code_near((uintptr_t)self->take, &self->warmed_at);
    trader_rehearse(self->trader);
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    strategy_agent *self = (strategy_agent *)base;
    if (self->agent.finished)
        return;
    if (tw_trader_arm(self->trader) != 0) {
        waiter_wake_by(wait, 0);
        return;
    }
    waiter_add(wait, tw_trader_fd(self->trader), POLLIN);
    int64_t limit_ns = tw_trader_sleep_limit_ns(self->trader);
    if (limit_ns >= 0)
        waiter_wake_by(wait, turn->now_ns + MIN(limit_ns, NS_PER_S));
}

static bool count_strategy(agent *base, role_counters *out)
{
    const strategy_agent *self = (strategy_agent *)base;
    if (self->trader)
        trader_count(self->trader, out);
    else
        out->values[STRATEGY_CONNECTED] = false;
    return true;
}

static int close_strategy(agent *base)
{
    strategy_agent *self = (strategy_agent *)base;
    close_instance(self);
    tw_trader_close(self->trader);
    if (self->library)
        dlclose(self->library);
    free(self);
    return 0;
}

static int start_plugin(strategy_agent *self, const strategy_section *role)
{
    static const plugin_kind kind = {"strategy", "strategy.h", "tw_strategy_entry", TW_STRATEGY_VERSION};
    const void *entry = role->built_in ? role->built_in : role->arms ? &arming_quoter_plugin : &quoter_plugin;
    if (role->plugin)
        TRY(plugin_load(&kind, role->plugin, &self->library, &entry));
    self->plugin = entry;
    if (!self->plugin->open || !(self->take = self->plugin->event))
        return error_set(-ENOEXEC, "%s leaves out a function of tw_strategy_entry", role->plugin);
    char why[256] = "it gave no reason";
    cpu_set_t own = plugin_widen_affinity();
    self->instance =
        self->plugin->open(self->trader, role->plugin_options ? role->plugin_options : "", why, sizeof why);
    sched_setaffinity(0, sizeof own, &own);
    return self->instance ? 0 : error_set(-EINVAL, "%s did not open: %.255s", role->plugin ? role->plugin : "it", why);
}

int strategy_agent_open(const agent_setup *setup, agent **out)
{
    strategy_agent *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->agent = (agent){.poll = poll_strategy,
                          .prepare_wait = prepare_wait,
                          .close = close_strategy,
                          .rehearse = rehearse,
                          .count = count_strategy};
    const strategy_section *role = SECTION_AS(strategy_section, setup->role);
    self->account = role->account;
    for (section_kind kind = SECTION_STRATEGY + 1; kind < SECTION_ROLES; kind++)
        self->ends_alone |= !cluster_replays(setup->cluster) && process_has_role(setup->cluster, setup->process, kind);
    *out = &self->agent;
    TRY(strategy_prepare(setup->cluster, role, &self->launch));
    TRY(trader_open_hosted(self->launch.options, setup->trace, &self->trader));
    return start_plugin(self, role);
}
