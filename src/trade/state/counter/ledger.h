/* Positions, and the margin and profit that follow from them. */
#pragma once

#include "trade/state/counter/state.h"

static inline int32_t side_lots(const position_side *side)
{
    return side->today + side->yesterday;
}

static inline bool holding_has_lots(const holding *held)
{
    return side_lots(&held->sides[SIDE_LONG]) + side_lots(&held->sides[SIDE_SHORT]) > 0;
}

static inline tw_position holding_lots(const holding *held)
{
    _Static_assert(offsetof(position_side, frozen) == offsetof(tw_position, long_frozen), "a side is half a position");
    tw_position lots;
    memcpy(&lots, &held->sides[SIDE_LONG], sizeof lots / 2);
    memcpy((char *)&lots + sizeof lots / 2, &held->sides[SIDE_SHORT], sizeof lots / 2);
    return lots;
}

static inline int64_t side_cost(const position_side *side)
{
    return side->today_cost + side->yesterday_price * side->yesterday;
}

static inline tw_holding holding_worth(const holding *held)
{
    const position_side *bought = &held->sides[SIDE_LONG], *sold = &held->sides[SIDE_SHORT];
    return (tw_holding){side_cost(bought), side_cost(sold), bought->margin, sold->margin, held->open_profit};
}

/* Counts lots as held or opening, or with a negative number as no longer so. */
static inline void holding_commit(holding *held, unsigned side, int32_t lots)
{
    held->usage.committed[side] += lots;
    held->book->usage.committed[side] += lots;
    held->account->lots += lots;
}

/* These change the lots and nothing else. The caller has checked that there is room, or that the lots are there. */
void core_add_today(core *self, holding *held, unsigned side, int32_t lots, int64_t price);
void core_add_yesterday(holding *held, unsigned side, int32_t lots, int64_t price);
/* Takes the oldest of today's. Returns the sum of price x lots at which all were held. */
int64_t core_take_lots(core *self, holding *held, unsigned side, int32_t today, int32_t yesterday);

/* Puts back lots that a close took, as the oldest of today's. `cost` is their sum of price x lots. It needs room for 2.
 */
void core_restore_today(core *self, holding *held, unsigned side, int32_t lots, int64_t cost);
/* Takes up to `lots` of today's that are held at this price, and returns how many. */
int32_t core_take_lots_at(core *self, holding *held, unsigned side, int32_t lots, int64_t price);

/* Of one side, if the contract's last price were this. */
int64_t holding_margin_at(const core *self, const holding *held, unsigned side, int64_t last);
int64_t holding_profit_at(const holding *held, int64_t price);
/* Works out the balance and the available funds, after a change to one of their parts. */
void core_sum_funds(const core *self, ledger *account);
/* Brings the account's margin and open profit up to date, after a change of lots, prices or rates. */
void core_revalue(const core *self, holding *held);
void core_revalue_holders(const core *self, listing *contract);
/* Only the open profit. It leaves core_sum_funds to the caller. */
void holding_revalue_profit(holding *held);

/* marks.c: after a change of the contract's `last` or `pre_settle`, in place of revaluing its holders. */
void core_count_move(core *self, listing *contract);
/* As core_follow_prices. */
bool ledger_follow_prices(const core *self, ledger *account, uint32_t steps);

/* The funds at the latest prices, at which the account's holdings then stand too. */
ALWAYS_INLINE const tw_funds *ledger_funds(const core *self, ledger *account)
{
    if (UNLIKELY(account->priced_at != self->price_moves))
        ledger_follow_prices(self, account, UINT32_MAX);
    return &account->funds;
}

/* A TW_REPORT_ACCOUNT, about a position if `held` is not NULL. */
void core_report_account(core *self, ledger *account, const holding *held, int64_t time_ns, uint64_t request);
/* One for each position, and last one for the funds alone, which answers `request`. */
void core_report_positions(core *self, ledger *account, int64_t time_ns, uint64_t request);
