/*
 * A whole strategy: buy one lot at the bid, then offer it at the ask.
 *
 *     cc strategy.c $(pkg-config --cflags --libs tickwire) -o strategy
 *     tickwire run --strategy ./strategy
 */
#include <errno.h>
#include <stdio.h>

#include <tickwire/trader.h>

static int64_t quote(tw_trader *trader, const tw_tick *tick)
{
    const tw_position *held = tw_trader_position(trader, tick->symbol);
    if (held->long_today + held->long_yesterday == 0)
        return tw_trader_order(trader, tick->symbol, TW_BUY, TW_OPEN, 1, tick->bid, 0);
    int offset = held->long_yesterday ? TW_CLOSE_YESTERDAY : TW_CLOSE_TODAY;
    return tw_trader_order(trader, tick->symbol, TW_SELL, offset, 1, tick->ask, 0);
}

int main(void)
{
    tw_trader *trader;
    tw_trader_event event;
    int64_t working = 0, ticks_waited = 0;
    int result = tw_trader_open(NULL, &trader); /* The platform passes the options and the account. */
    if (result == 0 && (result = tw_trader_login(trader, NULL, NULL, -1)) == 0)
        result = tw_trader_subscribe(trader, NULL);

    while (result >= 0 && (result = tw_trader_poll(trader, &event, -1)) > 0) {
        const tw_tick *tick = event.tick;
        const tw_report *report = event.report;
        if (report && report->order == (uint64_t)working && report->state >= TW_FILLED && report->open_lots == 0)
            working = ticks_waited = 0;
        if (!tick || (tick->flags & TW_TICK_STALE) || tick->bid == TW_NO_PRICE || tick->ask == TW_NO_PRICE)
            continue;
        if (working <= 0)
            working = quote(trader, tick);
        else if (++ticks_waited % 20 == 0)
            tw_trader_cancel(trader, (uint64_t)working);
    }

    if (result == -EPIPE)
        printf("balance %.2f\n", (double)tw_trader_funds(trader)->balance / TW_MONEY_SCALE);
    else
        fprintf(stderr, "strategy: %s\n", tw_last_error());
    tw_trader_close(trader);
    return result != -EPIPE;
}
