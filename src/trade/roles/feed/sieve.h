/*
 * Decides which live ticks go out. It gives each its true date, keeps the first copy of it, and drops what a login
 * delivers from an earlier session. It is given the time, and does no I/O.
 */
#pragma once

#include "trade/market/calendar.h"
#include "trade/market/instruments.h"

/* A stamp that is further than this from our clock is off the clock. */
#define SIEVE_TOLERANCE_NS NS_PER_MINUTE

typedef struct sieve sieve;

typedef enum {
    SIEVE_PASSED,
    SIEVE_REPEAT,   /* or older than one that has passed */
    SIEVE_SNAPSHOT, /* it is kept for a minute, in case it is the start of a stream that runs late */
    SIEVE_FOREIGN,  /* of an exchange that its source does not serve */
    SIEVE_BAD,      /* with a sentence */
} sieve_verdict;

typedef struct {
    uint32_t contract; /* counts symbols from 0, in the order met */
    bool is_listed;    /* it is in the instruments file */
    bool is_off_clock;
    bool is_news; /* the cores know nothing of this contract's day, or of these price limits */
} sieve_facts;

/* Called for each tick that passes, at once. */
typedef void sieve_sink(void *context, const tw_tick *tick, sieve_facts facts);

typedef struct {
    const instrument_list *instruments; /* these two must outlive the sieve */
    const holiday_list *holidays;
    bool trusts_off_clock; /* otherwise such ticks pass as stale */
    sieve_sink *sink;
    void *context;
} sieve_options;

int sieve_open(const sieve_options *options, sieve **out);
void sieve_close(sieve *self);
/* Call it after the instruments or the holidays have changed. */
int sieve_relist(sieve *self);

/* A contract ticks twice a second, so its state is never in the cache. Any thread may ask for it, at any time. */
void sieve_prefetch(sieve *self, const char symbol[TW_SYMBOL_SIZE]);

/* `exchanges` has a bit for each that the source serves, or is 0 for all. It changes `tick`. */
sieve_verdict sieve_take(sieve *self, unsigned source, unsigned exchanges, tw_tick *tick, int64_t wall_ns);
