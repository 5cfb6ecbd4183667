/* Booking trades, and undoing them. What returns an alarm_kind returns 0 if there is nothing to tell the operator. */
#pragma once

#include "trade/state/counter/orders.h"

/* fills.c */
alarm_kind core_take_fill(core *self, core_order *order, const venue_execution *execution, int64_t time_ns);
/* Whether so many more of the order's lots can fill. */
alarm_kind core_check_fill(const core *self, const core_order *order, int32_t lots);
/* Counts lots as filled in the order alone. It must still be working for them. */
void core_count_filled(core *self, core_order *order, int32_t lots);
/* Makes the order working for so many lots, if it is not. */
void core_expect_lots(core *self, core_order *order, int32_t lots);
/* Moves the position and the money by the trade, and notes in it what undoing it takes. */
void core_move_position(core *self, const core_order *order, trade_kept *trade);
/* How many of a close's lots are today's, or -1 if a position of these lots does not have them. */
int32_t core_split_close(const core *self, const core_order *order, int32_t lots, int32_t today, int32_t yesterday);
void core_report_trade(core *self, const core_order *order, unsigned kind, const trade_kept *trade, int64_t time_ns);

/* corrections.c: a bust or a correction. */
alarm_kind core_take_correction(core *self, core_order *order, const venue_execution *execution, int64_t time_ns);
/* Whether so many lots can be added outside any order's reserved room. */
bool core_has_room_for_lots(const core *self, const ledger *account, int32_t lots);
/* Working closes of more lots than are left would be refused by the venue, or fill and not be booked. */
void core_cancel_uncovered_closes(core *self, const core_stamp *stamp, const holding *held);

/* define.c: finds or adds the holding, once every check has passed. It may repack, so use only `*out` afterwards. */
int core_take_holding(core *self, const ledger *account, const listing *contract, holding **out);

/* adopt.c: writes the spare order, whatever the limits, since it is a fact. False if the tables cannot hold it. */
bool core_draft_fact(core *self, const venue_command *terms);

static inline unsigned order_position_side(const core_order *order)
{
    return position_side_of(order->kept.side, order->kept.offset);
}
