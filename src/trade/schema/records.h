/*
 * The log records that the core applies: types 1 to 99, each a struct of fixed size. Text is padded with zeros and
 * reserved fields are zero. Prices are in TW_PRICE_SCALE and money is in fen.
 */
#pragma once

#include "trade/schema/charges.h"
#include "trade/schema/hours.h"
#include "trade/schema/instrument.h"
#include "trade/schema/rehearsal.h"
#include "trade/schema/request.h"
#include "trade/schema/venue_message.h"

enum { RECORD_VERSION = 1, RECORD_TYPE_CORE_MAX = 99 };

/*
 * The id of an account or an owner group: 1 to 15 letters, digits or "_.-", and the ending zero. An owner's name is any
 * UTF-8 text, from which record_set_owner makes an id.
 */
enum { ACCOUNT_ID_SIZE = 16, OWNER_NAME_SIZE = 64 };

typedef enum {
    /* From a strategy. They carry an account and a request number, and are answered with a report. */
    RECORD_ORDER = 1,    /* order_request or tagged_order */
    RECORD_CANCEL,       /* cancel_request */
    RECORD_QUERY,        /* record_query */
    RECORD_QUERY_ORDERS, /* record_query_orders */
    RECORD_ARM,          /* arm_request */
    RECORD_DISARM,       /* cancel_request */

    /* From the platform. */
    RECORD_VENUE_REPORT = 10, /* venue_report */
    RECORD_MARK,              /* record_mark */
    RECORD_SESSION_END,       /* record_session_end */
    RECORD_PRESSURE,          /* record_pressure */
    RECORD_EXECUTION,         /* venue_execution */
    RECORD_POSITIONS = 19,    /* record_positions */

    /* From the configuration or an operator. They leave a sentence for core_result. */
    RECORD_CAPACITY = 20, /* core_capacity */
    RECORD_SETTINGS,      /* record_settings */
    RECORD_HOLIDAYS,      /* holiday_list; it replaces the last one */
    RECORD_TRADING_DAY,   /* record_trading_day */
    RECORD_INSTRUMENT,    /* instrument; for a known symbol it changes the rates, the hours and the order size */
    RECORD_ACCOUNT,       /* record_account */
    RECORD_POSITION,      /* record_position */
    RECORD_LIMIT,         /* record_limit */
    RECORD_HALT,          /* record_target */
    RECORD_RESUME,        /* record_target */
    RECORD_CANCEL_ALL,    /* record_target */
    RECORD_DEPOSIT,       /* record_deposit */
    RECORD_SETTLE_PRICE,  /* record_settle_price */
    RECORD_SETTLE,        /* record_settle */
    RECORD_RULES,         /* record_rules */

    /* These need RULES_0_2. */
    RECORD_CONTRACT,        /* record_contract */
    RECORD_DELIST,          /* record_symbol */
    RECORD_ACCOUNT_TERMS,   /* record_account_terms */
    RECORD_CLOSE_ACCOUNT,   /* record_target */
    RECORD_TRADE,           /* record_trade */
    RECORD_BUST,            /* record_bust */
    RECORD_ADJUST,          /* record_adjust */
    RECORD_CLOSE_ONLY,      /* record_target */
    RECORD_OPERATOR_ORDER,  /* record_operator_order */
    RECORD_OPERATOR_CANCEL, /* record_operator_cancel */
    RECORD_LIQUIDATE,       /* record_liquidate */
    RECORD_RATES,           /* record_rates */
    RECORD_MESSAGE_FEES,    /* record_message_fees */
} record_type;

/*
 * The rules that a log is written under, named for the release that brought them. A log starts under the first, so that
 * its old records replay as they first did, and each new primary moves it on to the newest.
 */
typedef enum { RULES_0_1, RULES_0_2, RULES_NEWEST = RULES_0_2 } rules_id;

typedef struct {
    uint32_t rules, reserved;
} record_rules;
ASSERT_SIZE(record_rules, 8);

enum { QUERY_ORDERS = 1 };

/*
 * Answered with a TW_REPORT_ORDER for each working order (if QUERY_ORDERS is set), a TW_REPORT_ACCOUNT for each
 * position, and last a TW_REPORT_ACCOUNT with no symbol. Only that last one has `request` set.
 */
typedef struct {
    uint32_t flags;
    uint32_t from; /* from RULES_0_2: as in record_positions, whose pages have stated the positions before this one */
} record_query;
ASSERT_SIZE(record_query, 8);

enum { POSITIONS_PER_PAGE = 8 };

/*
 * A part of a query's answer: a TW_REPORT_ACCOUNT for each position from `from` to just before `until`. Each of those
 * is an instrument's index plus 1, or 0 for the first and for the end.
 */
typedef struct {
    uint32_t account, from, until, reserved;
} record_positions;
ASSERT_SIZE(record_positions, 16);

enum { ORDERS_PER_PAGE = 16 };

/*
 * Answered with a TW_REPORT_ORDER for each of the next few working orders, and then a TW_REPORT_ACCOUNT that has
 * `request` set. Its `wanted` is the order that comes next, or 0. One that is no longer working stands for the oldest.
 */
typedef struct {
    uint64_t first_order;
} record_query_orders;
ASSERT_SIZE(record_query_orders, 8);

/* A price that is TW_NO_PRICE leaves the known one as it is. */
typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t last, upper_limit, lower_limit, pre_settle;
    uint32_t trading_day; /* a mark of a day that has been settled is ignored; 0 is the current day */
    uint32_t reserved;
} record_mark;
ASSERT_SIZE(record_mark, 56);

/* Returns false for a tick that must not be a mark. */
static inline bool record_mark_from_tick(record_mark *mark, const tw_tick *tick)
{
    *mark = (record_mark){.last = tick->last,
                          .upper_limit = tick->upper_limit,
                          .lower_limit = tick->lower_limit,
                          .pre_settle = tick->pre_settle,
                          .trading_day = tick->trading_day};
    __builtin_memcpy(mark->symbol, tick->symbol, sizeof mark->symbol);
    return !(tick->flags & TW_TICK_STALE);
}

/* Cancels the login's working orders if its account, or the settings, ask for cancel-on-disconnect. */
typedef struct {
    uint32_t account; /* the index */
    uint32_t login;
} record_session_end;
ASSERT_SIZE(record_session_end, 8);

/* While `full` is 1, new orders are refused with TW_REASON_CAPACITY. Cancels and fills go on. */
typedef struct {
    uint32_t full, reserved;
} record_pressure;
ASSERT_SIZE(record_pressure, 8);

/*
 * The sizes of the tables; 0 is the default. They decide which orders are refused, so they belong in the log: as a
 * record, this sizes empty tables, and from RULES_0_2 it enlarges those in use. Whoever replays the log then needs no
 * configuration.
 */
typedef struct {
    uint32_t accounts;    /* 1,024 */
    uint32_t instruments; /* 2,048 */
    uint32_t holdings;    /* pairs of an account and an instrument that it holds, or has ordered today; 32,768 */
    uint32_t orders;      /* working at once; half as many finished ones are remembered; 262,144 */
    uint32_t fills;       /* each working lot reserves one; 524,288 */
    uint32_t reserved;
} core_capacity;
ASSERT_SIZE(core_capacity, 24);

typedef enum { MARGIN_AT_FILL, MARGIN_AT_PRE_SETTLE, MARGIN_AT_LAST, MARGIN_BASES } margin_basis;
typedef enum { FREEZE_AT_ORDER, FREEZE_AT_PRE_SETTLE, FREEZE_AT_UPPER_LIMIT, FREEZE_BASES } freeze_basis;

/* What says which trading day it should be. */
typedef enum {
    DAYS_BY_TICKS, /* a replay, on its ticks' time */
    DAYS_BY_WALL,  /* live trading */
    DAYS_UNKNOWN,  /* another day's ticks on the wall clock, so that the time says nothing of the day */
    DAY_SOURCES,
} day_source;

enum { PRICE_BAND_USUAL = 10, PRICE_BAND_MAX = 100 };

/* All zero is the default. The flags are 0 or 1. */
typedef struct {
    uint8_t check_hours;          /* refuse orders while the calendar says that the market is shut */
    uint8_t spend_open_profit;    /* open profit counts as available */
    uint8_t count_fak_cancels;    /* a FAK or FOK that the exchange cancels counts towards the daily cancel limits */
    uint8_t cancel_on_disconnect; /* for every account */
    uint8_t margin_basis;         /* the price of today's lots */
    uint8_t freeze_basis;         /* the price of a working open */
    uint8_t price_band;           /* percent either side of the reference, with no limits known; 0 is the usual */
    uint8_t day_source;
    uint8_t warning_level, call_level; /* percent of equity that margin may take; 0 is the usual */
    uint8_t limit_warning;             /* percent of a limit; 0 is the usual */
    uint8_t reserved[5];
} record_settings;
ASSERT_SIZE(record_settings, 16);

enum { WARNING_LEVEL_USUAL = 80, CALL_LEVEL_USUAL = 100, LEVEL_MAX = 250, LIMIT_WARNING_USUAL = 80 };

/* In percent. */
typedef struct {
    unsigned warning, call, limit;
} alarm_levels;

static inline alarm_levels settings_levels(const record_settings *settings)
{
    return (alarm_levels){settings->warning_level ? settings->warning_level : WARNING_LEVEL_USUAL,
                          settings->call_level ? settings->call_level : CALL_LEVEL_USUAL,
                          settings->limit_warning ? settings->limit_warning : LIMIT_WARNING_USUAL};
}

/* Names the first trading day; only RECORD_SETTLE moves it on. Without this record the first mark names it. */
typedef struct {
    uint32_t trading_day, reserved;
} record_trading_day;
ASSERT_SIZE(record_trading_day, 8);

enum { ACCOUNT_CANCEL_ON_DISCONNECT = 1 };

typedef struct {
    char id[ACCOUNT_ID_SIZE];
    char owner[ACCOUNT_ID_SIZE]; /* empty: the account is a group of its own */
    int64_t cash;
    uint32_t flags, reserved;
} record_account;
ASSERT_SIZE(record_account, 48);

/* Adds lots held from before this trading day. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    char symbol[TW_SYMBOL_SIZE];
    int64_t price; /* the previous settlement, or TW_NO_PRICE for the one that the marks gave */
    int32_t lots;
    uint8_t side; /* TW_BUY is long */
    uint8_t reserved[3];
} record_position;
ASSERT_SIZE(record_position, 48);

/* Stored in the log: add at the end. */
typedef enum {
    LIMIT_ORDER_LOTS,
    LIMIT_POSITION,  /* on one side of one instrument, with working opens */
    LIMIT_OPEN_LOTS, /* opened in a day on one instrument, with working opens */
    LIMIT_ORDERS,    /* in a day */
    LIMIT_CANCELS,   /* in a day */
    LIMIT_INSTRUMENT_CANCELS,
    LIMIT_ORDERS_PER_SECOND,
    LIMIT_CANCELS_PER_SECOND,
    LIMIT_REPEATS,
    LIMIT_WORKING_ORDERS,
    LIMIT_COUNT,
} limit_id;

typedef enum {
    SCOPE_ACCOUNT,       /* counts that account alone */
    SCOPE_GROUP,         /* counts the group's accounts together; the id is the owner's, or that of one account */
    SCOPE_DEFAULT,       /* for each account that has no such limit of its own; the id is empty */
    SCOPE_GROUP_DEFAULT, /* the same for each group */
    SCOPE_COUNT,
} limit_scope;

#define LIMIT_OFF INT64_MAX
#define LIMIT_INHERIT INT64_C(-1) /* back to the default */

typedef struct {
    char id[ACCOUNT_ID_SIZE];
    int64_t value;
    uint8_t scope, limit;
    uint8_t reserved[6];
} record_limit;
ASSERT_SIZE(record_limit, 32);

/* An empty id is the whole partition. Resuming that leaves an account's own halt in force. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
} record_target;
ASSERT_SIZE(record_target, 16);

/* A negative amount is a withdrawal, which is refused beyond the available funds. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    int64_t amount;
} record_deposit;
ASSERT_SIZE(record_deposit, 24);

/* Kept for the next RECORD_SETTLE. */
typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t price;
} record_settle_price;
ASSERT_SIZE(record_settle_price, 24);

/* Without this flag, settling is refused if an instrument that is held has no settlement price. */
enum { SETTLE_AT_LAST_PRICE = 1 };

typedef struct {
    uint32_t next_trading_day; /* 0: the calendar's next. Naming it makes a repeated record harmless. */
    uint32_t flags;
} record_settle;
ASSERT_SIZE(record_settle, 8);

enum { CONTRACT_AT_SETTLEMENT = 1 };

/* Lists a contract, or changes any of its terms. A change that lots or orders cannot bear waits for the settlement. */
typedef struct {
    instrument terms;
    instrument_listing listing;
    uint32_t flags, reserved;
} record_contract;
ASSERT_SIZE(record_contract, 152);

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
} record_symbol;
ASSERT_SIZE(record_symbol, 16);

/*
 * A secret's mark is a hash of it under the cluster's key, so the log can tell that a secret has changed without
 * holding it. The top 16 bits name that key, and are never 0. Marks under different keys say nothing about each other.
 */
static inline bool secret_marks_compare(uint64_t a, uint64_t b)
{
    return a >> 48 == b >> 48;
}

static inline bool secret_marks_conflict(uint64_t a, uint64_t b)
{
    return secret_marks_compare(a, b) && a != b;
}

/* What the accounts file says of an account that exists. It opens a closed one again. */
typedef struct {
    char id[ACCOUNT_ID_SIZE];
    char owner[OWNER_NAME_SIZE];
    uint64_t secret_mark;
    int64_t limits[LIMIT_COUNT]; /* only one that differs from the last such record's replaces the limit in force */
    uint32_t flags, reserved;
} record_account_terms;
ASSERT_SIZE(record_account_terms, 176);

enum { TRADE_ANY_PRICE = 1 };

/* A trade that was made outside the platform. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    order_request terms;
    char trade_id[TW_TRADE_ID_SIZE]; /* empty: the counter makes one up */
    uint32_t flags, reserved;
} record_trade;
ASSERT_SIZE(record_trade, 80);

/* Undoes one of today's trades. The symbol and the side may be left empty where the id alone is enough. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    char symbol[TW_SYMBOL_SIZE];
    char trade_id[TW_TRADE_ID_SIZE];
    uint8_t side, reserved[7];
} record_bust;
ASSERT_SIZE(record_bust, 64);

enum { ADJUST_KEEP = -1 };

/* Sets a position's lots, with no fee and no closed profit. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    char symbol[TW_SYMBOL_SIZE];
    int64_t price;                  /* of lots that are added, or TW_NO_PRICE for the one that the counter knows */
    int32_t today[2], yesterday[2]; /* long, then short; or ADJUST_KEEP */
} record_adjust;
ASSERT_SIZE(record_adjust, 56);

/* A close passes halts and limits. An open is checked as the account's own would be. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    order_request terms;
} record_operator_order;
ASSERT_SIZE(record_operator_order, 48);

typedef struct {
    char account[ACCOUNT_ID_SIZE];
    uint64_t order; /* the account's number for it */
} record_operator_cancel;
ASSERT_SIZE(record_operator_cancel, 24);

typedef enum {
    /* Cancels the account's orders, and the forced closes that `ticks` would price better. It may place none for a
       while. */
    LIQUIDATE_CANCEL = 1,
    LIQUIDATE_CLOSE,    /* sends `closes`, and lets it place orders again */
    LIQUIDATE_WITHDRAW, /* cancels the forced closes, and does the same */
} liquidate_step;

enum { LIQUIDATE_CLOSES_MAX = 12, LIQUIDATE_ORDERS_MAX = 1024 };

/* One step of a liquidation. It holds the plan's outcome, so that a replay does not depend on how plans are made. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    uint64_t guard; /* from the plan: closes are refused if the account has ordered, traded or been paid since */
    int32_t ticks;
    uint16_t step, close_count;
    order_request closes[LIQUIDATE_CLOSES_MAX]; /* each goes out in as many orders as its lots take */
} record_liquidate;
ASSERT_SIZE(record_liquidate, 416);

/* "order", "settle_price"; NULL for a type that is not the core's. */
const char *record_name(unsigned type);

/* The record's fields as a new JSON object, whatever its bytes are. One that cannot be read has only "error". */
struct json_t *record_describe(unsigned type, unsigned version, const void *data, size_t length);

/* Fills an id field. Returns -EINVAL, with a sentence, if the text is no id. */
int record_set_id(char field[ACCOUNT_ID_SIZE], const char *text);
/* The same for an owner's name, of up to 63 bytes. A name that is an id stands for itself. */
int record_set_owner(char field[ACCOUNT_ID_SIZE], const char *name);
int record_set_symbol(char field[TW_SYMBOL_SIZE], const char *text);

/* Such as "max_position". */
const char *limit_name(limit_id limit);
/* Returns a limit_id, or -EINVAL with a sentence that suggests the nearest name. */
int limit_parse(const char *name);
/* Reads a count, "off" or "default". */
int limit_value_parse(const char *text, int64_t *out);

/* Changes one field by its name: "check_hours" = "yes", "margin_basis" = "last". -EINVAL comes with a sentence. */
int settings_set(record_settings *settings, const char *name, const char *value);
/* Writes "name=value", with spaces between, for each setting that `changed` has otherwise than `old`. Returns `text`.
 */
char *settings_compare(const record_settings *old, const record_settings *changed, char *text, size_t size);
