/*
 * The exchange simulator: a FIX acceptor that matches by price and time, and fills against replayed quotes.
 *
 * Fills and trade ids depend only on the order of quotes and orders. It belongs to one thread, and is off the order
 * path, so its memory grows with the day, up to a bound. Every `wall_ns` is clock_wall_ns(), which SendingTime is
 * checked against.
 */
#pragma once

#include "base/waiter.h"
#include "trade/schema/instrument.h"
#include "trade/state/venue/venue.h"

enum { EXCHANGE_ORDERS_PER_DAY = 5000000 };

typedef struct {
    const char *address; /* "host:port". NULL is "127.0.0.1:0", and port 0 takes any free one. */
    const instrument *instruments;
    size_t instrument_count;
    const venue_settings *sessions; /* as the gateways have them; a plug-in's session speaks FIX.4.4 */
    size_t session_count;
    const char *password; /* that every Logon must carry, or NULL */
    bool hold;            /* orders and cancels wait for exchange_release, and so do reports */
    uint64_t seed;
    unsigned disorder_percent; /* of reports that come late, twice or out of order; the final state stays right */
    unsigned nonsense_percent; /* of reports that are followed by one that makes no sense */
    bool queues;               /* a resting order has a place in the market's queue, and fills when its turn comes */
    const char *keep_path;     /* the file in which it outlives its process, or NULL. Not with `hold`. */
    size_t orders_per_day;     /* more are rejected, and not recorded; 0 is EXCHANGE_ORDERS_PER_DAY */
} exchange_options;

typedef struct {
    uint64_t received; /* orders and cancels taken in sequence: venue_counters.sent, once all has arrived */
    uint64_t sent;     /* reports sent, each counted once: venue_counters.received, once all has arrived */
    uint64_t answered; /* status requests */
    bool logged_on;
} exchange_counters;

enum { EXCHANGE_ID_SIZE = 40 };

typedef struct {
    char client_id[EXCHANGE_ID_SIZE]; /* ClOrdID */
    char account[16], symbol[TW_SYMBOL_SIZE];
    uint64_t request; /* the strategy's request number, from SecondaryClOrdID */
    int64_t price;
    int32_t lots, filled_lots;
    uint32_t session;
    uint8_t side, offset, flags;
    uint8_t state; /* a tw_order_state. TW_SENT: held. What the end of the day removes is TW_CANCELLED. */
} exchange_order;

typedef struct {
    char trade_id[TW_TRADE_ID_SIZE];
    size_t order; /* an index into the record's orders */
    int64_t price;
    int32_t lots;
} exchange_fill;

/* Everything that it has not forgotten, oldest first. The arrays are valid until its next call. */
typedef struct {
    const exchange_order *orders;
    size_t order_count;
    const exchange_fill *fills;
    size_t fill_count;
    /* New orders, in sequence, that repeated a ClOrdID, or an account's request number. Only the latter are traded. */
    uint64_t duplicates;
} exchange_record;

typedef struct exchange_simulator exchange_simulator;

/* Copies all that the options point to. */
int exchange_open(const exchange_options *options, exchange_simulator **out);
void exchange_close(exchange_simulator *self);
uint16_t exchange_port(const exchange_simulator *self);

/* Accepts, reads, answers and runs timers. Returns whether anything happened. An idle call is one system call. */
bool exchange_poll(exchange_simulator *self, int64_t wall_ns);
void exchange_wait(exchange_simulator *self, waiter *sleep);

/* Takes the market's new state, and fills the resting orders that it reaches. Stale ticks are ignored. */
void exchange_quote(exchange_simulator *self, const tw_tick *tick, int64_t wall_ns);
/* Cancels every resting order, with a report for each, and forgets the quotes. Late reports stop being late. */
void exchange_end_day(exchange_simulator *self, int64_t wall_ns);
/*
 * Straight after exchange_end_day: starts a new day's count of orders, and forgets all that came before the last call.
 * The day that has just ended stays, since a session may yet ask for its reports.
 */
void exchange_start_day(exchange_simulator *self);
/* Does both of those if the last call, in this process or an earlier one, named an earlier day. */
void exchange_follow_day(exchange_simulator *self, uint32_t trading_day, int64_t wall_ns);
/* 0, or why its file cannot be written, with a sentence. It then sends nothing more. */
int exchange_fault(const exchange_simulator *self);

/*
 * In hold mode: processes all held orders and cancels, session by session, then sends the reports of the first session
 * that has any. Returns whether another session still has some. A session that is down gets them by resend.
 */
bool exchange_release(exchange_simulator *self, int64_t wall_ns);
/* Whether exchange_release would do anything. */
bool exchange_holding(const exchange_simulator *self);

/* `session` is an index into the options' sessions. */
exchange_counters exchange_count(const exchange_simulator *self, size_t session);
exchange_record exchange_read_record(const exchange_simulator *self);
