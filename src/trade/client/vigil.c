/* A trader that stays awake, and rehearses orders to keep their path warm. */
#include "base/cpu.h"
#include "base/warm_code.h"
#include "trade/client/hosted.h"
#include "trade/client/state.h"

enum { POLLS_PER_CLOCK_READ = 256 };

void vigil_open(tw_trader *trader)
{
    int cores[2];
    trader->vigil.keeps_hours = true;
    tenancy_open(&trader->vigil.core, cpu_allowed(cores, 2) == 1 ? cores[0] : -1);
}

void vigil_close(tw_trader *trader)
{
    if (trader->vigil.keeps_hours)
        tenancy_close(&trader->vigil.core);
}

bool trader_expects_orders(const tw_trader *trader)
{
    return trader->attached && trader->attached->is_awake;
}

bool vigil_keep(tw_trader *trader, bool has_waited)
{
    vigil_part *self = &trader->vigil;
    if (self->keeps_hours && !trader_expects_orders(trader))
        return self->is_awake = false;
    if ((self->is_awake || !has_waited) && ++self->idle_polls % POLLS_PER_CLOCK_READ != 0)
        return self->is_awake;
    int64_t now_ns = clock_now_ns();
    self->is_awake = self->keeps_hours && tenancy_holds(&self->core, now_ns);
    if ((self->is_awake || !self->keeps_hours) && now_ns - self->rehearsed_ns >= REHEARSAL_INTERVAL_NS) {
        self->rehearsed_ns = now_ns;
        watched_set_waiting(trader, false);
        trader_rehearse(trader);
        warm_code();
    }
    return self->is_awake;
}

int64_t vigil_sleep_limit_ns(const tw_trader *trader)
{
    const vigil_part *self = &trader->vigil;
    if (!self->keeps_hours)
        return REHEARSAL_INTERVAL_NS;
    if (!trader_expects_orders(trader) || self->core.is_refused)
        return -1;
    int64_t left_ns = self->core.look_at_ns - clock_now_ns();
    return MAX(left_ns, 0);
}
