#include "trade/market/generator.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"

#define SNAPSHOT_NS (500 * NS_PER_MS)

enum { DEFAULT_DAY = 20250107, DAY_TICKS = 20000, QUOTED_MAX = 16, LIMIT_PERCENT = 7 };

typedef struct {
    instrument contract;
    market_state market;
    tw_tick tick;
} quoted;

struct tick_generator {
    const holiday_list *holidays;
    random_source random;
    int64_t now_ns, end_ns;
    int64_t snapshots, owed; /* the day's snapshots with a market open; DAY_TICKS are spread evenly over them */
    size_t count, turn;
    quoted items[QUOTED_MAX];
};

/* The next contract, in turn, that is trading now. */
static quoted *next_trading(tick_generator *self)
{
    for (size_t i = 0; i < self->count; i++) {
        quoted *item = &self->items[(self->turn + i) % self->count];
        if (self->now_ns >= item->market.until_ns)
            item->market = calendar_market(self->holidays, &item->contract, self->now_ns);
        if (item->market.open && !item->market.auction)
            return item;
    }
    return NULL;
}

static void rewind_to(tick_generator *self, int64_t start_ns)
{
    self->now_ns = start_ns;
    for (size_t i = 0; i < self->count; i++)
        self->items[i].market = (market_state){.until_ns = start_ns};
}

static void start_quoting(tick_generator *self, const instrument *contract, uint32_t day)
{
    /* In ticks. This puts commodities near 3,000 yuan, and index futures near 3,800 points. */
    int64_t settle = (contract->exchange == EXCHANGE_CFFEX ? 18500 : 2500) + (int64_t)random_below(&self->random, 1000);
    int64_t band = settle * LIMIT_PERCENT / 100, step = contract->price_tick;
    quoted *item = &self->items[self->count++];
    item->contract = *contract;
    item->tick = (tw_tick){.trading_day = day,
                           .bid = settle * step,
                           .open_interest = 100000,
                           .upper_limit = (settle + band) * step,
                           .lower_limit = (settle - band) * step,
                           .pre_settle = settle * step};
    memcpy(item->tick.symbol, contract->symbol, TW_SYMBOL_SIZE);
    item->tick.open = item->tick.high = item->tick.low = item->tick.settle = TW_NO_PRICE;
    for (size_t i = 0; i < TW_DEEPER_LEVELS; i++)
        item->tick.deeper[i] = (tw_level){TW_NO_PRICE, TW_NO_PRICE, 0, 0};
}

tick_generator *tick_generator_create(const tick_options *options, const instrument_list *instruments)
{
    tick_generator *self = calloc(1, sizeof *self);
    if (!self) {
        error_write("no memory for the tick generator");
        return NULL;
    }
    uint32_t day =
        calendar_trading_day(options->holidays, calendar_moment(options->date ? options->date : DEFAULT_DAY, 0));
    int64_t start_ns = calendar_moment(calendar_previous_trading_day(options->holidays, day), 21 * NS_PER_HOUR);
    self->holidays = options->holidays;
    self->random.state = options->seed;
    self->end_ns = calendar_moment(day, 16 * NS_PER_HOUR);
    for (size_t i = 0; i < MIN(instruments->count, QUOTED_MAX); i++)
        start_quoting(self, &instruments->items[i], day);
    for (rewind_to(self, start_ns); self->now_ns < self->end_ns; self->now_ns += SNAPSHOT_NS)
        self->snapshots += next_trading(self) != NULL;
    rewind_to(self, start_ns);
    self->owed = self->snapshots - 1;
    return self;
}

static void trade(random_source *random, const instrument *contract, tw_tick *tick)
{
    int64_t step = contract->price_tick, lots = 1 + (int64_t)random_below(random, 40);
    if (random_percent(random, 40))
        tick->bid += random_percent(random, 50) ? step : -step;
    tick->bid = MAX(tick->lower_limit, MIN(tick->bid, tick->upper_limit - 2 * step));
    tick->ask = tick->bid + (random_percent(random, 10) ? 2 * step : step);
    tick->last = random_percent(random, 50) ? tick->bid : tick->ask;
    tick->open = tick->open == TW_NO_PRICE ? tick->last : tick->open;
    tick->high = MAX(tick->high, tick->last);
    tick->low = tick->low == TW_NO_PRICE ? tick->last : MIN(tick->low, tick->last);
    tick->bid_lots = 1 + (int32_t)random_below(random, 200);
    tick->ask_lots = 1 + (int32_t)random_below(random, 200);
    tick->volume += lots;
    tick->open_interest += (int64_t)random_below(random, (uint64_t)lots + 1) - lots / 2;
    __int128 turnover =
        tick->turnover + (__int128)tick->last * lots * contract->multiplier * TW_MONEY_SCALE / TW_PRICE_SCALE;
    tick->turnover = (int64_t)MIN(turnover, INT64_MAX);
}

bool tick_generator_next(tick_generator *self, tw_tick *tick)
{
    for (; self->now_ns < self->end_ns; self->now_ns += SNAPSHOT_NS) {
        quoted *item = next_trading(self);
        if (!item || (self->owed += DAY_TICKS) < self->snapshots)
            continue;
        self->owed -= self->snapshots;
        self->turn = (size_t)(item - self->items) + 1;
        trade(&self->random, &item->contract, &item->tick);
        item->tick.time_ns = self->now_ns;
        self->now_ns += SNAPSHOT_NS;
        *tick = item->tick;
        return true;
    }
    return false;
}
