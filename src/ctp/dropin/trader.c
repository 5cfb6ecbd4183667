/* CThostFtdcTraderApi: its thread's work, which is to log in, to keep the day whole, and to take requests in turn. */
#include "ctp/dropin/trader.h"

#include <stdlib.h>

#include "base/array.h"
#include "ctp/dropin/dropin.h"

static int list_add(report_list *self, const tw_report *report)
{
    TRY(array_reserve(&self->reports, &self->capacity, self->count + 1, sizeof *report));
    self->reports[self->count++] = *report;
    return 0;
}

static int merge(trader_api *self, const tw_report *report, uint64_t told)
{
    const tw_contract *contract = tw_trader_contract(self->api.trader, report->symbol);
    if (report->kind == TW_REPORT_FILL)
        TRY(hash_map_put_index(&self->reported, hash_text(report->symbol), 0));
    return ctp_day_take(&self->day, report, contract ? contract->exchange : "", told);
}

static void start_day(trader_api *self)
{
    self->trading_day = tw_trader_trading_day(self->api.trader);
    self->progress = DAY_WANTS_TRADES;
    ctp_day_write(self->trading_day, self->api.trading_day);
}

static int take_report(trader_api *self, const tw_report *report)
{
    self->polled = report->number;
    if (report->kind == TW_REPORT_CANCEL_SENT || report->kind == TW_REPORT_CANCEL_REJECTED)
        ctp_take_cancel_answer(self, report);
    if (report->kind == TW_REPORT_BUST && self->api.stage == STAGE_LOGGED_IN)
        ctp_news_tell_bust(self, report);
    return merge(self, report, 0);
}

/* What a new trader's fetched lists may repeat. */
static uint64_t told_before(trader_api *self)
{
    bool is_same_account = strcmp(self->told.account, self->api.user.UserID) == 0;
    uint64_t resumed = ctp_resume_open(self);
    if (is_same_account)
        return self->told.trading_day == self->trading_day ? self->told.number : 0;
    return self->private_topic == CTP_RESTART ? 0 : self->private_topic == CTP_RESUME ? resumed : UINT64_MAX;
}

/* The trades are fetched first, so that the list of orders has each one's order. */
static int catch_up(trader_api *self)
{
    tw_trader *trader = self->api.trader;
    bool wants_trades = self->progress == DAY_WANTS_TRADES;
    int64_t count = tw_trader_fetch_day(trader, wants_trades ? TW_DAY_TRADES : TW_DAY_ORDERS, 0);
    if (count < 0)
        return count == -EAGAIN || count == -ENOBUFS ? 0 : (int)count;
    self->progress++;
    if (wants_trades) {
        self->fetched_trades.count = 0;
        for (size_t i = 0; i < (size_t)count; i++)
            TRY(list_add(&self->fetched_trades, tw_trader_fetched(trader, i)));
        return 1;
    }
    uint64_t told = self->is_trader_new ? told_before(self) : 0;
    self->is_trader_new = false;
    for (size_t i = 0; i < (size_t)count; i++)
        TRY(merge(self, tw_trader_fetched(trader, i), told));
    ctp_day_doubt_trades(&self->day);
    for (size_t i = 0; i < self->fetched_trades.count; i++)
        TRY(merge(self, &self->fetched_trades.reports[i], told));
    for (size_t i = 0; i < self->set_aside.count; i++)
        TRY(take_report(self, &self->set_aside.reports[i]));
    self->set_aside.count = 0;
    return 1;
}

/* A client that is logged in may have had answers that no longer hold, and asks again after it has been cut off. */
static void fetch_anew(trader_api *self)
{
    self->progress = DAY_WANTS_TRADES;
    if (self->api.stage == STAGE_LOGGED_IN)
        ctp_session_cut(&self->api);
}

/* CTP's day ends with its connections, and its clients start afresh then. */
static int mind_day(trader_api *self)
{
    uint32_t today = tw_trader_trading_day(self->api.trader);
    if (today == self->trading_day)
        return 0;
    bool was_known = self->trading_day;
    start_day(self);
    if (!was_known)
        return 0;
    self->set_aside.count = 0;
    fetch_anew(self);
    return ctp_day_renew(&self->day);
}

static int poll_reports(trader_api *self)
{
    tw_trader_event event;
    int result = tw_trader_poll(self->api.trader, &event, 0);
    if (result <= 0 || !event.report)
        return result;
    TRY(mind_day(self));
    if (event.flags & TW_REPORTS_MISSED)
        fetch_anew(self);
    self->query.is_refreshed |= self->query.refresh && event.report->request == self->query.refresh;
    TRY(self->progress == DAY_WHOLE ? take_report(self, event.report) : list_add(&self->set_aside, event.report));
    return 1;
}

/* A new trader's request numbers may be those of orders that the last one lost. */
static int open_trader(trader_api *self)
{
    self->trading_day = UINT32_MAX;
    int result = ctp_session_log_in(&self->api, "names=ctp spin=0");
    if (result <= 0)
        return result < 0;
    ctp_day_free(&self->day);
    self->cancel_count = self->set_aside.count = 0;
    self->polled = 0;
    self->is_trader_new = true;
    start_day(self);
    return 1;
}

static bool is_open(const trader_api *self)
{
    return self->api.trader && self->trading_day != UINT32_MAX;
}

static int log_in(trader_api *self, const ctp_request *request)
{
    ctp_dropin *api = &self->api;
    if (!ctp_session_admit(api, request))
        return 1;
    if (!is_open(self))
        return open_trader(self);
    if (self->progress != DAY_WHOLE)
        return 0;
    int64_t number = tw_trader_refresh(api->trader);
    if (number < 0)
        return number == -EAGAIN ? 0 : (int)number;
    self->session_id = ctp_session_id((uint64_t)number);
    if (ctp_day_has_session(&self->day, self->session_id))
        return 1;
    self->last_ref = -1;
    self->statuses_due_ns = 0;
    self->next_status = 0;
    hash_map_clear(&self->statuses);
    ctp_session_welcome(api, CTP_OUR_FRONT, self->session_id);
    return 1;
}

/* A query and the markets' states would take the trader's one fetch from each other. */
static int serve(trader_api *self)
{
    ctp_dropin *api = &self->api;
    const ctp_request *request = ctp_dropin_request(api);
    bool is_in = api->stage == STAGE_LOGGED_IN;
    if (!request || !is_in)
        ctp_query_drop(self);
    if (is_in && self->progress != DAY_WHOLE)
        return 0;
    if (is_in && !self->query.kind && self->public_topic != CTP_NO_REPORTS && clock_now_ns() >= self->statuses_due_ns) {
        int result = ctp_statuses_tell(self);
        return result == -EAGAIN || result == -ENOBUFS ? 0 : result;
    }
    if (!request)
        return 0;
    if (request->slot == CTP_ReqUserLogin)
        return log_in(self, request);
    if (request->slot != CTP_ReqUserLogout)
        return ctp_query_step(self, request);
    ctp_session_log_out(api);
    return 1;
}

/* Each report is told before the next is taken, and all of them before a query's answer that counts them. */
static int try_step(trader_api *self)
{
    if (self->api.stage == STAGE_LOGGED_IN && ctp_news_tell(self))
        return 1;
    int polled = is_open(self) ? poll_reports(self) : 0;
    if (polled != 0)
        return polled;
    int fetched = is_open(self) && self->progress != DAY_WHOLE ? catch_up(self) : 0;
    return fetched != 0 ? fetched : serve(self);
}

static bool step(ctp_dropin *api)
{
    int result = try_step((trader_api *)api);
    if (result < 0) {
        fprintf(stderr, "tickwire: the session of %s has ended: %s\n", api->user.UserID, tw_last_error());
        ctp_session_close_trader(api);
        ctp_session_cut(api);
    }
    return result != 0;
}

static void note_delivered(ctp_dropin *api)
{
    trader_api *self = (trader_api *)api;
    if (api->stage != STAGE_LOGGED_IN || self->progress != DAY_WHOLE ||
        self->day.first_listed < self->day.listed_count || !self->polled)
        return;
    CTP_PUT(self->told.account, api->user.UserID);
    self->told.trading_day = self->trading_day;
    self->told.number = self->polled;
    ctp_resume_save(self);
}

static void close_trader(ctp_dropin *api)
{
    trader_api *self = (trader_api *)api;
    ctp_query_drop(self);
    ctp_resume_close(self);
    ctp_day_free(&self->day);
    hash_map_free(&self->reported);
    hash_map_free(&self->statuses);
    free(self->fetched_trades.reports);
    free(self->set_aside.reports);
    free(self->cancels);
}

static void subscribe_private(trader_api *self, int resume)
{
    pthread_mutex_lock(&self->api.lock);
    self->private_topic = (enum ctp_resume)resume;
    pthread_mutex_unlock(&self->api.lock);
}

static void subscribe_public(trader_api *self, int resume)
{
    pthread_mutex_lock(&self->api.lock);
    self->public_topic = (enum ctp_resume)resume;
    pthread_mutex_unlock(&self->api.lock);
}

/* The frequencies stay 0: nothing here is paced by the second. */
static void get_front_info(trader_api *self, void *packed)
{
    struct ctp_front_info row = {0};
    pthread_mutex_lock(&self->api.lock);
    CTP_PUT(row.FrontAddr, self->api.first_front);
    pthread_mutex_unlock(&self->api.lock);
    if (packed)
        ctp_pack(self->api.version, CTP_FrontInfoField, &row, packed);
}

/* These calls have no request id. Their callers read -1 as "the field is wrong". */
static int refuse_system_info(trader_api *self)
{
    pthread_mutex_lock(&self->api.lock);
    ctp_call_fail(ctp_dropin_complain(&self->api, 0), CTP_ERROR_UNSUPPORTED,
                  "relaying a terminal's details is not supported");
    ctp_dropin_wake(&self->api);
    pthread_mutex_unlock(&self->api.lock);
    return -1;
}

void *ctp_trader_create(enum ctp_version version, const char *flow_path)
{
    static const ctp_dropin_kind kind = {.count = CTP_TRADER_API_SLOTS,
                                         .release = CTP_Release,
                                         .init = CTP_Init,
                                         .join = CTP_Join,
                                         .get_trading_day = CTP_GetTradingDay,
                                         .register_front = CTP_RegisterFront,
                                         .register_name_server = CTP_RegisterNameServer,
                                         .register_fens = CTP_RegisterFensUserInfo,
                                         .register_spi = CTP_RegisterSpi,
                                         .log_in = CTP_ReqUserLogin,
                                         .log_out = CTP_ReqUserLogout,
                                         .on_connected = CTP_OnFrontConnected,
                                         .on_disconnected = CTP_OnFrontDisconnected,
                                         .on_login = CTP_OnRspUserLogin,
                                         .on_logout = CTP_OnRspUserLogout,
                                         .on_error = CTP_OnRspError,
                                         .size = sizeof(trader_api),
                                         .step = step,
                                         .wait = ctp_dropin_sleep,
                                         .delivered = note_delivered,
                                         .close = close_trader};
    ctp_dropin *api = ctp_dropin_create(&kind, version);
    if (!api)
        return NULL;
    trader_api *self = (trader_api *)api;
    CTP_PUT(self->flow_path, flow_path);
    ctp_news_open(self);
    ctp_queries_bind(self);
    CTP_DROPIN_BIND(api, CTP_SubscribePrivateTopic, subscribe_private);
    CTP_DROPIN_BIND(api, CTP_SubscribePublicTopic, subscribe_public);
    CTP_DROPIN_BIND(api, CTP_GetFrontInfo, get_front_info);
    CTP_DROPIN_BIND(api, CTP_ReqOrderInsert, ctp_order_insert);
    CTP_DROPIN_BIND(api, CTP_ReqOrderAction, ctp_order_cancel);
    for (enum ctp_slot slot = CTP_RegisterUserSystemInfo; slot <= CTP_SubmitWechatUserSystemInfo; slot++)
        CTP_DROPIN_BIND(api, slot, refuse_system_info);
    return self;
}
