/* What the client is told unasked: its orders and trades, and the markets' states. */
#include "ctp/dropin/trader.h"

#define STATUSES_LEAST_NS (200 * NS_PER_MS)
#define STATUSES_MOST_NS (30 * NS_PER_S) /* A replay's clock may run faster than ours. */

static const struct {
    char status;
    const char *words;
} states[] = {
    [TW_SENT] = {CTP_UNKNOWN, "报单已提交"},
    [TW_QUEUED] = {CTP_QUEUEING, "未成交"},
    [TW_PART_FILLED] = {CTP_PART_TRADED_QUEUEING, "部分成交"},
    [TW_FILLED] = {CTP_ALL_TRADED, "全部成交"},
    [TW_CANCELLED] = {CTP_CANCELED, "已撤单"},
    [TW_REJECTED] = {CTP_CANCELED, "已撤单报单被拒绝"},
};

void ctp_news_open(trader_api *self)
{
    for (size_t state = TW_SENT; state < COUNT_OF(states); state++)
        ctp_text_to_gbk(states[state].words, self->status_words[state], sizeof *self->status_words);
}

static enum ctp_error error_of(const tw_report *report, const char *rule)
{
    switch (report->reason) {
    case TW_REASON_SYMBOL:
        return strncmp(rule, "symbol:", 7) == 0 ? CTP_ERROR_INSTRUMENT : CTP_ERROR_NOT_TRADING;
    case TW_REASON_CLOSED:
        return CTP_ERROR_NOT_TRADING;
    case TW_REASON_TICK:
    case TW_REASON_PRICE_LIMIT:
    case TW_REASON_LOTS:
    case TW_REASON_INVALID:
        return CTP_ERROR_FIELD;
    case TW_REASON_FUNDS:
        return CTP_ERROR_FUNDS;
    case TW_REASON_POSITION:
        return strncmp(rule, "closable_today", 14) == 0       ? CTP_ERROR_TODAY_POSITION
               : strncmp(rule, "closable_yesterday", 18) == 0 ? CTP_ERROR_YESTERDAY_POSITION
                                                              : CTP_ERROR_POSITION;
    case TW_REASON_RATE:
        return CTP_ERROR_TOO_FREQUENT;
    case TW_REASON_NO_ORDER:
        return strncmp(rule, "no_order:", 9) == 0 ? CTP_ERROR_NO_ORDER : CTP_ERROR_ORDER_ENDED;
    case TW_REASON_VENUE:
        return CTP_ERROR_EXCHANGE;
    default:
        return strncmp(rule, "close_only:", 11) == 0 ? CTP_ERROR_CLOSE_ONLY : CTP_ERROR_NO_RIGHT;
    }
}

/* A rule's name is public, and its number is not. */
enum ctp_error ctp_refusal_read(const tw_report *report, char detail[CTP_DETAIL_SIZE])
{
    char sentence[2 * CTP_DETAIL_SIZE];
    tw_report_explain(report, sentence, sizeof sentence);
    const char *rule = report->rule ? strstr(sentence, "rule ") : NULL;
    ctp_put(detail, rule || !report->venue_text[0] ? CTP_DETAIL_SIZE : sizeof report->venue_text,
            rule                    ? rule + strlen("rule ")
            : report->venue_text[0] ? report->venue_text
                                    : tw_reason_name(report->reason));
    return error_of(report, detail);
}

/* The fields that an order has under the same names in its request and in its reports. */
#define ECHO(self, order, out)                                                                                         \
    do {                                                                                                               \
        CTP_ADDRESS(self, *(out));                                                                                     \
        CTP_PUT((out)->UserID, (self)->api.user.UserID);                                                               \
        CTP_PUT((out)->OrderRef, (order)->identity.ref);                                                               \
        CTP_PUT((out)->InstrumentID, (order)->last.symbol);                                                            \
        CTP_PUT((out)->ExchangeID, (order)->exchange);                                                                 \
        CTP_PUT((out)->OrderMemo, (order)->memo);                                                                      \
        (out)->OrderPriceType = (order)->identity.price_type;                                                          \
        (out)->Direction = ctp_direction_of((order)->last.side);                                                       \
        (out)->CombOffsetFlag[0] = ctp_offset_of((order)->last.offset);                                                \
        (out)->CombHedgeFlag[0] = ctp_hedge_of((order)->last.flags);                                                   \
        (out)->LimitPrice = ctp_price_of((order)->last.price);                                                         \
        (out)->VolumeTotalOriginal = (order)->last.lots;                                                               \
        (out)->TimeCondition = (order)->identity.time_condition;                                                       \
        (out)->VolumeCondition = (order)->identity.volume_condition;                                                   \
        (out)->MinVolume = (order)->is_own ? (order)->min_volume : 1;                                                  \
        (out)->ContingentCondition = CTP_IMMEDIATELY;                                                                  \
        (out)->ForceCloseReason = CTP_NOT_FORCED;                                                                      \
        (out)->RequestID = (order)->row_request_id;                                                                    \
    } while (0)

static void write_local_id(const day_order *order, char out[CTP_REF_SIZE])
{
    snprintf(out, CTP_REF_SIZE, "%2u%010u", (unsigned)(order->last.order >> 56) % 100, (uint32_t)order->last.order);
}

/* After a cancel, the lots that may still fill have traded, and their fills are on their way. */
void ctp_order_write(const trader_api *self, const day_order *order, struct ctp_order *out)
{
    const tw_report *last = &order->last;
    size_t state = last->state % COUNT_OF(states);
    int32_t traded = last->filled_lots + (state == TW_CANCELLED ? last->open_lots : 0);
    *out = (struct ctp_order){.OrderSubmitStatus = state == TW_REJECTED   ? CTP_INSERT_REJECTED
                                                   : order->is_cancelling ? CTP_CANCEL_SUBMITTED
                                                   : state == TW_SENT     ? CTP_INSERT_SUBMITTED
                                                                          : CTP_ACCEPTED,
                              .SettlementID = 1,
                              .OrderSource = '0',
                              .OrderStatus = states[state].status,
                              .OrderType = '0',
                              .VolumeTraded = traded,
                              .VolumeTotal = last->lots - traded,
                              .SequenceNo = (int)(last->number % INT32_MAX),
                              .FrontID = order->identity.front_id,
                              .SessionID = order->identity.session_id,
                              .BrokerOrderSeq = (int)(order - self->day.orders) + 1};
    ECHO(self, order, out);
    write_local_id(order, out->OrderLocalID);
    CTP_PUT(out->OrderSysID, order->sys_id);
    CTP_PUT(out->ExchangeInstID, last->symbol);
    CTP_PUT(out->TradingDay, self->api.trading_day);
    ctp_time_write(last->time_ns, out->InsertDate, out->UpdateTime);
    if (state >= TW_CANCELLED)
        CTP_PUT(out->CancelTime, out->UpdateTime);
    ctp_time_write(order->placed_ns, out->InsertDate, out->InsertTime);
    CTP_PUT(out->StatusMsg, self->status_words[state]);
    if (state != TW_REJECTED)
        return;
    char detail[CTP_DETAIL_SIZE];
    ctp_refusal_read(last, detail);
    size_t used = strlen(out->StatusMsg);
    ctp_text_to_gbk(detail, out->StatusMsg + used, sizeof out->StatusMsg - used);
}

/* A longer id keeps its end, which is where ids differ. */
void ctp_trade_write(const trader_api *self, const day_trade *trade, struct ctp_trade *out)
{
    const day_order *order = &self->day.orders[trade->order];
    *out = (struct ctp_trade){.Direction = ctp_direction_of(order->last.side),
                              .OffsetFlag = ctp_offset_of(order->last.offset),
                              .HedgeFlag = ctp_hedge_of(order->last.flags),
                              .Price = ctp_price_of(trade->price),
                              .Volume = trade->lots,
                              .TradeType = '0',
                              .SequenceNo = (int)(trade->number % INT32_MAX),
                              .SettlementID = 1,
                              .BrokerOrderSeq = (int)trade->order + 1};
    CTP_ADDRESS(self, *out);
    CTP_PUT(out->UserID, self->api.user.UserID);
    CTP_PUT(out->OrderRef, order->identity.ref);
    CTP_PUT(out->ExchangeID, order->exchange);
    CTP_PUT(out->TradeID, trade->id + (MAX(strlen(trade->id), sizeof out->TradeID - 1) - (sizeof out->TradeID - 1)));
    CTP_PUT(out->OrderSysID, order->sys_id);
    CTP_PUT(out->TradingDay, self->api.trading_day);
    CTP_PUT(out->InstrumentID, order->last.symbol);
    CTP_PUT(out->ExchangeInstID, order->last.symbol);
    write_local_id(order, out->OrderLocalID);
    ctp_time_write(trade->time_ns, out->TradeDate, out->TradeTime);
}

/* OnRspOrderInsert does not name the session, so an earlier session's refusal comes as a report on the order. */
static bool tell_refusal(trader_api *self, const day_order *order)
{
    if (!day_order_is_refused(order))
        return false;
    if (!order->is_own || order->identity.session_id != self->session_id)
        return !order->is_own;
    struct ctp_input_order row = {0};
    char detail[CTP_DETAIL_SIZE];
    ECHO(self, order, &row);
    enum ctp_error id = ctp_refusal_read(&order->last, detail);
    ctp_refuse_order(self, &row, order->request_id, id, detail);
    return true;
}

/* A trade names its order only by OrderSysID, so the order always comes first. */
bool ctp_news_tell(trader_api *self)
{
    day_order *order = ctp_day_next_news(&self->day);
    if (!order || tell_refusal(self, order) || self->private_topic == CTP_NO_REPORTS)
        return order;
    struct ctp_order row;
    ctp_order_write(self, order, &row);
    ctp_dropin_return(&self->api, CTP_OnRtnOrder, CTP_OrderField, &row);
    for (uint32_t place = order->first_trade; place != DAY_NONE; place = self->day.trades[place].next) {
        day_trade *trade = &self->day.trades[place];
        if (!trade->is_news || trade->is_undone)
            continue;
        struct ctp_trade filled;
        ctp_trade_write(self, trade, &filled);
        ctp_dropin_return(&self->api, CTP_OnRtnTrade, CTP_TradeField, &filled);
        trade->is_news = false;
    }
    return true;
}

/* CTP cannot take a trade back. */
void ctp_news_tell_bust(trader_api *self, const tw_report *report)
{
    char detail[CTP_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "trade %.*s of %d %s is undone", TW_TRADE_ID_SIZE, report->trade_id,
             report->fill_lots, report->symbol);
    ctp_call_fail(ctp_dropin_complain(&self->api, 0), CTP_ERROR_EXCHANGE, detail);
}

/* As the exchanges do, it names products and not contracts. */
static int tell_status(trader_api *self, const tw_quote *quote, const tw_contract *contract)
{
    static const char codes[] = {[TW_PHASE_SHUT] = CTP_NO_TRADING,
                                 [TW_PHASE_AUCTION] = CTP_AUCTION,
                                 [TW_PHASE_OPEN] = CTP_CONTINUOUS,
                                 [TW_PHASE_DAY_OVER] = CTP_CLOSED};
    hash_key product = {contract->exchange, sizeof contract->exchange + sizeof contract->product};
    _Static_assert(offsetof(tw_contract, product) - offsetof(tw_contract, exchange) == TW_NAME_SIZE, "one key");
    if (hash_map_get_index(&self->statuses, product) == quote->phase)
        return 0;
    struct ctp_instrument_status row = {.InstrumentStatus = codes[quote->phase % sizeof codes], .EnterReason = '1'};
    char date[9];
    ctp_time_write(quote->time_ns, date, row.EnterTime);
    CTP_PUT(row.ExchangeID, contract->exchange);
    CTP_PUT(row.InstrumentID, contract->product);
    ctp_dropin_return(&self->api, CTP_OnRtnInstrumentStatus, CTP_InstrumentStatusField, &row);
    return hash_map_put_index(&self->statuses, product, quote->phase);
}

/* One contract a step, so that no order waits long for the lock as the markets open. */
int ctp_statuses_tell(trader_api *self)
{
    tw_trader *trader = self->api.trader;
    if (self->next_status == 0) {
        int64_t count = tw_trader_fetch_quotes(trader, NULL, 0);
        if (count < 0)
            return (int)count;
        self->statuses_last_ns = STATUSES_MOST_NS;
    }
    const tw_quote *quote = tw_trader_fetched_quote(trader, self->next_status++);
    if (!quote) {
        self->next_status = 0;
        self->statuses_due_ns = clock_now_ns() + MAX(self->statuses_last_ns, STATUSES_LEAST_NS);
        return 1;
    }
    const tw_contract *contract = tw_trader_contract(trader, quote->symbol);
    self->statuses_last_ns = MIN(self->statuses_last_ns, quote->until_ns - quote->time_ns);
    TRY(contract ? tell_status(self, quote, contract) : 0);
    return 1;
}
