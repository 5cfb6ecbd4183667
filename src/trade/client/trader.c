/* Opens and closes a trader, and answers the questions that need no link. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "trade/client/hosted.h"
#include "trade/client/state.h"
#include "trade/schema/names.h"

typedef struct {
    const char *feed, *replay;
    char context[256]; /* for tw_open */
} trader_options;

static int take_option(tw_trader *trader, trader_options *options, char *word)
{
    char *value = strchr(word, '=');
    if (!value)
        return error_set(-EINVAL, "the trader option '%s' has no value", word);
    *value++ = '\0';
    if (strcmp(word, "front") == 0) {
        if (trader->front_count == TRADER_FRONTS_MAX)
            return error_set(-EINVAL, "a trader takes at most %d fronts", TRADER_FRONTS_MAX);
        trader->fronts[trader->front_count].url = strdup(value);
        return trader->fronts[trader->front_count++].url ? 0 : error_set(-ENOMEM, "not enough memory for a trader");
    }
    if (strcmp(word, "feed") == 0) {
        options->feed = value;
    } else if (strcmp(word, "replay") == 0) {
        options->replay = value;
    } else if (strcmp(word, "name") == 0) {
        if (!name_pad(trader->name, sizeof trader->name, value) || !name_is_valid(trader->name, sizeof trader->name))
            return error_set(-EINVAL, "'%s' is no name for a login: one has 1 to %d letters, digits or \"_.-\"", value,
                             LOGIN_NAME_SIZE - 1);
        trader->names_tried = 0;
    } else if (strcmp(word, "names") == 0) {
        memset(trader->name, 0, sizeof trader->name);
        if (snprintf(trader->name, sizeof trader->name, "%s1", value) >= LOGIN_NAME_SIZE ||
            !name_is_valid(trader->name, sizeof trader->name))
            return error_set(-EINVAL, "'%s' cannot start a login's name: give up to %d letters, digits or \"_.-\"",
                             value, LOGIN_NAME_SIZE - 2);
        trader->names_tried = 1;
    } else if (strcmp(word, "wait") == 0 && strcmp(value, "hours") == 0) {
        trader->rehearses = true;
        vigil_close(trader);
        vigil_open(trader);
    } else if (strcmp(word, "wait") == 0 || strcmp(word, "spin") == 0) {
        size_t used = strlen(options->context);
        trader->rehearses |= strcmp(value, "spin") == 0;
        snprintf(options->context + used, sizeof options->context - used, "&%s=%s", word, value);
    } else {
        return error_set(
            -EINVAL, "there is no trader option '%s': they are front, feed, name, names, replay, wait and spin", word);
    }
    return 0;
}

static int set_up(tw_trader *trader, char *text)
{
    trader_options options = {.context = "connect_timeout=forever&class=order"};
    char *rest = NULL;
    for (char *word = strtok_r(text, " \t\r\n", &rest); word; word = strtok_r(NULL, " \t\r\n", &rest))
        TRY(take_option(trader, &options, word));
    if (trader->front_count == 0 && (!options.feed || options.replay || trader->name[0]))
        return error_set(-EINVAL, "a trader needs the option front=URL, or feed=URL alone");
    if (trader->name[0] && options.replay)
        return error_set(-EINVAL, "a replay has one strategy to an account, so leave out name=");

    trader->reports = memory_map(TRADER_REPORTS_HELD * sizeof *trader->reports, "a trader's reports");
    trader->symbols = memory_map(SYMBOL_SLOTS * sizeof *trader->symbols, "a trader's symbols");
    if (!trader->reports || !trader->symbols)
        return -ENOMEM;
    TRY(outbox_open(&trader->requests, 2 * TW_REQUESTS_IN_FLIGHT, sizeof(arm_frame)));
    TRY(tw_open(options.context, &trader->ctx));
    if (options.feed)
        TRY(tick_reader_open(&trader->feed, trader->ctx, options.feed));
    trader->allowed.last_report = trader->allowed.last_tick = UINT64_MAX;
    if (options.replay)
        TRY(replay_open(trader, options.replay));
    trader->host = trace_host();
    trader->logged_in = trader->front_count == 0;
    trader->rehearses &= trader->front_count > 0;
    return 0;
}

int tw_trader_open(const char *options, tw_trader **out)
{
    *out = NULL;
    options = options ? options : getenv("TICKWIRE_OPTIONS");
    if (!options)
        return error_set(-EINVAL, "give options such as \"front=shm://front\", set TICKWIRE_OPTIONS, or start this "
                                  "program with 'tickwire run --strategy'");
    tw_trader *trader = memory_map(sizeof *trader, "a trader");
    char *text = strdup(options);
    int result = trader && text ? set_up(trader, text) : error_set(-ENOMEM, "not enough memory for a trader");
    free(text);
    if (result < 0)
        tw_trader_close(trader);
    else
        *out = trader;
    return result;
}

int trader_open_hosted(const char *options, trace_ring *trace, tw_trader **out)
{
    TRY(tw_trader_open(options, out));
    (*out)->is_hosted = true;
    (*out)->rehearses = false;
    (*out)->trace = trace;
    return 0;
}

void tw_trader_close(tw_trader *trader)
{
    if (!trader)
        return;
    watched_close(trader);
    vigil_close(trader);
    if (trader->attached)
        outbox_send(&trader->requests, trader->attached->channel.link);
    fronts_tell_read(trader);
    for (unsigned i = 0; i < trader->front_count; i++) {
        channel_close(&trader->fronts[i].channel);
        free(trader->fronts[i].url);
    }
    replay_leave(trader);
    terms_close(trader);
    free(trader->day.rows);
    tick_reader_close(&trader->feed);
    tw_destroy(trader->ctx);
    outbox_close(&trader->requests);
    memory_unmap(trader->reports, TRADER_REPORTS_HELD * sizeof *trader->reports);
    memory_unmap(trader->symbols, SYMBOL_SLOTS * sizeof *trader->symbols);
    sodium_memzero(trader->key, sizeof trader->key);
    memory_unmap(trader, sizeof *trader);
}

int tw_trader_subscribe(tw_trader *trader, const char *symbol)
{
    if (!trader->feed.link)
        return error_set(-EINVAL, "to get ticks, open the trader with the option feed=URL");
    if (!symbol) {
        trader->all_symbols = true;
        return 0;
    }
    char padded[TW_SYMBOL_SIZE];
    if (!symbol[0] || !symbol_pad(symbol, padded))
        return error_set(-EINVAL, "'%s' is no symbol: one has 1 to %d characters", symbol, TW_SYMBOL_SIZE - 1);
    if (trader->logged_in && trader->front_count)
        TRY(terms_check_symbol(trader, padded));
    symbol_entry *entry = symbol_add(trader, padded);
    if (!entry)
        return error_set(-ENOSPC, "a trader follows at most %d symbols: subscribe to all", TRADER_SYMBOLS_MAX);
    entry->subscribed = true;
    return 0;
}

const tw_status *tw_trader_status(tw_trader *trader)
{
    trader->status.is_connected = trader->front_count ? trader->attached && !trader->failure
                                                      : trader->feed.link && tick_reader_is_up(&trader->feed);
    return &trader->status;
}

int tw_trader_fd(tw_trader *trader)
{
    return tw_fd(trader->ctx);
}
