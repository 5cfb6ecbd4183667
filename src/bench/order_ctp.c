#include "bench/order_ctp.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "ctp/dropin/dropin.h"
#include "ctp/table/words.h"

#define VERSION CTP_6_7_11

typedef enum { HEARD_NOTHING, HEARD_CONNECTED, HEARD_ANSWER, HEARD_ORDER_END, HEARD_ERROR } heard;

struct ctp_client {
    const ctp_function *methods; /* first: this is the Spi */
    ctp_function functions[CTP_SLOTS_MAX];
    rig *bed;
    void *api;
    _Atomic heard last;
    unsigned ref;
};

static void ignore(void)
{
}

static void on_connected(ctp_client *self)
{
    self->last = HEARD_CONNECTED;
}

static void on_response(ctp_client *self, const void *record, const void *packed_error)
{
    (void)record;
    struct ctp_rsp_info error;
    ctp_unpack(VERSION, CTP_RspInfoField, packed_error, &error);
    self->last = error.ErrorID ? HEARD_ERROR : HEARD_ANSWER;
}

static void on_order(ctp_client *self, const char *packed)
{
    if (packed[ctp_offsets[CTP_order_OrderStatus][VERSION]] == CTP_CANCELED)
        self->last = HEARD_ORDER_END;
}

/* The library's thread may share this one's processor. */
static int await(ctp_client *self, heard wanted)
{
    while (self->last != wanted) {
        if (self->last == HEARD_ERROR)
            return error_set(-ECHILD, "the CTP drop-in refused a request");
        TRY(rig_poll(self->bed));
        sched_yield();
    }
    return 0;
}

int ctp_client_open(rig *bed, ctp_client **out)
{
    ctp_client *self = *out = calloc(1, sizeof *self);
    char flow[PATH_MAX + 1];
    snprintf(flow, sizeof flow, "%s/", bed->folder);
    if (!self || !(self->api = ctp_trader_create(VERSION, flow)))
        return error_set(-ENOMEM, "not enough memory");
    self->bed = bed;
    self->methods = self->functions;
    for (size_t slot = 0; slot < CTP_SLOTS_MAX; slot++)
        self->functions[slot] = ignore;
    ctp_bind(self->functions, VERSION, CTP_OnFrontConnected, (ctp_function)on_connected);
    ctp_bind(self->functions, VERSION, CTP_OnRspUserLogin, (ctp_function)on_response);
    ctp_bind(self->functions, VERSION, CTP_OnRspQryTradingAccount, (ctp_function)on_response);
    ctp_bind(self->functions, VERSION, CTP_OnRspOrderInsert, (ctp_function)on_response);
    ctp_bind(self->functions, VERSION, CTP_OnRtnOrder, (ctp_function)on_order);
    ((ctp_return_function)ctp_method(self->api, VERSION, CTP_RegisterSpi))(self->api, self);
    ((ctp_return_function)ctp_method(self->api, VERSION, CTP_RegisterFront))(self->api, bed->front);
    ((void (*)(void *, int))ctp_method(self->api, VERSION, CTP_SubscribePrivateTopic))(self->api, CTP_QUICK);
    ((void (*)(void *))ctp_method(self->api, VERSION, CTP_Init))(self->api);
    TRY(await(self, HEARD_CONNECTED));

    struct ctp_req_user_login user = {.UserID = RIG_TIMED_ACCOUNT};
    struct ctp_packed packed;
    CTP_PUT(user.Password, bed->secret);
    ctp_pack(VERSION, CTP_ReqUserLoginField, &user, &packed);
    ((ctp_request_function)ctp_method(self->api, VERSION, CTP_ReqUserLogin))(self->api, &packed, 1);
    TRY(await(self, HEARD_ANSWER));
    /* As a client does. Its answer comes after all else that follows a login. */
    self->last = HEARD_NOTHING;
    ((ctp_request_function)ctp_method(self->api, VERSION, CTP_ReqQryTradingAccount))(self->api, NULL, 2);
    return await(self, HEARD_ANSWER);
}

void ctp_client_close(ctp_client *self)
{
    if (self && self->api)
        ((void (*)(void *))ctp_method(self->api, VERSION, CTP_Release))(self->api);
    free(self);
}

int ctp_client_trade(ctp_client *self)
{
    rig *bed = self->bed;
    struct ctp_input_order order = {.InvestorID = RIG_TIMED_ACCOUNT,
                                    .OrderPriceType = CTP_LIMIT_PRICE,
                                    .Direction = CTP_BUY,
                                    .CombOffsetFlag = {CTP_OPEN},
                                    .CombHedgeFlag = {CTP_SPECULATION},
                                    .LimitPrice = ctp_price_of(RIG_PRICE),
                                    .VolumeTotalOriginal = 1,
                                    .TimeCondition = CTP_IMMEDIATE_OR_CANCEL,
                                    .VolumeCondition = CTP_ANY_VOLUME,
                                    .ContingentCondition = CTP_IMMEDIATELY};
    CTP_PUT(order.InstrumentID, bed->marks[0].mark.symbol);
    snprintf(order.OrderRef, sizeof order.OrderRef, "%u", ++self->ref);
    struct ctp_packed packed;
    ctp_pack(VERSION, CTP_InputOrderField, &order, &packed);
    ctp_request_function insert = (ctp_request_function)ctp_method(self->api, VERSION, CTP_ReqOrderInsert);
    self->last = HEARD_NOTHING;
    bed->called_cycles = clock_cycles();
    if (insert(self->api, &packed, 0) != 0)
        return error_set(-ECHILD, "the CTP drop-in has no link");
    TRY(await(self, HEARD_ORDER_END));
    return rig_await_order(bed);
}
