/*
 * CThostFtdcMdApi. It logs in at a front only to prove the password and to learn the contracts and where the feed is.
 * From then on it reads the feed alone, so ticks go on while the core is away.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "ctp/dropin/api.h"
#include "ctp/dropin/dropin.h"
#include "ctp/dropin/rows.h"

#define POLL_NS (100 * NS_PER_MS)

typedef struct {
    char exchange[TW_NAME_SIZE]; /* empty unless the cluster listed it at the login */
    bool is_subscribed;
    tw_tick last; /* its symbol is empty before the first */
} market_symbol;

typedef struct {
    ctp_dropin api;
    bool reads_feed, knows_contracts;
    hash_map places;
    market_symbol *symbols;
    size_t symbol_count, symbol_capacity;
} market_api;

/* NULL if there is no memory. It is valid until the next call. */
static market_symbol *symbol_of(market_api *self, const char *symbol)
{
    size_t place = hash_map_get_index(&self->places, hash_text(symbol));
    if (place != HASH_ABSENT)
        return &self->symbols[place];
    if (array_reserve(&self->symbols, &self->symbol_capacity, self->symbol_count + 1, sizeof *self->symbols) < 0 ||
        hash_map_put_index(&self->places, hash_text(symbol), self->symbol_count) < 0)
        return NULL;
    return memset(&self->symbols[self->symbol_count++], 0, sizeof *self->symbols);
}

static void learn_contracts(market_api *self)
{
    const tw_contract *contract;
    for (size_t i = 0; (contract = tw_trader_contract_at(self->api.trader, i)); i++) {
        market_symbol *known = symbol_of(self, contract->symbol);
        if (known)
            memcpy(known->exchange, contract->exchange, sizeof known->exchange);
    }
    self->knows_contracts = true;
    ctp_day_write(tw_trader_trading_day(self->api.trader), self->api.trading_day);
}

/* Gives 1 once it is open, and otherwise as ctp_session_log_in. */
static int open_feed(market_api *self)
{
    ctp_dropin *api = &self->api;
    char options[CTP_OPTIONS_SIZE + TW_URL_SIZE];
    const char *given = strstr(api->options, "feed="), *wait = getenv("TICKWIRE_CTP_WAIT");
    const char *url = given ? given + strlen("feed=") : "";
    if (api->first_front[0]) {
        int result = ctp_session_log_in(api, "names=ctpmd spin=0");
        if (result <= 0)
            return result;
        learn_contracts(self);
        url = given ? url : tw_trader_status(api->trader)->feed;
    }
    int length = (int)strcspn(url, " ");
    snprintf(options, sizeof options, "feed=%.*s%s", length, url,
             wait && strcmp(wait, "spin") == 0 ? " wait=spin" : "");
    ctp_session_close_trader(api);
    int result = length ? tw_trader_open(options, &api->trader) : error_set(-ENOENT, "the cluster has no [feed]");
    if (result < 0 || tw_trader_subscribe(api->trader, NULL) < 0) {
        ctp_session_refuse(api, CTP_ERROR_LOGIN);
        return -1;
    }
    return 1;
}

static bool log_in(market_api *self, const ctp_request *request)
{
    ctp_dropin *api = &self->api;
    if (!ctp_session_admit(api, request))
        return true;
    self->reads_feed &= api->trader != NULL;
    int result = self->reads_feed ? 1 : open_feed(self);
    self->reads_feed = result > 0;
    if (result <= 0)
        return result < 0;
    for (size_t i = 0; i < self->symbol_count; i++)
        self->symbols[i].is_subscribed = false;
    ctp_session_welcome(api, 0, 0);
    return true;
}

static bool step(ctp_dropin *api)
{
    const ctp_request *request = ctp_dropin_request(api);
    if (request && request->slot == CTP_MD_ReqUserLogin)
        return log_in((market_api *)api, request);
    if (request)
        ctp_session_log_out(api);
    return request;
}

/* CTP has no way to mark a tick as stale, so such a one is kept back, unless it brings the settlement price. */
static void take_tick(market_api *self, const tw_tick *tick)
{
    ctp_dropin *api = &self->api;
    if (tick->flags & TW_TICK_STALE && tick->settle == TW_NO_PRICE)
        return;
    struct ctp_depth_market_data row;
    pthread_mutex_lock(&api->lock);
    market_symbol *known = symbol_of(self, tick->symbol);
    bool is_wanted = known && known->is_subscribed && api->stage == STAGE_LOGGED_IN;
    bool must_queue = api->waiting.count > 0;
    if (is_wanted)
        ctp_tick_write(tick, known->exchange, &row);
    if (is_wanted && must_queue)
        ctp_dropin_return(api, CTP_MD_OnRtnDepthMarketData, CTP_DepthMarketDataField, &row);
    if (known)
        known->last = *tick;
    if (tick->trading_day > ctp_day_read(api->trading_day))
        ctp_day_write(tick->trading_day, api->trading_day);
    pthread_mutex_unlock(&api->lock);
    void *spi = atomic_load(&api->spi);
    struct ctp_packed packed;
    if (is_wanted && !must_queue && spi)
        ((ctp_return_function)ctp_method(spi, api->version, CTP_MD_OnRtnDepthMarketData))(
            spi, ctp_pack(api->version, CTP_DepthMarketDataField, &row, &packed));
}

/* Other threads only ever wake the trader, so it is polled without the lock. */
static void wait_for_tick(ctp_dropin *api)
{
    market_api *self = (market_api *)api;
    if (!api->trader || !self->reads_feed) {
        ctp_dropin_sleep(api);
        return;
    }
    tw_trader_event event;
    int result = tw_trader_poll(api->trader, &event, POLL_NS);
    if (result > 0 && event.tick)
        take_tick(self, event.tick);
    if (result >= 0)
        return;
    fprintf(stderr, "tickwire: the feed has failed: %s\n", tw_last_error());
    pthread_mutex_lock(&api->lock);
    ctp_session_close_trader(api);
    ctp_session_cut(api);
    pthread_mutex_unlock(&api->lock);
}

/* A contract that is unknown is still followed, since it may be listed tomorrow. */
static void answer_symbol(market_api *self, enum ctp_slot slot, const char *symbol, bool is_last)
{
    ctp_dropin *api = &self->api;
    struct ctp_specific_instrument row = {0};
    CTP_PUT(row.InstrumentID, symbol);
    ctp_call *call = ctp_dropin_respond(api, slot, CTP_SpecificInstrumentField, &row, 0);
    call->is_last = is_last;
    bool is_for_ticks = slot == CTP_MD_OnRspSubMarketData || slot == CTP_MD_OnRspUnSubMarketData;
    market_symbol *known = is_for_ticks && api->stage == STAGE_LOGGED_IN ? symbol_of(self, row.InstrumentID) : NULL;
    if (!known) {
        ctp_call_fail(call, is_for_ticks ? CTP_ERROR_NOT_LOGGED_IN : CTP_ERROR_UNSUPPORTED,
                      is_for_ticks ? NULL : "not supported by Tickwire");
        return;
    }
    bool is_new = !known->is_subscribed;
    known->is_subscribed = slot == CTP_MD_OnRspSubMarketData;
    if (self->knows_contracts && !known->exchange[0] && !known->last.symbol[0])
        ctp_call_fail(call, CTP_ERROR_INSTRUMENT, row.InstrumentID);
    if (is_new && known->is_subscribed && known->last.symbol[0]) {
        struct ctp_depth_market_data tick;
        ctp_tick_write(&known->last, known->exchange, &tick);
        ctp_dropin_return(api, CTP_MD_OnRtnDepthMarketData, CTP_DepthMarketDataField, &tick);
    }
}

static int answer_symbols(market_api *self, enum ctp_slot slot, char *const *symbols, int count)
{
    pthread_mutex_lock(&self->api.lock);
    int result = ctp_dropin_admit(&self->api);
    for (int i = 0; result == 0 && symbols && i < count; i++)
        answer_symbol(self, slot, symbols[i] ? symbols[i] : "", i == count - 1);
    ctp_dropin_wake(&self->api);
    pthread_mutex_unlock(&self->api.lock);
    return result;
}

#define FOR_SYMBOLS(name, slot)                                                                                        \
    static int name(market_api *self, char *const *symbols, int count)                                                 \
    {                                                                                                                  \
        return answer_symbols(self, slot, symbols, count);                                                             \
    }
FOR_SYMBOLS(subscribe, CTP_MD_OnRspSubMarketData)
FOR_SYMBOLS(unsubscribe, CTP_MD_OnRspUnSubMarketData)
FOR_SYMBOLS(subscribe_quotes, CTP_MD_OnRspSubForQuoteRsp)
FOR_SYMBOLS(unsubscribe_quotes, CTP_MD_OnRspUnSubForQuoteRsp)

static void close_market(ctp_dropin *api)
{
    market_api *self = (market_api *)api;
    hash_map_free(&self->places);
    free(self->symbols);
}

void *ctp_market_create(enum ctp_version version)
{
    static const ctp_dropin_kind kind = {.count = CTP_MD_API_SLOTS,
                                         .release = CTP_MD_Release,
                                         .init = CTP_MD_Init,
                                         .join = CTP_MD_Join,
                                         .get_trading_day = CTP_MD_GetTradingDay,
                                         .register_front = CTP_MD_RegisterFront,
                                         .register_name_server = CTP_MD_RegisterNameServer,
                                         .register_fens = CTP_MD_RegisterFensUserInfo,
                                         .register_spi = CTP_MD_RegisterSpi,
                                         .log_in = CTP_MD_ReqUserLogin,
                                         .log_out = CTP_MD_ReqUserLogout,
                                         .on_connected = CTP_MD_OnFrontConnected,
                                         .on_disconnected = CTP_MD_OnFrontDisconnected,
                                         .on_login = CTP_MD_OnRspUserLogin,
                                         .on_logout = CTP_MD_OnRspUserLogout,
                                         .on_error = CTP_MD_OnRspError,
                                         .size = sizeof(market_api),
                                         .step = step,
                                         .wait = wait_for_tick,
                                         .close = close_market,
                                         .waits_in_poll = true};
    ctp_dropin *self = ctp_dropin_create(&kind, version);
    if (!self)
        return NULL;
    CTP_DROPIN_BIND(self, CTP_MD_SubscribeMarketData, subscribe);
    CTP_DROPIN_BIND(self, CTP_MD_UnSubscribeMarketData, unsubscribe);
    CTP_DROPIN_BIND(self, CTP_MD_SubscribeForQuoteRsp, subscribe_quotes);
    CTP_DROPIN_BIND(self, CTP_MD_UnSubscribeForQuoteRsp, unsubscribe_quotes);
    return self;
}
