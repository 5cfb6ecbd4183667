/* A strategy's timers, on the cluster's clock, so that a replay gives the same events at any speed. */
#include "base/error.h"
#include "trade/client/state.h"

int64_t tw_trader_now(const tw_trader *trader)
{
    return trader->terms.follows_wall ? clock_read_ns(CLOCK_REALTIME) : trader->timers.tick_ns;
}

static void remove_timer(timers_part *self, uint64_t id)
{
    unsigned kept = 0;
    self->next_due_ns = TW_NEVER;
    for (unsigned i = 0; i < self->count; i++)
        if (self->set[i].id != id) {
            self->next_due_ns = MIN(self->next_due_ns, self->set[i].at_ns);
            self->set[kept++] = self->set[i];
        }
    self->count = kept;
}

int tw_trader_timer(tw_trader *trader, uint64_t id, int64_t at_ns)
{
    timers_part *self = &trader->timers;
    if (!trader->logged_in)
        return error_set(-ENOTCONN, "log in before setting a timer: the cluster says which clock it follows");
    remove_timer(self, id);
    if (at_ns == TW_NEVER)
        return 0;
    if (self->count == TW_TIMERS_MAX)
        return error_set(-ENOSPC, "a trader has at most %d timers", TW_TIMERS_MAX);
    self->set[self->count].id = id;
    self->set[self->count++].at_ns = at_ns;
    self->next_due_ns = MIN(self->next_due_ns, at_ns);
    return 0;
}

/* A replay's clock does not run before its first tick. */
static bool is_due(const timers_part *self, int64_t now_ns)
{
    return now_ns != 0 && self->next_due_ns <= now_ns;
}

bool timers_fire(tw_trader *trader)
{
    timers_part *self = &trader->timers;
    if (!is_due(self, tw_trader_now(trader)))
        return false;
    unsigned first = 0;
    while (self->set[first].at_ns != self->next_due_ns)
        first++;
    self->fired = self->set[first].id;
    remove_timer(self, self->fired);
    return true;
}

uint64_t tw_trader_due_timer(const tw_trader *trader)
{
    return trader->timers.fired;
}

int64_t tw_trader_sleep_limit_ns(const tw_trader *trader)
{
    const timers_part *self = &trader->timers;
    if (self->count == 0)
        return -1;
    int64_t now_ns = tw_trader_now(trader);
    return is_due(self, now_ns) ? 0 : trader->terms.follows_wall ? self->next_due_ns - now_ns : -1;
}
