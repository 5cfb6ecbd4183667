/* Opens and closes a trader, and answers the questions that need no link. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "trade/trader/state.h"

typedef struct {
    const char *feed, *replay;
    char context[256]; /* for tw_open */
} trader_options;

static int take_option(tw_trader *self, trader_options *options, char *word)
{
    char *value = strchr(word, '=');
    if (!value)
        return error_set(-EINVAL, "the trader option '%s' has no value", word);
    *value++ = '\0';
    if (strcmp(word, "front") == 0) {
        if (self->front_count == TRADER_FRONTS_MAX)
            return error_set(-EINVAL, "a trader takes at most %d fronts", TRADER_FRONTS_MAX);
        self->fronts[self->front_count].url = strdup(value);
        return self->fronts[self->front_count++].url ? 0 : error_set(-ENOMEM, "not enough memory for a trader");
    }
    if (strcmp(word, "feed") == 0) {
        options->feed = value;
    } else if (strcmp(word, "replay") == 0) {
        options->replay = value;
    } else if (strcmp(word, "wait") == 0 || strcmp(word, "spin") == 0) {
        size_t used = strlen(options->context);
        self->rehearses |= strcmp(value, "spin") == 0;
        snprintf(options->context + used, sizeof options->context - used, "&%s=%s", word, value);
    } else {
        return error_set(-EINVAL, "there is no trader option '%s': they are front, feed, replay, wait and spin", word);
    }
    return 0;
}

static int set_up(tw_trader *self, char *text)
{
    trader_options options = {.context = "connect_timeout=forever&class=order"};
    char *rest = NULL;
    for (char *word = strtok_r(text, " \t\r\n", &rest); word; word = strtok_r(NULL, " \t\r\n", &rest))
        TRY(take_option(self, &options, word));
    if (self->front_count == 0)
        return error_set(-EINVAL, "a trader needs the option front=URL");

    self->reports = memory_map(TRADER_REPORTS_HELD * sizeof *self->reports, "a trader's reports");
    self->symbols = memory_map(SYMBOL_SLOTS * sizeof *self->symbols, "a trader's symbols");
    if (!self->reports || !self->symbols)
        return -ENOMEM;
    TRY(outbox_open(&self->requests, 2 * TW_REQUESTS_IN_FLIGHT, sizeof(request_frame)));
    TRY(tw_open(options.context, &self->ctx));
    if (options.feed)
        TRY(tw_subscribe(self->ctx, options.feed, &self->feed));
    if (options.replay) {
        tw_link *control;
        TRY(tw_connect(self->ctx, options.replay, &control));
        channel_open(&self->replay.control, control);
        self->replay.stage = REPLAY_JOINING;
    }
    self->trace = trace_inherited();
    self->host = trace_host();
    return 0;
}

int tw_trader_open(const char *options, tw_trader **out)
{
    *out = NULL;
    options = options ? options : getenv("TICKWIRE_OPTIONS");
    if (!options)
        return error_set(-EINVAL, "give options such as \"front=shm://front\", set TICKWIRE_OPTIONS, or start this "
                                  "program with 'tickwire run --strategy'");
    tw_trader *self = memory_map(sizeof *self, "a trader");
    char *text = strdup(options);
    int result = self && text ? set_up(self, text) : error_set(-ENOMEM, "not enough memory for a trader");
    free(text);
    if (result < 0)
        tw_trader_close(self);
    else
        *out = self;
    return result;
}

void tw_trader_close(tw_trader *self)
{
    if (!self)
        return;
    if (self->attached)
        outbox_send(&self->requests, self->attached->channel.link);
    for (unsigned i = 0; i < self->front_count; i++) {
        channel_close(&self->fronts[i].channel);
        free(self->fronts[i].url);
    }
    channel_close(&self->replay.control);
    tw_destroy(self->ctx);
    outbox_close(&self->requests);
    memory_unmap(self->reports, TRADER_REPORTS_HELD * sizeof *self->reports);
    memory_unmap(self->symbols, SYMBOL_SLOTS * sizeof *self->symbols);
    sodium_memzero(self->key, sizeof self->key);
    memory_unmap(self, sizeof *self);
}

int tw_trader_subscribe(tw_trader *self, const char *symbol)
{
    if (!self->feed)
        return error_set(-EINVAL, "to get ticks, open the trader with the option feed=URL");
    if (!symbol) {
        self->all_symbols = true;
        return 0;
    }
    char padded[TW_SYMBOL_SIZE];
    if (!symbol[0] || !symbol_pad(symbol, padded))
        return error_set(-EINVAL, "'%s' is no symbol: one has 1 to %d characters", symbol, TW_SYMBOL_SIZE - 1);
    symbol_entry *entry = symbol_add(self, padded);
    if (!entry)
        return error_set(-ENOSPC, "a trader follows at most %d symbols: subscribe to all", TRADER_SYMBOLS_MAX);
    entry->subscribed = true;
    return 0;
}

const tw_funds *tw_trader_funds(const tw_trader *self)
{
    return &self->funds;
}

const tw_position *tw_trader_position(const tw_trader *self, const char *symbol)
{
    static const tw_position flat;
    char padded[TW_SYMBOL_SIZE];
    const symbol_entry *entry = symbol && symbol_pad(symbol, padded) ? symbol_find(self, padded) : NULL;
    return entry ? &entry->position : &flat;
}

int tw_trader_fd(tw_trader *self)
{
    return tw_fd(self->ctx);
}
