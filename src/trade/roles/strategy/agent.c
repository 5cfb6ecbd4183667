/* The strategy role with no command of its own: the built-in quoter, on a trader like any user's. */
#include <stdlib.h>

#include "base/error.h"
#include "trade/agent/agent.h"
#include "trade/client/hosted.h"
#include "trade/roles/strategy/launch.h"
#include "trade/roles/strategy/quoter.h"

typedef struct {
    agent agent;
    tw_trader *trader;
    bool is_logged_in;
    const char *account;
    quoter quoter;
    strategy_launch launch;
} strategy_agent;

static int poll_strategy(agent *base, const agent_turn *turn)
{
    (void)turn;
    strategy_agent *self = (strategy_agent *)base;
    if (UNLIKELY(self->agent.finished))
        return 0;
    if (UNLIKELY(!self->is_logged_in)) {
        int result = tw_trader_login(self->trader, self->account, self->launch.secret, 0);
        self->is_logged_in = result == 0;
        return result == -EAGAIN ? 0 : result < 0 ? result : 1;
    }
    tw_trader_event event;
    int result = tw_trader_poll(self->trader, &event, 0);
    if (result > 0)
        quoter_take(&self->quoter, self->trader, &event);
    self->agent.finished = result == -EPIPE;
    return self->agent.finished ? 1 : result;
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)turn;
    strategy_agent *self = (strategy_agent *)base;
    if (self->agent.finished)
        return;
    if (tw_trader_arm(self->trader) == 0)
        waiter_add(wait, tw_trader_fd(self->trader), POLLIN);
    else
        waiter_wake_by(wait, 0);
}

static bool count_strategy(agent *base, role_counters *out)
{
    trader_count(((strategy_agent *)base)->trader, out);
    return true;
}

static int close_strategy(agent *base)
{
    tw_trader_close(((strategy_agent *)base)->trader);
    free(base);
    return 0;
}

int strategy_agent_open(const agent_setup *setup, agent **out)
{
    strategy_agent *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->agent =
        (agent){.poll = poll_strategy, .prepare_wait = prepare_wait, .close = close_strategy, .count = count_strategy};
    const strategy_section *role = SECTION_AS(strategy_section, setup->role);
    self->account = role->account;
    *out = &self->agent;
    TRY(strategy_prepare(setup->cluster, role, &self->launch));
    TRY(trader_open_hosted(self->launch.options, setup->trace, &self->trader));
    return tw_trader_subscribe(self->trader, NULL);
}
