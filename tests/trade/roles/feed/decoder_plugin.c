/* Decodes datagrams that hold lines of "SYMBOL PRICE VOLUME". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tickwire/market.h"

static void *open_decoder(const tw_market_feed *feed, char *error, size_t error_size)
{
    snprintf(error, error_size, "it never fails");
    return (void *)feed;
}

static void close_decoder(void *feed)
{
    (void)feed;
}

static void decode(void *context, const void *data, size_t size)
{
    const tw_market_feed *feed = context;
    char text[1500], *rest = NULL;
    snprintf(text, sizeof text, "%.*s", (int)size, (const char *)data);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        tw_tick tick = {.time_ns = clock_wall_ns(), .bid_lots = 1, .ask_lots = 1};
        char *numbers = line + strcspn(line, " ");
        snprintf(tick.symbol, sizeof tick.symbol, "%.*s", (int)(numbers - line), line);
        tick.last = tick.bid = strtoll(numbers, &numbers, 10) * TW_PRICE_SCALE;
        tick.ask = tick.bid + 5 * TW_PRICE_SCALE;
        tick.volume = strtoll(numbers, NULL, 10);
        feed->tick(feed, &tick, sizeof tick);
    }
}

const tw_market_plugin tw_market_entry = {
    .version = TW_MARKET_VERSION, .open = open_decoder, .close = close_decoder, .datagram = decode};
