/* How an account stands: its risk, its use of its limits, its messages, and what it would take to liquidate it. */
#pragma once

#include "trade/schema/records.h"

typedef enum { RISK_OK, RISK_WARNING, RISK_MARGIN_CALL, RISK_DEFICIT, RISK_LEVELS } risk_level;

/* The ratio of an account whose equity is below 0, or is 0 and has margin to bear. */
#define RISK_RATIO_NONE INT64_MAX
enum { RISK_RATIO_DECIMALS = 2 };

typedef struct {
    char id[ACCOUNT_ID_SIZE];
    int64_t balance, available, margin, open_profit;
    int64_t ratio; /* margin / balance in hundredths of a percent, rounded up */
    int32_t lots;  /* held or opening */
    uint32_t working_orders;
    uint8_t level;
    uint8_t is_halted, is_close_only, is_liquidating, is_closed, is_retired, reserved[2];
} account_risk;
ASSERT_SIZE(account_risk, 72);

/* In place of a limit_id: the messages that are free of the fee. */
enum { USE_FREE_MESSAGES = LIMIT_COUNT, LIMIT_USES_MAX = 2 * LIMIT_COUNT + 1 };

typedef struct {
    char symbol[TW_SYMBOL_SIZE]; /* for a limit on each instrument: the one that has used the most */
    int64_t used, allowed;
    uint8_t limit, of_group, is_near, reserved[5];
} limit_use;
ASSERT_SIZE(limit_use, 40);

/* One account's in one contract, in the trading day. */
typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t messages, traded_orders;
    int64_t fee; /* if the day were settled now */
} message_count;
ASSERT_SIZE(message_count, 40);

/* A price that is not known is TW_NO_PRICE. */
typedef struct {
    int64_t last, reference, pre_settle, upper_limit, lower_limit;
} contract_prices;

/* A liquidation's orders are priced this many ticks through the reference price, or at the day's limit. */
enum { LIQUIDATION_USUAL_TICKS = 5, LIQUIDATION_AT_LIMIT = INT32_MAX };

typedef struct {
    char account[ACCOUNT_ID_SIZE];
    int32_t ticks;
    uint32_t has_cancelled; /* the cancels have been sent, so the orders that are still there stay */
} liquidation_query;

typedef struct {
    order_request terms;
    int32_t orders;      /* that the lots take */
    uint8_t is_at_limit; /* the market stands at the day's limit, so it may not fill */
    uint8_t waits;       /* it would meet a forced close of the other side, which has to fill first */
    uint8_t reserved[2];
} planned_close;

typedef struct {
    uint64_t order;
    order_request terms; /* with the lots that are left */
} working_order;

typedef enum {
    OBSTACLE_SHUT = 1,
    OBSTACLE_NOT_TRADING,
    OBSTACLE_NO_SESSION,
    OBSTACLE_NO_PRICE,
    OBSTACLE_SELF_TRADE,
    OBSTACLE_FROZEN,
    OBSTACLE_KINDS,
} obstacle_kind;

/* Why a position cannot be closed now. */
typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    uint32_t kind, reserved;
} plan_obstacle;

enum { PLAN_CLOSES_MAX = 64, PLAN_LIST_MAX = 32 };

typedef struct {
    account_risk before;
    account_risk after;                    /* with the cancels done, and each close filled at its own price */
    uint64_t guard;                        /* for record_liquidate */
    uint32_t cancel_count, obstacle_count; /* the lists below hold the first PLAN_LIST_MAX */
    uint32_t awaited_orders;               /* whose cancels or counted fills an open market has yet to send */
    int32_t working_lots;                  /* of forced closes that stay, and count as filled */
    uint32_t close_count;
    uint8_t is_partial; /* more than PLAN_CLOSES_MAX closes are needed */
    uint8_t is_over;    /* the account needs nothing, so the cancels are those of forced closes */
    uint8_t reserved[2];
    planned_close closes[PLAN_CLOSES_MAX];
    working_order cancels[PLAN_LIST_MAX];
    plan_obstacle obstacles[PLAN_LIST_MAX];
} liquidation_plan;
