/* Armed orders: carries what the counter and a venue machine say to each other about them. */
#include "trade/schema/rules.h"
#include "trade/state/partition/state.h"

static unsigned find_bar(void *context, uint8_t exchange, int64_t *wanted, int64_t *allowed)
{
    const partition_state *self = context;
    const venue_machine *machine = self->venues[exchange].machine;
    return machine ? venue_find_grant_bar(machine, self->now, wanted, allowed) : RULE_NO_TRIGGER;
}

static void grant(void *context, const venue_command *order, const tw_condition *when)
{
    venue_grant(((partition_state *)context)->venues[order->exchange].machine, order, when);
}

static bool revoke_grant(void *context, uint8_t exchange, uint64_t order_id, const armed_successor *next)
{
    venue_machine *machine = ((partition_state *)context)->venues[exchange].machine;
    return machine && venue_revoke(machine, order_id, next);
}

static const tagged_order *forestall(void *context, uint32_t account, uint64_t request)
{
    const partition_state *self = context;
    const tagged_order *found = NULL;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT && !found; exchange++)
        if (self->venues[exchange].machine)
            found = venue_forestall(self->venues[exchange].machine, account, request);
    return found;
}

const core_triggers armed_triggers = {find_bar, grant, revoke_grant, forestall};

static partition_state *owner_of(void *venue)
{
    return ((partition_venue_state *)venue)->owner;
}

bool armed_fire(void *venue, uint64_t order_id)
{
    return core_fire_order(owner_of(venue)->core, order_id, owner_of(venue)->now.trading_ns);
}

void armed_lapse(void *venue, uint64_t order_id, unsigned reason)
{
    core_lapse_order(owner_of(venue)->core, order_id, reason, owner_of(venue)->now.trading_ns);
}

unsigned armed_bar(void *venue, uint64_t order_id)
{
    return core_bar_armed_order(owner_of(venue)->core, order_id, owner_of(venue)->now.trading_ns);
}

void armed_succeed(void *venue, const armed_successor *next, bool may_arm)
{
    partition_state *self = owner_of(venue);
    core_take_successor(self->core, next, may_arm, self->news_epoch, self->now.trading_ns);
}

void armed_take_news(partition_state *self, const bus_record *record, venue_machine *machine)
{
    self->news_epoch = record->epoch;
    venue_take_armed_news(machine, bus_record_data(record), self->now);
}

void armed_review(partition_state *self, unsigned reason)
{
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine)
            venue_review_grants(self->venues[exchange].machine, reason);
}
