/*
 * The core's tables, for the files of this folder only.
 *
 * Each struct's `kept` part goes into a snapshot as it is, so it has no padding and no pointer. The rest follows from
 * the kept parts and is worked out again on loading. No decision depends on which slot of a table something has.
 */
#pragma once

#include "base/list.h"
#include "trade/state/counter/core.h"
#include "trade/state/counter/index.h"
#include "trade/state/counter/money.h"
#include "trade/state/counter/price_heap.h"

/* Indexes of the two sides of a position, and of the buying and selling side of a book. */
enum { SIDE_LONG, SIDE_SHORT, SIDES };

typedef struct core_order core_order;
typedef struct holding holding;

/* 0 is a price that is not known. */
typedef struct {
    int64_t upper_limit, lower_limit, last, pre_settle;
    int64_t last_fill, settle; /* the second waits for RECORD_SETTLE */
} listing_prices;
ASSERT_SIZE(listing_prices, 48);

/* An instrument and its market. */
typedef struct {
    _Alignas(CACHE_LINE) instrument terms;
    int64_t max_price;
    uint32_t index;
    int32_t max_lots;
    listing_prices kept;
    int64_t hours_from_ns, hours_until_ns; /* `open` holds for these moments */
    bool open;
    bool splits_today; /* a close names today's lots or yesterday's */
    uint32_t product;  /* the index of the product's first instrument */
    holding *holders;  /* every holding with lots, and some that had them */
    char product_key[NAME_SIZE];
} listing;

typedef struct {
    int64_t orders, cancels; /* of the trading day */
    int64_t second, second_orders, second_cancels;
} tally_counts;
ASSERT_SIZE(tally_counts, 40);

/* What limits count, and the limits, of an account or an owner group. */
typedef struct {
    tally_counts kept;
    uint32_t working;
    bool limited; /* not every limit is off */
    int64_t limits[LIMIT_COUNT];
    int64_t own_limits[LIMIT_COUNT]; /* also kept; LIMIT_INHERIT where the default holds */
} tally;

/* The same, on one instrument. */
typedef struct {
    struct {
        int64_t opened, cancels; /* of the trading day */
    } kept;
    int64_t opening;          /* lots of working opens */
    int64_t committed[SIDES]; /* lots held or opening */
} usage;

typedef struct {
    _Alignas(CACHE_LINE) tally tally;
    char id[ACCOUNT_ID_SIZE]; /* empty for an account that has no owner */
    uint32_t index;
} owner_group;

typedef struct {
    int64_t previous_balance, deposits, closed_profit, fees;
    uint64_t last_request, last_report;
    uint64_t repeat_key[2]; /* the last order's terms, and how many in a row had them */
    int64_t repeats;
    uint32_t halted, flags;
    core_totals totals;
} ledger_kept;
ASSERT_SIZE(ledger_kept, 120);

/* An account. */
typedef struct {
    _Alignas(CACHE_LINE) char id[ACCOUNT_ID_SIZE];
    owner_group *group;
    uint32_t index;
    int32_t lots;   /* held or opening, over all instruments */
    tw_funds funds; /* always up to date, since each order checks it and each report carries it */
    uint64_t request_salt;
    holding *holdings;
    ledger_kept kept;
    list_node working; /* oldest first */
    tally tally;
} ledger;

/* An owner group's orders and lots in one instrument. */
typedef struct {
    uint32_t resting[SIDES]; /* price heaps; a buy's key is its price in ticks negated, so the best is the least */
    usage usage;
} group_book;

/* An account's margin in one product, over the instruments that charge only the larger side. */
typedef struct {
    int64_t margin[SIDES];
} product_margin;

/* Today's lots that were opened at one price. */
typedef struct open_lots {
    struct open_lots *next;
    int64_t price;
    int32_t lots;
} open_lots;

typedef struct {
    int32_t today, yesterday, frozen;
    int32_t frozen_today; /* only where the exchange splits today from yesterday */
    int64_t yesterday_price;
    int64_t today_cost; /* the sum of price x lots */
    int64_t margin;
    open_lots *oldest, *newest;
} position_side;

/* An account's position in one instrument. */
struct holding {
    _Alignas(CACHE_LINE) group_book *book;
    ledger *account;
    listing *listing;
    usage usage;
    position_side sides[SIDES];
    int64_t open_profit;
    product_margin *product;
    holding *next_of_account, *next_holder;
    bool among_holders;
};

typedef struct {
    char id[TW_TRADE_ID_SIZE];
    int64_t price;
    int32_t lots, reserved;
} trade_kept;
ASSERT_SIZE(trade_kept, 40);

/* A booked fill. It is remembered for as long as its order is, so a repeat can never be booked. */
typedef struct booked_trade {
    trade_kept kept;
    core_order *order;
    struct booked_trade *next_in_bucket, *next_of_order;
} booked_trade;

typedef struct {
    uint64_t id, request;
    int64_t price, freeze_price;
    int32_t lots, filled;
    int32_t open;       /* may still fill; an order with none is finished */
    int32_t today_lots; /* of a close: how many were expected to be today's, for the frozen fee */
    uint32_t day;       /* how many had been settled when it was placed */
    int32_t ticks;      /* the price */
    uint8_t cancelling, state, reason, side, offset, flags, reserved[2]; /* in tw_report's order */
} order_kept;
ASSERT_SIZE(order_kept, 64);

struct core_order {
    _Alignas(CACHE_LINE) order_kept kept;
    list_node link; /* in its account's working orders, or among the finished */
    holding *holding;
    int64_t frozen;
    core_order *next_by_id, *next_by_request;
    booked_trade *trades;
};

typedef struct {
    uint64_t last_id;
    uint32_t trading_day, days_settled;
    uint32_t halted, full;
    record_settings settings;
    int64_t account_limits[LIMIT_COUNT], group_limits[LIMIT_COUNT]; /* the defaults */
    uint64_t alarms;
    core_alarm last_alarm;
} core_kept;
ASSERT_SIZE(core_kept, 272);

/* Everything here is zero in an empty core, but for the pointers to the tables and their sizes. */
typedef struct {
    core_capacity capacity;
    uint32_t order_mask, trade_mask;
    name_index symbols;
    pair_index holding_index;
    uint32_t account_count, working_orders;
    ledger *accounts;
    price_pool prices;
    int64_t reserved_fills; /* the lots of all working orders */
    uint32_t open_lots_count, orders_used;
    core_order *spare; /* the next order is checked in its slot, which saves copying it */
    core_order *orders, *free_orders, **orders_by_id, **orders_by_request;
    list_node finished; /* oldest first */
    uint32_t finished_count;

    uint32_t listing_count, group_count, holding_count, book_count, product_count, trades_used, open_lots_used;
    listing *listings;
    owner_group *groups;
    holding *holdings;
    group_book *books;
    product_margin *products;
    booked_trade *trades, *free_trades, **trade_buckets;
    open_lots *open_lots, *free_open_lots;
    name_index account_ids, group_ids, product_keys;
    pair_index book_index, product_index;
    void *memory;
    size_t memory_size;
} core_tables;

struct core {
    core_sink sink;
    core_tables tables;
    core_kept kept;
    holiday_list holidays;
    char result[256];
};

/* How many finished orders are kept, to know their late and repeated reports. */
static inline uint32_t finished_room(const core_capacity *capacity)
{
    return (capacity->orders + 1) / 2;
}

static inline listing *listing_find(const core *self, const char symbol[TW_SYMBOL_SIZE])
{
    _Static_assert(offsetof(listing, terms.symbol) == 0, "a listing starts with its name");
    return (listing *)(void *)*name_slot(&self->tables.symbols, symbol);
}

static inline ledger *ledger_find(const core *self, const char id[ACCOUNT_ID_SIZE])
{
    _Static_assert(offsetof(ledger, id) == 0, "a ledger starts with its name");
    return (ledger *)(void *)*name_slot(&self->tables.account_ids, id);
}

static inline holding *holding_find(const core *self, const ledger *account, const listing *contract)
{
    return pair_find(&self->tables.holding_index, pair_key(account->index, contract->index))->value;
}

static inline bool listing_takes_price(const listing *contract, int64_t price)
{
    return price > 0 && price <= contract->max_price;
}

/* tables.c */

/* Leaves a sentence for core_result. */
void core_say(core *self, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((cold));
#define core_refuse(self, code, ...) (core_say(self, __VA_ARGS__), (code))

/* Empties the tables and gives them these sizes. After a failure they are as they were. */
int core_size_tables(core *self, const core_capacity *capacity);
/* For a pair that has none. Returns NULL if the table is full. */
holding *core_add_holding(core *self, ledger *account, listing *contract);

/* The handlers of records, which have the right length. Each returns what core_apply does. */

/* requests.c */
int core_place(core *self, const core_stamp *stamp, const order_request *request);
int core_cancel(core *self, const core_stamp *stamp, const cancel_request *request);
/* Sends a cancel for each order that has none on its way, whatever the limits. Returns how many. */
uint32_t core_cancel_all(core *self, const core_stamp *stamp, ledger *account);

/* query.c */
int core_answer_query(core *self, const core_stamp *stamp, const record_query *query);

/* define.c */
int core_define_instrument(core *self, const core_stamp *stamp, const instrument *terms);
int core_define_account(core *self, const core_stamp *stamp, const record_account *record);
int core_define_position(core *self, const core_stamp *stamp, const record_position *record);
int core_define_capacity(core *self, const core_stamp *stamp, const core_capacity *capacity);
int core_define_settings(core *self, const core_stamp *stamp, const record_settings *settings);
int core_define_holidays(core *self, const core_stamp *stamp, const holiday_list *holidays);
/* These give NULL, and leave a sentence, for a name that is not known. */
ledger *core_named_account(core *self, const char id[ACCOUNT_ID_SIZE]);
listing *core_named_listing(core *self, const char symbol[TW_SYMBOL_SIZE]);

/* control.c */
int core_set_limit(core *self, const core_stamp *stamp, const record_limit *record);
int core_set_halt(core *self, const core_stamp *stamp, const record_target *target);
int core_set_pressure(core *self, const core_stamp *stamp, const record_pressure *record);
int core_cancel_target(core *self, const core_stamp *stamp, const record_target *target);
int core_end_session(core *self, const core_stamp *stamp, const record_session_end *record);
int core_deposit(core *self, const core_stamp *stamp, const record_deposit *record);
/* Works out the limits in force. */
void core_inherit_limits(tally *counts, const int64_t defaults[LIMIT_COUNT]);

/* day.c */
int core_mark(core *self, const core_stamp *stamp, const record_mark *mark);
int core_set_trading_day(core *self, const core_stamp *stamp, const record_trading_day *record);
int core_set_settle_price(core *self, const core_stamp *stamp, const record_settle_price *record);
int core_settle(core *self, const core_stamp *stamp, const record_settle *record);

/* venue.c */
void core_raise_alarm(core *self, int64_t time_ns, alarm_kind kind, const venue_report *report);
