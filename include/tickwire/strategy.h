/*
 * A strategy as a plug-in, which runs on the thread of its [process]. If the feed, the front, the core and the gateway
 * are in that process too, a tick becomes an order without leaving one processor core.
 *
 * It is a shared object that defines `tw_strategy_entry`. It calls the functions of trader.h, which the program that
 * loads it provides, so it need link nothing. While it runs the other roles wait: it must never block or sleep.
 * A later version may add fields at the end of the struct.
 */
#ifndef TICKWIRE_STRATEGY_H
#define TICKWIRE_STRATEGY_H

#include <stddef.h>
#include <stdint.h>

#include <tickwire/trader.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TW_STRATEGY_VERSION 1

typedef struct tw_strategy_plugin {
    uint32_t version; /* TW_STRATEGY_VERSION */
    /*
     * Comes before the login, so it may take its time. Subscribe here. Returns the `self` of the other calls, or NULL
     * with a sentence in `error`. The trader is the platform's, which logs it in, polls it and closes it.
     */
    void *(*open)(tw_trader *trader, const char *options, char *error, size_t error_size);
    /* Gives each event that tw_trader_poll would. The order leaves when this returns, so do slow work on its report. */
    void (*event)(void *self, const tw_trader_event *event);
    /* When the process or the replay ends, or the login is refused or replaced. It may be NULL. */
    void (*close)(void *self);
} tw_strategy_plugin;

__attribute__((visibility("default"))) extern const tw_strategy_plugin tw_strategy_entry;

#ifdef __cplusplus
}
#endif
#endif
