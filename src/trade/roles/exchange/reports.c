/* The simulator's reports: their order, their seeded faults, their numbers and their bytes. */
#include <stdio.h>

#include "trade/fix/order.h"
#include "trade/roles/exchange/simulator.h"

/* Out of hold mode, a late report waits this long if no quote comes first. */
#define LATE_NS (2 * NS_PER_MS)

enum { REPORTS_KEPT_PER_ORDER = 4 };

simulator_report report_about(const exchange_simulator *self, size_t index, char event)
{
    static const char statuses[] = {
        [TW_SENT] = EXEC_PENDING_NEW, [TW_QUEUED] = EXEC_NEW,          [TW_PART_FILLED] = EXEC_PART_FILLED,
        [TW_FILLED] = EXEC_FILLED,    [TW_CANCELLED] = EXEC_CANCELLED, [TW_REJECTED] = EXEC_REJECTED,
    };
    const exchange_order *order = &self->orders.items[index];
    double average = order->filled_lots ? self->details.items[index].value / order->filled_lots : 0;
    simulator_report report = {.stamp.type = FIX_EXECUTION_REPORT,
                               .order = index,
                               .average_price = (int64_t)MAX(MIN(average, 9e18), -9e18),
                               .filled_lots = order->filled_lots,
                               .event = event,
                               .status = statuses[order->state]};
    memcpy(report.client_id, order->client_id, sizeof report.client_id);
    return report;
}

static void add_late(simulator_session *session, const simulator_report *report)
{
    exchange_simulator *self = session->owner;
    *LIST_ADD(session->late) = *report;
    if (!self->options.hold)
        self->late_ns = MIN(self->late_ns, self->now_ns + LATE_NS);
}

static void add_disordered(simulator_session *session, const simulator_report *report)
{
    enum { LATE, TWICE, AGAIN_LATER, OVERTAKING, WAYS };
    report_list *ready = &session->ready;
    uint64_t way = random_below(&session->random, WAYS);
    if (way != LATE)
        *LIST_ADD(*ready) = *report;
    if (way == LATE || way == AGAIN_LATER) {
        add_late(session, report);
    } else if (way == TWICE) {
        *LIST_ADD(*ready) = *report;
    } else if (ready->count > 1) {
        ready->items[ready->count - 1] = ready->items[ready->count - 2];
        ready->items[ready->count - 2] = *report;
    }
}

/* A fill that the record does not have: for nobody's order, for more than the whole order, or for no lots. */
static void add_nonsense(simulator_session *session, size_t index)
{
    enum { UNKNOWN_ORDER, OVERFILL, NO_LOTS, WAYS };
    exchange_simulator *self = session->owner;
    const exchange_order *order = &self->orders.items[index];
    uint64_t way = random_below(&session->random, WAYS);
    simulator_report report = report_about(self, index, EXEC_TRADE);
    report.number = ++self->reports;
    report.price = order->price;
    report.lots = way == OVERFILL && order->lots < INT32_MAX ? order->lots + 1 : way == UNKNOWN_ORDER;
    snprintf(report.trade_id, sizeof report.trade_id, "X%llu", (unsigned long long)report.number);
    if (way == UNKNOWN_ORDER)
        snprintf(report.client_id, sizeof report.client_id, "nobody-%llu", (unsigned long long)report.number);
    *LIST_ADD(session->ready) = report;
}

void report_add(simulator_session *session, simulator_report report)
{
    exchange_simulator *self = session->owner;
    report.number = ++self->reports;
    if (random_percent(&session->random, self->options.disorder_percent))
        add_disordered(session, &report);
    else
        *LIST_ADD(session->ready) = report;
    if (random_percent(&session->random, self->options.nonsense_percent) && report.order != HASH_ABSENT)
        add_nonsense(session, report.order);
}

void reports_stop_being_late(exchange_simulator *self)
{
    self->late_ns = INT64_MAX;
    for (size_t i = 0; self->options.disorder_percent > 0 && i < self->options.session_count; i++) {
        simulator_session *session = &self->sessions[i];
        for (size_t k = 0; k < session->late.count; k++)
            *LIST_ADD(session->ready) = session->late.items[k];
        session->late.count = 0;
    }
}

static char *add_execution(char *at, const simulator_report *report, const exchange_order *order)
{
    bool over = report->status == EXEC_CANCELLED || report->status == EXEC_REJECTED;
    at = fix_add_number(at, TAG_EXEC_ID, report->number);
    at = fix_add_string(at, TAG_SECONDARY_EXEC_ID, report->trade_id);
    at = fix_add_char(at, TAG_EXEC_TYPE, report->event);
    if (report->reason)
        at = fix_add_number(at, TAG_ORD_REJ_REASON, report->reason);
    at = fix_add_text(at, TAG_ACCOUNT, (fix_text){order->account, strnlen(order->account, sizeof order->account)});
    at = fix_add_string(at, TAG_SYMBOL, order->symbol);
    at = fix_add_char(at, TAG_SIDE, order->side == TW_SELL ? '2' : '1');
    at = fix_add_number(at, TAG_ORDER_QTY, (uint64_t)order->lots);
    at = fix_add_price(at, TAG_PRICE, order->price);
    if (order->request)
        at = fix_add_number(at, TAG_SECONDARY_CL_ORD_ID, order->request);
    if (report->order != HASH_ABSENT)
        at = fix_add_terms(at, order->offset, order->flags, !report->text);
    if (report->status_request)
        at = fix_add_number(at, TAG_ORD_STATUS_REQ_ID, report->status_request);
    if (report->event == EXEC_TRADE)
        at = fix_add_price(fix_add_number(at, TAG_LAST_QTY, (uint64_t)report->lots), TAG_LAST_PX, report->price);
    at = fix_add_number(at, TAG_LEAVES_QTY, over ? 0 : (uint64_t)(order->lots - report->filled_lots));
    at = fix_add_number(at, TAG_CUM_QTY, (uint64_t)report->filled_lots);
    return fix_add_price(at, TAG_AVG_PX, report->average_price);
}

static void write_report(simulator_session *session, const simulator_report *report, const fix_stamp *stamp)
{
    static const exchange_order no_order = {.symbol = "[N/A]"};
    bool known = report->order != HASH_ABSENT;
    char *out = session->fix.state.phase == FIX_DOWN ? NULL : connection_claim(session);
    if (!out)
        return;
    char *at = fix_begin(&session->writer, out, stamp);
    at = known ? fix_add_number(at, TAG_ORDER_ID, session->owner->forgotten + report->order + 1)
               : fix_add_string(at, TAG_ORDER_ID, "NONE");
    at = fix_add_string(at, TAG_CL_ORD_ID, report->client_id);
    at = fix_add_string(at, TAG_ORIG_CL_ORD_ID, report->original_id);
    at = fix_add_char(at, TAG_ORD_STATUS, report->status);
    if (stamp->type == FIX_CANCEL_REJECT)
        at = fix_add_number(fix_add_char(at, TAG_CXL_REJ_RESPONSE_TO, '1'), TAG_CXL_REJ_REASON, report->reason);
    else
        at = add_execution(at, report, known ? &session->owner->orders.items[report->order] : &no_order);
    if (report->text)
        at = fix_add_string(at, TAG_TEXT, report->text);
    session->connection->stream.output_end += fix_finish(&session->writer, out, at);
}

void report_send_once(simulator_session *session, simulator_report report)
{
    fix_stamp stamp = fix_session_stamp(&session->fix, report.stamp.type, session->owner->now_ns);
    write_report(session, &report, &stamp);
}

static void forget_in(report_list *list, uint64_t last_report, size_t orders)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        simulator_report report = list->items[i];
        if (report.number <= last_report || report.order < orders)
            continue;
        report.order -= report.order == HASH_ABSENT ? 0 : orders;
        list->items[kept++] = report;
    }
    list->count = kept;
}

void reports_forget(simulator_session *session, size_t orders)
{
    forget_in(&session->ready, session->owner->yesterdays_last_report, orders);
    forget_in(&session->sent, session->owner->yesterdays_last_report, orders);
}

void reports_send_ready(simulator_session *session)
{
    /* Refusals have no daily bound. */
    if (session->sent.count >= REPORTS_KEPT_PER_ORDER * session->owner->options.orders_per_day) {
        LIST_DROP(session->sent, session->sent.count / 2);
        session->kept.sent_shrank = true;
    }
    for (size_t i = 0; i < session->ready.count; i++) {
        simulator_report *report = LIST_ADD(session->sent);
        *report = session->ready.items[i];
        report->stamp = fix_session_stamp(&session->fix, report->stamp.type, session->owner->now_ns);
        session->counters.sent++;
        write_report(session, report, &report->stamp);
    }
    session->ready.count = 0;
}

void reports_resend(void *context, uint32_t first, uint32_t last)
{
    simulator_session *session = context;
    const report_list *sent = &session->sent;
    size_t at = sent->count;
    while (at > 0 && sent->items[at - 1].stamp.seq >= first)
        at--;
    for (; at < sent->count && sent->items[at].stamp.seq <= last; at++) {
        fix_stamp stamp = fix_session_restamp(&session->fix, &sent->items[at].stamp);
        fix_session_gap_fill(&session->fix, first, stamp.seq);
        write_report(session, &sent->items[at], &stamp);
        first = stamp.seq + 1;
    }
    fix_session_gap_fill(&session->fix, first, last + 1);
}
