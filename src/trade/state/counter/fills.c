/* Books a fill: once, and only where the order and the position have the lots. */
#include "trade/state/counter/fills.h"

#include "trade/state/counter/risk.h"

int32_t core_split_close(const core *self, const core_order *order, int32_t lots, int32_t today, int32_t yesterday)
{
    const listing *contract = order->holding->listing;
    bool is_settled = order->kept.day != self->kept.days_settled; /* The lots that it meant are yesterday's by now. */
    int32_t of_today;
    if (contract->splits_today && !is_settled)
        of_today = order->kept.offset == TW_CLOSE_TODAY ? lots : 0;
    else if (contract->terms.close_today_first && !is_settled)
        of_today = MIN(lots, today);
    else
        of_today = lots - MIN(lots, yesterday);
    return of_today <= today && lots - of_today <= yesterday ? of_today : -1;
}

/* Busted trades are remembered too, so an order whose lots fill again can have more trades than it reserved for. */
static bool refill_has_room(const core *self, const core_order *order)
{
    int64_t needed = self->tables.reserved_fills + 1;
    for (const booked_trade *trade = order->trades; trade; trade = trade->next_of_order)
        needed++;
    return needed <= self->tables.capacity.fills;
}

alarm_kind core_check_fill(const core *self, const core_order *order, int32_t lots)
{
    const order_kept *kept = &order->kept;
    const ledger *account = order->holding->account;
    const position_side *position = &order->holding->sides[order_position_side(order)];
    if (lots > kept->lots - kept->filled + order->undone)
        return ALARM_OVERFILL;
    if (kept->state == TW_REJECTED || (kept->day != self->kept.days_settled && !core_has_rules(self, RULES_0_2)))
        return ALARM_CONTRADICTION;
    if (kept->offset != TW_OPEN && core_split_close(self, order, lots, position->today, position->yesterday) < 0)
        return ALARM_OVERFILL;
    if (!money_within(account->kept.closed_profit, SUM_MAX) || account->kept.fees > SUM_MAX)
        return ALARM_NO_ROOM;
    bool unforeseen = lots > kept->open;
    if (unforeseen && (risk_fills_needed(self, kept) > self->tables.capacity.fills ||
                       (order->undone && !refill_has_room(self, order)) ||
                       (kept->offset == TW_OPEN && account->lots + lots > ACCOUNT_LOTS_MAX)))
        return ALARM_NO_ROOM;
    return account->kept.barred & BARRED_RETIRED ? ALARM_CONTRADICTION : 0;
}

void core_move_position(core *self, const core_order *order, trade_kept *trade)
{
    holding *held = order->holding;
    ledger_kept *money = &held->account->kept;
    const instrument *terms = &held->listing->terms;
    unsigned side = order_position_side(order);
    const position_side *position = &held->sides[side];
    int32_t lots = trade->lots, today = 0;
    int64_t lot_value = trade->price * terms->multiplier, fee, today_cost = 0;
    if (order->kept.offset == TW_OPEN) {
        core_add_today(self, held, side, lots, trade->price);
        held->usage.kept.opened += lots;
        held->book->usage.kept.opened += lots;
        fee = money_round(money_fee(&held->pays.fees[FEE_OPEN], lot_value, lots));
    } else {
        today = core_split_close(self, order, lots, position->today, position->yesterday);
        int64_t yesterday_price = position->yesterday_price;
        int64_t cost = core_take_lots(self, held, side, today, lots - today);
        int64_t gain = lot_value * lots - cost * terms->multiplier;
        money->closed_profit += money_profit(side == SIDE_LONG ? gain : -gain);
        fee = money_close_fee(held->pays.fees, lot_value, today, lots - today);
        today_cost = cost - yesterday_price * (lots - today);
        if (lots > today && core_has_rules(self, RULES_0_2))
            held->carried[side].price = yesterday_price;
    }
    money->fees += fee;
    money->totals.fills++;
    money->totals.lots += (uint64_t)lots;
    held->listing->kept.last_fill = trade->price;
    core_revalue(self, held);
    if (!core_has_rules(self, RULES_0_2))
        return;
    trade->today_lots = today;
    trade->today_cost = today_cost;
    trade->fee = fee;
    trade->day = self->kept.days_settled;
    trade->flags |= TRADE_CAN_BE_UNDONE;
}

/* A venue may put busted lots back into the order, which shows only when more fill than were left. */
void core_expect_lots(core *self, core_order *order, int32_t lots)
{
    order_kept *kept = &order->kept;
    int32_t reinstated = MAX(lots - (kept->lots - kept->filled), 0);
    kept->filled -= reinstated;
    order->undone -= reinstated;
    if (lots > kept->open)
        core_move_order(self, order, kept->state, lots);
}

void core_count_filled(core *self, core_order *order, int32_t lots)
{
    order_kept *kept = &order->kept;
    kept->filled += lots;
    unsigned state = kept->filled < kept->lots ? (order_is_resting(order) ? TW_PART_FILLED : kept->state)
                     : order->undone           ? TW_CANCELLED
                                               : TW_FILLED;
    core_move_order(self, order, state, kept->open - lots);
}

void core_report_trade(core *self, const core_order *order, unsigned kind, const trade_kept *trade, int64_t time_ns)
{
    tw_report report;
    order_describe(self, order, kind, time_ns, &report);
    report.fill_lots = trade->lots;
    report.fill_price = trade->price;
    memcpy(report.trade_id, trade->id, sizeof report.trade_id - 1);
    report_send(self, order->holding->account, &report);
}

static bool trade_is_repeat(const booked_trade *known, const core_order *order, const trade_kept *trade)
{
    return known->order == order && (known->kept.flags & TRADE_CORRECTED ||
                                     (known->kept.price == trade->price && known->kept.lots == trade->lots));
}

alarm_kind core_take_fill(core *self, core_order *order, const venue_execution *execution, int64_t time_ns)
{
    const venue_report *report = &execution->report;
    listing *contract = order->holding->listing;
    if (report->lots < 1 || !listing_takes_price(contract, report->price) || !report->trade_id[0])
        return ALARM_BAD_REPORT;
    trade_kept trade = {
        .price = report->price, .lots = report->lots, .key = core_has_rules(self, RULES_0_2) ? execution->key : 0};
    memcpy(trade.id, report->trade_id, strnlen(report->trade_id, sizeof trade.id));
    const booked_trade *known = core_find_trade(self, order, trade.id);
    if (known)
        return trade_is_repeat(known, order, &trade) ? 0 : ALARM_TRADE_CONFLICT;
    alarm_kind fault = core_check_fill(self, order, trade.lots);
    if (fault)
        return fault;
    bool late = trade.lots > order->kept.open, is_settled = order->kept.day != self->kept.days_settled;
    bool worse = order->kept.side == TW_BUY ? trade.price > order->kept.price : trade.price < order->kept.price;

    bool is_outside = order->kept.request == 0; /* It was made at some earlier time. */
    order->holding->messages.traded += !order->trades && !is_outside && !is_settled;
    core_expect_lots(self, order, trade.lots);
    booked_trade *booked = core_add_trade(self, order, &trade);
    core_count_filled(self, order, trade.lots);
    if (!is_settled && (!is_outside || !contract->kept.last))
        core_mark_by_fill(self, contract, trade.price, time_ns);
    core_move_position(self, order, &booked->kept);
    core_report_trade(self, order, TW_REPORT_FILL, &trade, time_ns);
    return is_settled ? ALARM_SETTLED_FILL : late ? ALARM_LATE_FILL : worse ? ALARM_WORSE_PRICE : 0;
}
