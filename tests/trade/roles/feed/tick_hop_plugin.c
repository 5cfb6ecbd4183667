/* The sending end of tick_hop.h. Its address is the bare feed's URL, and it stamps each tick in its turnover. */
#include <pthread.h>
#include <stdio.h>

#include "tick_hop.h"

static const tw_market_feed *feed;
static tw_ctx *ctx;
static tw_link *bare;
static pthread_t thread;

static void send_round(int round, bool is_bare)
{
    for (int i = 0; i < CONTRACTS; i++) {
        clock_sleep_ns(GAP_NS);
        tick_frame frame = {.tick = {.time_ns = clock_wall_ns(), .last = 12250 * TW_PRICE_SCALE, .volume = round}};
        snprintf(frame.tick.symbol, sizeof frame.tick.symbol, "ru%d", 1000 + i);
        frame.tick.turnover = (int64_t)clock_cycles_after_loads();
        if (is_bare)
            tw_send(bare, &frame, sizeof frame, 0);
        else
            feed->tick(feed, &frame.tick, sizeof frame.tick);
    }
}

static void *send_ticks(void *unused)
{
    tw_event event;
    for (int64_t subscribers = 0; subscribers == 0; tw_stat(bare, "subscribers", &subscribers))
        tw_poll(ctx, &event, 1, 10 * NS_PER_MS);
    clock_sleep_ns(NS_PER_S);
    for (int round = 0; round < ROUNDS; round++) {
        send_round(round, false);
        send_round(round, true);
    }
    return unused;
}

static void *open_plugin(const tw_market_feed *given, char *error, size_t error_size)
{
    feed = given;
    if (tw_open(NULL, &ctx) == 0 && tw_publish(ctx, feed->address, &bare) == 0 &&
        pthread_create(&thread, NULL, send_ticks, NULL) == 0)
        return &thread;
    snprintf(error, error_size, "%s", tw_last_error());
    return NULL;
}

static void close_plugin(void *unused)
{
    (void)unused;
    pthread_join(thread, NULL);
    tw_destroy(ctx);
}

const tw_market_plugin tw_market_entry = {.version = TW_MARKET_VERSION, .open = open_plugin, .close = close_plugin};
