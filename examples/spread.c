/*
 * A calendar spread of one lot: long the near month and short the far one while the far is dear.
 *
 *     cc spread.c $(pkg-config --cflags --libs tickwire) -o spread
 *     tickwire run --strategy "./spread ru1901 ru1905 40 10" --ticks ticks --instruments contracts.csv
 *
 * It enters when the spread is at least 40 price ticks, and leaves at 10. The far leg rests, and a timer withdraws it
 * if it has not filled in two seconds. The near leg follows at the market. Each order's tag says which leg it is.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwire/trader.h>

enum { NEAR, FAR, LEGS };
#define PATIENCE_NS INT64_C(2000000000)

typedef struct {
    const char *symbol;
    int64_t bid, ask;
    uint64_t working;
} leg;

typedef struct {
    tw_trader *trader;
    leg legs[LEGS];
    int64_t enter_at, leave_at;
} spread;

/* 0 is the tag of an order that has none. A leg's timer has its tag as its id. */
static uint64_t tag_of(int which)
{
    return (uint64_t)which + 1;
}

static int lots_of(const spread *self, int which)
{
    const tw_position *held = tw_trader_position(self->trader, self->legs[which].symbol);
    return which == NEAR ? held->long_today + held->long_yesterday : held->short_today + held->short_yesterday;
}

static int send_leg(spread *self, int which, int opens)
{
    leg *each = &self->legs[which];
    const tw_position *held = tw_trader_position(self->trader, each->symbol);
    int has_older = which == NEAR ? held->long_yesterday : held->short_yesterday;
    const tw_contract *terms = tw_trader_contract(self->trader, each->symbol);
    int offset = opens ? TW_OPEN : terms && terms->splits_today && !has_older ? TW_CLOSE_TODAY : TW_CLOSE;
    int buys = opens == (which == NEAR);
    int64_t price = buys == (which == NEAR) ? each->ask : each->bid;
    int64_t order = tw_trader_order_tagged(self->trader, each->symbol, buys ? TW_BUY : TW_SELL, offset, 1, price,
                                           which == NEAR ? TW_FAK : 0, tag_of(which));
    each->working = order > 0 ? (uint64_t)order : 0;
    return order < 0 ? (int)order : 0;
}

static int on_tick(spread *self, const tw_tick *tick)
{
    leg *near = &self->legs[NEAR], *far = &self->legs[FAR];
    leg *each = strcmp(tick->symbol, near->symbol) == 0 ? near : far;
    int is_usable = !(tick->flags & TW_TICK_STALE) && tick->bid != TW_NO_PRICE && tick->ask != TW_NO_PRICE;
    each->bid = is_usable ? tick->bid : 0;
    each->ask = is_usable ? tick->ask : 0;
    if (!near->bid || !far->bid || near->working || far->working)
        return 0;
    int hedged = lots_of(self, NEAR), sold = lots_of(self, FAR);
    if (hedged != sold)
        return send_leg(self, NEAR, hedged < sold);
    if (sold == 0 && far->ask - near->ask >= self->enter_at)
        return send_leg(self, FAR, 1);
    return sold > 0 && far->bid - near->bid <= self->leave_at ? send_leg(self, FAR, 0) : 0;
}

/* After a restart, the orders that are working come here too, and their tags say what they were for. */
static int on_report(spread *self, const tw_report *report)
{
    if (report->tag != tag_of(NEAR) && report->tag != tag_of(FAR))
        return 0;
    int is_over = report->state >= TW_FILLED && report->open_lots == 0;
    self->legs[report->tag - 1].working = is_over ? 0 : report->order;
    if (report->kind == TW_REPORT_FILL)
        printf("%s leg: %s %d at %.2f\n", report->tag == tag_of(NEAR) ? "near" : "far",
               report->side == TW_BUY ? "bought" : "sold", report->fill_lots,
               (double)report->fill_price / TW_PRICE_SCALE);
    int waits = !is_over && report->kind != TW_REPORT_CANCEL_SENT;
    return tw_trader_timer(self->trader, report->tag, waits ? tw_trader_now(self->trader) + PATIENCE_NS : TW_NEVER);
}

static int on_timer(spread *self, uint64_t tag)
{
    int64_t request = tw_trader_cancel(self->trader, self->legs[tag - 1].working);
    return request < 0 ? (int)request : 0;
}

static int start(spread *self, char **argv)
{
    int result = tw_trader_open(NULL, &self->trader);
    if (result == 0)
        result = tw_trader_login(self->trader, NULL, NULL, -1);
    for (int which = 0; which < LEGS && result == 0; which++)
        result = tw_trader_subscribe(self->trader, self->legs[which].symbol = argv[1 + which]);
    if (result < 0)
        return result;
    int64_t price_tick = tw_trader_contract(self->trader, argv[1])->price_tick;
    self->enter_at = strtol(argv[3], NULL, 10) * price_tick;
    self->leave_at = strtol(argv[4], NULL, 10) * price_tick;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fprintf(stderr, "usage: spread NEAR FAR TICKS_TO_ENTER TICKS_TO_LEAVE\n");
        return 2;
    }
    spread self = {0};
    tw_trader_event event;
    int result = start(&self, argv);
    while (result >= 0 && (result = tw_trader_poll(self.trader, &event, -1)) > 0)
        result = event.tick     ? on_tick(&self, event.tick)
                 : event.report ? on_report(&self, event.report)
                                : on_timer(&self, tw_trader_due_timer(self.trader));

    if (result == -EPIPE)
        printf("balance %.2f\n", (double)tw_trader_funds(self.trader)->balance / TW_MONEY_SCALE);
    else
        fprintf(stderr, "spread: %s\n", tw_last_error());
    tw_trader_close(self.trader);
    return result != -EPIPE;
}
