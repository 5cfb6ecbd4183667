/*
 * Market data into a live feed, from a plug-in that the feed loads or from a program of your own.
 *
 * Either fills a tw_tick that starts as all zeros, and passes it with its size. A price of 0 is absent. `time_ns` is
 * the exchange's stamp since 1970 UTC, or only since midnight in Beijing: the feed then finds the date. It sets
 * `trading_day`, `flags`, and `received_ns` if that is 0. Pass on all that comes, login snapshots and repeats too.
 */
#ifndef TICKWIRE_MARKET_H
#define TICKWIRE_MARKET_H

#include <stddef.h>
#include <stdint.h>

#include <tickwire/trader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A program of your own. One thread uses a tw_source at a time, and errors are as in trader.h. */
typedef struct tw_source tw_source;

/* `url` is a [source]'s `listen`. It returns at once, and links up again by itself after the feed restarts. */
int tw_source_open(const char *url, tw_source **out);
/* Gives -EAGAIN if the feed is down or behind for all of `timeout_ns` (-1 is for ever). The tick was then not sent. */
int tw_source_send(tw_source *source, const tw_tick *tick, size_t size, int64_t timeout_ns);
/* Waits up to two seconds for what was sent to arrive. NULL is ignored. */
void tw_source_close(tw_source *source);

/*
 * A plug-in is a shared object that defines `tw_market_entry`, and links nothing of Tickwire's. The feed calls it from
 * one thread. It may call the feed from any thread at any time, also from inside such a call, until `close` returns.
 * A later version may add fields at the end of a struct: each side reads only what the other's version has.
 */
#define TW_MARKET_VERSION 1

/* It stays valid until `close` returns. No text is NULL. */
typedef struct tw_market_feed {
    uint32_t version, reserved;
    const char *name, *address, *username, *password, *options; /* from the [source] */

    /* Publishes the tick from the calling thread. */
    void (*tick)(const struct tw_market_feed *feed, const tw_tick *tick, size_t size);
    /* For the operator. After `down`, the plug-in goes on trying to connect by itself. */
    void (*up)(const struct tw_market_feed *feed);
    void (*down)(const struct tw_market_feed *feed, const char *why);

    const char *library, *logins; /* the paths that those keys of the [source] give */
} tw_market_feed;

typedef struct tw_market_plugin {
    uint32_t version; /* TW_MARKET_VERSION */
    /* Starts to connect. Returns the `self` of the other calls, or NULL with a sentence in `error`. */
    void *(*open)(const tw_market_feed *feed, char *error, size_t error_size);
    /* Ends the plug-in's threads. */
    void (*close)(void *self);
    /*
     * Gives all the contracts that are wanted: after `open`, and again whenever the instruments file changes. The texts
     * are valid only during the call, which should return at once. It may be NULL.
     */
    void (*subscribe)(void *self, const char *const *symbols, size_t count);
    /*
     * For a [source] with `multicast`, and otherwise NULL: the feed reads the group, and gives each datagram on its own
     * thread. Call `tick` for what is in it. The bytes are valid only during the call, and anybody may have sent them.
     */
    void (*datagram)(void *self, const void *data, size_t size);
} tw_market_plugin;

__attribute__((visibility("default"))) extern const tw_market_plugin tw_market_entry;

#ifdef __cplusplus
}
#endif
#endif
