/* Positions, and the margin and profit that follow from them. */
#pragma once

#include "trade/core/state.h"

static inline int64_t ledger_balance(const ledger *account)
{
    const ledger_kept *kept = &account->kept;
    return kept->previous_balance + kept->deposits + kept->closed_profit + account->open_profit - kept->fees;
}

static inline int64_t ledger_available(const core *self, const ledger *account)
{
    int64_t unspendable = self->kept.settings.spend_open_profit ? 0 : MAX(account->open_profit, 0);
    return ledger_balance(account) - account->margin - account->frozen - unspendable;
}

static inline tw_funds ledger_funds(const core *self, const ledger *account)
{
    return (tw_funds){.balance = ledger_balance(account),
                      .available = ledger_available(self, account),
                      .margin = account->margin,
                      .frozen = account->frozen,
                      .fees = account->kept.fees,
                      .closed_profit = account->kept.closed_profit,
                      .open_profit = account->open_profit};
}

static inline int32_t side_lots(const position_side *side)
{
    return side->today + side->kept.yesterday;
}

static inline bool holding_has_lots(const holding *held)
{
    return side_lots(&held->sides[SIDE_LONG]) + side_lots(&held->sides[SIDE_SHORT]) > 0;
}

static inline tw_position holding_lots(const holding *held)
{
    const position_side *bought = &held->sides[SIDE_LONG], *sold = &held->sides[SIDE_SHORT];
    return (tw_position){bought->today, bought->kept.yesterday, bought->frozen,
                         sold->today,   sold->kept.yesterday,   sold->frozen};
}

/* Counts lots as held or opening, or with a negative number as no longer so. */
static inline void holding_commit(holding *held, unsigned side, int32_t lots)
{
    held->usage.committed[side] += lots;
    held->book->usage.committed[side] += lots;
    held->account->lots += lots;
}

static inline int64_t listing_margin_rate(const listing *contract, unsigned side)
{
    return side == SIDE_LONG ? contract->terms.long_margin : contract->terms.short_margin;
}

/* These change the lots and nothing else. The caller has checked that there is room, or that the lots are there. */
void core_add_today(core *self, holding *held, unsigned side, int32_t lots, int64_t price);
void core_add_yesterday(holding *held, unsigned side, int32_t lots, int64_t price);
/* Takes the oldest of today's. Returns the sum of price x lots at which all were held. */
int64_t core_take_lots(core *self, holding *held, unsigned side, int32_t today, int32_t yesterday);

/* Brings the account's margin and open profit up to date, after a change of lots, prices or rates. */
void core_revalue(const core *self, holding *held);
void core_revalue_holders(const core *self, listing *contract);

/* A TW_REPORT_ACCOUNT, about a position if `held` is not NULL. */
void core_report_account(core *self, ledger *account, const holding *held, int64_t time_ns, uint64_t request);
/* One for each position, and last one for the funds alone, which answers `request`. */
void core_report_positions(core *self, ledger *account, int64_t time_ns, uint64_t request);
