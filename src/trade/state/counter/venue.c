/*
 * What the venue says about our orders. Reports come late, twice and out of order. A repeat changes nothing, and one
 * that makes no sense raises an alarm. Each handler returns that alarm, or 0.
 */
#include "trade/state/counter/fills.h"

void core_raise_alarm(core *self, int64_t time_ns, alarm_kind kind, const venue_report *report)
{
    self->kept.alarms++;
    self->kept.last_alarm = (core_alarm){.time_ns = time_ns, .kind = kind, .report = *report};
    if (self->sink.alarm)
        self->sink.alarm(self->sink.context, &self->kept.last_alarm);
}

void core_hear_venue(core *self, uint64_t order_id, const char *id, size_t id_size, const char *text, size_t text_size)
{
    core_order *order = core_has_rules(self, RULES_0_2) ? order_find(&self->tables, order_id) : NULL;
    self->venue_words.order_id = order && text_size ? order_id : 0;
    if (!order)
        return;
    /* Part of an id would name another order, and "NONE" is FIX's word for one that has none. */
    if (!order->labels.venue_id[0] && id_size > 0 && id_size < TW_VENUE_ID_SIZE && !memchr(id, 0, id_size) &&
        !(id_size == 4 && memcmp(id, "NONE", 4) == 0))
        memcpy(order->labels.venue_id, id, id_size);
    if (LIKELY(text_size == 0))
        return;
    memset(self->venue_words.text, 0, TW_VENUE_TEXT_SIZE);
    for (size_t i = 0; i < MIN(text_size, TW_VENUE_TEXT_SIZE - 1); i++)
        self->venue_words.text[i] = (char)((unsigned char)text[i] < ' ' || text[i] == 0x7f ? ' ' : text[i]);
}

static void report_refusal(core *self, const core_order *order, unsigned kind, unsigned reason, int64_t time_ns)
{
    tw_report report;
    order_describe(self, order, kind, time_ns, &report);
    report.reason = (uint8_t)reason;
    if (reason == TW_REASON_VENUE && self->venue_words.order_id == order->kept.id)
        memcpy(report.venue_text, self->venue_words.text, sizeof report.venue_text);
    report_send(self, order->holding->account, &report);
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
    if (reason == TW_REASON_EXPIRED)
        order_uncount_messages(order, 1);
    kept->reason = (uint8_t)reason;
    core_move_order(self, order, TW_REJECTED, 0);
    report_refusal(self, order, TW_REPORT_ORDER, reason, time_ns);
    return 0;
}

/* Lots that the venue counts as traded stay frozen until their fills arrive. */
static alarm_kind venue_cancelled(core *self, core_order *order, int32_t traded, bool is_withdrawn, int64_t time_ns)
{
    order_kept *kept = &order->kept;
    if (traded < 0 || traded > kept->lots)
        return traded < 0 ? ALARM_BAD_REPORT : ALARM_OVERFILL;
    /* The venue's count leaves out what it has busted, unless this report was written before that. */
    if (order->undone && traded != kept->filled)
        traded = MIN(traded + order->undone, kept->lots);
    if (!order_is_resting(order))
        return traded > kept->filled + kept->open ? ALARM_CONTRADICTION : 0;
    bool is_killed = kept->flags & (TW_FAK | TW_FOK) && !kept->cancelling;
    if (self->kept.settings.count_fak_cancels && is_killed)
        order_count_cancel(order);
    order->holding->messages.sent += is_killed && traded < kept->lots;
    if (is_withdrawn)
        order_uncount_messages(order, 1);
    core_move_order(self, order, TW_CANCELLED, MAX(traded - kept->filled, 0));
    core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
    return traded < kept->filled ? ALARM_CONTRADICTION : 0;
}

static alarm_kind venue_cancel_rejected(core *self, core_order *order, int64_t time_ns)
{
    if (!order->kept.cancelling)
        return 0;
    order->kept.cancelling = 0;
    report_refusal(self, order, TW_REPORT_CANCEL_REJECTED, TW_REASON_VENUE, time_ns);
    return 0;
}

static alarm_kind venue_dispatch(core *self, int64_t time_ns, const venue_execution *execution)
{
    const venue_report *report = &execution->report;
    core_order *order = order_find(&self->tables, report->order_id);
    if (!order)
        return ALARM_UNKNOWN_ORDER;
    if (report->kind != VENUE_EXPIRED && report->exchange != order->holding->listing->terms.exchange)
        return ALARM_BAD_REPORT;
    switch (report->kind) {
    case VENUE_ACK:
        return venue_ack(self, order, time_ns);
    case VENUE_FILL:
        return core_take_fill(self, order, execution, time_ns);
    case VENUE_BUST:
    case VENUE_CORRECTION:
        return core_has_rules(self, RULES_0_2) ? core_take_correction(self, order, execution, time_ns)
                                               : ALARM_BAD_REPORT;
    case VENUE_CANCELLED:
        return venue_cancelled(self, order, report->lots, report->never_left, time_ns);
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

void core_apply_execution(core *self, int64_t time_ns, const venue_execution *execution)
{
    alarm_kind alarm = venue_dispatch(self, time_ns, execution);
    self->venue_words.order_id = 0;
    if (UNLIKELY(alarm))
        core_raise_alarm(self, time_ns, alarm, &execution->report);
}

void core_apply_venue(core *self, int64_t time_ns, const venue_report *report)
{
    core_apply_execution(self, time_ns, &(venue_execution){.report = *report});
}
