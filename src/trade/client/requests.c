/* Orders, cancels and queries: the strategy's end of the order path. */
#include "base/cpu.h"
#include "base/error.h"
#include "base/warm_code.h"
#include "msg/link.h"
#include "trade/client/hosted.h"
#include "trade/client/state.h"

COLD static int explain_refusal(const tw_trader *trader)
{
    if (trader->failure)
        return error_set(trader->failure, "%s", trader->failure_text);
    if (!trader->logged_in || !trader->session)
        return error_set(-ENOTCONN, "log in before sending a request");
    return error_set(-EAGAIN, "%d requests have no answer yet: poll, and try again", TW_REQUESTS_IN_FLIGHT);
}

static bool may_request(const tw_trader *trader)
{
    return trader->logged_in && trader->front_count && !trader->failure &&
           trader->requests.last - trader->answered < TW_REQUESTS_IN_FLIGHT;
}

KEPT_WARM static int64_t send_request(tw_trader *trader, frame_kind kind, request_frame *request)
{
    outbox *requests = &trader->requests;
    uint64_t number = MAX(requests->last + 1, trader->least_number);
    request->head = frame_make(kind, 0, 0, number);
    size_t size = request->tag ? sizeof *request : UNTAGGED_REQUEST_SIZE;
    request->wall_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    /* If this send fails, the next poll sends the request from the outbox, or notices that the link has ended. */
    if (LIKELY(trader->attached && outbox_unsent(requests) == 0) &&
        tw_send(trader->attached->channel.link, request, size, 0) == 0)
        requests->sent += !is_rehearsal(number);
    if (is_rehearsal(number))
        return 0;
    trader->requests_made++;
    *(request_frame *)outbox_push(requests, size) = *request;
    return (int64_t)requests->last;
}

/* Orders and rehearsals share this one copy, or a rehearsal would warm the wrong instructions. */
KEPT_WARM __attribute__((noinline)) static int64_t place(tw_trader *trader, const char *symbol, int side, int offset,
                                                         int32_t lots, int64_t price, unsigned flags, uint64_t tag)
{
    uint64_t called = trace_now(trader->trace);
    if (UNLIKELY(!may_request(trader)))
        return explain_refusal(trader);
    request_frame request = {.order = {.price = price,
                                       .lots = lots,
                                       .side = (uint8_t)side,
                                       .offset = (uint8_t)offset,
                                       .flags = (uint8_t)flags},
                             .tag = tag};
    if (UNLIKELY(!symbol || !symbol_pad(symbol, request.order.symbol)))
        return error_set(-EINVAL, "an order needs a symbol of at most %d characters", TW_SYMBOL_SIZE - 1);
    if (UNLIKELY(((unsigned)side | (unsigned)offset | flags) > UINT8_MAX))
        return error_set(-EINVAL, "side %d, offset %d or flags %u is not one that trader.h has", side, offset, flags);
    int64_t order = send_request(trader, FRAME_ORDER, &request);
    if (order == 0)
        return 0;

    uint64_t key = trace_key(trader->partition, trader->account_index, (uint64_t)order);
    if (trader->tick_seen_cycles) {
        trace_add(trader->trace, TRACE_TICK_SENT, key, trader->tick_sent_cycles);
        trace_add(trader->trace, TRACE_TICK_SEEN, key, trader->tick_seen_cycles);
    }
    trace_add(trader->trace, TRACE_ORDER_CALLED, key, called);
    if (trader->replay)
        replay_note_order(trader, &request);
    return order;
}

int64_t tw_trader_order(tw_trader *trader, const char *symbol, int side, int offset, int32_t lots, int64_t price,
                        unsigned flags)
{
    return place(trader, symbol, side, offset, lots, price, flags, 0);
}

int64_t tw_trader_order_tagged(tw_trader *trader, const char *symbol, int side, int offset, int32_t lots, int64_t price,
                               unsigned flags, uint64_t tag)
{
    return place(trader, symbol, side, offset, lots, price, flags, tag);
}

/* What a real order and the tick before it touch, and a rehearsal does not. The last tick is the guess at the next. */
static void warm_memory(tw_trader *trader)
{
    link_warm(trader->feed.link, sizeof trader->tick);
    cpu_prefetch_range(trader, offsetof(tw_trader, vigil));
    cpu_prefetch_range(&trader->reports, offsetof(tw_trader, terms) - offsetof(tw_trader, reports));
    const symbol_entry *entry = symbol_find(trader, trader->tick.tick.symbol);
    if (entry)
        cpu_prefetch_range(entry, sizeof *entry);
    cpu_prefetch_range(outbox_slot(&trader->requests, trader->requests.last + 1), trader->requests.slot_size);
    if (trader->attached)
        link_warm(trader->attached->channel.link, sizeof(request_frame));
}

/* Real ticks come 500 ms apart, which is time enough for interrupts to push the order path out of the caches. */
void trader_rehearse(tw_trader *trader)
{
    if (!may_request(trader))
        return;
    trader->least_number = REHEARSAL;
    /* Through a pointer, since an inlined call would warm a copy. */
    int64_t (*volatile order)(tw_trader *, const char *, int, int, int32_t, int64_t, unsigned) = tw_trader_order;
    order(trader, trader->tick.tick.symbol, TW_BUY, TW_OPEN, 0, 0, 0);
    trader->least_number = 0;
    warm_memory(trader);
}

static int64_t take_back(tw_trader *trader, frame_kind kind, uint64_t order)
{
    if (UNLIKELY(!may_request(trader)))
        return explain_refusal(trader);
    request_frame request = {.order = {.price = 0}};
    request.cancel.order = order;
    return send_request(trader, kind, &request);
}

int64_t tw_trader_cancel(tw_trader *trader, uint64_t order)
{
    return take_back(trader, FRAME_CANCEL, order);
}

int64_t tw_trader_disarm_order(tw_trader *trader, uint64_t order)
{
    return take_back(trader, FRAME_DISARM, order);
}

static bool field_pad(const char field[TW_SYMBOL_SIZE], char out[TW_SYMBOL_SIZE])
{
    return memchr(field, 0, TW_SYMBOL_SIZE) && symbol_pad(field, out);
}

int64_t tw_trader_arm_order(tw_trader *trader, const tw_armed_order *order, uint64_t replaces)
{
    if (!may_request(trader))
        return explain_refusal(trader);
    if (!order)
        return error_set(-EINVAL, "there is no order to arm");
    const tw_condition *when = &order->when;
    outbox *requests = &trader->requests;
    arm_frame frame = {.head = frame_make(FRAME_ARM, 0, 0, requests->last + 1),
                       .arm = {.terms = {.order = {.price = order->price,
                                                   .lots = order->lots,
                                                   .side = order->side,
                                                   .offset = order->offset,
                                                   .flags = order->flags},
                                         .tag = order->tag},
                               .when = {.price = when->price,
                                        .expires_ns = when->expires_ns,
                                        .least_lots = when->least_lots,
                                        .watched = when->watched,
                                        .comparison = when->comparison},
                               .replaces = replaces}};
    if (!field_pad(order->symbol, frame.arm.terms.order.symbol) ||
        !field_pad(when->symbol[0] ? when->symbol : order->symbol, frame.arm.when.symbol))
        return error_set(-EINVAL, "an order and its condition need symbols of at most %d characters",
                         TW_SYMBOL_SIZE - 1);
    if (trader->attached && outbox_unsent(requests) == 0 &&
        tw_send(trader->attached->channel.link, &frame, sizeof frame, 0) == 0)
        requests->sent++;
    trader->requests_made++;
    *(arm_frame *)outbox_push(requests, sizeof frame) = frame;
    if (trader->replay)
        replay_note_order(trader, &(request_frame){.head = frame.head, .order = frame.arm.terms.order});
    return (int64_t)requests->last;
}

/* The outbox has room for as many again as the strategy may make. Past that, it would overwrite what must be resent. */
static uint64_t send_own(tw_trader *trader, frame_kind kind, request_frame *request)
{
    if (trader->requests.last - trader->answered < trader->requests.capacity)
        return (uint64_t)send_request(trader, kind, request);
    trader_fail(trader, error_set(-ECONNRESET, "the core has answered none of the last %llu requests: log in anew",
                                  (unsigned long long)trader->requests.capacity));
    return 0;
}

uint64_t request_funds(tw_trader *trader)
{
    return send_own(trader, FRAME_QUERY, &(request_frame){.order = {.price = 0}});
}

uint64_t request_orders(tw_trader *trader, uint64_t first_order)
{
    request_frame request = {.order = {.price = 0}};
    request.query_orders.first_order = first_order;
    return send_own(trader, FRAME_QUERY_ORDERS, &request);
}

void request_post(tw_trader *trader, frame_kind kind, uint64_t number)
{
    request_frame frame = {.head = frame_make(kind, 0, 0, number), .order = {.price = 0}};
    channel_post(&trader->attached->channel, &frame, UNTAGGED_REQUEST_SIZE);
}

int64_t tw_trader_refresh(tw_trader *trader)
{
    return may_request(trader) ? (int64_t)request_funds(trader) : explain_refusal(trader);
}
