#include "trade/roles/strategy/quoter.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUOTER_SYMBOLS_MAX = 64 };

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t order, price; /* of the quote; the order is 0 if there is none */
    int side;
    int ticks_left; /* until the quote is cancelled, or with no quote, until the next */
    bool is_cancelling, is_armed;
} quoter_book;

typedef struct {
    tw_trader *trader;
    bool arms;
    quoter_book books[QUOTER_SYMBOLS_MAX];
    unsigned count;
} quoter;

enum { MOST_LOTS = 3, QUOTE_LIFE_TICKS = 12, PAUSE_TICKS = 2, PAUSE_AFTER_REJECTION_TICKS = 100 };
#define ARMED_LIFE_NS INT64_C(10000000000)

static quoter_book *find_book(quoter *self, const char *symbol)
{
    for (unsigned i = 0; i < self->count; i++)
        if (memcmp(self->books[i].symbol, symbol, TW_SYMBOL_SIZE) == 0)
            return &self->books[i];
    if (self->count == QUOTER_SYMBOLS_MAX)
        return NULL;
    memcpy(self->books[self->count].symbol, symbol, TW_SYMBOL_SIZE);
    return &self->books[self->count++];
}

/* Closes before it opens, and yesterday's lots before today's. */
static int offset_for(const tw_position *held, int side)
{
    if ((side == TW_BUY ? held->short_yesterday : held->long_yesterday) > 0)
        return TW_CLOSE_YESTERDAY;
    return (side == TW_BUY ? held->short_today : held->long_today) > 0 ? TW_CLOSE_TODAY : TW_OPEN;
}

static void choose_quote(quoter_book *book, const tw_position *held, const tw_tick *tick, bool would_buy)
{
    int net = held->long_today + held->long_yesterday - held->short_today - held->short_yesterday;
    bool buys = net <= -MOST_LOTS || (net < MOST_LOTS && would_buy);
    book->side = buys ? TW_BUY : TW_SELL;
    book->price = buys ? tick->bid : tick->ask;
}

static void quote(quoter_book *book, tw_trader *trader, const tw_tick *tick)
{
    const tw_position *held = tw_trader_position(trader, tick->symbol);
    choose_quote(book, held, tick, tick->bid_lots >= tick->ask_lots);
    int64_t order = tw_trader_order(trader, tick->symbol, book->side, offset_for(held, book->side), 1, book->price, 0);
    book->order = order > 0 ? order : 0;
    book->is_cancelling = false;
    book->ticks_left = QUOTE_LIFE_TICKS;
}

/* In place of a quote, it arms an order at the thinner side's price, for when the other side has come to it. */
static void lie_in_wait(quoter_book *book, tw_trader *trader, const tw_tick *tick)
{
    const tw_position *held = tw_trader_position(trader, tick->symbol);
    quoter_book before = *book;
    book->ticks_left -= book->ticks_left > 0;
    if (book->order ? !book->is_armed : book->ticks_left > 0)
        return;
    choose_quote(book, held, tick, tick->bid_lots < tick->ask_lots);
    if (book->order && book->side == before.side && book->price == before.price)
        return;
    bool buys = book->side == TW_BUY;
    tw_armed_order order = {.price = book->price,
                            .lots = 1,
                            .side = (uint8_t)book->side,
                            .offset = (uint8_t)offset_for(held, book->side),
                            .flags = TW_FAK,
                            .when = {.price = book->price,
                                     .expires_ns = tick->time_ns + ARMED_LIFE_NS,
                                     .least_lots = 1,
                                     .watched = buys ? TW_ASK : TW_BID,
                                     .comparison = buys ? TW_AT_MOST : TW_AT_LEAST}};
    memcpy(order.symbol, tick->symbol, sizeof order.symbol);
    int64_t id = tw_trader_arm_order(trader, &order, (uint64_t)book->order);
    book->order = id > 0 ? id : book->order;
    book->is_armed = false;
}

static void take_tick(quoter_book *book, tw_trader *trader, const tw_tick *tick)
{
    book->ticks_left -= book->ticks_left > 0;
    if (!book->order) {
        if (book->ticks_left == 0)
            quote(book, trader, tick);
        return;
    }
    bool left_behind = book->side == TW_BUY ? tick->bid > book->price : tick->ask < book->price;
    if (!book->is_cancelling && (left_behind || book->ticks_left == 0))
        book->is_cancelling = tw_trader_cancel(trader, (uint64_t)book->order) > 0;
}

static void take_report(quoter_book *book, const tw_report *report)
{
    if (report->order != (uint64_t)book->order)
        return;
    book->is_armed = report->flags & TW_ARMED && report->kind == TW_REPORT_ORDER;
    if (report->state >= TW_FILLED && report->open_lots == 0) {
        book->order = 0;
        book->ticks_left = report->state == TW_REJECTED && !book->is_armed ? PAUSE_AFTER_REJECTION_TICKS : PAUSE_TICKS;
    } else if (report->kind == TW_REPORT_CANCEL_REJECTED) {
        book->is_cancelling = false;
    }
}

static bool can_trade_on(const tw_tick *tick)
{
    return !(tick->flags & TW_TICK_STALE) && tick->bid != TW_NO_PRICE && tick->ask != TW_NO_PRICE;
}

static void take_event(void *context, const tw_trader_event *event)
{
    quoter *self = context;
    const char *symbol = event->tick ? event->tick->symbol : event->report->symbol;
    quoter_book *book = symbol[0] ? find_book(self, symbol) : NULL;
    if (book && event->tick && can_trade_on(event->tick))
        (self->arms ? lie_in_wait : take_tick)(book, self->trader, event->tick);
    else if (book && !event->tick && book->order)
        take_report(book, event->report);
}

static void *open_quoter(tw_trader *trader, const char *options, char *error, size_t error_size)
{
    (void)options;
    int result = tw_trader_subscribe(trader, NULL);
    quoter *self = result == 0 ? calloc(1, sizeof *self) : NULL;
    if (self)
        self->trader = trader;
    else
        snprintf(error, error_size, "%s", result < 0 ? tw_last_error() : "not enough memory");
    return self;
}

const tw_strategy_plugin quoter_plugin = {
    .version = TW_STRATEGY_VERSION, .open = open_quoter, .event = take_event, .close = free};

static void *open_arming_quoter(tw_trader *trader, const char *options, char *error, size_t error_size)
{
    quoter *self = open_quoter(trader, options, error, error_size);
    if (self)
        self->arms = true;
    return self;
}

const tw_strategy_plugin arming_quoter_plugin = {
    .version = TW_STRATEGY_VERSION, .open = open_arming_quoter, .event = take_event, .close = free};
