/*
 * What the venue says about our orders. Reports come late, twice and out of order. A repeat changes nothing, and one
 * that makes no sense raises an alarm. Each handler returns that alarm, or 0.
 */
#include "trade/state/counter/risk.h"

void core_raise_alarm(core *self, int64_t time_ns, alarm_kind kind, const venue_report *report)
{
    self->kept.alarms++;
    self->kept.last_alarm = (core_alarm){.time_ns = time_ns, .kind = kind, .report = *report};
    if (self->sink.alarm)
        self->sink.alarm(self->sink.context, &self->kept.last_alarm);
}

static alarm_kind venue_ack(core *self, core_order *order, int64_t time_ns)
{
    if (order->kept.state == TW_SENT) {
        order->kept.state = TW_QUEUED;
        core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
    }
    /* The venue has an order that we gave up as never sent. */
    return order->kept.state == TW_REJECTED && order->kept.reason == TW_REASON_EXPIRED ? ALARM_CONTRADICTION : 0;
}

static alarm_kind venue_rejected(core *self, core_order *order, unsigned reason, int64_t time_ns)
{
    order_kept *kept = &order->kept;
    bool known_to_venue = reason == TW_REASON_EXPIRED && kept->state == TW_QUEUED;
    if (!order_is_resting(order))
        return kept->filled + kept->open > 0 ? ALARM_CONTRADICTION : 0;
    if (kept->filled > 0 || known_to_venue)
        return ALARM_CONTRADICTION;
    kept->reason = (uint8_t)reason;
    core_move_order(self, order, TW_REJECTED, 0);
    core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
    return 0;
}

/* Lots that the venue counts as traded stay frozen until their fills arrive. */
static alarm_kind venue_cancelled(core *self, core_order *order, int32_t traded, int64_t time_ns)
{
    order_kept *kept = &order->kept;
    if (traded < 0 || traded > kept->lots)
        return traded < 0 ? ALARM_BAD_REPORT : ALARM_OVERFILL;
    if (!order_is_resting(order))
        return traded > kept->filled + kept->open ? ALARM_CONTRADICTION : 0;
    if (self->kept.settings.count_fak_cancels && kept->flags & (TW_FAK | TW_FOK) && !kept->cancelling)
        order_count_cancel(order);
    core_move_order(self, order, TW_CANCELLED, MAX(traded - kept->filled, 0));
    core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
    return traded < kept->filled ? ALARM_CONTRADICTION : 0;
}

static alarm_kind venue_cancel_rejected(core *self, core_order *order, int64_t time_ns)
{
    if (!order->kept.cancelling)
        return 0;
    order->kept.cancelling = 0;
    tw_report report;
    order_describe(order, TW_REPORT_CANCEL_REJECTED, time_ns, &report);
    report.reason = TW_REASON_VENUE;
    report_send(self, order->holding->account, &report);
    return 0;
}

/* How many of a closing fill's lots are today's, or -1 if the position does not have the lots. */
static int32_t close_split(const core_order *order, int32_t lots)
{
    const listing *contract = order->holding->listing;
    const position_side *position = &order->holding->sides[position_side_of(order->kept.side, order->kept.offset)];
    int32_t today;
    if (contract->splits_today)
        today = order->kept.offset == TW_CLOSE_TODAY ? lots : 0;
    else if (contract->terms.close_today_first)
        today = MIN(lots, position->today);
    else
        today = lots - MIN(lots, position->yesterday);
    return today <= position->today && lots - today <= position->yesterday ? today : -1;
}

static alarm_kind fill_check(const core *self, const core_order *order, int32_t lots)
{
    const order_kept *kept = &order->kept;
    const ledger *account = order->holding->account;
    if (lots > kept->lots - kept->filled)
        return ALARM_OVERFILL;
    if (kept->state == TW_REJECTED || kept->day != self->kept.days_settled)
        return ALARM_CONTRADICTION;
    if (kept->offset != TW_OPEN && close_split(order, lots) < 0)
        return ALARM_OVERFILL;
    if (!money_within(account->kept.closed_profit, SUM_MAX) || account->kept.fees > SUM_MAX)
        return ALARM_NO_ROOM;
    bool unforeseen = lots > kept->open;
    if (unforeseen && (risk_fills_needed(self, kept) > self->tables.capacity.fills ||
                       (kept->offset == TW_OPEN && account->lots + lots > ACCOUNT_LOTS_MAX)))
        return ALARM_NO_ROOM;
    return 0;
}

static void fill_position(core *self, const core_order *order, int32_t lots, int64_t price)
{
    holding *held = order->holding;
    ledger_kept *money = &held->account->kept;
    const instrument *terms = &held->listing->terms;
    unsigned side = position_side_of(order->kept.side, order->kept.offset);
    int64_t lot_value = price * terms->multiplier;
    if (order->kept.offset == TW_OPEN) {
        core_add_today(self, held, side, lots, price);
        held->usage.kept.opened += lots;
        held->book->usage.kept.opened += lots;
        money->fees += money_round(money_fee(&terms->fees[FEE_OPEN], lot_value, lots));
    } else {
        int32_t today = close_split(order, lots);
        int64_t gain = lot_value * lots - core_take_lots(self, held, side, today, lots - today) * terms->multiplier;
        money->closed_profit += money_profit(side == SIDE_LONG ? gain : -gain);
        money->fees += money_close_fee(terms, lot_value, today, lots - today);
    }
    money->totals.fills++;
    money->totals.lots += (uint64_t)lots;
    held->listing->kept.last_fill = price;
    core_revalue(self, held);
}

static void fill_book(core *self, core_order *order, const trade_kept *trade, int64_t time_ns)
{
    order_kept *kept = &order->kept;
    if (trade->lots > kept->open)
        core_move_order(self, order, kept->state, trade->lots);
    core_add_trade(self, order, trade);
    kept->filled += trade->lots;
    unsigned state = kept->filled == kept->lots ? TW_FILLED : order_is_resting(order) ? TW_PART_FILLED : kept->state;
    core_move_order(self, order, state, kept->open - trade->lots);
    fill_position(self, order, trade->lots, trade->price);

    tw_report report;
    order_describe(order, TW_REPORT_FILL, time_ns, &report);
    report.fill_lots = trade->lots;
    report.fill_price = trade->price;
    memcpy(report.trade_id, trade->id, sizeof report.trade_id - 1);
    report_send(self, order->holding->account, &report);
}

static alarm_kind venue_fill(core *self, core_order *order, const venue_report *report, int64_t time_ns)
{
    if (report->lots < 1 || !listing_takes_price(order->holding->listing, report->price) || !report->trade_id[0])
        return ALARM_BAD_REPORT;
    trade_kept trade = {.price = report->price, .lots = report->lots};
    memcpy(trade.id, report->trade_id, strnlen(report->trade_id, sizeof trade.id));
    const booked_trade *known = core_find_trade(self, order, trade.id);
    if (known)
        return known->order == order && memcmp(&known->kept, &trade, sizeof trade) == 0 ? 0 : ALARM_TRADE_CONFLICT;
    alarm_kind fault = fill_check(self, order, trade.lots);
    if (fault)
        return fault;
    bool late = trade.lots > order->kept.open;
    bool worse = order->kept.side == TW_BUY ? trade.price > order->kept.price : trade.price < order->kept.price;
    fill_book(self, order, &trade, time_ns);
    return late ? ALARM_LATE_FILL : worse ? ALARM_WORSE_PRICE : 0;
}

static alarm_kind venue_dispatch(core *self, int64_t time_ns, const venue_report *report)
{
    core_order *order = order_find(&self->tables, report->order_id);
    if (!order)
        return ALARM_UNKNOWN_ORDER;
    if (report->kind != VENUE_EXPIRED && report->exchange != order->holding->listing->terms.exchange)
        return ALARM_BAD_REPORT;
    switch (report->kind) {
    case VENUE_ACK:
        return venue_ack(self, order, time_ns);
    case VENUE_FILL:
        return venue_fill(self, order, report, time_ns);
    case VENUE_CANCELLED:
        return venue_cancelled(self, order, report->lots, time_ns);
    case VENUE_REJECTED:
        return venue_rejected(self, order, TW_REASON_VENUE, time_ns);
    case VENUE_EXPIRED:
        return venue_rejected(self, order, TW_REASON_EXPIRED, time_ns);
    case VENUE_CANCEL_REJECTED:
        return venue_cancel_rejected(self, order, time_ns);
    default:
        return ALARM_BAD_REPORT;
    }
}

void core_apply_venue(core *self, int64_t time_ns, const venue_report *report)
{
    alarm_kind alarm = venue_dispatch(self, time_ns, report);
    if (UNLIKELY(alarm))
        core_raise_alarm(self, time_ns, alarm, report);
}
