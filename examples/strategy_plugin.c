/*
 * A whole strategy as a plug-in, for the engine's own thread: buy one lot at the bid, then offer it at the ask.
 *
 *     cc -shared -fPIC strategy_plugin.c $(pkg-config --cflags tickwire) -o strategy_plugin.so
 *
 *     [strategy]
 *     process = engine
 *     account = A1
 *     plugin = strategy_plugin.so
 *     plugin_options = ru1901
 */
#include <stdio.h>
#include <stdlib.h>

#include <tickwire/strategy.h>

typedef struct {
    tw_trader *trader;
    int64_t working, ticks_waited;
} strategy;

static void *open_strategy(tw_trader *trader, const char *symbol, char *error, size_t error_size)
{
    if (tw_trader_subscribe(trader, symbol[0] ? symbol : NULL) < 0) {
        snprintf(error, error_size, "%s", tw_last_error());
        return NULL;
    }
    strategy *self = calloc(1, sizeof *self);
    if (self)
        self->trader = trader;
    else
        snprintf(error, error_size, "not enough memory");
    return self;
}

static int64_t quote(tw_trader *trader, const tw_tick *tick)
{
    const tw_position *held = tw_trader_position(trader, tick->symbol);
    if (held->long_today + held->long_yesterday == 0)
        return tw_trader_order(trader, tick->symbol, TW_BUY, TW_OPEN, 1, tick->bid, 0);
    int offset = held->long_yesterday ? TW_CLOSE_YESTERDAY : TW_CLOSE_TODAY;
    return tw_trader_order(trader, tick->symbol, TW_SELL, offset, 1, tick->ask, 0);
}

static void take_event(void *context, const tw_trader_event *event)
{
    strategy *self = context;
    const tw_tick *tick = event->tick;
    const tw_report *report = event->report;
    if (report && report->order == (uint64_t)self->working && report->state >= TW_FILLED && report->open_lots == 0)
        self->working = self->ticks_waited = 0;
    if (!tick || (tick->flags & TW_TICK_STALE) || tick->bid == TW_NO_PRICE || tick->ask == TW_NO_PRICE)
        return;
    if (self->working <= 0)
        self->working = quote(self->trader, tick);
    else if (++self->ticks_waited % 20 == 0)
        tw_trader_cancel(self->trader, (uint64_t)self->working);
}

const tw_strategy_plugin tw_strategy_entry = {
    .version = TW_STRATEGY_VERSION, .open = open_strategy, .event = take_event, .close = free};
