#include "ctp/upstream/line.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"

#define SILENCE_NS (20 * NS_PER_S)
#define RETRY_GAP_NS (260 * NS_PER_MS)

enum { RETRIES_MAX = 80, ERROR_QUERIES_BUSY = 154 };

const ctp_question ctp_ask_orders = {CTP_ReqQryOrder, CTP_QryOrderField, CTP_OrderField, "the query for orders"};
const ctp_question ctp_ask_trades = {CTP_ReqQryTrade, CTP_QryTradeField, CTP_TradeField, "the query for trades"};
const ctp_question ctp_ask_funds = {CTP_ReqQryTradingAccount, CTP_QryTradingAccountField, CTP_TradingAccountField,
                                    "the query for funds"};
const ctp_question ctp_ask_positions = {CTP_ReqQryInvestorPosition, CTP_QryInvestorPositionField,
                                        CTP_InvestorPositionField, "the query for positions"};
const ctp_question ctp_ask_contracts = {CTP_ReqQryInstrument, CTP_QryInstrumentField, CTP_InstrumentField,
                                        "the query for contracts"};
const ctp_question ctp_ask_margin = {CTP_ReqQryInstrumentMarginRate, CTP_QryInstrumentMarginRateField,
                                     CTP_InstrumentMarginRateField, "the query for a margin"};
const ctp_question ctp_ask_fees = {CTP_ReqQryInstrumentCommissionRate, CTP_QryInstrumentCommissionRateField,
                                   CTP_InstrumentCommissionRateField, "the query for fees"};
static const ctp_question authentication = {CTP_ReqAuthenticate, CTP_ReqAuthenticateField, CTP_RspAuthenticateField,
                                            "the app_id and auth_code"};
static const ctp_question log_in = {CTP_ReqUserLogin, CTP_ReqUserLoginField, CTP_RspUserLoginField, "the login"};
static const ctp_question confirmation = {CTP_ReqSettlementInfoConfirm, CTP_SettlementInfoConfirmField,
                                          CTP_SettlementInfoConfirmField, "the confirmation of the statement"};

void ctp_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

void ctp_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ns)
{
    struct timespec until = clock_timespec(until_ns);
    pthread_cond_timedwait(condition, lock, &until);
}

static void on_connected(ctp_line *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_connected = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

/* It is also called for each attempt that fails. */
static void on_disconnected(ctp_line *self, int reason)
{
    (void)reason;
    pthread_mutex_lock(&self->lock);
    bool is_lost = self->is_lost = self->is_connected;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (is_lost && self->on_lost)
        self->on_lost(self->context);
}

/* `question` is NULL for OnRspError, which answers any. */
static void take_response(ctp_line *self, const ctp_question *question, const void *record, const void *info,
                          int request_id, bool is_last)
{
    struct ctp_packed plain; /* No plain struct is larger than its record. */
    ctp_failure failure = ctp_api_failure(&self->api, info);
    pthread_mutex_lock(&self->lock);
    const ctp_question *awaited = self->awaited.question;
    if (awaited && (question ? question == awaited && (request_id == self->last_request || request_id == 0)
                             : failure.id && request_id == self->last_request)) {
        if (record && !failure.id && self->awaited.take && self->awaited.result == 0) {
            ctp_unpack(self->api.library->version, awaited->answered, record, &plain);
            self->awaited.result = self->awaited.take(self->awaited.context, &plain);
        }
        self->awaited.rows++;
        self->awaited.failure = failure;
        if (is_last || failure.id) {
            self->awaited.question = NULL;
            pthread_cond_broadcast(&self->changed);
        }
    }
    pthread_mutex_unlock(&self->lock);
}

#define RESPONSES(X)                                                                                                   \
    X(OnRspAuthenticate, authentication)                                                                               \
    X(OnRspUserLogin, log_in)                                                                                          \
    X(OnRspSettlementInfoConfirm, confirmation)                                                                        \
    X(OnRspQryOrder, ctp_ask_orders)                                                                                   \
    X(OnRspQryTrade, ctp_ask_trades)                                                                                   \
    X(OnRspQryTradingAccount, ctp_ask_funds)                                                                           \
    X(OnRspQryInvestorPosition, ctp_ask_positions)                                                                     \
    X(OnRspQryInstrument, ctp_ask_contracts)                                                                           \
    X(OnRspQryInstrumentMarginRate, ctp_ask_margin)                                                                    \
    X(OnRspQryInstrumentCommissionRate, ctp_ask_fees)

#define DEFINE(slot, question)                                                                                         \
    static void on_##question(ctp_line *self, const void *record, const void *info, int request_id, bool is_last)      \
    {                                                                                                                  \
        take_response(self, &(question), record, info, request_id, is_last);                                           \
    }
RESPONSES(DEFINE)

static void on_error(ctp_line *self, const void *info, int request_id, bool is_last)
{
    take_response(self, NULL, NULL, info, request_id, is_last);
}

void ctp_line_init(ctp_line *self, const ctp_library *library)
{
    *self = (ctp_line){0};
    pthread_mutex_init(&self->lock, NULL);
    ctp_condition_init(&self->changed);
    ctp_api_init(&self->api, library);
    ctp_api_hear(&self->api, CTP_OnFrontConnected, on_connected);
    ctp_api_hear(&self->api, CTP_OnFrontDisconnected, on_disconnected);
    ctp_api_hear(&self->api, CTP_OnRspError, on_error);
#define HEAR(slot, question) ctp_api_hear(&self->api, CTP_##slot, on_##question);
    RESPONSES(HEAR)
}

void ctp_line_hang_up(ctp_line *self)
{
    ctp_api_stop(&self->api);
    pthread_mutex_lock(&self->lock);
    self->is_connected = self->is_lost = false;
    pthread_mutex_unlock(&self->lock);
}

void ctp_line_destroy(ctp_line *self)
{
    ctp_line_hang_up(self);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

void ctp_line_abandon(ctp_line *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_abandoned = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

/* With the lock held. */
static int check(const ctp_line *self)
{
    if (self->is_abandoned)
        return error_set(-ECANCELED, "it is closing");
    return self->is_lost ? error_set(-ECONNRESET, "the connection to the broker's front ended") : 0;
}

int ctp_line_connect(ctp_line *self, const char *fronts, int64_t timeout_ns)
{
    if (!self->api.object)
        TRY(ctp_api_start(&self->api, fronts));
    int64_t until_ns = clock_now_ns() + timeout_ns;
    pthread_mutex_lock(&self->lock);
    while (check(self) == 0 && !self->is_connected && clock_now_ns() < until_ns)
        ctp_condition_wait(&self->changed, &self->lock, until_ns);
    int result = check(self);
    if (result == 0 && !self->is_connected)
        result = error_set(-EHOSTUNREACH, "no front answers at %s: it may be shut, or want another library", fronts);
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* With the lock held. A long answer may take any time, so long as its rows keep coming. */
static int await(ctp_line *self, const ctp_question *question)
{
    int64_t until_ns = clock_now_ns() + SILENCE_NS;
    for (unsigned rows = 0; self->awaited.question; ctp_condition_wait(&self->changed, &self->lock, until_ns)) {
        TRY(check(self));
        if (self->awaited.rows != rows)
            until_ns = clock_now_ns() + SILENCE_NS;
        else if (clock_now_ns() >= until_ns)
            return error_set(-ETIMEDOUT, "the broker did not answer %s", question->what);
        rows = self->awaited.rows;
    }
    if (self->awaited.result < 0)
        return error_set(self->awaited.result, "there is no room for the answer to %s", question->what);
    return self->awaited.failure.id
               ? error_set(-EREMOTEIO, "the broker refused %s, with %s", question->what, self->awaited.failure.text)
               : 0;
}

/* With the lock held, which the library's call goes without: it may answer from inside that. */
static int try_asking(ctp_line *self, const ctp_question *question, const void *request)
{
    TRY(check(self));
    int request_id = ++self->last_request;
    self->awaited.question = question;
    self->awaited.result = self->awaited.failure.id = 0;
    self->awaited.rows = 0;
    pthread_mutex_unlock(&self->lock);
    int code = ctp_api_request(&self->api, question->slot, question->asked, request, request_id);
    pthread_mutex_lock(&self->lock);
    if (code == CTP_TOO_MANY_OUTSTANDING || code == CTP_TOO_FAST)
        return error_set(-EBUSY, "the broker's flow control does not let %s through", question->what);
    if (code != 0 && self->awaited.question)
        return error_set(-ECONNRESET, "the broker's library did not send %s (code %d)", question->what, code);
    int result = await(self, question), id = self->awaited.failure.id;
    return result == -EREMOTEIO && (id == CTP_ERROR_RETRY || id == ERROR_QUERIES_BUSY) ? -EBUSY : result;
}

int ctp_line_ask(ctp_line *self, const ctp_question *question, const void *request, ctp_row_taker take, void *context)
{
    pthread_mutex_lock(&self->lock);
    self->awaited.take = take;
    self->awaited.context = context;
    int result = try_asking(self, question, request);
    for (int retries = 0; result == -EBUSY && retries < RETRIES_MAX; retries++) {
        self->awaited.question = NULL;
        ctp_condition_wait(&self->changed, &self->lock, clock_now_ns() + RETRY_GAP_NS);
        result = try_asking(self, question, request);
    }
    self->awaited.question = NULL;
    pthread_mutex_unlock(&self->lock);
    return result;
}

int ctp_line_log_in(ctp_line *self, const ctp_login *login, ctp_row_taker take, void *context)
{
    struct ctp_req_authenticate program = {.UserProductInfo = "Tickwire"};
    struct ctp_req_user_login user = {.UserProductInfo = "Tickwire"};
    CTP_PUT(program.BrokerID, login->broker);
    CTP_PUT(program.UserID, login->user);
    CTP_PUT(program.AppID, login->app_id);
    CTP_PUT(program.AuthCode, login->auth_code);
    CTP_PUT(user.BrokerID, login->broker);
    CTP_PUT(user.UserID, login->user);
    CTP_PUT(user.Password, login->password);
    int result = login->app_id[0] ? ctp_line_ask(self, &authentication, &program, NULL, NULL) : 0;
    if (result == 0)
        result = ctp_line_ask(self, &log_in, &user, take, context);
    explicit_bzero(&program, sizeof program);
    explicit_bzero(&user, sizeof user);
    if (result != -EREMOTEIO)
        return result;
    return ctp_refusal_passes(self->awaited.failure.id) ? -EAGAIN : -EACCES;
}

int ctp_line_confirm(ctp_line *self, const ctp_login *login)
{
    struct ctp_settlement_info_confirm request = {0};
    CTP_PUT(request.BrokerID, login->broker);
    CTP_PUT(request.InvestorID, login->investor);
    return ctp_line_ask(self, &confirmation, &request, NULL, NULL);
}
