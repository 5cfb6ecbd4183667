/*
 * The strategy's side of Tickwire: log in, subscribe, order, cancel, and poll for ticks and reports.
 *
 * One thread uses a tw_trader at a time. Errors are negative errno values, with a sentence in tw_last_error().
 * The library owns every struct that it points to, and a later release may add fields at the end of one.
 */
#ifndef TICKWIRE_TRADER_H
#define TICKWIRE_TRADER_H

#include <stddef.h>
#include <stdint.h>

#include "msg.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Prices count ten-thousandths of a yuan, and money counts fen. Nothing is floating point. */
#define TW_PRICE_SCALE INT64_C(10000)
#define TW_MONEY_SCALE INT64_C(100)
#define TW_NO_PRICE INT64_MIN

/* Sizes of text fields, with the ending zero. Unused bytes are zero. */
enum { TW_SYMBOL_SIZE = 16, TW_TRADE_ID_SIZE = 24 };
enum { TW_NAME_SIZE = 8, TW_VENUE_ID_SIZE = 24, TW_VENUE_TEXT_SIZE = 80, TW_URL_SIZE = 256 };

enum tw_side { TW_BUY = 1, TW_SELL = 2 };
enum tw_offset { TW_OPEN = 1, TW_CLOSE = 2, TW_CLOSE_TODAY = 3, TW_CLOSE_YESTERDAY = 4 };
/*
 * An order with no flag is good for the day, and speculative. With TW_MARKET its price is ignored: the counter makes it
 * a FAK (or keeps it a FOK) at the day's limit price, and the reports show that order. Only reports have TW_ARMED.
 */
enum tw_order_flags { TW_FAK = 1, TW_FOK = 2, TW_HEDGE = 4, TW_ARBITRAGE = 8, TW_MARKET = 16, TW_ARMED = 32 };

/* TW_TICK_STALE: outside trading hours, or older than one already seen. Do not trade on it. */
enum tw_tick_flags { TW_TICK_STALE = 1 };

typedef struct tw_level {
    int64_t bid, ask;
    int32_t bid_lots, ask_lots;
} tw_level;
enum { TW_DEEPER_LEVELS = 4 };

/* An absent price is TW_NO_PRICE, and an absent count is 0. */
typedef struct tw_tick {
    char symbol[TW_SYMBOL_SIZE];
    int64_t time_ns;      /* the exchange's stamp, since 1970 UTC */
    uint32_t trading_day; /* YYYYMMDD */
    uint32_t flags;
    int64_t last, bid, ask;
    int32_t bid_lots, ask_lots;
    int64_t volume, turnover, open_interest; /* the trading day's totals; turnover is in fen */
    int64_t upper_limit, lower_limit, pre_settle;
    int64_t open, high, low;
    int64_t settle;                    /* the exchange's own, which it gives after the close */
    int64_t received_ns;               /* when a live feed got it, since 1970 UTC; or 0 */
    tw_level deeper[TW_DEEPER_LEVELS]; /* levels 2 to 5 of the book */
} tw_tick;

typedef struct tw_funds {
    int64_t balance, available, margin, frozen, fees, closed_profit, open_profit;
} tw_funds;

/* In lots. Frozen lots are those that working orders would close. */
typedef struct tw_position {
    int32_t long_today, long_yesterday, long_frozen;
    int32_t short_today, short_yesterday, short_frozen;
} tw_position;

/* What a position is worth. Today's lots are held at their fill prices, and older ones at the last settlement's. */
typedef struct tw_holding {
    int64_t long_cost, short_cost;     /* the sum of price x lots */
    int64_t long_margin, short_margin; /* before the larger side of a product is chosen */
    int64_t open_profit;
} tw_holding;

/* A margin, or a fee by value, is a fraction of the traded value in TW_RATE_SCALE. A fee by lot is in TW_PRICE_SCALE.
 */
#define TW_RATE_SCALE INT64_C(10000000000)

/* A contract's terms, and the rates that the account pays. */
typedef struct tw_contract {
    char symbol[TW_SYMBOL_SIZE];
    char exchange[TW_NAME_SIZE], product[TW_NAME_SIZE];
    int32_t multiplier, max_order_lots;
    int64_t price_tick;
    int64_t long_margin, short_margin;
    int64_t open_fee_by_value, open_fee_by_lot;
    int64_t close_fee_by_value, close_fee_by_lot;
    int64_t close_today_fee_by_value, close_today_fee_by_lot;
    uint32_t expire_date;      /* the last trading day as YYYYMMDD, or 0 if it is not known */
    uint8_t splits_today;      /* today's lots are closed only by TW_CLOSE_TODAY, and older ones by the other two */
    uint8_t large_side_margin; /* only the larger of the product's long and short margin is charged */
    uint8_t is_suspended, reserved;
} tw_contract;

enum tw_order_state {
    TW_SENT = 1, /* passed the risk checks; the exchange has not answered */
    TW_QUEUED,
    TW_PART_FILLED,
    TW_FILLED,
    TW_CANCELLED,
    TW_REJECTED,
};

enum tw_reason {
    TW_REASON_NONE,
    TW_REASON_SYMBOL,
    TW_REASON_TICK,
    TW_REASON_PRICE_LIMIT,
    TW_REASON_LOTS,
    TW_REASON_FUNDS,
    TW_REASON_POSITION,
    TW_REASON_POSITION_LIMIT,
    TW_REASON_SELF_TRADE,
    TW_REASON_RATE,
    TW_REASON_ORDER_LIMIT,
    TW_REASON_CANCEL_LIMIT,
    TW_REASON_HALTED,
    TW_REASON_CLOSED,
    TW_REASON_VENUE,
    TW_REASON_OPEN_LIMIT, /* lots opened in a day */
    TW_REASON_REPEAT,     /* identical orders in a row */
    TW_REASON_CAPACITY,   /* a table or the journal is full */
    TW_REASON_EXPIRED,    /* not sent within its age limit, or the trading day ended */
    TW_REASON_NO_ORDER,   /* a cancel for an order that is unknown, finished or being cancelled */
    TW_REASON_INVALID,    /* a side, offset or flag that does not exist */
};

enum tw_report_kind {
    TW_REPORT_ORDER = 1,       /* the order's state changed */
    TW_REPORT_FILL,            /* and so did the position */
    TW_REPORT_CANCEL_SENT,     /* the cancel passed the risk checks */
    TW_REPORT_CANCEL_REJECTED, /* the order stays as it was */
    TW_REPORT_ACCOUNT,         /* no order: a deposit, a settlement, or an answer about funds and positions */
    TW_REPORT_BUST,            /* the fill that it names is undone; a correction is this, and then a TW_REPORT_FILL */
};

typedef struct tw_report {
    uint64_t number;  /* counts this account's reports from 1, with no gap */
    uint64_t request; /* the request that this answers, or 0 */
    uint64_t order;   /* what tw_trader_order returned, or 0 */
    int64_t time_ns;
    char symbol[TW_SYMBOL_SIZE]; /* empty if the report is about no instrument */
    uint8_t kind, state, reason, side, offset, flags;
    uint16_t rule; /* which risk rule refused, or 0 */
    int64_t price;
    int32_t lots, filled_lots;
    int32_t open_lots; /* may still fill. After a cancel: lots that traded, whose fills are on their way. */
    int32_t fill_lots;
    int64_t fill_price;
    char trade_id[TW_TRADE_ID_SIZE];
    int64_t wanted, allowed;               /* the numbers behind a refusal, in the rule's unit */
    tw_funds funds;                        /* the account's, after this event */
    tw_position position;                  /* the symbol's, after this event */
    uint64_t tag;                          /* what tw_trader_order_tagged was given, or 0 */
    char venue_order_id[TW_VENUE_ID_SIZE]; /* the exchange's own id, byte for byte, once it has given one */
    uint32_t trading_day;                  /* of the books, as YYYYMMDD; 0 until one is known */
    uint32_t age_ms;                     /* in a TW_DAY_ORDERS list: how long before this report the order was placed */
    tw_holding holding;                  /* the symbol's, in a fill, a bust or a TW_REPORT_ACCOUNT; otherwise 0 */
    char venue_text[TW_VENUE_TEXT_SIZE]; /* with TW_REASON_VENUE: the exchange's words, in its own encoding */
} tw_report;

typedef struct tw_trader tw_trader;

enum tw_event_flags {
    TW_TICKS_MISSED = 1,   /* since the last event */
    TW_REPORTS_MISSED = 2, /* they were too old to replay; funds, positions and working orders are reported afresh */
};

/* One of the two pointers is set, and valid until the next tw_trader_poll. Neither is, for a timer that is due. */
typedef struct tw_trader_event {
    const tw_tick *tick;
    const tw_report *report;
    uint32_t flags, reserved;
} tw_trader_event;

/*
 * `options` is a list of words such as "front=shm://front feed=shm://ticks". Name several fronts for failover.
 * NULL takes $TICKWIRE_OPTIONS, which the platform sets for a strategy that it starts. With a feed and no front, it
 * needs no login and gives only ticks.
 */
int tw_trader_open(const char *options, tw_trader **out);
/* Working orders stay at the exchange, unless the account has cancel-on-disconnect. NULL is ignored. */
void tw_trader_close(tw_trader *trader);

/*
 * Logs in, and waits until funds and positions are known. It ends any earlier login with the same `name=`. NULL takes
 * $TICKWIRE_ACCOUNT or $TICKWIRE_SECRET. A refusal is -EACCES. With no answer in time it gives -ETIMEDOUT, or -EAGAIN
 * if `timeout_ns` is 0, and may be called again. The first reports are those that this name missed, if it has one, and
 * then the orders that are working. No tick comes before the last of them.
 */
int tw_trader_login(tw_trader *trader, const char *account, const char *secret, int64_t timeout_ns);

/* Asks for a symbol's ticks, or with NULL for all. -ENOENT if it is no contract; before the login, that call says so.
 */
int tw_trader_subscribe(tw_trader *trader, const char *symbol);

/*
 * Gives 1 with an event, 0 after the timeout (-1 is for ever) or tw_trader_wake, and -EPIPE when a replay is over. It
 * also reconnects and sends again what a failover lost, so keep calling it. Each report comes exactly once, in order.
 */
int tw_trader_poll(tw_trader *trader, tw_trader_event *event, int64_t timeout_ns);

/*
 * A request never blocks. It returns its number, which for an order is its id, and a report answers it.
 * -EAGAIN means that TW_REQUESTS_IN_FLIGHT requests have no answer yet: poll, and try again.
 * A login's numbers rise by 1, and their top 8 bits differ from those of every other login that the account has.
 */
enum { TW_REQUESTS_IN_FLIGHT = 1024 };
int64_t tw_trader_order(tw_trader *trader, const char *symbol, int side, int offset, int32_t lots, int64_t price,
                        unsigned flags);
/* The tag is the caller's own. It is journaled, and comes back in every report on the order, to any login. */
int64_t tw_trader_order_tagged(tw_trader *trader, const char *symbol, int side, int offset, int32_t lots, int64_t price,
                               unsigned flags, uint64_t tag);
int64_t tw_trader_cancel(tw_trader *trader, uint64_t order);
/* Asks for funds and positions at the latest prices. It is a request, and returns as tw_trader_order does. */
int64_t tw_trader_refresh(tw_trader *trader);

enum tw_watched { TW_LAST = 1, TW_BID, TW_ASK };
enum tw_comparison { TW_AT_MOST = 1, TW_AT_LEAST };

/* What a tick must show. With TW_LAST, `least_lots` is of the quote that the order would take. */
typedef struct tw_condition {
    char symbol[TW_SYMBOL_SIZE]; /* empty for the order's own */
    int64_t price;
    int64_t expires_ns; /* on tw_trader_now's clock, or TW_NEVER for the rest of the trading day */
    int32_t least_lots; /* from 0 to 65,535 */
    uint8_t watched, comparison;
    uint16_t reserved;
} tw_condition;

typedef struct tw_armed_order {
    char symbol[TW_SYMBOL_SIZE];
    int64_t price;
    int32_t lots;
    uint8_t side, offset, flags, reserved;
    uint64_t tag;
    tw_condition when;
} tw_armed_order;

/*
 * Has an order checked, frozen and journaled now, and sent by the gateway on the first tick that meets its condition.
 * It returns as tw_trader_order does. Its reports have TW_ARMED among their flags until it fires, so one that ends
 * with that flag never left. With an armed order's id in `replaces`, that one is disarmed first, and this one is
 * rejected if that has fired: they never both leave.
 */
int64_t tw_trader_arm_order(tw_trader *trader, const tw_armed_order *order, uint64_t replaces);
/* If the order has fired first, it stands. tw_trader_cancel would then cancel it at the exchange. */
int64_t tw_trader_disarm_order(tw_trader *trader, uint64_t order);

/*
 * As of the last report that was polled. Ticks since then move the open profit, and with it the balance and the
 * available funds. Never NULL, and valid until the next tw_trader_poll.
 */
const tw_funds *tw_trader_funds(const tw_trader *trader);
const tw_position *tw_trader_position(const tw_trader *trader, const char *symbol);
const tw_holding *tw_trader_holding(const tw_trader *trader, const char *symbol);

/* Known from the login on, kept up to date, and valid until the next tw_trader_poll. NULL if there is no such one. */
const tw_contract *tw_trader_contract(const tw_trader *trader, const char *symbol);
/* In the order of their symbols, from 0. */
const tw_contract *tw_trader_contract_at(const tw_trader *trader, size_t index);
/* YYYYMMDD. In a replay it is 0 before the first tick. */
uint32_t tw_trader_trading_day(const tw_trader *trader);

typedef struct tw_status {
    int64_t previous_balance; /* at the last settlement */
    uint32_t settled_day;     /* that settlement's trading day, or 0 */
    uint32_t is_connected;    /* to the core; or with no front, to the feed */
    char feed[TW_URL_SIZE];   /* where the front says that the cluster's ticks are, or empty */
} tw_status;

/* Never NULL, and valid until the next call on the trader. */
const tw_status *tw_trader_status(tw_trader *trader);

enum tw_day_list { TW_DAY_ORDERS = 1, TW_DAY_TRADES = 2 };

/*
 * Fetches a list for the trading day and returns its length: the latest report on each order, by id, or the
 * TW_REPORT_FILL of each trade that stands. It covers at least every report that had been polled, and is valid until
 * the next such call. Events wait meanwhile. After -ETIMEDOUT, or -EAGAIN if `timeout_ns` is 0, call again to go on.
 * -ENOBUFS means that too many reports are waiting: poll those first.
 */
int64_t tw_trader_fetch_day(tw_trader *trader, int list, int64_t timeout_ns);
/* From 0. NULL past the end. */
const tw_report *tw_trader_fetched(const tw_trader *trader, size_t index);

enum tw_phase { TW_PHASE_SHUT, TW_PHASE_AUCTION, TW_PHASE_OPEN, TW_PHASE_DAY_OVER };

/* What the counter knows of a contract's market. An absent price is TW_NO_PRICE. */
typedef struct tw_quote {
    char symbol[TW_SYMBOL_SIZE];
    int64_t last, upper_limit, lower_limit, pre_settle;
    int64_t time_ns, until_ns; /* on the cluster's clock: now, and the first moment at which the phase may change */
    uint32_t phase, reserved;
} tw_quote;

/*
 * Fetches a symbol's quote, or with NULL every contract's, and returns how many there are. It waits and fails as
 * tw_trader_fetch_day does. Either fetch ends the life of what the last one gave.
 */
int64_t tw_trader_fetch_quotes(tw_trader *trader, const char *symbol, int64_t timeout_ns);
const tw_quote *tw_trader_fetched_quote(const tw_trader *trader, size_t index);

/*
 * Fetches the account's statement for a settled day, or with 0 for the last, as UTF-8 text in CTP's layout. Returns its
 * length, which is 0 if there is none. It waits and fails as the other fetches do, and `text` lives as long.
 */
int64_t tw_trader_fetch_statement(tw_trader *trader, uint32_t trading_day, const char **text, int64_t timeout_ns);

/* Since 1970 UTC, on the cluster's clock: the wall's, or in a replay the stamp of the newest tick (0 before the first).
 */
int64_t tw_trader_now(const tw_trader *trader);
/*
 * Sets the timer with this id, or moves it. Once tw_trader_now has reached `at_ns`, it gives one event and is gone. In
 * a replay that event comes just before the tick that passes `at_ns`. TW_NEVER removes it. -ENOSPC beyond
 * TW_TIMERS_MAX.
 */
#define TW_NEVER INT64_MAX
enum { TW_TIMERS_MAX = 256 };
int tw_trader_timer(tw_trader *trader, uint64_t id, int64_t at_ns);
/* The id of the timer that gave the last such event. */
uint64_t tw_trader_due_timer(const tw_trader *trader);

/* Ends the current or next wait of tw_trader_poll. Safe from any thread and from a signal handler. */
int tw_trader_wake(tw_trader *trader);

/* For the caller's own loop: when tw_trader_arm gives 0, it is safe to sleep until tw_trader_fd is readable. */
int tw_trader_fd(tw_trader *trader);
int tw_trader_arm(tw_trader *trader);
/* A timer does not make that descriptor readable: sleep for no longer than this. -1 is no limit. */
int64_t tw_trader_sleep_limit_ns(const tw_trader *trader);

/* "funds" for TW_REASON_FUNDS. Never NULL. */
const char *tw_reason_name(int reason);
/* Writes the report as a sentence, with the rule and the numbers of a refusal. Returns what snprintf would. */
int tw_report_explain(const tw_report *report, char *text, size_t size);

#ifdef __cplusplus
}
#endif
#endif
