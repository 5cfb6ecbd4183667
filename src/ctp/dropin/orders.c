/* ReqOrderInsert and ReqOrderAction, which send on the caller's thread. */
#include <stdlib.h>

#include "base/array.h"
#include "ctp/dropin/trader.h"

/* The order is read where it lies, since unpacking it all would take longer than sending it. */
#define AT(field) (packed + ctp_offsets[CTP_input_order_##field][version])

static int int_at(const char *at)
{
    int value;
    memcpy(&value, at, sizeof value);
    return value;
}

typedef struct {
    uint8_t side, offset, flags;
    int32_t lots;
    int64_t price;
    uint64_t ref, tag;
    const char *ref_text;
    char made_ref[CTP_REF_SIZE];
    const char *wrong;
} order_terms;

static enum ctp_error fault(order_terms *terms, enum ctp_error id, const char *wrong)
{
    terms->wrong = wrong;
    return id;
}

static bool is_between(char code, char first, char last)
{
    return code >= first && code <= last;
}

/* strncmp is a call into another library, and a cold one. */
static bool is_same_id(const char *given, const char *known)
{
    size_t at = 0;
    while (at < CTP_REF_SIZE - 2 && given[at] && given[at] == known[at])
        at++;
    return given[at] == known[at];
}

static enum ctp_error read_kind(const char *packed, enum ctp_version version, order_terms *out)
{
    char type = *AT(OrderPriceType), time = *AT(TimeCondition), volume = *AT(VolumeCondition);
    char direction = *AT(Direction), contingency = *AT(ContingentCondition);
    if ((direction != CTP_BUY && direction != CTP_SELL) ||
        !is_between(*AT(CombOffsetFlag), CTP_OPEN, CTP_CLOSE_YESTERDAY) ||
        !is_between(*AT(CombHedgeFlag), CTP_SPECULATION, CTP_HEDGE))
        return fault(out, CTP_ERROR_FIELD, "Direction, CombOffsetFlag or CombHedgeFlag");
    if (!is_between(type, CTP_ANY_PRICE, CTP_BEST_PRICE) && type != CTP_FIVE_LEVEL_PRICE)
        return fault(out, CTP_ERROR_UNSUPPORTED, "this OrderPriceType is not supported");
    if ((time != CTP_GOOD_FOR_DAY && time != CTP_IMMEDIATE_OR_CANCEL) ||
        (contingency && contingency != CTP_IMMEDIATELY))
        return fault(out, CTP_ERROR_UNSUPPORTED, "this time or contingent condition is not supported");
    if (volume == CTP_MIN_VOLUME)
        volume = int_at(AT(MinVolume)) <= 1           ? CTP_ANY_VOLUME
                 : int_at(AT(MinVolume)) == out->lots ? CTP_WHOLE_VOLUME
                                                      : 0;
    if (volume != CTP_ANY_VOLUME && (volume != CTP_WHOLE_VOLUME || time != CTP_IMMEDIATE_OR_CANCEL))
        return fault(out, CTP_ERROR_UNSUPPORTED, "this VolumeCondition or MinVolume is not supported");
    out->side = ctp_side_read(direction);
    out->offset = ctp_offset_read(*AT(CombOffsetFlag));
    out->flags = ctp_flags_read(time, volume, *AT(CombHedgeFlag)) | (type == CTP_LIMIT_PRICE ? 0 : TW_MARKET);
    return 0;
}

static enum ctp_error read_terms(const trader_api *self, const char *packed, order_terms *out)
{
    enum ctp_version version = self->api.version;
    if (self->api.stage != STAGE_LOGGED_IN || !packed)
        return fault(out, packed ? CTP_ERROR_NOT_LOGGED_IN : CTP_ERROR_FIELD, NULL);
    out->lots = int_at(AT(VolumeTotalOriginal));
    enum ctp_error error = read_kind(packed, version, out);
    if (error)
        return error;
    double price;
    memcpy(&price, AT(LimitPrice), sizeof price);
    out->price = out->flags & TW_MARKET ? 0 : ctp_price_read(price);
    if (out->price == TW_NO_PRICE)
        return fault(out, CTP_ERROR_FIELD, "LimitPrice");
    if (*AT(InvestorID) && !is_same_id(AT(InvestorID), self->api.user.UserID))
        return fault(out, CTP_ERROR_NO_RIGHT, "InvestorID is not the account that logged in");
    out->ref_text = AT(OrderRef);
    if (!out->ref_text[0]) {
        snprintf(out->made_ref, sizeof out->made_ref, "%12llu",
                 (unsigned long long)(MAX(self->last_ref, 0) + 1) % 1000000000000);
        out->ref_text = out->made_ref;
    }
    uint64_t code;
    if (!ctp_ref_encode(out->ref_text, &out->ref, &code))
        return fault(out, CTP_ERROR_FIELD, "OrderRef takes up to 12 digits");
    if ((int64_t)out->ref <= self->last_ref)
        return fault(out, CTP_ERROR_REPEATED_REF, "OrderRef must rise");
    out->tag = ctp_tag_make(self->session_id, code, *AT(OrderPriceType), *AT(TimeCondition));
    return 0;
}

void ctp_refuse_order(trader_api *self, const struct ctp_input_order *row, int request_id, enum ctp_error id,
                      const char *detail)
{
    ctp_call_fail(ctp_dropin_respond(&self->api, CTP_OnRspOrderInsert, CTP_InputOrderField, row, request_id), id,
                  detail);
    ctp_call *again = ctp_dropin_return(&self->api, CTP_OnErrRtnOrderInsert, CTP_InputOrderField, row);
    again->form = CALL_ERROR_RETURN;
    ctp_call_fail(again, id, detail);
}

/* With no memory for it, its first report still adds it, from the tag. */
static void remember(trader_api *self, const char *packed, const order_terms *terms, uint64_t id, int request_id)
{
    struct ctp_input_order row;
    ctp_unpack(self->api.version, CTP_InputOrderField, packed, &row);
    day_order order = {
        .last.order = id,
        .identity = {CTP_OUR_FRONT, self->session_id, "", row.OrderPriceType, row.TimeCondition, row.VolumeCondition},
        .is_own = true,
        .request_id = request_id,
        .row_request_id = row.RequestID,
        .min_volume = row.MinVolume};
    CTP_PUT(order.identity.ref, terms->ref_text);
    CTP_PUT(order.memo, row.OrderMemo);
    self->last_ref = (int64_t)terms->ref;
    ctp_day_add(&self->day, &order);
}

static int result_of(int64_t request)
{
    return request >= 0 ? 0 : request == -EAGAIN ? CTP_TOO_MANY_OUTSTANDING : CTP_NO_LINK;
}

static int insert(trader_api *self, const char *packed, int request_id)
{
    enum ctp_version version = self->api.version;
    TRY(ctp_dropin_admit(&self->api));
    order_terms terms;
    enum ctp_error error = read_terms(self, packed, &terms);
    if (LIKELY(!error)) {
        int64_t id = tw_trader_order_tagged(self->api.trader, AT(InstrumentID), terms.side, terms.offset, terms.lots,
                                            terms.price, terms.flags, terms.tag);
        if (id >= 0)
            remember(self, packed, &terms, (uint64_t)id, request_id);
        if (id != -EINVAL)
            return result_of(id);
        error = fault(&terms, CTP_ERROR_INSTRUMENT, NULL);
    }
    struct ctp_input_order row;
    ctp_unpack(version, CTP_InputOrderField, packed, &row);
    ctp_refuse_order(self, &row, request_id, error, terms.wrong);
    ctp_dropin_wake(&self->api);
    return 0;
}

int ctp_order_insert(trader_api *self, const char *packed, int request_id)
{
    pthread_mutex_lock(&self->api.lock);
    int result = insert(self, packed, request_id);
    pthread_mutex_unlock(&self->api.lock);
    return result;
}

/* Only the counter's refusal answers the request. The exchange's has no OnRsp. */
static void refuse_cancel(trader_api *self, const pending_cancel *cancel, bool responds, enum ctp_error id,
                          const char *detail)
{
    const struct ctp_input_order_action *asked = &cancel->asked;
    if (responds)
        ctp_call_fail(
            ctp_dropin_respond(&self->api, CTP_OnRspOrderAction, CTP_InputOrderActionField, asked, cancel->request_id),
            id, detail);
    struct ctp_order_action row = {.OrderActionRef = asked->OrderActionRef,
                                   .RequestID = asked->RequestID,
                                   .FrontID = asked->FrontID,
                                   .SessionID = asked->SessionID,
                                   .ActionFlag = asked->ActionFlag,
                                   .OrderActionStatus = CTP_ACTION_REJECTED};
    CTP_ADDRESS(self, row);
    CTP_PUT(row.UserID, self->api.user.UserID);
    CTP_PUT(row.OrderRef, asked->OrderRef);
    CTP_PUT(row.ExchangeID, asked->ExchangeID);
    CTP_PUT(row.OrderSysID, asked->OrderSysID);
    CTP_PUT(row.InstrumentID, asked->InstrumentID);
    ctp_time_write(self->api.trader ? tw_trader_now(self->api.trader) : clock_wall_ns(), row.ActionDate,
                   row.ActionTime);
    ctp_text_to_gbk(detail ? detail : ctp_error_words(id), row.StatusMsg, sizeof row.StatusMsg);
    ctp_call *call = ctp_dropin_return(&self->api, CTP_OnErrRtnOrderAction, CTP_OrderActionField, &row);
    call->form = CALL_ERROR_RETURN;
    ctp_call_fail(call, id, detail);
}

/* As at a real counter, the exchange's id counts first. */
static const day_order *find_named(const trader_api *self, const struct ctp_input_order_action *asked)
{
    const tw_contract *contract = tw_trader_contract(self->api.trader, asked->InstrumentID);
    const char *exchange = !asked->ExchangeID[0] && contract ? contract->exchange : asked->ExchangeID;
    bool has_sys_id = asked->OrderSysID[strspn(asked->OrderSysID, " ")];
    const day_order *order = has_sys_id ? ctp_day_find_sys_id(&self->day, exchange, asked->OrderSysID) : NULL;
    return order || !asked->OrderRef[0]
               ? order
               : ctp_day_find_ref(&self->day, asked->FrontID, asked->SessionID, asked->OrderRef);
}

static int cancel(trader_api *self, pending_cancel *pending)
{
    TRY(ctp_dropin_admit(&self->api));
    bool is_in = self->api.stage == STAGE_LOGGED_IN;
    const day_order *order = is_in ? find_named(self, &pending->asked) : NULL;
    enum ctp_error error = !is_in                                    ? CTP_ERROR_NOT_LOGGED_IN
                           : pending->asked.ActionFlag != CTP_DELETE ? CTP_ERROR_ACTION_FIELD
                           : !order || day_order_is_refused(order)   ? CTP_ERROR_NO_ORDER
                           : order->last.state >= TW_FILLED          ? CTP_ERROR_ORDER_ENDED
                                                                     : 0;
    if (error) {
        refuse_cancel(self, pending, true, error, NULL);
        ctp_dropin_wake(&self->api);
        return 0;
    }
    if (array_reserve(&self->cancels, &self->cancel_room, self->cancel_count + 1, sizeof *pending) < 0)
        return CTP_TOO_MANY_OUTSTANDING;
    int64_t request = tw_trader_cancel(self->api.trader, order->last.order);
    pending->request = (uint64_t)request;
    if (request >= 0)
        self->cancels[self->cancel_count++] = *pending;
    return result_of(request);
}

int ctp_order_cancel(trader_api *self, const void *packed, int request_id)
{
    pending_cancel pending = {.request_id = request_id};
    ctp_unpack(self->api.version, CTP_InputOrderActionField, packed, &pending.asked);
    pthread_mutex_lock(&self->api.lock);
    int result = cancel(self, &pending);
    pthread_mutex_unlock(&self->api.lock);
    return result;
}

static void describe_cancel(const day_order *order, struct ctp_input_order_action *out)
{
    *out = (struct ctp_input_order_action){
        .FrontID = order->identity.front_id, .SessionID = order->identity.session_id, .ActionFlag = CTP_DELETE};
    CTP_PUT(out->OrderRef, order->identity.ref);
    CTP_PUT(out->ExchangeID, order->exchange);
    CTP_PUT(out->OrderSysID, order->sys_id);
    CTP_PUT(out->InstrumentID, order->last.symbol);
}

void ctp_take_cancel_answer(trader_api *self, const tw_report *report)
{
    pending_cancel answered = {.request = 0};
    for (size_t i = 0; i < self->cancel_count && !answered.request; i++)
        if (self->cancels[i].request == report->request) {
            answered = self->cancels[i];
            self->cancels[i] = self->cancels[--self->cancel_count];
        }
    const day_order *order = ctp_day_find(&self->day, report->order);
    bool is_exchanges = !report->rule && order;
    if (report->kind != TW_REPORT_CANCEL_REJECTED || self->api.stage != STAGE_LOGGED_IN ||
        (!answered.request && !is_exchanges))
        return;
    if (!answered.request)
        describe_cancel(order, &answered.asked);
    char detail[CTP_DETAIL_SIZE];
    enum ctp_error id = ctp_refusal_read(report, detail);
    refuse_cancel(self, &answered, answered.request, id, detail);
}
