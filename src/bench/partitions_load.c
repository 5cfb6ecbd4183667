/*
 * A one-member partition and its load generator. An order is journalled, checked, frozen and given to the venue
 * session. In place of an exchange, the generator then journals its cancellation, so each order is two records.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "bench/partitions.h"
#include "bus/bus.h"
#include "trade/schema/plugin_message.h"
#include "trade/state/partition/partition.h"

enum { ACCOUNTS = 64, WORKING = 256, ORDERS_PER_POLL = 64, PRICE_TICKS = 32 };
#define PRICE_TICK (5 * TW_PRICE_SCALE)
#define ARCHIVER_TURN_NS (200 * NS_PER_US)
#define ARCHIVER_PATIENCE_NS (30 * NS_PER_S)

struct partitions_load {
    bus *log;
    partition_state *state;
    int64_t wall_ns;
    uint64_t sent, finished;
    uint64_t working[WORKING];
};

static void on_output(void *context, uint8_t exchange, uint64_t generation, uint64_t number, const venue_output *output)
{
    (void)exchange, (void)generation, (void)number;
    partitions_load *self = context;
    if (output->stamp.type == FIX_NEW_ORDER)
        self->working[self->sent++ % WORKING] = output->command.order_id;
}

static int submit(partitions_load *self, uint32_t producer, unsigned type, const void *data, size_t length)
{
    uint64_t number = producer == PRODUCER_PRIMARY ? 0 : bus_accepted(self->log, producer) + 1;
    int result = bus_submit(self->log, producer, number, (uint16_t)type, RECORD_VERSION, data, length, self->wall_ns);
    return LIKELY(result == 0) ? 0 : error_set(result, "the log refused a record of type %u", type);
}

static int tell_venue(partitions_load *self, plugin_message message)
{
    message.version = PLUGIN_MESSAGE_VERSION;
    return submit(self, PRODUCER_VENUES + EXCHANGE_SHFE, RECORD_VENUE_MESSAGE, &message, sizeof message);
}

static int set_up(partitions_load *self, uint32_t index)
{
    static const instrument contract = {.symbol = "ru1901",
                                        .exchange = EXCHANGE_SHFE,
                                        .multiplier = 10,
                                        .max_order_lots = 500,
                                        .price_tick = PRICE_TICK};
    venue_settings venue = venue_settings_default((uint16_t)index, EXCHANGE_SHFE);
    venue.protocol = VENUE_PLUGIN;
    record_rules rules = {.rules = RULES_NEWEST};
    TRY(submit(self, PRODUCER_PRIMARY, RECORD_RULES, &rules, sizeof rules));
    TRY(submit(self, PRODUCER_PRIMARY, RECORD_VENUE, &venue, sizeof venue));
    record_contract priced = {contract, {2450 * (int64_t)PRICE_TICK, TW_NO_PRICE, TW_NO_PRICE, 0, 0, {0}}, 0, 0};
    TRY(submit(self, PRODUCER_PRIMARY, RECORD_CONTRACT, &priced, sizeof priced));
    for (unsigned i = 0; i < ACCOUNTS; i++) {
        record_account account = {.cash = 10000000 * TW_MONEY_SCALE};
        snprintf(account.id, sizeof account.id, "A%u", i);
        TRY(submit(self, PRODUCER_PRIMARY, RECORD_ACCOUNT, &account, sizeof account));
    }
    TRY(submit(self, PRODUCER_VENUES + EXCHANGE_SHFE, RECORD_VENUE_CONNECTED, "", 0));
    return tell_venue(self, (plugin_message){.kind = PLUGIN_UP});
}

int partitions_load_open(const char *folder, uint32_t index, int core_number, partitions_load **out)
{
    partitions_load *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->wall_ns = clock_wall_ns();
    TRY(partition_create(&(partition_hooks){.context = self, .output = on_output}, &self->state));
    bus_config config = {.partition = index,
                         .folder = folder,
                         .control_cores = &core_number,
                         .control_core_count = 1,
                         .app = partition_app(self->state)};
    TRY(bus_open(&config, &self->log));
    return set_up(self, index);
}

int partitions_load_close(partitions_load *self)
{
    if (!self)
        return 0;
    int result = bus_close(self->log);
    partition_destroy(self->state);
    free(self);
    return result;
}

/* Waits until the journal has room. The archiver shares this core, so it must be let run. */
static int make_room(partitions_load *self)
{
    for (int64_t start_ns = clock_now_ns(); bus_poll(self->log, clock_now_ns()), bus_pressure(self->log);) {
        if (clock_now_ns() > start_ns + ARCHIVER_PATIENCE_NS)
            return error_set(-ENOSPC,
                             "the journal's folder is full or failing: give another --dir, or a shorter --duration");
        clock_sleep_ns(ARCHIVER_TURN_NS);
    }
    self->wall_ns = clock_wall_ns();
    return 0;
}

static int finish_oldest(partitions_load *self)
{
    uint64_t id = self->working[self->finished++ % WORKING];
    return tell_venue(self, (plugin_message){.kind = PLUGIN_REPORT,
                                             .answered_id = id,
                                             .report = {.order_id = id, .kind = VENUE_CANCELLED}});
}

static int place(partitions_load *self, int64_t number)
{
    bool buys = number / ACCOUNTS % 2;
    int64_t away = 1 + number / ACCOUNTS % PRICE_TICKS;
    order_request order = {.symbol = "ru1901",
                           .price = (2450 + (buys ? -away : away)) * PRICE_TICK,
                           .lots = 1,
                           .side = buys ? TW_BUY : TW_SELL,
                           .offset = TW_OPEN};
    return submit(self, PRODUCER_ACCOUNTS + (uint32_t)(number % ACCOUNTS), RECORD_ORDER, &order, sizeof order);
}

int partitions_load_run(partitions_load *self, int64_t until_ns, int64_t *orders)
{
    *orders = 0;
    do {
        TRY(make_room(self));
        for (int i = 0; i < ORDERS_PER_POLL; i++) {
            if (self->sent - self->finished == WORKING)
                TRY(finish_oldest(self));
            TRY(place(self, (*orders)++));
        }
    } while (clock_now_ns() < until_ns);
    while (self->finished < self->sent)
        TRY(finish_oldest(self));
    core_status status;
    core_get_status(partition_core(self->state), &status);
    if (self->sent != (uint64_t)*orders || status.working_orders || status.alarms)
        return error_set(-EPROTO, "of %lld orders, %llu were sent and %u are unfinished", (long long)*orders,
                         (unsigned long long)self->sent, status.working_orders);
    return 0;
}
