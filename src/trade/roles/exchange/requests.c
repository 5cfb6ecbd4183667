/* Reads orders, cancels and status requests, records them, and holds them or hands them to the books. */
#include "base/log.h"
#include "trade/fix/order.h"
#include "trade/roles/exchange/simulator.h"

static uint32_t index_of(const simulator_session *session)
{
    return (uint32_t)(session - session->owner->sessions);
}

static store_key key_of(const simulator_session *session, const char *client_id)
{
    return store_key_of(index_of(session), client_id, EXCHANGE_ID_SIZE);
}

static size_t find_order(const simulator_session *session, const char *client_id)
{
    size_t number = store_recent_find(&session->owner->by_client_id, key_of(session, client_id));
    return number == HASH_ABSENT ? number : number - session->owner->forgotten;
}

/* A report about an order that the simulator does not hold. */
static simulator_report refusal(const char *client_id, char event, uint8_t reason, const char *text)
{
    simulator_report report = {.stamp.type = FIX_EXECUTION_REPORT,
                               .order = HASH_ABSENT,
                               .event = event,
                               .status = EXEC_REJECTED,
                               .reason = reason,
                               .text = text};
    memcpy(report.client_id, client_id, sizeof report.client_id);
    return report;
}

static void run_cancel(simulator_session *session, const simulator_request *request)
{
    exchange_simulator *self = session->owner;
    bool known = request->order != HASH_ABSENT;
    if (known && order_is_resting(&self->orders.items[request->order])) {
        matching_cancel(self, request->order, request->client_id);
        return;
    }
    simulator_report report = known ? report_about(self, request->order, 0) : refusal(request->client_id, 0, 0, NULL);
    report.stamp.type = FIX_CANCEL_REJECT;
    report.reason = known ? CANCEL_TOO_LATE : CANCEL_UNKNOWN_ORDER;
    memcpy(report.client_id, request->client_id, sizeof report.client_id);
    memcpy(report.original_id, request->original_id, sizeof report.original_id);
    report_add(session, report);
}

void requests_run_held(simulator_session *session)
{
    for (size_t i = 0; i < session->held.count; i++) {
        const simulator_request *request = &session->held.items[i];
        if (request->is_cancel)
            run_cancel(session, request);
        else
            matching_add(session->owner, request->order);
    }
    session->held.count = 0;
}

static void take_order(simulator_session *session, const fix_message *message, simulator_request *request)
{
    exchange_simulator *self = session->owner;
    request->order = self->orders.count;
    if (request->order - self->yesterdays_orders >= self->options.orders_per_day &&
        find_order(session, request->client_id) == HASH_ABSENT) {
        if (!self->is_full)
            log_line("the simulator has taken its %zu orders for the day, and rejects more until the feed ends it",
                     self->options.orders_per_day);
        self->is_full = true;
        report_add(session, refusal(request->client_id, EXEC_REJECTED, REJECT_OTHER, "too many orders for one day"));
        return;
    }
    if (!store_recent_insert(&self->by_client_id, key_of(session, request->client_id),
                             self->forgotten + request->order)) {
        self->duplicates++;
        report_add(session, refusal(request->client_id, EXEC_REJECTED, REJECT_DUPLICATE, "duplicate ClOrdID"));
        return;
    }
    exchange_order order = {.session = index_of(session), .state = TW_SENT};
    memcpy(order.client_id, request->client_id, sizeof order.client_id);
    fix_text account = fix_get(message, TAG_ACCOUNT), symbol = fix_get(message, TAG_SYMBOL);
    if (account.data)
        memcpy(order.account, account.data, MIN(account.size, sizeof order.account));
    fix_text_copy(symbol, order.symbol, sizeof order.symbol);
    fix_read_terms(message, &order.side, &order.offset, &order.flags);
    if (fix_read_u64(fix_get(message, TAG_SECONDARY_CL_ORD_ID), &order.request) && order.request != 0)
        self->duplicates += !store_recent_insert(&self->by_request,
                                                 store_key_of(order.request, order.account, sizeof order.account), 0);

    order_detail detail = {.book = store_find(&self->by_symbol, store_key_of(0, symbol.data, symbol.size))};
    detail.malformed = !fix_read_lots(fix_get(message, TAG_ORDER_QTY), &order.lots) ||
                       !fix_read_decimal(fix_get(message, TAG_PRICE), PRICE_DECIMALS, &order.price);
    *LIST_ADD(self->orders) = order;
    *LIST_ADD(self->details) = detail;
    *LIST_ADD(session->held) = *request;
}

static void take_cancel(simulator_session *session, const fix_message *message, simulator_request *request)
{
    exchange_simulator *self = session->owner;
    bool fits = fix_text_copy(fix_get(message, TAG_ORIG_CL_ORD_ID), request->original_id, sizeof request->original_id);
    request->is_cancel = true;
    request->order = fits ? find_order(session, request->original_id) : HASH_ABSENT;
    if (self->by_cancel_id.today.count < self->options.orders_per_day)
        store_recent_insert(&self->by_cancel_id, key_of(session, request->client_id), 0);
    *LIST_ADD(session->held) = *request;
}

/* A held order counts as known, and so does a cancel. */
static void answer_status(simulator_session *session, const fix_message *message, const char *client_id)
{
    exchange_simulator *self = session->owner;
    simulator_report report = refusal(client_id, EXEC_STATUS, REJECT_UNKNOWN_ORDER, "unknown order");
    size_t order = find_order(session, client_id);
    if (order != HASH_ABSENT) {
        report = report_about(self, order, EXEC_STATUS);
    } else if (store_recent_find(&self->by_cancel_id, key_of(session, client_id)) != HASH_ABSENT) {
        report = refusal(client_id, EXEC_STATUS, 0, NULL);
        report.status = EXEC_PENDING_CANCEL;
    }
    (void)fix_read_u64(fix_get(message, TAG_ORD_STATUS_REQ_ID), &report.status_request);
    session->counters.answered++;
    report_send_once(session, report);
}

bool requests_take(void *context, const fix_message *message)
{
    simulator_session *session = context;
    if (message->type != FIX_NEW_ORDER && message->type != FIX_CANCEL && message->type != FIX_STATUS_REQUEST)
        return false;
    simulator_request request = {0};
    bool fits = fix_text_copy(fix_get(message, TAG_CL_ORD_ID), request.client_id, sizeof request.client_id);
    if (message->type == FIX_STATUS_REQUEST) {
        answer_status(session, message, request.client_id);
        return true;
    }
    session->counters.received++;
    if (message->type == FIX_CANCEL)
        take_cancel(session, message, &request);
    else if (fits)
        take_order(session, message, &request);
    else
        report_add(session, refusal(request.client_id, EXEC_REJECTED, REJECT_OTHER, "ClOrdID is too long"));
    if (!session->owner->options.hold)
        requests_run_held(session);
    return true;
}
