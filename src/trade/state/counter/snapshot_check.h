/*
 * Whether the values that a snapshot brings are within the bounds that money.h relies on. A checksum shows only that
 * they are what the writer had, and a snapshot also comes from another member. Each bound is far from any true value.
 */
#pragma once

#include "trade/state/counter/orders.h"

static inline bool price_is_sound(const listing *contract, int64_t price)
{
    return price == 0 || listing_takes_price(contract, price);
}

static inline bool day_is_sound(uint32_t day)
{
    return day == 0 || calendar_is_date(day);
}

static inline bool listing_is_sound(const listing *contract)
{
    const listing_kept *kept = &contract->kept;
    const instrument *pending = &kept->pending;
    return price_is_sound(contract, kept->upper_limit) && price_is_sound(contract, kept->lower_limit) &&
           price_is_sound(contract, kept->last) && price_is_sound(contract, kept->pre_settle) &&
           price_is_sound(contract, kept->last_fill) && price_is_sound(contract, kept->settle) &&
           price_is_sound(contract, kept->reference) && price_is_sound(contract, kept->settled.price) &&
           kept->settled.multiplier >= 0 && kept->settled.price <= LOT_VALUE_MAX / MAX(kept->settled.multiplier, 1) &&
           (!pending->symbol[0] ||
            (!instrument_fault(pending) && memcmp(pending->symbol, contract->terms.symbol, TW_SYMBOL_SIZE) == 0));
}

static inline bool carried_is_sound(const holding *held, const carried_side *carried)
{
    return carried->settled_lots >= 0 && carried->settled_lots <= ACCOUNT_LOTS_MAX &&
           price_is_sound(held->listing, carried->price);
}

/* Only what undoing it would use. */
static inline bool trade_is_sound(const holding *held, const trade_kept *trade)
{
    return !(trade->flags & TRADE_CAN_BE_UNDONE) ||
           (trade->lots >= 1 && trade->lots <= ORDER_LOTS_MAX && listing_takes_price(held->listing, trade->price) &&
            trade->today_lots >= 0 && trade->today_lots <= trade->lots && trade->today_cost >= trade->today_lots &&
            trade->today_cost <= trade->today_lots * held->listing->max_price && trade->fee >= 0);
}

static inline bool count_is_sound(int64_t count)
{
    return count >= 0 && count <= 2 * SUM_MAX;
}

static inline bool tally_is_sound(const tally *counts)
{
    const tally_counts *kept = &counts->kept;
    return count_is_sound(kept->orders) && count_is_sound(kept->cancels) &&
           count_is_sound(kept->in_second[RATE_ORDERS]) && count_is_sound(kept->in_second[RATE_CANCELS]);
}

static inline bool usage_is_sound(const usage *used)
{
    return count_is_sound(used->kept.opened) && count_is_sound(used->kept.cancels);
}

/* A sum may pass SUM_MAX by its last addition. */
static inline bool ledger_is_sound(const ledger *account)
{
    const ledger_kept *kept = &account->kept;
    return money_within(kept->previous_balance, 2 * SUM_MAX) && money_within(kept->deposits, 2 * SUM_MAX) &&
           money_within(kept->closed_profit, 2 * SUM_MAX) && count_is_sound(kept->fees) &&
           count_is_sound(kept->repeats) && tally_is_sound(&account->tally) && tally_is_sound(&account->group->tally) &&
           !account->group->name[OWNER_NAME_SIZE - 1];
}

static inline bool fields_are_sound(const core_tables *tables)
{
    bool sound = true;
    for (uint32_t i = 0; i < tables->listing_count; i++)
        sound &= listing_is_sound(&tables->listings[i]);
    for (uint32_t i = 0; i < tables->account_count; i++)
        sound &= ledger_is_sound(&tables->accounts[i]);
    for (const holding *held = tables->holdings; held < tables->holdings + tables->holding_count; held++)
        sound &= usage_is_sound(&held->usage) && usage_is_sound(&held->book->usage) &&
                 count_is_sound(held->messages.sent) && count_is_sound(held->messages.traded) &&
                 carried_is_sound(held, &held->carried[SIDE_LONG]) &&
                 carried_is_sound(held, &held->carried[SIDE_SHORT]);
    return sound;
}

static inline bool order_lots_are_sound(const order_kept *kept)
{
    return kept->lots <= ORDER_LOTS_MAX && kept->filled >= 0 && kept->open >= 0 && kept->filled <= kept->lots &&
           kept->open <= kept->lots - kept->filled && (kept->open > 0 || kept->state > TW_PART_FILLED) &&
           kept->today_lots >= 0 && kept->today_lots <= kept->lots;
}

/* For an order that is about to join `held`. A lot freezes at most its margin and two fees, each at a rate of 1. */
static inline bool order_is_sound(const core_tables *tables, const holding *held, const order_kept *kept,
                                  int64_t frozen)
{
    return (kept->side == TW_BUY || kept->side == TW_SELL) && kept->ticks > 0 && order_lots_are_sound(kept) &&
           kept->state <= TW_REJECTED && listing_takes_price(held->listing, kept->price) &&
           listing_takes_price(held->listing, kept->freeze_price) && frozen >= 0 &&
           frozen <= kept->open * (3 * LOT_VALUE_MAX / (TW_PRICE_SCALE / TW_MONEY_SCALE)) &&
           (kept->open == 0 || tables->reserved_fills + kept->lots <= tables->capacity.fills) &&
           (kept->offset != TW_OPEN || kept->open <= ACCOUNT_LOTS_MAX - held->account->lots);
}
