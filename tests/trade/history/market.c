#include "trade/history/market.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"

#define TICK (5 * TW_PRICE_SCALE)

static int submit(market *self, uint32_t producer, unsigned type, const void *data, size_t length)
{
    uint64_t number = producer == PRODUCER_PRIMARY ? 0 : bus_accepted(self->log, producer) + 1;
    self->time_ns += 5 * NS_PER_MS;
    for (;;) {
        int result =
            bus_submit(self->log, producer, number, (uint16_t)type, RECORD_VERSION, data, length, self->time_ns);
        TRY(bus_poll(self->log, clock_now_ns()));
        if (result != BUS_FULL)
            return result;
        clock_sleep_ns(NS_PER_MS);
    }
}

#define TELL(type, record_struct, ...)                                                                                 \
    submit(self, PRODUCER_PRIMARY, type, &(record_struct){__VA_ARGS__}, sizeof(record_struct))

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    const market *self = context;
    if (self->watch)
        self->watch(account, report);
}

int market_open(market *self, const char *folder)
{
    static const instrument contract = {.symbol = "ru1901",
                                        .exchange = EXCHANGE_SHFE,
                                        .multiplier = 10,
                                        .max_order_lots = 500,
                                        .price_tick = TICK,
                                        .fees[FEE_OPEN] = {.by_value = RATE_SCALE / 20000}};
    self->time_ns = calendar_moment(MARKET_DAY, 9 * 60 * NS_PER_MINUTE);
    TRY(partition_create(&(partition_hooks){.context = self, .report = on_report}, &self->state));
    TRY(bus_open(&(bus_config){.folder = folder,
                               .producers = BUS_PRODUCERS_MAX,
                               .journal_bytes = 16 << 20,
                               .app = partition_app(self->state)},
                 &self->log));
    TRY(TELL(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    TRY(TELL(RECORD_CLOCK_SOURCE, record_clock_source, .is_wall = 1));
    TRY(TELL(RECORD_TRADING_DAY, record_trading_day, .trading_day = MARKET_DAY));
    TRY(TELL(RECORD_CONTRACT, record_contract, .terms = contract,
             .listing = {.pre_settle = 2450 * TICK, .upper_limit = TW_NO_PRICE, .lower_limit = TW_NO_PRICE}));
    for (uint32_t i = 0; i < self->accounts; i++) {
        record_account account = {.cash = 100000000 * TW_MONEY_SCALE};
        snprintf(account.id, sizeof account.id, "A%u", i);
        TRY(submit(self, PRODUCER_PRIMARY, RECORD_ACCOUNT, &account, sizeof account));
    }
    return 0;
}

int market_close(market *self)
{
    int result = bus_close(self->log);
    partition_destroy(self->state);
    return result;
}

static int answer(market *self, venue_report report, unsigned kind, int32_t lots)
{
    report.kind = (uint8_t)kind;
    report.lots = lots;
    return TELL(RECORD_EXECUTION, venue_execution, .report = report);
}

int market_trade(market *self)
{
    uint32_t producer = PRODUCER_ACCOUNTS + (uint32_t)random_below(&self->random, self->accounts);
    uint64_t fate = random_below(&self->random, 20);
    order_request order = {.symbol = "ru1901",
                           .price = (2440 + (int64_t)random_below(&self->random, 20)) * TICK + (fate == 0),
                           .lots = 3,
                           .side = TW_BUY,
                           .offset = TW_OPEN};
    TRY(submit(self, producer, RECORD_ORDER, &order, sizeof order));
    if (fate == 0)
        return 0;
    venue_report report = {.order_id = (uint64_t)bus_current_epoch(self->log) << VENUE_ID_COUNTER_BITS |
                                       core_last_id(partition_core(self->state)),
                           .price = order.price};
    TRY(answer(self, report, VENUE_ACK, 0));
    if (fate > 4) {
        cancel_request cancel = {.order = bus_accepted(self->log, producer)};
        TRY(submit(self, producer, RECORD_CANCEL, &cancel, sizeof cancel));
        return answer(self, report, VENUE_CANCELLED, 0);
    }
    snprintf(report.trade_id, sizeof report.trade_id, "%llu", (unsigned long long)++self->trades);
    TRY(answer(self, report, VENUE_FILL, order.lots));
    report.price -= TICK;
    return !self->corrects || fate > 2 ? 0 : answer(self, report, fate == 1 ? VENUE_BUST : VENUE_CORRECTION, 2);
}
