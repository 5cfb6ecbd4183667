/* The risk rules: their numbers, which reports carry in `rule`, their names and their wording. */
#pragma once

#include <stddef.h>

#include "tickwire/trader.h"

/*
 * RULE(id, name, reason, unit, sentence). In the sentence %w is the report's `wanted` and %a its `allowed`.
 * Reports and journals keep a rule's place in this list, so add at the end.
 */
#define RISK_RULES(RULE)                                                                                               \
    RULE(FIELDS, "fields", INVALID, COUNT, "no such side, offset or combination of flags exists")                      \
    RULE(SYMBOL, "symbol", SYMBOL, COUNT, "the counter knows no such instrument")                                      \
    RULE(HALT, "halt", HALTED, COUNT, "an operator has halted all trading")                                            \
    RULE(ACCOUNT_HALT, "account_halt", HALTED, COUNT, "an operator has halted this account")                           \
    RULE(PRESSURE, "pressure", CAPACITY, COUNT, "the journal or a venue's queue has no room for new orders")           \
    RULE(HOURS, "hours", CLOSED, COUNT, "the market is shut")                                                          \
    RULE(LEAST_LOTS, "least_lots", LOTS, COUNT, "%w lots, and the least is %a")                                        \
    RULE(EXCHANGE_LOTS, "exchange_lots", LOTS, COUNT, "%w lots, and the exchange takes %a in one order")               \
    RULE(PRICE_RANGE, "price_range", PRICE_LIMIT, PRICE, "the price %w is not above 0 and at most %a")                 \
    RULE(TICK, "tick", TICK, PRICE, "the price %w is not a multiple of the tick, %a")                                  \
    RULE(UPPER_LIMIT, "upper_limit", PRICE_LIMIT, PRICE, "the price %w is above the day's limit, %a")                  \
    RULE(LOWER_LIMIT, "lower_limit", PRICE_LIMIT, PRICE, "the price %w is below the day's limit, %a")                  \
    RULE(ORDER_LOTS, "max_order_lots", LOTS, COUNT, "%w lots, and the limit is %a")                                    \
    RULE(POSITION, "max_position", POSITION_LIMIT, COUNT,                                                              \
         "%w lots on this side with working orders, and the limit is %a")                                              \
    RULE(OPEN_LOTS, "max_open_lots", OPEN_LIMIT, COUNT,                                                                \
         "%w lots opened today with working orders, and the limit is %a")                                              \
    RULE(ORDERS, "max_orders", ORDER_LIMIT, COUNT, "order %w of the day, and the limit is %a")                         \
    RULE(CANCELS, "max_cancels", CANCEL_LIMIT, COUNT, "it would take cancel %w of the day, and the limit is %a")       \
    RULE(INSTRUMENT_CANCELS, "max_instrument_cancels", CANCEL_LIMIT, COUNT,                                            \
         "it would take cancel %w of the day on this instrument, and the limit is %a")                                 \
    RULE(ORDERS_PER_SECOND, "max_orders_per_second", RATE, COUNT, "order %w within a second, and the limit is %a")     \
    RULE(CANCELS_PER_SECOND, "max_cancels_per_second", RATE, COUNT, "cancel %w within a second, and the limit is %a")  \
    RULE(REPEATS, "max_repeats", REPEAT, COUNT, "%w identical orders in a row, and the limit is %a")                   \
    RULE(WORKING_ORDERS, "max_working_orders", ORDER_LIMIT, COUNT, "%w working orders, and the limit is %a")           \
    RULE(CLOSABLE, "closable", POSITION, COUNT, "%w lots to close, and %a can be closed")                              \
    RULE(CLOSABLE_TODAY, "closable_today", POSITION, COUNT, "%w of today's lots to close, and %a can be closed")       \
    RULE(CLOSABLE_YESTERDAY, "closable_yesterday", POSITION, COUNT,                                                    \
         "%w of yesterday's lots to close, and %a can be closed; on this exchange today's need close_today")           \
    RULE(FUNDS, "funds", FUNDS, MONEY, "margin and fee come to %w, and %a is available")                               \
    RULE(SELF_TRADE, "self_trade", SELF_TRADE, PRICE, "the price %w would meet the same owner's order at %a")          \
    RULE(ACCOUNT_LOTS, "account_lots", CAPACITY, COUNT, "%w lots held or opening in all, and an account holds %a")     \
    RULE(ORDER_TABLE, "order_table", CAPACITY, COUNT, "%w working orders, and the table holds %a")                     \
    RULE(FILL_TABLE, "fill_table", CAPACITY, COUNT, "room for %w fills is needed, and the table holds %a")             \
    RULE(HOLDING_TABLE, "holding_table", CAPACITY, COUNT,                                                              \
         "%w pairs of an account and an instrument, and the table holds %a")                                           \
    RULE(NO_ORDER, "no_order", NO_ORDER, COUNT, "this account has no such order")                                      \
    RULE(ORDER_ENDED, "order_ended", NO_ORDER, COUNT, "the order has already ended")                                   \
    RULE(CANCEL_PENDING, "cancel_pending", NO_ORDER, COUNT, "a cancel is already on its way")                          \
    RULE(AGE, "age", EXPIRED, COUNT, "the order reached the counter after its age limit")                              \
    RULE(NO_PRICE, "no_price", PRICE_LIMIT, COUNT,                                                                     \
         "no tick or file has given this instrument a price to check an open against")                                 \
    RULE(PRICE_BAND, "price_band", PRICE_LIMIT, PRICE,                                                                 \
         "no limits are known, and the price %w is beyond the band, which ends at %a")                                 \
    RULE(STALE_DAY, "stale_day", CLOSED, COUNT, "the calendar's trading day is %w, and %a has not been settled")       \
    RULE(EXPIRY, "expiry", SYMBOL, COUNT, "it is %w, and the contract's last trading day was %a")                      \
    RULE(NOT_TRADING, "not_trading", SYMBOL, COUNT, "the contract is suspended or delisted")                           \
    RULE(ACCOUNT_CLOSED, "account_closed", HALTED, COUNT, "this account is closed")                                    \
    RULE(RATE_TABLE, "rate_table", CAPACITY, COUNT,                                                                    \
         "the rate limits need to remember %w milliseconds of requests, and the table holds %a")                       \
    RULE(CLOSE_ONLY, "close_only", HALTED, COUNT, "an operator allows only orders that close")                         \
    RULE(LIQUIDATING, "liquidating", HALTED, COUNT, "an operator is liquidating this account")                         \
    RULE(FORCED_CLOSE, "forced_close", HALTED, COUNT, "only an operator can cancel a liquidation's order")             \
    RULE(CONDITION, "condition", INVALID, COUNT,                                                                       \
         "a condition needs a known contract, a price to watch, a comparison, a price above 0, and 0 to %a lots")      \
    RULE(EXPIRES, "expires", EXPIRED, COUNT, "the condition has expired already")                                      \
    RULE(NO_TRIGGER, "no_trigger", CAPACITY, COUNT,                                                                    \
         "an order is armed only while a FIX session with its exchange is logged on")                                  \
    RULE(SLOTS, "slots", CAPACITY, COUNT, "%w armed orders at this exchange, and its trigger holds %a")                \
    RULE(PACE, "pace", RATE, COUNT, "it would hold place %w of the venue's pace, and %a can be spared now")            \
    RULE(NOT_ARMED, "not_armed", NO_ORDER, COUNT, "that order has fired, has ended, or is being disarmed")

#define RULE_ID(id, ...) RULE_##id,
typedef enum { RULE_NONE, RISK_RULES(RULE_ID) RULE_COUNT } rule_id;
#undef RULE_ID

/* Added to a limit's rule when the limit and the count are the owner group's. */
enum { RULE_OF_GROUP = 0x100 };

/* These take any number, and give "unknown" for one that has no name. */
const char *rule_name(int rule);
const char *side_name(int side);
const char *offset_name(int offset);
const char *order_state_name(int state);
int rule_reason(int rule);
/* "rule funds: margin and fee come to...". Returns `text`. */
char *rule_explain(unsigned rule, int64_t wanted, int64_t allowed, char *text, size_t size);
