/*
 * The counter: risk, funds and positions, as a pure function of log records. It reads no clock, makes no system call
 * and knows no protocol. It allocates only to lay its tables out: at creation, at a settlement, and for a change of
 * reference data. docs/counter.md has the rules.
 *
 * Accounts and instruments are numbered from 0. An account keeps its index until it is retired, and an instrument until
 * the next settlement. One thread uses a core at a time.
 */
#pragma once

#include "trade/market/calendar.h"
#include "trade/schema/act.h"
#include "trade/schema/armed.h"

typedef struct core core;

/* The most that the tables grow to. The log has a producer for each account, and a few for the platform. */
enum { CORE_ACCOUNTS_MAX = 65536 - 64, CORE_INSTRUMENTS_MAX = 65536, HOLDINGS_MAX = 1 << 24 };

typedef enum {
    ALARM_UNKNOWN_ORDER = 1,
    ALARM_BAD_REPORT,     /* no such kind, zero lots, an impossible price, no trade id, another exchange */
    ALARM_OVERFILL,       /* more lots than the order or the position has */
    ALARM_TRADE_CONFLICT, /* a known trade id with another order, size or price */
    ALARM_CONTRADICTION,  /* it disagrees with an earlier report */
    ALARM_LATE_FILL,      /* booked, though the venue's cancellation had not counted it */
    ALARM_WORSE_PRICE,    /* booked, though beyond the order's price */
    ALARM_NO_ROOM,        /* not booked: a sum would overflow, or a fill that was not foreseen found no room */
    ALARM_MISSING_FILL,   /* the day ended before a trade that the venue had counted arrived */
    ALARM_NOT_UNDONE,     /* a bust or a correction of a trade that is unknown or settled, or whose lots are gone */
    ALARM_SETTLED_FILL,   /* booked today, though its order was of a day that has been settled */
    ALARM_KINDS,
} alarm_kind;

static inline bool alarm_is_booked(alarm_kind kind)
{
    return kind == ALARM_LATE_FILL || kind == ALARM_WORSE_PRICE || kind == ALARM_SETTLED_FILL;
}

typedef struct {
    int64_t time_ns;
    uint32_t kind, reserved;
    venue_report report;
} core_alarm;

/* The venues' side of armed orders. None of these may call the core. */
typedef struct {
    /* The rule by which the exchange's trigger takes no more now, with its numbers; or 0. */
    unsigned (*find_bar)(void *context, uint8_t exchange, int64_t *wanted, int64_t *allowed);
    void (*grant)(void *context, const venue_command *order, const tw_condition *when);
    /* `next` may be NULL. Returns false if the grant is being taken away already. */
    bool (*revoke)(void *context, uint8_t exchange, uint64_t order_id, const armed_successor *next);
    /* Keeps an order that waits to replace another from being armed. Returns it, or NULL. */
    const tagged_order *(*forestall)(void *context, uint32_t account, uint64_t request);
} core_triggers;

/*
 * Called from inside core_apply; what they are given is valid during the call. Any may be NULL. They must not apply
 * anything to the core. `command` comes before the core's own bookkeeping, so it must not query the core either.
 */
typedef struct {
    void *context;
    void (*command)(void *context, const venue_command *command);
    void (*report)(void *context, uint32_t account, const tw_report *report);
    void (*alarm)(void *context, const core_alarm *alarm);
    /* The account's secret has changed, it has been closed, or its slot goes to another. */
    void (*logout)(void *context, uint32_t account);
    /* A settlement has passed its checks. Commands that come after this are of the new day. */
    void (*day_ends)(void *context);
    /* Every position stands at its settlement price, and nothing has been carried into the new day yet. */
    void (*day_settled)(void *context);
    const core_triggers *triggers; /* With NULL no order can be armed. */
} core_sink;

/* Either pointer may be NULL. */
int core_create(const core_capacity *capacity, const core_sink *sink, core **out);
void core_destroy(core *self);
/* Back to the state before the first record. */
void core_reset(core *self);

/* What the log knows about a record. */
typedef struct {
    int64_t time_ns;  /* tick time in a replay */
    uint64_t request; /* of an order, cancel or query: the account's number for it, from 1 and rising; or REHEARSAL */
    uint32_t account; /* of the same three: the index */
    uint32_t epoch;   /* of the record, below 2^24 */
    uint16_t type, version;
    /* 0, or why the caller refuses this order: TW_REASON_EXPIRED or TW_REASON_CAPACITY. It must follow from the log. */
    uint16_t refusal;
} core_stamp;

/*
 * Returns 0 if the record was applied; an order that a rule refused was applied too, and its report says so. A
 * negative errno value means that nothing changed, and core_result says why. -ENOMEM alone does not follow from the
 * log, so the caller must stop on it. `data` needs no alignment.
 */
int core_apply(core *self, const core_stamp *stamp, const void *data, size_t length);

/* The sentence of the last record that was refused or came from an operator: "A now has 150000.00 available". */
const char *core_result(const core *self);

/* The same as a RECORD_VENUE_REPORT. One that makes no sense raises an alarm. */
void core_apply_venue(core *self, int64_t time_ns, const venue_report *report);
/* The same as a RECORD_EXECUTION. */
void core_apply_execution(core *self, int64_t time_ns, const venue_execution *execution);

/* Before either: the exchange's own id for the order, and its text. Neither needs an ending zero, and both may be
 * empty. */
void core_hear_venue(core *self, uint64_t order_id, const char *id, size_t id_size, const char *text, size_t text_size);

/* An armed order has left. Returns false if the books had ended it. */
bool core_fire_order(core *self, uint64_t id, int64_t time_ns);
/* It has not, and now never will. */
void core_lapse_order(core *self, uint64_t id, unsigned reason, int64_t time_ns);
/* The reason for which an armed order may no longer fire, or TW_REASON_NONE. */
unsigned core_bar_armed_order(const core *self, uint64_t id, int64_t time_ns);
/* Checks and arms it as if it had just been asked for, or without `may_arm` rejects it. */
void core_take_successor(core *self, const armed_successor *next, bool may_arm, uint32_t epoch, int64_t time_ns);

/* An operator's act. Members of types that are not the core's are passed over. */
typedef struct {
    record_act head;
    const void *members;
    size_t size;
} core_act;

/* Each check changes nothing, and leaves a sentence. Carry an act out only straight after its check has passed. */
int core_check_change(core *self, const core_stamp *stamp, const core_act *act);
int core_make_change(core *self, const core_stamp *stamp, const core_act *act);
int core_check_settlement(core *self, const core_stamp *stamp, const core_act *act);
int core_make_settlement(core *self, const core_stamp *stamp, const core_act *act);

/* The clock has stepped by this much: moves every moment that is remembered, so that no duration changes. */
void core_shift_time(core *self, int64_t step_ns);

/* Fetches into the cache what the account's next order will write, and a rehearsal does not. */
void core_warm(const core *self, uint32_t account);

/* For a recovery, after the log has lost records that the venue had acted on. */

/* The counter in the newest id. */
uint64_t core_last_id(const core *self);
/* Describes an order that is working or remembered. Returns false, leaving `out` alone, if there is none. */
bool core_find_order(const core *self, uint64_t id, tw_report *out);
/*
 * Books an order as sent, whatever the limits, and sends nothing. It takes `spare_request` as its number if its own is
 * missing, in use or above that. Returns false if the terms make no sense or there is no room.
 */
bool core_adopt_order(core *self, const venue_command *terms, uint64_t spare_request);
/* Counts a cancel of this order towards the day's limits, unless one is known to be on its way. */
void core_count_lost_cancel(core *self, uint64_t id);
/* Sends each unanswered cancel once more, with a new id. `exchanges` has a bit for each. */
void core_repeat_cancels(core *self, unsigned exchanges, uint32_t epoch, int64_t time_ns);
/* Returns false unless the order freezes lots. */
bool core_get_standing(const core *self, uint64_t id, order_standing *out);
/* Ends such an order at the fills that are booked, whatever the venue has counted. */
void core_release_order(core *self, uint64_t id, int64_t time_ns);

/* A place among the working orders, which stays good across records and snapshots. All zero is the start. */
typedef struct {
    uint64_t bucket, last_id;
} core_walk;

bool core_next_working(const core *self, uint8_t exchange, core_walk *walk, venue_command *out);

/* Queries. An account or instrument index must be below the count in core_status. */

/* The index, or -ENOENT. They set no sentence. An account that is closed is found until it is retired. */
int core_find_account(const core *self, const char *id);
int core_find_instrument(const core *self, const char *symbol);

/* Since the first record. `orders` passed the checks and went to the venue; `rejected` did not. */
typedef struct {
    uint64_t orders, rejected, cancels, fills, lots;
} core_totals;

static inline void core_totals_add(core_totals *sum, const core_totals *more)
{
    *sum = (core_totals){sum->orders + more->orders, sum->rejected + more->rejected, sum->cancels + more->cancels,
                         sum->fills + more->fills, sum->lots + more->lots};
}

typedef struct {
    char id[ACCOUNT_ID_SIZE], owner[OWNER_NAME_SIZE];
    tw_funds funds;
    int64_t previous_balance, deposits;
    int64_t message_fees; /* of the day. Only in the day_settled hook are they part of `funds`. */
    core_totals totals;
    uint64_t last_report;
    uint32_t working_orders;
    bool halted, close_only;    /* by a record that named it */
    bool is_closed, is_retired; /* the second has held nothing since a settlement, and belongs in no statement */
    int64_t limits[LIMIT_COUNT], group_limits[LIMIT_COUNT];
} core_account;

void core_get_account(const core *self, uint32_t account, core_account *out);
/* As the accounts file last gave them. `own_limits` are those in force, with LIMIT_INHERIT for the default. */
typedef struct {
    record_account_terms filed;
    int64_t own_limits[LIMIT_COUNT];
    bool is_closed, is_retired;
} core_account_terms;

void core_get_account_terms(const core *self, uint32_t account, core_account_terms *out);
/* Whether the account may log in, with a secret that has this mark. */
bool core_admits(const core *self, uint32_t account, uint64_t secret_mark);
/* Even if it is retired. */
bool core_knows_account(const core *self, const char id[ACCOUNT_ID_SIZE]);
/* Gives the terms that will hold after the next settlement. Returns false if the contract is delisted. */
bool core_get_contract(const core *self, uint32_t index, record_contract *out);
/* The price of the last settlement, as amended; 0 if there is none. */
int64_t core_settled_price(const core *self, const char *symbol);
const holiday_list *core_holidays(const core *self);
tw_funds core_funds(const core *self, uint32_t account);
/*
 * Whatever gives an account's funds first revalues the holdings whose prices have moved. This does a part of that ahead
 * of time, one holding or move a step, and returns whether none is left. No result depends on whether it is called.
 */
bool core_follow_prices(const core *self, uint32_t account, uint32_t steps);
/* Rises whenever a held contract's price moves. It differs between replicas. */
uint64_t core_price_moves(const core *self);
/* With the flat ones: the most steps that following prices takes. */
uint32_t core_holding_count(const core *self, uint32_t account);
/* 0 before the first. */
uint64_t core_last_report(const core *self, uint32_t account);
const instrument *core_instrument(const core *self, uint32_t index);
void core_get_quote(const core *self, uint32_t index, int64_t time_ns, tw_quote *out);
/* The worst price that an order of that side may have: the day's limit, or else the band's end. 0 if there is none. */
int64_t core_market_price(const core *self, uint32_t index, int side);
/* Whether a close names today's lots or yesterday's. */
bool core_splits_today(const core *self, uint32_t index);
/* All zero if nothing is held, or the symbol is unknown. */
tw_position core_position(const core *self, uint32_t account, const char *symbol);

typedef struct {
    const instrument *contract;
    size_t product_length; /* the larger side is chosen among all products whose names start with this much of its */
    tw_position lots;
    int64_t last;                      /* or TW_NO_PRICE */
    int64_t long_margin, short_margin; /* before the larger side of the product is chosen */
    int64_t open_profit;
} core_holding;

/*
 * Start with *cursor = 0, call until false, and apply nothing in between. The first gives the positions that are not
 * empty. The second gives the working orders, oldest first, as TW_REPORT_ORDER with `number` and `request` 0.
 */
bool core_next_position(const core *self, uint32_t account, uint32_t *cursor, core_holding *out);
bool core_next_order(const core *self, uint32_t account, uint32_t *cursor, tw_report *out);
/* The `until` of a record_positions that starts at `from`. It is 0 if no more than a page is left. */
uint32_t core_end_of_page(const core *self, uint32_t account, uint32_t from);

typedef struct {
    core_capacity capacity;
    record_settings settings;
    uint32_t rules;
    uint32_t trading_day; /* 0 until one is known */
    uint32_t settled_day; /* the one that the last settlement ended, or 0 */
    uint32_t accounts, instruments, holdings, working_orders, halted_accounts;
    bool halted, full; /* by RECORD_HALT for the partition, and by RECORD_PRESSURE */
    bool close_only;
    core_totals totals;
    uint64_t alarms;
    core_alarm last_alarm;
} core_status;

/* It walks the accounts. */
void core_get_status(const core *self, core_status *out);
/* Its two halves: all but `totals` and `halted_accounts`, and what some of the accounts add to those. */
void core_get_brief_status(const core *self, core_status *out);
void core_add_accounts(const core *self, uint32_t first, uint32_t end, core_status *out);
/* The same as in core_status, in constant time. */
uint32_t core_trading_day(const core *self);
uint32_t core_account_count(const core *self);
/* Whether a venue still owes the answer to an order or a cancel, or a fill that it has counted. It walks the orders. */
bool core_awaits_venue(const core *self);
/* It walks them too. */
uint32_t core_count_working(const core *self, uint8_t exchange);

/* What the time and the prices say is wrong. All zero is well. */
typedef struct {
    uint32_t overdue_day;         /* the calendar's trading day, if the books are behind it */
    uint32_t silent_exchanges;    /* a bit for each that is in session, and has sent no tick since `quiet_since_ns` */
    bool has_no_price;            /* there are contracts, and none has a reference price */
    const instrument *expired;    /* one that is held past its last trading day */
    const instrument *missettled; /* one that was settled at another price than the exchange's ticks give for it */
    int64_t settled_price, official_price;
} core_health;

/* It walks the instruments. */
void core_get_health(const core *self, int64_t time_ns, int64_t quiet_since_ns, core_health *out);
rules_id core_rules(const core *self);

/* "overfill", and a sentence with the report's numbers. The second returns `text`. */
const char *alarm_name(alarm_kind kind);
/* `self` names the order, and may be NULL. */
char *alarm_explain(const core *self, const core_alarm *alarm, char *text, size_t size);

/* Each moves exactly `size` bytes, or returns a negative errno value with a sentence. */
typedef int core_write_fn(void *stream, const void *data, size_t size);
typedef int core_read_fn(void *stream, void *data, size_t size);

/* Equal states give equal bytes. */
int core_save(const core *self, core_write_fn *write, void *stream);
/* Replaces the state, and reads no byte past the snapshot's end. After a failure the core is empty. */
int core_load(core *self, core_read_fn *read, void *stream);
