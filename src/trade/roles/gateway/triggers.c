/* The gateway's part in armed orders: it reads the feed for its drivers' triggers, from the first grant on. */
#include "base/log.h"
#include "trade/market/calendar.h"
#include "trade/roles/gateway/state.h"
#include "trade/roles/gateway/trigger/trigger.h"

enum { TICKS_PER_POLL = 64 };

static trigger *trigger_of(const gateway_venue *venue)
{
    return venue->generation ? venue->driver->trigger : NULL;
}

/* A tick that has waited here is no better a cause than an order that has. */
static bool is_too_old(gateway *self, const gateway_venue *venue, const tw_tick *tick, int64_t wall_ns)
{
    int64_t limit_ns = venue->settings.order_age_ns;
    if (LIKELY(!self->is_live || !limit_ns || tick->received_ns >= wall_ns - limit_ns))
        return false;
    if (wall_ns - self->told_of_age_ns >= NS_PER_MINUTE) {
        self->told_of_age_ns = wall_ns;
        log_line(
            "ALARM: ticks that the feed got more than 'order_age' ago fire no armed order: check the hosts' clocks");
    }
    return true;
}

COLD static void lose_ticks(gateway *self)
{
    log_line("ALARM: no armed order can fire, since the gateway gets no ticks: %s", error_text());
    self->lacks_ticks = true;
}

/* A tick may come here twice, but what it can fire is spent by then. */
static void heed(agent *base, const tw_tick *tick, int64_t wall_ns)
{
    gateway *self = (gateway *)base;
    FOR_EACH_BIT (exchange, self->armed_venues) {
        const gateway_venue *venue = &self->venues[exchange];
        if (trigger_of(venue) && !is_too_old(self, venue, tick, wall_ns) && driver_fire(venue->driver, tick, wall_ns))
            self->has_sent = true;
    }
}

/* Returns whether there was anything to read. */
static bool take_tick(gateway *self, int64_t wall_ns)
{
    tick_frame frame;
    frame.tick.received_ns = 0; /* The analyser cannot see that every tick has one. */
    int found = LIKELY(!self->lacks_ticks) ? tick_reader_next(&self->ticks, &frame) : TICK_READ_NOTHING;
    if (found == TICK_READ_TICK)
        heed(&self->agent, &frame.tick, wall_ns);
    else if (UNLIKELY(found < 0 || (found && !self->ticks.link)))
        lose_ticks(self);
    return found != TICK_READ_NOTHING;
}

void triggers_start(gateway *self)
{
    if (self->has_triggers)
        return;
    const feed_section *feed = CLUSTER_FIRST(feed_section, self->cluster);
    const char *url = self->role->subscribe ? self->role->subscribe : feed ? feed->publish : NULL;
    self->has_triggers = true;
    self->is_live = !cluster_replays(self->cluster);
    self->is_stepped = feed && !self->is_live && feed->speed == SPEED_STEP;
    if ((url ? tick_reader_open(&self->ticks, self->ctx, url)
             : error_set(-ENOENT, "the cluster has no [feed], and the [gateway] no 'subscribe'")) < 0)
        lose_ticks(self);
}

void triggers_revoke_all(gateway *self)
{
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++)
        if (trigger_of(venue))
            trigger_revoke_all(trigger_of(venue));
}

static bool has_caught_up(gateway *self, const gateway_venue *venue)
{
    const trigger *slots = trigger_of(venue);
    return !slots || !(slots->live | slots->granted) ||
           (tick_reader_is_up(&self->ticks) && (!slots->live || self->ticks.last >= venue->sync.last) &&
            !driver_has_orders_due(venue->driver));
}

static bool answer_sync(gateway *self, gateway_venue *venue)
{
    trigger *slots = trigger_of(venue);
    if (!venue->sync.head.number || !self->core.primary || !has_caught_up(self, venue))
        return false;
    if (slots)
        trigger_settle(slots);
    venue->sync.last = venue->inputs.last + (slots ? slots->news_count : 0);
    channel_post(self->core.primary, &venue->sync, sizeof venue->sync);
    venue->sync.head.number = 0;
    return true;
}

/* In a stepped replay grants come and go only when the core asks, so that the log's order is the same on every run. */
bool triggers_poll(gateway *self, const agent_turn *turn)
{
    if (UNLIKELY(self->lacks_ticks))
        triggers_revoke_all(self);
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT && !self->is_stepped; venue++)
        if (trigger_of(venue) && trigger_of(venue)->revoked)
            trigger_revoke(trigger_of(venue));
    int taken = 0;
    while (taken < TICKS_PER_POLL && take_tick(self, turn->wall_ns))
        taken++;
    bool work = taken > 0;
    self->armed_venues = 0;
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++) {
        trigger *slots = trigger_of(venue);
        if (slots && slots->granted && taken < TICKS_PER_POLL && !self->is_stepped)
            trigger_settle(slots);
        work |= taken < TICKS_PER_POLL && answer_sync(self, venue);
        if (slots && slots->news_count) {
            venue->is_drained = false;
            self->expected = (unsigned)(venue - self->venues);
            self->read_at_ns = 0;
        }
        if (slots && slots->live)
            self->armed_venues |= 1u << (venue - self->venues);
    }
    self->agent.heed = self->armed_venues ? heed : NULL;
    return work;
}

void triggers_prepare_wait(gateway *self, waiter *wait)
{
    bool awaits_feed = false, is_up = self->lacks_ticks || tick_reader_is_up(&self->ticks);
    for (const gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++) {
        const trigger *slots = trigger_of(venue);
        awaits_feed |= venue->sync.head.number != 0;
        if (self->is_stepped ? venue->sync.head.number && self->core.primary && has_caught_up(self, venue)
                             : slots && (slots->granted || slots->revoked))
            waiter_wake_by(wait, 0);
    }
    tick_reader_watch(&self->ticks, !self->lacks_ticks, awaits_feed && !is_up);
}
