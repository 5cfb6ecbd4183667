/*
 * The core's tables, for the files of this folder only.
 *
 * Each struct's `kept` part goes into a snapshot as it is, so it has no padding and no pointer. The rest follows from
 * the kept parts and is worked out again on loading. No decision depends on which slot of a table something has.
 */
#pragma once

#include "base/list.h"
#include "trade/schema/exposure.h"
#include "trade/state/counter/core.h"
#include "trade/state/counter/index.h"
#include "trade/state/counter/money.h"
#include "trade/state/counter/name_table.h"
#include "trade/state/counter/price_heap.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Indexes of the two sides of a position, and of the buying and selling side of a book. */
enum { SIDE_LONG, SIDE_SHORT, SIDES };

typedef struct core_order core_order;
typedef struct holding holding;

/* What orders are checked against. 0 is a price that is not known. */
typedef struct {
    int64_t lowest, highest;
} price_bounds;

typedef struct {
    int64_t upper_limit, lower_limit, last, pre_settle;
    int64_t last_fill, settle; /* the second waits for RECORD_SETTLE */

    /* From RULES_0_2. */
    int64_t reference; /* the newest price from a tick, a fill, a settlement or the instruments file */
    int64_t tick_ns;   /* when a tick last came */
    struct {
        int64_t price; /* 0 unless the last settlement gave or needed one */
        price_bounds bounds;
        int32_t multiplier, was_held;
    } settled;
    instrument_listing listed;
    instrument pending;        /* the terms from the next settlement on, unless its symbol is empty */
    uint8_t is_priced_today;   /* by a tick or a fill, which the instruments file does not override */
    uint8_t has_listed_limits; /* they came from that file */
    uint8_t is_delisted, reserved[5];
} listing_kept;
ASSERT_SIZE(listing_kept, 248);

/* An instrument and its market. */
typedef struct {
    _Alignas(CACHE_LINE) instrument terms;
    int64_t max_price;
    uint32_t index;
    int32_t max_lots;
    price_bounds bounds;
    int64_t gate_from_ns, gate_until_ns; /* `gate` holds for these moments */
    uint16_t gate;                       /* the rule that refuses orders then, or RULE_NONE */
    bool splits_today;                   /* a close names today's lots or yesterday's */
    listing_kept kept;
    uint32_t product;       /* the index of the product's first instrument */
    uint32_t holding_count; /* flat ones too */
    holding *holders;       /* every holding with lots, and some that had them */
    uint64_t moved_at;      /* `price_moves` just after its own last move */
    char product_key[NAME_SIZE];
    int64_t settle_set_aside; /* while an operator's settlement is checked */
} listing;

/* Requests within one millisecond, which all count as made at the last of them. */
typedef struct rate_moment {
    struct rate_moment *next;
    int64_t time_ns, count;
} rate_moment;

/* When the last requests were made, up to as many as their limit: a ring, in which the oldest follows the newest. */
typedef struct {
    rate_moment *newest;
    int64_t count; /* of requests */
} rate_window;

typedef enum { RATE_ORDERS, RATE_CANCELS, RATES } rate_id;

typedef struct {
    int64_t orders, cancels; /* of the trading day */
    /*
     * RULES_0_1 counts by the clock's second, and this is its number. Later rules use it only while a limit is off, so
     * that one which is set finds something counted, and there it is the moment at which that count began.
     */
    int64_t second, in_second[RATES];
} tally_counts;
ASSERT_SIZE(tally_counts, 40);

/* What limits count, and the limits, of an account or an owner group. */
typedef struct {
    tally_counts kept;
    uint32_t working;
    uint16_t armed;             /* of those: each holds a place in the rate of orders */
    bool limited;               /* not every limit is off */
    int64_t order_places;       /* the limit of that rate, less those places */
    rate_window windows[RATES]; /* also kept */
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
    char name[OWNER_NAME_SIZE];
} owner_group;

/* Why an account takes no orders. One that is retired is closed and empty, and its slot is free for another. */
enum { BARRED_HALTED = 1, BARRED_CLOSED = 2, BARRED_RETIRED = 4, BARRED_CLOSE_ONLY = 8, BARRED_LIQUIDATING = 16 };

/* The partition's. */
enum { HALTED_WHOLLY = 1, HALTED_CLOSE_ONLY = 2 };

typedef struct {
    int64_t previous_balance, deposits, closed_profit, fees;
    uint64_t last_request, last_report;
    uint64_t repeat_key[2]; /* the last order's terms, and how many in a row had them */
    int64_t repeats;
    uint32_t barred, flags;
    core_totals totals;

    /* From RULES_0_2: as in the last RECORD_ACCOUNT_TERMS. */
    uint64_t secret_mark;
    int64_t filed_limits[LIMIT_COUNT];

    int64_t held_until_ns; /* when BARRED_LIQUIDATING lapses */
} ledger_kept;
ASSERT_SIZE(ledger_kept, 216);

/* An account. */
typedef struct {
    _Alignas(CACHE_LINE) char id[ACCOUNT_ID_SIZE];
    owner_group *group;
    uint32_t index;
    int32_t lots;       /* held or opening, over all instruments */
    uint64_t priced_at; /* `funds` and the holdings have followed this many of `price_moves` */
    tw_funds funds;     /* read it through ledger_funds */
    uint64_t request_salt;
    holding *holdings;
    list_node working; /* oldest first */
    tally tally;
    ledger_kept kept;
    uint32_t forced_orders; /* that are resting */
    uint32_t holding_count; /* flat ones too */
    struct {
        holding *next; /* NULL unless a walk that revalues them is under way */
        uint64_t began_at;
    } pricing;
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

/* From RULES_0_2: what amending the last settlement, or undoing a close, needs to know of one side. */
typedef struct {
    int32_t settled_lots, reserved; /* held at the last settlement */
    int64_t price;                  /* at which yesterday's lots were held when some were last closed */
} carried_side;
ASSERT_SIZE(carried_side, 16);

/* From RULES_0_2: of the trading day. */
typedef struct {
    int64_t sent, traded; /* messages; orders with a fill */
} message_tally;

/* An account's position in one instrument. */
struct holding {
    _Alignas(CACHE_LINE) group_book *book;
    ledger *account;
    listing *listing;
    usage usage;
    message_tally messages; /* kept */
    charges pays;
    position_side sides[SIDES];
    int64_t open_profit;
    product_margin *product;
    holding *next_of_account, *next_holder;
    bool among_holders;
    bool has_expired_order, forgets_orders; /* during a settlement */
    carried_side carried[SIDES];            /* kept */
};

enum { TRADE_CAN_BE_UNDONE = 1, TRADE_BUSTED = 2, TRADE_CORRECTED = 4 };

typedef struct {
    char id[TW_TRADE_ID_SIZE];
    int64_t price;
    int32_t lots;

    /* From RULES_0_2: what undoing it takes. */
    int32_t today_lots; /* of a close, with the sum of price x lots at which those were held */
    int64_t today_cost, fee;
    uint32_t key, correction_key; /* see venue_execution */
    uint32_t day, flags;          /* how many days had been settled when it was booked */
} trade_kept;
ASSERT_SIZE(trade_kept, 72);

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

/* From RULES_0_2: what the strategy and the exchange call an order. */
typedef struct {
    uint64_t tag;
    char venue_id[TW_VENUE_ID_SIZE];
} order_labels;
ASSERT_SIZE(order_labels, 32);

struct core_order {
    _Alignas(CACHE_LINE) order_kept kept;
    list_node link; /* in its account's working orders, or among the finished */
    holding *holding;
    int64_t frozen;
    core_order *next_by_id, *next_by_request;
    booked_trade *trades;
    int32_t undone;      /* kept: how many of the filled lots have been busted */
    order_labels labels; /* kept */
};

typedef struct {
    uint64_t last_id;
    uint32_t trading_day, days_settled;
    uint32_t halted, full;
    record_settings settings;
    int64_t account_limits[LIMIT_COUNT], group_limits[LIMIT_COUNT]; /* the defaults */
    uint64_t alarms;
    core_alarm last_alarm;

    /* From RULES_0_2. */
    uint32_t rules;
    uint32_t settled_day;       /* the one that the last settlement ended, or 0 */
    core_totals retired_totals; /* of accounts whose slots have gone to others */
} core_kept;
ASSERT_SIZE(core_kept, 320);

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
    uint32_t moment_room, moments_used, moments_taken; /* in all; ever handed out; in windows now */
    rate_moment *moments, *free_moments;
    bool rates_need_care; /* the moments are running out, or the log is under RULES_0_1 */
    bool needs_recharge;  /* some holdings' rates are out of date */
    bool needs_repack;    /* an account has changed its group or its id, which the indexes do not show yet */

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
    size_t memory_size, indexes_size; /* the indexes come first */
} core_tables;

enum { MOVES_KEPT = 1024 };

struct core {
    core_sink sink;
    uint64_t price_moves; /* of held contracts. It is no part of the state, and differs between replicas. */
    core_tables tables;
    core_kept kept;
    uint64_t tag; /* of the order that is being placed */
    struct {
        uint64_t order_id;
        char text[TW_VENUE_TEXT_SIZE];
    } venue_words; /* of the report that is being applied */
    holiday_list holidays;
    name_table rate_cards, message_fees; /* state, but outside the tables: packing those again leaves these alone */
    uint32_t rate_count;
    size_t numbered_cards;
    char result[512];
    uint32_t waiting_contracts; /* in the change that was last checked, for its sentence */
    uint16_t moved[MOVES_KEPT]; /* a ring: the contracts of the last moves */
};

static inline bool core_has_rules(const core *self, rules_id rules)
{
    return self->kept.rules >= rules;
}

/* A group that all its accounts have left keeps its slot until the tables are packed again. */
static inline uint32_t group_room(const core_capacity *capacity)
{
    return 2 * capacity->accounts + 1;
}

/* How many finished orders are kept, to know their late and repeated reports. */
static inline uint32_t finished_room(const core_capacity *capacity)
{
    return (capacity->orders + 1) / 2;
}

/* CFFEX compares the sides across its index futures, which start with I, and across its bond futures, with T. */
static inline size_t margin_product_length(const core *self, const instrument *terms)
{
    bool is_pooled = terms->exchange == EXCHANGE_CFFEX && (terms->product[0] == 'I' || terms->product[0] == 'T');
    return is_pooled && core_has_rules(self, RULES_0_2) ? 1 : strnlen(terms->product, sizeof terms->product);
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

/* Fills in the defaults, and refuses what is too large. */
int core_complete_capacity(core *self, core_capacity *capacity);
/* Empties the tables and gives them these sizes. After a failure they are as they were. */
int core_size_tables(core *self, const core_capacity *capacity);
/* For a pair that has none. Returns NULL if the table is full. */
holding *core_add_holding(core *self, ledger *account, listing *contract);

/* snapshot_load.c */

typedef enum { REPACK_ALL, REPACK_LIVE } repack_choice;
/*
 * Lays the state out afresh, in tables of these sizes. With REPACK_LIVE it leaves out flat holdings and dead contracts.
 * Every pointer into the tables is stale afterwards, and only accounts keep their indexes. It fails only with -ENOMEM.
 */
int core_repack(core *self, core_capacity capacity, repack_choice choice);

/* The handlers of records, which have the right length. Each returns what core_apply does. */

/* apply.c: any but a request. It leaves core_tidy to the caller. */
int core_dispatch(core *self, const core_stamp *stamp, const void *data, size_t length);
/* Does what `needs_repack` and `needs_recharge` ask for. */
int core_tidy(core *self);

/* requests.c */
int core_place(core *self, const core_stamp *stamp, const order_request *request);
/* Sends the spare order, which has passed the checks, and then books it. */
int core_send_order(core *self, core_order *order, int64_t time_ns);
int core_cancel(core *self, const core_stamp *stamp, const cancel_request *request);
/* Sends a cancel for each order that has none on its way, whatever the limits. Returns how many. */
uint32_t core_cancel_all(core *self, const core_stamp *stamp, ledger *account);
/* The same for one order. Returns whether it sent one. */
bool core_cancel_unasked(core *self, const core_stamp *stamp, core_order *order);

/* armed.c */
int core_arm(core *self, const core_stamp *stamp, const arm_request *request);
int core_disarm(core *self, const core_stamp *stamp, const cancel_request *request);
/* Answers a cancel of an order that waits to replace an armed one. Returns false if there is no such order. */
bool core_forestall(core *self, const core_stamp *stamp, uint64_t order) __attribute__((cold));

/* query.c */
int core_answer_query(core *self, const core_stamp *stamp, const record_query *query);
int core_state_positions(core *self, const core_stamp *stamp, const record_positions *page);
int core_answer_query_orders(core *self, const core_stamp *stamp, const record_query_orders *query);

/* define.c */
int core_define_position(core *self, const core_stamp *stamp, const record_position *record);
int core_define_capacity(core *self, const core_stamp *stamp, const core_capacity *capacity);
int core_define_settings(core *self, const core_stamp *stamp, const record_settings *settings);
int core_define_holidays(core *self, const core_stamp *stamp, const holiday_list *holidays);
int core_define_rules(core *self, const core_stamp *stamp, const record_rules *record);
int core_check_settings(core *self, const record_settings *settings);
int core_check_holidays(core *self, const holiday_list *holidays);
/* These give NULL, and leave a sentence, for a name that is not known. */
ledger *core_named_account(core *self, const char id[ACCOUNT_ID_SIZE]);
listing *core_named_listing(core *self, const char symbol[TW_SYMBOL_SIZE]);

/* listings.c */
int core_define_instrument(core *self, const core_stamp *stamp, const instrument *terms);
int core_define_contract(core *self, const core_stamp *stamp, const record_contract *record);
int core_delist(core *self, const core_stamp *stamp, const record_symbol *record);
int core_check_contract(core *self, const record_contract *record);
/* Whether the terms must wait for the settlement, or are asked to. */
bool core_contract_waits(const core *self, const record_contract *record);
int core_check_delisting(core *self, const record_symbol *record);
/* The first thing that is wrong with the terms, or NULL. */
const char *instrument_fault(const instrument *terms);
bool listing_is_held(const listing *contract);
/* At a settlement. */
void core_take_pending_terms(core *self, listing *contract);

/* accounts.c */
int core_define_account(core *self, const core_stamp *stamp, const record_account *record);
int core_set_account_terms(core *self, const core_stamp *stamp, const record_account_terms *record);
int core_close_account(core *self, const core_stamp *stamp, const record_target *target);
int core_check_account(core *self, const record_account *record);
int core_check_account_terms(core *self, const record_account_terms *record);
int core_check_closing(core *self, const record_target *target);

/* control.c */
int core_set_limit(core *self, const core_stamp *stamp, const record_limit *record);
int core_set_halt(core *self, const core_stamp *stamp, const record_target *target);
/* The rule by which a halt of any kind refuses the account an order with this offset, or RULE_NONE. */
unsigned core_find_bar(const core *self, const ledger *account, unsigned offset, int64_t time_ns)
    __attribute__((pure, cold));
int core_set_pressure(core *self, const core_stamp *stamp, const record_pressure *record);
int core_cancel_target(core *self, const core_stamp *stamp, const record_target *target);
int core_end_session(core *self, const core_stamp *stamp, const record_session_end *record);
int core_deposit(core *self, const core_stamp *stamp, const record_deposit *record);
/* Works out the limits in force. */
void core_inherit_limits(core *self, tally *counts, const int64_t defaults[LIMIT_COUNT]);

/* prices.c */
int core_mark(core *self, const core_stamp *stamp, const record_mark *mark);
/* After a change of the contract's limits or reference, or of the settings. */
void core_bound_prices(const core *self, listing *contract);
/* After a change of the contract's `listed` prices. */
void core_take_listed_prices(const core *self, listing *contract);
/* Whether it has no recent tick of the day. */
bool listing_is_marked_by_fills(const listing *contract, int64_t time_ns);
void core_mark_by_fill(core *self, listing *contract, int64_t price, int64_t time_ns);

/* day.c */
int core_set_trading_day(core *self, const core_stamp *stamp, const record_trading_day *record);
/* Works out `gate` for this moment. */
void core_find_gate(const core *self, listing *contract, int64_t time_ns) __attribute__((cold));
/* After a change of the day, the calendar or the settings. */
void core_forget_gates(core *self);
/* The calendar's trading day, if the books should have been settled into it; otherwise 0. */
uint32_t core_overdue_day(const core *self, int64_t time_ns) __attribute__((pure, cold));

/* settle.c */
int core_set_settle_price(core *self, const core_stamp *stamp, const record_settle_price *record);
int core_settle(core *self, const core_stamp *stamp, const record_settle *record);
/* Whether a session of the current trading day has yet to end. Never so for a contract that is never shut. */
bool core_day_goes_on(const core *self, const listing *contract, int64_t time_ns);
/* The one that has been given, or else for a held contract its last; or 0. */
int64_t listing_settlement_price(const listing *contract);
/* Ends the day at each contract's `settle` price, or else its last. */
int core_end_day(core *self, const core_stamp *stamp, uint32_t next_day);
int core_check_end_of_day(core *self, uint32_t next_day, bool at_last_price);
void core_forget_settle_prices(core *self);

/* corrections.c */
int core_bust_by_hand(core *self, const core_stamp *stamp, const record_bust *record);

/* by_hand.c */
int core_book_outside_trade(core *self, const core_stamp *stamp, const record_trade *record);
int core_adjust(core *self, const core_stamp *stamp, const record_adjust *record);

/* for_account.c */
int core_place_for_account(core *self, const core_stamp *stamp, const record_operator_order *record);
int core_cancel_for_account(core *self, const core_stamp *stamp, const record_operator_cancel *record);
int core_liquidate(core *self, const core_stamp *stamp, const record_liquidate *record);
/* It changes with anything but a price that would change a plan to liquidate the account. */
uint64_t ledger_guard(const core *self, const ledger *account);
/* So many ticks through the reference price, within the day's bounds; or 0 if there is none. */
int64_t listing_forced_price(const listing *contract, unsigned side, int32_t ticks);
/* Whether LIQUIDATE_CANCEL leaves the order alone. */
bool order_outlasts_cancels(const core_order *order, int32_t ticks);

/* charges.c */
enum { COVERS_COUNT = 4 };
/* The names that a row for the contract may have, from the narrowest. */
void listing_covers(const listing *contract, char names[COVERS_COUNT][NAME_SIZE]);
charges core_find_charges(const core *self, const ledger *account, const listing *contract);
void core_recharge_holdings(core *self);
int core_check_rates(core *self, const record_rates *record);
/* Whether there is a row of this account and name. */
bool core_has_rates(const core *self, const record_rates *record);
int core_set_rates(core *self, const core_stamp *stamp, const record_rates *record);
/* Frees the rates and the message fees. */
void core_forget_charges(core *self);

/* messages.c */
int core_check_message_fees(core *self, const record_message_fees *record);
int core_set_message_fees(core *self, const core_stamp *stamp, const record_message_fees *record);
/* What the day's messages cost so far. */
int64_t ledger_message_fees(const core *self, const ledger *account);
/* How many messages cost nothing at the holding's present ratio, or LIMIT_OFF. */
int64_t holding_free_messages(const core *self, const holding *held);
void core_charge_messages(core *self, ledger *account);

/* exposure.c: works out `ratio` and `level` from the money. */
void core_grade_risk(const core *self, account_risk *account);

/* venue.c */
void core_raise_alarm(core *self, int64_t time_ns, alarm_kind kind, const venue_report *report);
