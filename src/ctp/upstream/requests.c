/* From the gateway to the broker: orders, cancels and queries, and the queue in which flow control holds them. */
#include "base/clock.h"
#include "ctp/upstream/desk.h"

#define TOO_FAST_PAUSE_NS (50 * NS_PER_MS)
#define REFUSED_PAUSE_NS (300 * NS_PER_MS)

enum { ERROR_EXCHANGE_BUSY = 40, ERROR_EXCHANGE_RATE = 41, ERROR_COUNTER_RATE = 116, ERROR_NOT_NAMED_YET = 157 };

static bool enqueue(ctp_seat *self, ctp_turn turn)
{
    /* One place is kept for the request that is in the library, and may come back. */
    if (self->queue_count >= CTP_QUEUE_SIZE - 1)
        return false;
    self->queue[(self->queue_head + self->queue_count++) % CTP_QUEUE_SIZE] = turn;
    return true;
}

static void reject_unsent(ctp_seat *self, ctp_book_order *order, const char *why)
{
    order->sending = SENDING_NEVER;
    order->is_rejected = true;
    ctp_order_set_text(order, why);
    ctp_seat_tell(self, order);
}

static void refuse(const ctp_session *self, const tw_venue_request *request, const char *why)
{
    tw_venue_report report = {.id = request->id,
                              .order_id = request->order_id,
                              .kind = request->kind == TW_VENUE_NEW ? TW_VENUE_REJECTED : TW_VENUE_CANCEL_REJECTED};
    if (request->kind != TW_VENUE_QUERY)
        ctp_session_report(self, &report, &(tw_venue_details){.text = why});
}

static void write_order(const ctp_seat *self, const ctp_book_order *order, struct ctp_input_order *out)
{
    const ctp_terms *terms = &order->terms;
    *out = (struct ctp_input_order){.OrderPriceType = CTP_LIMIT_PRICE,
                                    .Direction = ctp_direction_of(terms->side),
                                    .CombOffsetFlag = {ctp_offset_of(terms->offset)},
                                    .CombHedgeFlag = {ctp_hedge_of(terms->flags)},
                                    .LimitPrice = ctp_price_of(terms->price),
                                    .VolumeTotalOriginal = terms->lots,
                                    .TimeCondition = ctp_time_condition_of(terms->flags),
                                    .VolumeCondition = ctp_volume_condition_of(terms->flags),
                                    .MinVolume = 1,
                                    .ContingentCondition = CTP_IMMEDIATELY,
                                    .ForceCloseReason = CTP_NOT_FORCED,
                                    .RequestID = (int)order->mark};
    CTP_PUT(out->BrokerID, self->login.broker);
    CTP_PUT(out->InvestorID, self->login.investor);
    CTP_PUT(out->UserID, self->login.user);
    CTP_PUT(out->ExchangeID, order->exchange);
    CTP_PUT(out->InstrumentID, terms->symbol);
    ctp_ref_write(order->ref, out->OrderRef);
}

/* The exchange's id outlives a cleared flow, so it goes alone once there is one. */
static void write_cancel(const ctp_seat *self, const ctp_book_order *order, struct ctp_input_order_action *out)
{
    *out = (struct ctp_input_order_action){.OrderActionRef = order->action_ref, .ActionFlag = CTP_DELETE};
    CTP_PUT(out->BrokerID, self->login.broker);
    CTP_PUT(out->InvestorID, self->login.investor);
    CTP_PUT(out->UserID, self->login.user);
    CTP_PUT(out->ExchangeID, order->exchange);
    CTP_PUT(out->InstrumentID, order->terms.symbol);
    CTP_PUT(out->OrderSysID, order->name);
    if (order->name[0])
        return;
    out->FrontID = order->front_id;
    out->SessionID = order->session_id;
    ctp_ref_write(order->ref, out->OrderRef);
}

static int call_library(ctp_seat *self, enum ctp_slot slot, enum ctp_record record, const void *plain, int request_id)
{
    self->is_sending = true;
    pthread_mutex_unlock(&self->desk->lock);
    int code = ctp_api_request(&self->line.api, slot, record, plain, request_id);
    pthread_mutex_lock(&self->desk->lock);
    self->is_sending = false;
    if (UNLIKELY(self->state != SEAT_READY))
        pthread_cond_broadcast(&self->desk->changed);
    return code;
}

static bool is_too_fast(int code)
{
    return code == CTP_TOO_MANY_OUTSTANDING || code == CTP_TOO_FAST;
}

/* These two return false if the library did not take the request, and may later. */
static bool send_order(ctp_seat *self, ctp_book_order *order)
{
    struct ctp_input_order plain;
    uint64_t ref = order->ref = ctp_ref_next(self->last_ref, order->id);
    if (UNLIKELY(!ref)) {
        self->must_hang_up = true;
        pthread_cond_broadcast(&self->desk->changed);
        reject_unsent(self, order, "the CTP session has used up its OrderRefs, and starts again");
        return true;
    }
    order->front_id = self->front_id;
    order->session_id = self->session_id;
    order->sending = SENDING_LEFT;
    write_order(self, order, &plain);
    int code = call_library(self, CTP_ReqOrderInsert, CTP_InputOrderField, &plain, plain.RequestID);
    if (UNLIKELY(is_too_fast(code)) && !order->is_seen) {
        order->sending = SENDING_WAITS;
        return false;
    }
    self->last_ref = ref;
    if (UNLIKELY(code == CTP_NO_LINK) && !order->is_seen)
        reject_unsent(self, order, "there is no connection to the broker");
    return true;
}

static bool send_cancel(ctp_seat *self, ctp_book_order *order)
{
    struct ctp_input_order_action plain;
    int ref = order->action_ref = ++self->last_action_ref;
    self->actions[ref % CTP_QUEUE_SIZE] = order;
    order->cancelling = CANCEL_LEFT;
    write_cancel(self, order, &plain);
    int code = call_library(self, CTP_ReqOrderAction, CTP_InputOrderActionField, &plain, 0);
    if (code == 0 || order->cancelling != CANCEL_LEFT || order->action_ref != ref)
        return true;
    /* A new connection repeats it. Without one it goes when the order is next heard of. */
    order->cancelling = is_too_fast(code) ? CANCEL_WAITS : CANCEL_HELD;
    return !is_too_fast(code);
}

/* Ends a turn that may no longer be taken, and says whether it did. */
static bool drop_turn(ctp_seat *self, const ctp_turn *turn, int64_t now_ns)
{
    ctp_book_order *order = turn->order;
    bool is_current = ctp_desk_session(self->desk, turn->serial);
    if (turn->is_cancel) {
        if (is_current && order->cancelling == CANCEL_WAITS && self->state != SEAT_READY)
            order->cancelling = CANCEL_HELD;
        return !is_current || order->cancelling != CANCEL_WAITS;
    }
    if (order->sending == SENDING_WAITS && (!is_current || self->state != SEAT_READY))
        reject_unsent(self, order, "the connection to the broker ended before it left");
    else if (order->sending == SENDING_WAITS && now_ns > turn->expires_ns)
        reject_unsent(self, order, "the broker's flow control held it up beyond order_age");
    return order->sending != SENDING_WAITS;
}

static void pause_queue(ctp_seat *self, int64_t duration_ns)
{
    self->paused_until_ns = clock_now_ns() + duration_ns;
    pthread_cond_broadcast(&self->desk->changed);
}

void ctp_seat_pump(ctp_seat *self)
{
    while (self->queue_count > 0 && !self->is_sending) {
        int64_t now_ns = clock_now_ns();
        ctp_turn turn = self->queue[self->queue_head];
        bool is_dropped = drop_turn(self, &turn, now_ns);
        if (!is_dropped && now_ns < self->paused_until_ns)
            return;
        self->queue_count--;
        self->queue_head = self->queue_count ? (self->queue_head + 1) % CTP_QUEUE_SIZE : 0;
        if (is_dropped || (turn.is_cancel ? send_cancel : send_order)(self, turn.order))
            continue;
        self->queue_head = (self->queue_head + CTP_QUEUE_SIZE - 1) % CTP_QUEUE_SIZE;
        self->queue[self->queue_head] = turn;
        self->queue_count++;
        pause_queue(self, TOO_FAST_PAUSE_NS);
    }
}

void ctp_seat_queue_cancel(ctp_seat *self, ctp_book_order *order)
{
    bool is_of_this_session = order->sending == SENDING_LEFT && order->session_id == self->session_id;
    /* An action_ref says that it has been tried, and refused until the exchange has named the order. */
    bool can_be_named = order->name[0] ? order->is_seen : !order->action_ref && (order->is_seen || is_of_this_session);
    order->cancelling = CANCEL_HELD;
    if (!can_be_named || self->state != SEAT_READY || ctp_order_is_over(order))
        return;
    order->cancelling = CANCEL_WAITS;
    if (!enqueue(self, (ctp_turn){order, order->serial, INT64_MAX, true}))
        ctp_seat_refuse_cancel(self, order, "too many requests wait for the broker's flow control");
}

/* A cancel can do no harm twice, so one that is refused only for now is tried again. */
void ctp_seat_take_cancel_refusal(ctp_seat *self, int action_ref, const ctp_failure *failure)
{
    ctp_book_order *order = action_ref > 0 ? self->actions[action_ref % CTP_QUEUE_SIZE] : NULL;
    if (!order || order->action_ref != action_ref || order->cancelling != CANCEL_LEFT)
        return;
    bool is_too_soon =
        failure->id == ERROR_COUNTER_RATE || failure->id == ERROR_EXCHANGE_BUSY || failure->id == ERROR_EXCHANGE_RATE;
    if (!is_too_soon && failure->id != ERROR_NOT_NAMED_YET) {
        ctp_seat_refuse_cancel(self, order, failure->text);
        return;
    }
    if (is_too_soon || order->name[0])
        pause_queue(self, REFUSED_PAUSE_NS);
    ctp_seat_queue_cancel(self, order);
}

static void take_order(ctp_session *self, ctp_seat *seat, ctp_book_order *order, const tw_venue_request *request)
{
    int64_t age_ns = self->log.order_age_ns;
    ctp_session_follow(self, order, request->id);
    order->request = request->request;
    order->sending = SENDING_WAITS;
    if (seat->state != SEAT_READY)
        reject_unsent(seat, order, "the account's login at the broker is down");
    else if (!enqueue(seat, (ctp_turn){order, self->serial, age_ns ? clock_now_ns() + age_ns : INT64_MAX, false}))
        reject_unsent(seat, order, "too many requests wait for the broker's flow control");
}

static void take_cancel(ctp_session *self, ctp_seat *seat, ctp_book_order *order, const tw_venue_request *request)
{
    if (order->serial != self->serial || order->id != request->order_id)
        ctp_session_follow(self, order, request->order_id);
    order->cancel_id = request->id;
    order->cancelling = CANCEL_HELD;
    if (order->sending == SENDING_WAITS) {
        order->sending = SENDING_NEVER;
        order->is_cancelled = true;
    }
    ctp_seat_tell(seat, order);
}

static uint32_t state_of(const ctp_book_order *order)
{
    if (order->is_rejected || order->is_cancelled)
        return order->is_rejected ? TW_REJECTED : TW_CANCELLED;
    return ctp_order_is_over(order) ? TW_FILLED
           : order->traded_lots     ? TW_PART_FILLED
           : order->is_accepted     ? TW_QUEUED
                                    : TW_SENT;
}

/*
 * CTP cannot show that an order will never arrive: a front may hold one for a while, and a query may lag. So about an
 * order that the broker has not shown there is nothing to say, unless this process had it and kept it back.
 */
static void take_query(ctp_session *self, ctp_seat *seat, ctp_book_order *order, const tw_venue_request *request)
{
    ctp_session_follow(self, order, request->order_id);
    ctp_seat_tell(seat, order);
    bool is_about_cancel = request->id != request->order_id;
    if (order->sending != SENDING_WAITS && order->sending != SENDING_NEVER &&
        (is_about_cancel || !order->is_accepted || order->lots_in_trades < order->traded_lots) && !order->is_rejected) {
        seat->must_refresh = true;
        pthread_cond_broadcast(&self->desk->changed);
    }
    tw_venue_report answer = {.id = request->id,
                              .order_id = request->order_id,
                              .lots = MAX(order->traded_lots, order->lots_in_trades),
                              .kind = TW_VENUE_ARRIVED};
    if (is_about_cancel && order->cancelling != CANCEL_WAITS) {
        order->cancel_id = request->id;
        order->cancelling = CANCEL_LEFT;
        ctp_seat_refuse_cancel(seat, order,
                               order->is_seen ? "the broker has not answered" : "the broker has not shown the order");
    } else if (!is_about_cancel && ((order->is_seen && seat->state == SEAT_READY) || order->sending == SENDING_NEVER)) {
        ctp_session_report(self, &answer, &(tw_venue_details){.state = state_of(order)});
    }
}

void ctp_session_request(ctp_session *self, const tw_venue_request *request)
{
    size_t place = hash_map_get_index(&self->desk->accounts, hash_text(request->account));
    if (UNLIKELY(place == HASH_ABSENT)) {
        refuse(self, request, "the account is not in the gateway's logins file");
        return;
    }
    ctp_seat *seat = &self->desk->seats[place / CTP_LOGIN_ACCOUNTS_MAX];
    uint32_t mark = ctp_mark_make(self->log.identity, request->order_id, (unsigned)(place % CTP_LOGIN_ACCOUNTS_MAX));
    ctp_book_order *order = (request->kind == TW_VENUE_NEW ? ctp_book_add : ctp_book_find)(&seat->book, request, mark);
    if (UNLIKELY(!order)) {
        refuse(self, request, "the login has had all the orders that a day may have");
        return;
    }
    /* It may still be queued for a connection that has ended. */
    if (order->sending == SENDING_WAITS && order->serial != self->serial)
        reject_unsent(seat, order, "the connection to the broker ended before it left");
    if (request->kind == TW_VENUE_NEW)
        take_order(self, seat, order, request);
    else if (request->kind == TW_VENUE_CANCEL)
        take_cancel(self, seat, order, request);
    else
        take_query(self, seat, order, request);
    ctp_seat_pump(seat);
}
