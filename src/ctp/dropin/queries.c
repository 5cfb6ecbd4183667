/* The requests that the library's thread answers in turn, each with any number of rows. */
#include <stdlib.h>

#include "ctp/dropin/rows.h"
#include "ctp/dropin/trader.h"

enum { ITEMS_PER_STEP = 8 };

/* Each function may give -EAGAIN, and is then called again. */
typedef struct query_kind {
    enum ctp_slot slot, answer;
    enum ctp_record asked, row;
    int (*prepare)(trader_api *self);
    /* One of these. The first gives the rows of item `index`, and returns 0 past the last and otherwise 1. */
    int (*give_item)(trader_api *self, size_t index);
    int (*give_contract)(trader_api *self, const tw_contract *contract);
} query_kind;

static void send_row(trader_api *self, bool is_last)
{
    ctp_query *query = &self->query;
    ctp_call *call = ctp_dropin_respond(&self->api, query->kind->answer, query->kind->row, NULL, query->id);
    call->is_last = is_last;
    call->has_record = query->has_row;
    call->record = query->row;
}

void ctp_query_give(trader_api *self, const void *plain)
{
    ctp_query *query = &self->query;
    if (query->has_row)
        send_row(self, false);
    query->has_row = true;
    ctp_pack(self->api.version, query->kind->row, plain, &query->row);
}

bool ctp_query_allows(const char *asked, const char *value)
{
    return !asked[0] || strcmp(asked, value) == 0;
}

int ctp_query_quote(trader_api *self, const char *symbol, tw_quote *out)
{
    int64_t count = tw_trader_fetch_quotes(self->api.trader, symbol, 0);
    *out = count > 0 ? *tw_trader_fetched_quote(self->api.trader, 0)
                     : (tw_quote){.last = TW_NO_PRICE, .pre_settle = TW_NO_PRICE};
    return (int)MIN(count, 0);
}

static int refresh(trader_api *self)
{
    if (self->query.refresh)
        return self->query.is_refreshed ? 0 : -EAGAIN;
    int64_t request = tw_trader_refresh(self->api.trader);
    self->query.refresh = (uint64_t)MAX(request, 0);
    return request < 0 ? (int)request : -EAGAIN;
}

/* The link's handshake proves the account's secret, and Tickwire knows no programs by name. */
static int give_authentication(trader_api *self, size_t index)
{
    const struct ctp_req_authenticate *asked = &self->query.asked.authenticate;
    struct ctp_rsp_authenticate row = {.AppType = '1'};
    CTP_PUT(row.BrokerID, asked->BrokerID);
    CTP_PUT(row.UserID, asked->UserID);
    CTP_PUT(row.UserProductInfo, asked->UserProductInfo);
    CTP_PUT(row.AppID, asked->AppID);
    ctp_query_give(self, &row);
    return (int)index;
}

/* Clients compare the date with the trading day, which at night is tomorrow. */
static int confirm(trader_api *self)
{
    CTP_ADDRESS(self, self->confirmed);
    ctp_time_write(tw_trader_now(self->api.trader), self->confirmed.ConfirmDate, self->confirmed.ConfirmTime);
    if (self->trading_day)
        ctp_day_write(self->trading_day, self->confirmed.ConfirmDate);
    self->confirmed_day = self->trading_day;
    return 0;
}

static int give_confirmation(trader_api *self, size_t index)
{
    if (self->confirmed.InvestorID[0] && self->confirmed_day == self->trading_day)
        ctp_query_give(self, &self->confirmed);
    return (int)index;
}

static int give_funds(trader_api *self, size_t index)
{
    const tw_funds *funds = tw_trader_funds(self->api.trader);
    int64_t before = tw_trader_status(self->api.trader)->previous_balance;
    int64_t paid_in = funds->balance - before - funds->closed_profit - funds->open_profit + funds->fees;
    struct ctp_trading_account row = {.PreBalance = ctp_money_of(before),
                                      .Deposit = ctp_money_of(MAX(paid_in, 0)),
                                      .Withdraw = ctp_money_of(MAX(-paid_in, 0)),
                                      .FrozenMargin = ctp_money_of(funds->frozen),
                                      .CurrMargin = ctp_money_of(funds->margin),
                                      .Commission = ctp_money_of(funds->fees),
                                      .CloseProfit = ctp_money_of(funds->closed_profit),
                                      .PositionProfit = ctp_money_of(funds->open_profit),
                                      .Balance = ctp_money_of(funds->balance),
                                      .Available = ctp_money_of(funds->available),
                                      .WithdrawQuota = ctp_money_of(MAX(funds->available, 0)),
                                      .SettlementID = 1,
                                      .ExchangeMargin = ctp_money_of(funds->margin),
                                      .CurrencyID = "CNY"};
    CTP_PUT(row.BrokerID, self->api.user.BrokerID);
    CTP_PUT(row.AccountID, self->api.user.UserID);
    CTP_PUT(row.TradingDay, self->api.trading_day);
    ctp_query_give(self, &row);
    return (int)index;
}

static int give_investor(trader_api *self, size_t index)
{
    struct ctp_investor row = {.IsActive = 1};
    CTP_ADDRESS(self, row);
    CTP_PUT(row.InvestorName, self->api.user.UserID);
    ctp_query_give(self, &row);
    return (int)index;
}

static bool is_same_id(const char *asked, const char *id)
{
    char left[CTP_ID_SIZE], right[CTP_ID_SIZE];
    ctp_id_trim(left, asked);
    ctp_id_trim(right, id);
    return ctp_query_allows(left, right);
}

static bool is_between(const char *time, const char *start, const char *end)
{
    return strcmp(time, start) >= 0 && (!end[0] || strcmp(time, end) <= 0);
}

static int give_order(trader_api *self, size_t index)
{
    if (index >= self->day.order_count)
        return 0;
    const struct ctp_qry_order *asked = &self->query.asked.order;
    const day_order *order = &self->day.orders[index];
    if (!order->last.state || day_order_is_refused(order))
        return 1;
    struct ctp_order row;
    ctp_order_write(self, order, &row);
    if (ctp_query_allows(asked->InstrumentID, row.InstrumentID) &&
        ctp_query_allows(asked->ExchangeID, row.ExchangeID) && is_same_id(asked->OrderSysID, row.OrderSysID) &&
        is_between(row.InsertTime, asked->InsertTimeStart, asked->InsertTimeEnd))
        ctp_query_give(self, &row);
    return 1;
}

static int give_trade(trader_api *self, size_t index)
{
    if (index >= self->day.trade_count)
        return 0;
    const struct ctp_qry_trade *asked = &self->query.asked.trade;
    struct ctp_trade row;
    ctp_trade_write(self, &self->day.trades[index], &row);
    if (!self->day.trades[index].is_undone && ctp_query_allows(asked->InstrumentID, row.InstrumentID) &&
        ctp_query_allows(asked->ExchangeID, row.ExchangeID) && is_same_id(asked->TradeID, row.TradeID) &&
        is_between(row.TradeTime, asked->TradeTimeStart, asked->TradeTimeEnd))
        ctp_query_give(self, &row);
    return 1;
}

/* CTP takes the start of a symbol for all that start so. */
static int give_matching(trader_api *self, const tw_contract *contract, const char *symbol, const char *exchange,
                         const char *product)
{
    struct ctp_instrument row;
    ctp_instrument_write(contract, self->trading_day, &row);
    if (strncmp(contract->symbol, symbol, strlen(symbol)) == 0 && ctp_query_allows(exchange, contract->exchange) &&
        ctp_query_allows(product, contract->product))
        ctp_query_give(self, &row);
    return 0;
}

static int give_instrument(trader_api *self, const tw_contract *contract)
{
    const struct ctp_qry_instrument *asked = &self->query.asked.instrument;
    return give_matching(self, contract, asked->InstrumentID, asked->ExchangeID, asked->ProductID);
}

/* Its ClassType is 0 for all and 1 for futures. Its TradingType is 2 for those that do not trade. */
static int give_classified(trader_api *self, const tw_contract *contract)
{
    const struct ctp_qry_classified_instrument *asked = &self->query.asked.classified;
    bool is_other = asked->ClassType > '1' || asked->TradingType == (contract->is_suspended ? '1' : '2');
    return is_other ? 0 : give_matching(self, contract, asked->InstrumentID, asked->ExchangeID, asked->ProductID);
}

/* With no symbol, CTP answers for the contracts that are held. */
static bool wants_rates(const trader_api *self, const char *symbol, const tw_contract *contract)
{
    static const tw_position flat;
    return symbol[0] ? strcmp(symbol, contract->symbol) == 0
                     : memcmp(tw_trader_position(self->api.trader, contract->symbol), &flat, sizeof flat) != 0;
}

static int give_margin(trader_api *self, const tw_contract *contract)
{
    const struct ctp_qry_instrument_margin_rate *asked = &self->query.asked.margin;
    struct ctp_instrument_margin_rate row = {.InvestorRange = CTP_ONE_INVESTOR,
                                             .HedgeFlag = asked->HedgeFlag ? asked->HedgeFlag : CTP_SPECULATION,
                                             .LongMarginRatioByMoney = ctp_rate_of(contract->long_margin),
                                             .ShortMarginRatioByMoney = ctp_rate_of(contract->short_margin)};
    CTP_ADDRESS(self, row);
    CTP_PUT(row.ExchangeID, contract->exchange);
    CTP_PUT(row.InstrumentID, contract->symbol);
    if (wants_rates(self, asked->InstrumentID, contract))
        ctp_query_give(self, &row);
    return 0;
}

static int give_fees(trader_api *self, const tw_contract *contract)
{
    struct ctp_instrument_commission_rate row = {
        .InvestorRange = CTP_ONE_INVESTOR,
        .OpenRatioByMoney = ctp_rate_of(contract->open_fee_by_value),
        .OpenRatioByVolume = ctp_price_of(contract->open_fee_by_lot),
        .CloseRatioByMoney = ctp_rate_of(contract->close_fee_by_value),
        .CloseRatioByVolume = ctp_price_of(contract->close_fee_by_lot),
        .CloseTodayRatioByMoney = ctp_rate_of(contract->close_today_fee_by_value),
        .CloseTodayRatioByVolume = ctp_price_of(contract->close_today_fee_by_lot)};
    CTP_ADDRESS(self, row);
    CTP_PUT(row.ExchangeID, contract->exchange);
    CTP_PUT(row.InstrumentID, contract->symbol);
    if (wants_rates(self, self->query.asked.fee.InstrumentID, contract))
        ctp_query_give(self, &row);
    return 0;
}

static int give_exchange(trader_api *self, size_t index)
{
    static const char *const names[][2] = {{"SHFE", "上海期货交易所"},      {"INE", "上海国际能源交易中心"},
                                           {"DCE", "大连商品交易所"},       {"CZCE", "郑州商品交易所"},
                                           {"CFFEX", "中国金融期货交易所"}, {"GFEX", "广州期货交易所"}};
    if (index >= COUNT_OF(names))
        return 0;
    struct ctp_exchange row = {.ExchangeProperty = '0'};
    CTP_PUT(row.ExchangeID, names[index][0]);
    ctp_text_to_gbk(names[index][1], row.ExchangeName, sizeof row.ExchangeName);
    if (ctp_query_allows(self->query.asked.exchange.ExchangeID, row.ExchangeID))
        ctp_query_give(self, &row);
    return 1;
}

/* Contracts come in the order of their symbols, so a product's lie side by side. */
static int give_product(trader_api *self, const tw_contract *contract)
{
    const struct ctp_qry_product *asked = &self->query.asked.product;
    const tw_contract *before =
        self->query.index ? tw_trader_contract_at(self->api.trader, self->query.index - 1) : NULL;
    struct ctp_instrument like;
    ctp_instrument_write(contract, self->trading_day, &like);
    struct ctp_product row = {.ProductClass = CTP_FUTURES,
                              .VolumeMultiple = like.VolumeMultiple,
                              .PriceTick = like.PriceTick,
                              .MaxMarketOrderVolume = like.MaxMarketOrderVolume,
                              .MinMarketOrderVolume = 1,
                              .MaxLimitOrderVolume = like.MaxLimitOrderVolume,
                              .MinLimitOrderVolume = 1,
                              .PositionType = like.PositionType,
                              .PositionDateType = like.PositionDateType};
    CTP_PUT(row.ProductName, contract->product);
    CTP_PUT(row.ExchangeID, contract->exchange);
    CTP_PUT(row.ProductID, contract->product);
    if ((!before || strcmp(before->product, contract->product) != 0) && asked->ProductClass <= CTP_FUTURES &&
        ctp_query_allows(asked->ExchangeID, row.ExchangeID) && ctp_query_allows(asked->ProductID, row.ProductID))
        ctp_query_give(self, &row);
    return 0;
}

static int fetch_quotes(trader_api *self)
{
    return (int)MIN(tw_trader_fetch_quotes(self->api.trader, NULL, 0), 0);
}

/* The counter knows no book. */
static int give_quote(trader_api *self, size_t index)
{
    const struct ctp_qry_depth_market_data *asked = &self->query.asked.depth;
    const tw_quote *quote = tw_trader_fetched_quote(self->api.trader, index);
    const tw_contract *contract = quote ? tw_trader_contract(self->api.trader, quote->symbol) : NULL;
    if (!contract || !ctp_query_allows(asked->InstrumentID, contract->symbol) ||
        !ctp_query_allows(asked->ExchangeID, contract->exchange))
        return quote != NULL;
    tw_tick tick = {.time_ns = quote->time_ns,
                    .trading_day = self->trading_day,
                    .last = quote->last,
                    .upper_limit = quote->upper_limit,
                    .lower_limit = quote->lower_limit,
                    .pre_settle = quote->pre_settle};
    tick.bid = tick.ask = tick.open = tick.high = tick.low = tick.settle = TW_NO_PRICE;
    for (size_t level = 0; level < TW_DEEPER_LEVELS; level++)
        tick.deeper[level].bid = tick.deeper[level].ask = TW_NO_PRICE;
    CTP_PUT(tick.symbol, quote->symbol);
    struct ctp_depth_market_data row;
    ctp_tick_write(&tick, contract->exchange, &row);
    ctp_query_give(self, &row);
    return 1;
}

static uint32_t statement_day(const trader_api *self)
{
    const char *asked = self->query.asked.statement.TradingDay;
    return asked[0] && strcmp(asked, "0") != 0 ? ctp_day_read(asked) : tw_trader_status(self->api.trader)->settled_day;
}

/* GBK is never longer than UTF-8. */
static int fetch_statement(trader_api *self)
{
    const char *text = "";
    uint32_t day = statement_day(self);
    int64_t length = day ? tw_trader_fetch_statement(self->api.trader, day, &text, 0) : 0;
    if (length < 0 || !(self->query.text = malloc((size_t)length + 1)))
        return length < 0 ? (int)length : -ENOMEM;
    self->query.text_size = ctp_text_to_gbk(text, self->query.text, (size_t)length + 1);
    return 0;
}

static int give_statement(trader_api *self, size_t index)
{
    struct ctp_settlement_info row = {.SettlementID = 1, .SequenceNo = (int)index + 1};
    size_t first = index * (sizeof row.Content - 1);
    if (first >= self->query.text_size)
        return 0;
    CTP_ADDRESS(self, row);
    CTP_PUT(row.Content, self->query.text + first);
    ctp_day_write(statement_day(self), row.TradingDay);
    ctp_query_give(self, &row);
    return 1;
}

/* QUERY(name, the request's record, the answer's, the rest of a query_kind). Nothing is read from a QryInvestor. */
#define QUERIES(QUERY)                                                                                                 \
    QUERY(Authenticate, ReqAuthenticate, RspAuthenticate, .give_item = give_authentication)                            \
    QUERY(SettlementInfoConfirm, SettlementInfoConfirm, SettlementInfoConfirm, confirm, give_confirmation)             \
    QUERY(QrySettlementInfoConfirm, QrySettlementInfoConfirm, SettlementInfoConfirm, .give_item = give_confirmation)   \
    QUERY(QrySettlementInfo, QrySettlementInfo, SettlementInfo, fetch_statement, give_statement)                       \
    QUERY(QryTradingAccount, QryTradingAccount, TradingAccount, refresh, give_funds)                                   \
    QUERY(QryInvestor, QryExchange, Investor, .give_item = give_investor)                                              \
    QUERY(QryInvestorPosition, QryInvestorPosition, InvestorPosition, refresh, .give_contract = ctp_positions_give)    \
    QUERY(QryInvestorPositionDetail, QryInvestorPositionDetail, InvestorPositionDetail, refresh,                       \
          .give_contract = ctp_position_details_give)                                                                  \
    QUERY(QryOrder, QryOrder, Order, refresh, give_order)                                                              \
    QUERY(QryTrade, QryTrade, Trade, refresh, give_trade)                                                              \
    QUERY(QryInstrument, QryInstrument, Instrument, .give_contract = give_instrument)                                  \
    QUERY(QryClassifiedInstrument, QryClassifiedInstrument, Instrument, .give_contract = give_classified)              \
    QUERY(QryInstrumentMarginRate, QryInstrumentMarginRate, InstrumentMarginRate, .give_contract = give_margin)        \
    QUERY(QryInstrumentCommissionRate, QryInstrumentCommissionRate, InstrumentCommissionRate,                          \
          .give_contract = give_fees)                                                                                  \
    QUERY(QryExchange, QryExchange, Exchange, .give_item = give_exchange)                                              \
    QUERY(QryProduct, QryProduct, Product, .give_contract = give_product)                                              \
    QUERY(QryDepthMarketData, QryDepthMarketData, DepthMarketData, fetch_quotes, give_quote)

#define SLOT_FUNCTION(name, asked, ...)                                                                                \
    static int ask_##name(ctp_dropin *self, const void *packed, int request_id)                                        \
    {                                                                                                                  \
        return ctp_dropin_ask(self, CTP_Req##name, CTP_##asked##Field, packed, request_id);                            \
    }
QUERIES(SLOT_FUNCTION)

#define KIND(name, asked_as, row_as, ...)                                                                              \
    {.slot = CTP_Req##name, CTP_OnRsp##name, CTP_##asked_as##Field, CTP_##row_as##Field, __VA_ARGS__},
static const query_kind kinds[] = {QUERIES(KIND)};

void ctp_queries_bind(trader_api *self)
{
#define BIND(name, ...) CTP_DROPIN_BIND(&self->api, CTP_Req##name, ask_##name);
    QUERIES(BIND)
}

void ctp_query_drop(trader_api *self)
{
    if (!self->query.kind)
        return;
    free(self->query.text);
    memset(&self->query, 0, sizeof self->query);
}

/* Gives 1 while there may be more. */
static int give_some(trader_api *self)
{
    ctp_query *query = &self->query;
    const query_kind *kind = query->kind;
    TRY(query->is_ready || !kind->prepare ? 0 : kind->prepare(self));
    query->is_ready = true;
    for (int count = 0; count < ITEMS_PER_STEP; count++, query->index++) {
        const tw_contract *contract = tw_trader_contract_at(self->api.trader, query->index);
        int result = kind->give_item ? kind->give_item(self, query->index) : contract != NULL;
        if (result <= 0)
            return result;
        TRY(kind->give_item ? 0 : kind->give_contract(self, contract));
    }
    return 1;
}

bool ctp_query_step(trader_api *self, const ctp_request *request)
{
    ctp_query *query = &self->query;
    if (!query->kind) {
        for (query->kind = kinds; query->kind->slot != request->slot;)
            query->kind++;
        query->id = request->id;
        ctp_unpack(self->api.version, query->kind->asked, &request->record, &query->asked);
    }
    int result = request->slot == CTP_ReqAuthenticate ? give_authentication(self, 0)
                 : self->api.stage == STAGE_LOGGED_IN ? give_some(self)
                                                      : -ENOTCONN;
    if (result > 0 || result == -EAGAIN || result == -ENOBUFS)
        return result > 0;
    if (result == 0)
        send_row(self, true);
    else
        ctp_call_fail(ctp_dropin_respond(&self->api, query->kind->answer, query->kind->row, NULL, query->id),
                      result == -ENOTCONN ? CTP_ERROR_NOT_LOGGED_IN : CTP_ERROR_RETRY,
                      result == -ENOTCONN ? NULL : tw_last_error());
    ctp_query_drop(self);
    ctp_dropin_finish(&self->api);
    return true;
}
