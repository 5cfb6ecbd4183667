/*
 * The checks before sending. Each line is one rule: its id, when it refuses, and the two numbers that its sentence in
 * schema/rules.h quotes. The first rule that refuses is the one reported. Checks change no balance or count.
 */
#pragma once

#include "trade/schema/rules.h"
#include "trade/state/counter/orders.h"
#include "trade/state/counter/rates.h"

typedef struct {
    unsigned rule;
    int64_t wanted, allowed;
} refusal;

/* Returns false from the check, with the refusal in `why`. */
#define REFUSE_IF(rule, condition, wanted, allowed)                                                                    \
    do {                                                                                                               \
        if (UNLIKELY(condition)) {                                                                                     \
            *why = (refusal){(rule), (wanted), (allowed)};                                                             \
            return false;                                                                                              \
        }                                                                                                              \
    } while (0)
#define AT_MOST(rule, wanted, allowed) REFUSE_IF(rule, (wanted) > (allowed), wanted, allowed)
#define WITHIN_LIMIT(name, wanted) AT_MOST(RULE_##name | scope, wanted, counts->limits[LIMIT_##name])

/* The clock is looked at only once the count says that it matters. */
#define WITHIN_RATE(name, rate, places)                                                                                \
    if (UNLIKELY(counts->windows[rate].count >= (places))) {                                                           \
        int64_t place = core_rate_place(self, counts, rate, time_ns);                                                  \
        AT_MOST(RULE_##name | scope, place, counts->limits[LIMIT_##name]);                                             \
    }

/* requests.c. The first leaves an order that passes in the spare slot. */
bool core_check_order(core *self, const core_stamp *stamp, const order_request *request, refusal *why);
void core_refuse_order(core *self, const core_stamp *stamp, const order_request *request, refusal why)
    __attribute__((cold, noinline));
/* `order` is the one that the request names, or NULL. */
void core_refuse_cancel(core *self, const core_stamp *stamp, const core_order *order, uint64_t named, refusal why);

/* All that makes two orders identical. */
static inline void repeat_key(const core_order *order, uint64_t key[2])
{
    const order_kept *kept = &order->kept;
    uint32_t enums;
    memcpy(&enums, (const char *)kept + offsetof(order_kept, side), sizeof enums);
    key[0] = (uint64_t)kept->lots << 32 | enums;
    key[1] = pair_key(order->holding->listing->index, (uint32_t)kept->ticks);
}

/* The order's place in its run of identical ones. */
static inline int64_t repeat_count(const ledger *account, const uint64_t key[2])
{
    return key[1] == account->kept.repeat_key[1] && key[0] == account->kept.repeat_key[0] ? account->kept.repeats + 1
                                                                                          : 1;
}

static inline int64_t order_repeats(const core_order *order)
{
    uint64_t key[2];
    repeat_key(order, key);
    return repeat_count(order->holding->account, key);
}

/* Books the spare order, which freezes `money`, as working and as one of the day's. */
ALWAYS_INLINE void order_book(core *self, core_order *order, int64_t money)
{
    ledger *account = order->holding->account;
    self->kept.last_id++;
    order_adopt(self, order);
    order_freeze(order, order->kept.lots, money);
    order_enlist(self, order);
    order_rest(self, order);
    account->tally.kept.orders++;
    account->group->tally.kept.orders++;
    uint64_t key[2];
    repeat_key(order, key);
    account->kept.repeats = repeat_count(account, key);
    account->kept.repeat_key[0] = key[0];
    account->kept.repeat_key[1] = key[1];
}

ALWAYS_INLINE void order_count_sent(core *self, const core_order *order, int64_t time_ns)
{
    ledger *account = order->holding->account;
    order->holding->messages.sent++;
    account->kept.totals.orders++;
    rates_count(self, account, RATE_ORDERS, time_ns);
}

/* Sides 1 to 2, offsets 1 to 4, and flags in which FAK excludes FOK and hedging excludes arbitrage. */
static inline bool request_is_valid(const order_request *request)
{
    uint32_t enums;
    memcpy(&enums, (const char *)request + offsetof(order_request, side), sizeof enums);
    return ((enums - 0x0101) & 0xf0fcfe) == 0 && (enums & enums >> 1 & 0x050000) == 0;
}

ALWAYS_INLINE bool risk_check_gates(const core *self, const ledger *account, const listing *contract,
                                    const order_request *request, const core_stamp *stamp, refusal *why)
{
    REFUSE_IF(RULE_FIELDS, !request_is_valid(request), 0, 0);
    if (UNLIKELY(self->kept.halted | account->kept.barred)) {
        unsigned bar = core_find_bar(self, account, request->offset, stamp->time_ns);
        REFUSE_IF(bar, bar, 0, 0);
    }
    REFUSE_IF(RULE_SYMBOL, !contract, 0, 0);
    REFUSE_IF(stamp->refusal == TW_REASON_EXPIRED ? RULE_AGE : RULE_PRESSURE, stamp->refusal | self->kept.full, 0, 0);
    return true;
}

/* For a contract whose `gate` is shut. Lots can be closed on a stale day, since they are there whatever the day. */
ALWAYS_INLINE bool risk_check_day(const core *self, const listing *contract, const order_request *request,
                                  int64_t time_ns, refusal *why)
{
    uint32_t today = self->kept.trading_day;
    REFUSE_IF(RULE_EXPIRY, contract->gate == RULE_EXPIRY, MAX(today, core_overdue_day(self, time_ns)),
              contract->kept.listed.expire_date);
    REFUSE_IF(RULE_STALE_DAY, contract->gate == RULE_STALE_DAY && request->offset == TW_OPEN,
              core_overdue_day(self, time_ns), today);
    REFUSE_IF(contract->gate, contract->gate != RULE_STALE_DAY, 0, 0);
    return true;
}

/* For a price outside the contract's bounds. With no reference they take none, which does not hold up a close. */
ALWAYS_INLINE bool risk_check_price(const listing *contract, const order_request *request, refusal *why)
{
    const listing_kept *prices = &contract->kept;
    const price_bounds *bounds = &contract->bounds;
    int64_t price = request->price;
    REFUSE_IF(RULE_UPPER_LIMIT, price > prices->upper_limit && prices->upper_limit, price, prices->upper_limit);
    REFUSE_IF(RULE_LOWER_LIMIT, price < prices->lower_limit, price, prices->lower_limit);
    REFUSE_IF(RULE_PRICE_BAND, prices->reference, price, price < bounds->lowest ? bounds->lowest : bounds->highest);
    REFUSE_IF(RULE_NO_PRICE, request->offset == TW_OPEN, 0, 0);
    return true;
}

ALWAYS_INLINE bool risk_check_terms(const listing *contract, const order_request *request, int32_t *ticks, refusal *why)
{
    int64_t price = request->price, tick = contract->terms.price_tick;
    REFUSE_IF(RULE_LEAST_LOTS, request->lots < 1, request->lots, 1);
    AT_MOST(RULE_EXCHANGE_LOTS, request->lots, contract->max_lots);
    REFUSE_IF(RULE_PRICE_RANGE, !listing_takes_price(contract, price), price, contract->max_price);
    *ticks = (int32_t)(price / tick);
    REFUSE_IF(RULE_TICK, price % tick != 0, price, tick);
    return LIKELY(price >= contract->bounds.lowest && price <= contract->bounds.highest) ||
           risk_check_price(contract, request, why);
}

/* Once for the account, with `scope` 0, and once for its group, with RULE_OF_GROUP. */
ALWAYS_INLINE bool risk_check_limits(const core *self, const tally *counts, const usage *used, unsigned scope,
                                     const core_order *placed, int64_t time_ns, refusal *why)
{
    const order_kept *order = &placed->kept;
    WITHIN_LIMIT(ORDER_LOTS, order->lots);
    if (order->offset == TW_OPEN) {
        WITHIN_LIMIT(POSITION, used->committed[(size_t)order->side - TW_BUY] + order->lots);
        WITHIN_LIMIT(OPEN_LOTS, used->kept.opened + used->opening + order->lots);
        /* Once the day's cancels are spent, nothing is opened that could not be cancelled. */
        WITHIN_LIMIT(CANCELS, counts->kept.cancels + 1);
        WITHIN_LIMIT(INSTRUMENT_CANCELS, used->kept.cancels + 1);
    }
    WITHIN_LIMIT(ORDERS, counts->kept.orders + 1);
    WITHIN_RATE(ORDERS_PER_SECOND, RATE_ORDERS, counts->order_places);
    if (UNLIKELY(placed->holding->account->kept.repeats >= counts->limits[LIMIT_REPEATS]))
        WITHIN_LIMIT(REPEATS, order_repeats(placed));
    WITHIN_LIMIT(WORKING_ORDERS, (int64_t)counts->working + 1);
    return true;
}

/* It also notes in the order how many of the lots are expected to be today's. */
ALWAYS_INLINE bool risk_check_close(const holding *held, order_kept *order, refusal *why)
{
    const position_side *position = &held->sides[position_side_of(order->side, order->offset)];
    int32_t lots = order->lots, today = position->today, yesterday = position->yesterday;
    if (!held->listing->splits_today) {
        AT_MOST(RULE_CLOSABLE, lots, today + yesterday - position->frozen);
        if (held->listing->terms.close_today_first)
            order->today_lots = MIN(lots, MAX(today - position->frozen, 0));
        else
            order->today_lots = lots - MIN(lots, MAX(yesterday - position->frozen, 0));
    } else if (order->offset == TW_CLOSE_TODAY) {
        AT_MOST(RULE_CLOSABLE_TODAY, lots, today - position->frozen_today);
        order->today_lots = lots;
    } else {
        AT_MOST(RULE_CLOSABLE_YESTERDAY, lots, yesterday - (position->frozen - position->frozen_today));
    }
    return true;
}

/* A close needs no funds: an account that is short of money must be able to get out. */
ALWAYS_INLINE bool risk_check_open(const ledger *account, int32_t lots, int64_t money, refusal *why)
{
    AT_MOST(RULE_FUNDS, money, account->funds.available);
    AT_MOST(RULE_ACCOUNT_LOTS, account->lots + lots, ACCOUNT_LOTS_MAX);
    return true;
}

ALWAYS_INLINE bool risk_check_self_trade(const core *self, const holding *held, const order_kept *order, refusal *why)
{
    uint32_t facing = held->book->resting[TW_SELL - (size_t)order->side];
    if (!facing)
        return true;
    /* One of the two keys is a negated price, so their sum is the selling price less the buying one. */
    int64_t best = self->tables.prices.nodes[facing].key;
    REFUSE_IF(RULE_SELF_TRADE, best + order_heap_key(order->side, order->ticks) <= 0, order->price,
              (best < 0 ? -best : best) * held->listing->terms.price_tick);
    return true;
}

/* Each lot may fill on its own and, if it opens, at its own price. With that room reserved no fill is ever refused. */
static inline int64_t risk_fills_needed(const core *self, const order_kept *order)
{
    return self->tables.reserved_fills + order->lots + (order->offset == TW_OPEN ? self->tables.open_lots_count : 0);
}

ALWAYS_INLINE bool risk_check_room(const core *self, const order_kept *order, refusal *why)
{
    const core_tables *tables = &self->tables;
    AT_MOST(RULE_ORDER_TABLE, tables->working_orders + 1, tables->capacity.orders);
    AT_MOST(RULE_FILL_TABLE, risk_fills_needed(self, order), tables->capacity.fills);
    return true;
}

static inline bool risk_check_cancel_limits(const core *self, const tally *counts, const usage *used, unsigned scope,
                                            int64_t time_ns, refusal *why)
{
    WITHIN_LIMIT(CANCELS, counts->kept.cancels + 1);
    WITHIN_LIMIT(INSTRUMENT_CANCELS, used->kept.cancels + 1);
    WITHIN_RATE(CANCELS_PER_SECOND, RATE_CANCELS, counts->limits[LIMIT_CANCELS_PER_SECOND]);
    return true;
}

/* Neither a halt nor a full table stops a cancel. */
static inline bool risk_check_cancel(const core *self, const core_order *order, int64_t time_ns, refusal *why)
{
    REFUSE_IF(RULE_NO_ORDER, !order, 0, 0);
    REFUSE_IF(RULE_ORDER_ENDED, !order_is_resting(order), 0, 0);
    REFUSE_IF(RULE_FORCED_CLOSE, order_is_forced(order), 0, 0);
    REFUSE_IF(RULE_CANCEL_PENDING, order->kept.cancelling, 0, 0);
    const holding *held = order->holding;
    const tally *own = &held->account->tally, *shared = &held->account->group->tally;
    return (!own->limited || risk_check_cancel_limits(self, own, &held->usage, 0, time_ns, why)) &&
           (!shared->limited ||
            risk_check_cancel_limits(self, shared, &held->book->usage, RULE_OF_GROUP, time_ns, why));
}
