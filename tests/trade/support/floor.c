#include "floor.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "trade/fix/order.h"

void floor_open(trading_floor *self, exchange_options options, const char *plugin)
{
    static const instrument instruments[] = {
        {.symbol = "ru1901", .exchange = EXCHANGE_SHFE, .max_order_lots = 500, .price_tick = 5 * TW_PRICE_SCALE},
        {.symbol = "m1901", .exchange = EXCHANGE_DCE, .max_order_lots = 500, .price_tick = 5 * TW_PRICE_SCALE},
    };
    options.instruments = instruments;
    options.instrument_count = COUNT_OF(instruments);
    assert_ok(exchange_open(&options, &self->exchange));
    snprintf(self->address, sizeof self->address, "127.0.0.1:%u", exchange_port(self->exchange));
    self->driver = (driver_options){.address = self->address, .password = options.password, .plugin = plugin};
    self->desk_count = options.session_count;
    for (size_t i = 0; i < self->desk_count; i++)
        desk_open(&self->desks[i], &options.sessions[i], &self->driver);
    floor_deliver(self);
}

void floor_close(trading_floor *self)
{
    for (size_t i = 0; i < self->desk_count; i++)
        desk_close(&self->desks[i]);
    exchange_close(self->exchange);
}

void floor_poll(trading_floor *self)
{
    exchange_poll(self->exchange, clock_wall_ns());
    for (size_t i = 0; i < self->desk_count; i++)
        desk_poll(&self->desks[i]);
}

static bool is_delivered(const trading_floor *self)
{
    for (size_t i = 0; i < self->desk_count; i++) {
        venue_counters ours = venue_count(self->desks[i].machine);
        exchange_counters theirs = exchange_count(self->exchange, i);
        if (!venue_logged_on(self->desks[i].machine) || !theirs.logged_on || ours.waiting > 0 ||
            ours.sent != theirs.received || ours.received != theirs.sent)
            return false;
    }
    return true;
}

void floor_deliver(trading_floor *self)
{
    for (int64_t start_ns = 0; !is_delivered(self); desk_be_patient(&start_ns))
        floor_poll(self);
}

void floor_settle(trading_floor *self)
{
    for (floor_deliver(self); exchange_holding(self->exchange); floor_deliver(self))
        exchange_release(self->exchange, clock_wall_ns());
}

void floor_quote(trading_floor *self, const char *symbol, int64_t bid, int64_t ask, int32_t lots)
{
    tw_tick tick = {.last = TW_NO_PRICE,
                    .bid = bid * TW_PRICE_SCALE,
                    .ask = ask * TW_PRICE_SCALE,
                    .bid_lots = lots,
                    .ask_lots = lots,
                    .lower_limit = 50 * TW_PRICE_SCALE,
                    .upper_limit = 200 * TW_PRICE_SCALE};
    snprintf(tick.symbol, sizeof tick.symbol, "%s", symbol);
    exchange_quote(self->exchange, &tick, clock_wall_ns());
}

static desk_order *ours_of(trading_floor *self, const exchange_order *theirs)
{
    desk *owner = &self->desks[theirs->session];
    uint64_t id =
        fix_read_client_id((fix_text){theirs->client_id, strlen(theirs->client_id)}, owner->settings.partition);
    assert_in_range(id, 1, owner->next_id - 1);
    return &owner->orders[id];
}

void floor_reconcile(trading_floor *self)
{
    floor_settle(self);
    exchange_end_day(self->exchange, clock_wall_ns());
    floor_settle(self);
    exchange_record record = exchange_read_record(self->exchange);
    assert_int_equal(record.duplicates, 0);
    for (size_t i = 0; i < record.order_count; i++) {
        const exchange_order *theirs = &record.orders[i];
        const desk_order *ours = ours_of(self, theirs);
        const venue_command *sent = &ours->command;
        assert_string_equal(theirs->account, sent->account);
        assert_string_equal(theirs->symbol, sent->symbol);
        assert_true(theirs->request == sent->request && theirs->price == sent->price && theirs->lots == sent->lots);
        assert_true(theirs->side == sent->side && theirs->offset == sent->offset && theirs->flags == sent->flags);
        assert_int_equal(ours->expiries, 0);
        assert_int_equal(ours->filled_lots, theirs->filled_lots);
        assert_int_equal(ours->rejects ? TW_REJECTED : ours->cancels ? TW_CANCELLED : TW_FILLED, theirs->state);
    }
    for (size_t i = 0; i < record.fill_count; i++)
        ours_of(self, &record.orders[record.fills[i].order])->value -= record.fills[i].lots * record.fills[i].price;
    for (size_t i = 0; i < self->desk_count; i++) {
        for (uint64_t id = 1; id < self->desks[i].next_id; id++) {
            const desk_order *order = &self->desks[i].orders[id];
            assert_true(desk_is_finished(order));
            assert_int_equal(order->value, 0);
        }
    }
}

static void maybe_fault(trading_floor *self, random_source *faults)
{
    desk *first = &self->desks[0];
    if (faults->state == 0 || !random_percent(faults, 8))
        return;
    if (random_percent(faults, 50))
        desk_cut(first);
    else
        desk_fail_over(first, &self->driver);
}

void floor_trade(trading_floor *self, unsigned steps, uint64_t seed, uint64_t fault_seed)
{
    static const uint8_t flags[] = {0, 0, 0, TW_FAK, TW_FOK, TW_HEDGE, TW_FAK | TW_ARBITRAGE};
    random_source random = {seed}, faults = {fault_seed};
    desk *first = &self->desks[0];
    for (unsigned step = 0; step < steps; step++) {
        int64_t bid = 100 + 5 * (int64_t)random_below(&random, 4);
        floor_quote(self, "ru1901", bid, bid + 5, 1 + (int32_t)random_below(&random, 5));
        exchange_release(self->exchange, clock_wall_ns());
        maybe_fault(self, &faults); /* with fills in flight */
        floor_settle(self);

        uint64_t earlier_ids = first->next_id;
        for (uint64_t count = random_below(&random, 4); count > 0; count--) {
            first->mute |= fault_seed != 0 && random_percent(&faults, 4);
            uint64_t id = earlier_ids - 1 - random_below(&random, MIN(8, earlier_ids));
            uint8_t side = random_percent(&random, 50) ? TW_BUY : TW_SELL;
            int32_t lots = 1 + (int32_t)random_below(&random, 9);
            int64_t price = 95 + 5 * (int64_t)random_below(&random, 7) + random_percent(&random, 3);
            uint8_t flag = flags[random_below(&random, COUNT_OF(flags))];
            if (random_percent(&random, 30) && first->orders[id].command.kind == VENUE_NEW)
                desk_cancel(first, id);
            else
                desk_send(first, "ru1901", side, lots, price, flag);
        }
        if (first->mute)
            desk_fail_over(first, &self->driver);
        maybe_fault(self, &faults); /* with orders in flight */
        floor_settle(self);
    }
}
