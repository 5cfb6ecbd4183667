#include "ctp/dropin/rows.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/common.h"
#include "ctp/table/words.h"

#define LEVEL(number, from)                                                                                            \
    .BidPrice##number = ctp_price_of((from).bid), .BidVolume##number = (from).bid_lots,                                \
    .AskPrice##number = ctp_price_of((from).ask), .AskVolume##number = (from).ask_lots

void ctp_tick_write(const tw_tick *tick, const char *exchange, struct ctp_depth_market_data *out)
{
    *out = (struct ctp_depth_market_data){.LastPrice = ctp_price_of(tick->last),
                                          .PreSettlementPrice = ctp_price_of(tick->pre_settle),
                                          .PreClosePrice = DBL_MAX,
                                          .OpenPrice = ctp_price_of(tick->open),
                                          .HighestPrice = ctp_price_of(tick->high),
                                          .LowestPrice = ctp_price_of(tick->low),
                                          .Volume = (int)MIN(tick->volume, INT32_MAX),
                                          .Turnover = ctp_money_of(tick->turnover),
                                          .OpenInterest = (double)tick->open_interest,
                                          .ClosePrice = DBL_MAX,
                                          .SettlementPrice = ctp_price_of(tick->settle),
                                          .UpperLimitPrice = ctp_price_of(tick->upper_limit),
                                          .LowerLimitPrice = ctp_price_of(tick->lower_limit),
                                          .CurrDelta = DBL_MAX,
                                          .UpdateMillisec = (int)(tick->time_ns / NS_PER_MS % 1000),
                                          LEVEL(1, *tick),
                                          LEVEL(2, tick->deeper[0]),
                                          LEVEL(3, tick->deeper[1]),
                                          LEVEL(4, tick->deeper[2]),
                                          LEVEL(5, tick->deeper[3])};
    out->AveragePrice = tick->volume ? out->Turnover / (double)tick->volume : 0;
    ctp_day_write(tick->trading_day, out->TradingDay);
    ctp_time_write(tick->time_ns, out->ActionDay, out->UpdateTime);
    CTP_PUT(out->ExchangeID, exchange);
    CTP_PUT(out->InstrumentID, tick->symbol);
    CTP_PUT(out->ExchangeInstID, tick->symbol);
}

/* A symbol ends with the month, and before it two digits of the year, or at CZCE one. */
static void write_delivery(const char *symbol, uint32_t trading_day, struct ctp_instrument *out)
{
    const char *digits = symbol + strcspn(symbol, "0123456789");
    size_t count = strspn(digits, "0123456789");
    if (count != 3 && count != 4)
        return;
    int number = (int)strtol(digits, NULL, 10), cycle = count == 3 ? 10 : 100;
    int earliest = (trading_day ? (int)trading_day / 10000 : 2020) - cycle / 3;
    out->DeliveryMonth = number % 100;
    out->DeliveryYear = earliest + ((number / 100 - earliest) % cycle + cycle) % cycle;
}

void ctp_instrument_write(const tw_contract *contract, uint32_t trading_day, struct ctp_instrument *out)
{
    bool has_expired = contract->expire_date && contract->expire_date < trading_day;
    *out = (struct ctp_instrument){.ProductClass = CTP_FUTURES,
                                   .MaxMarketOrderVolume = contract->max_order_lots,
                                   .MinMarketOrderVolume = 1,
                                   .MaxLimitOrderVolume = contract->max_order_lots,
                                   .MinLimitOrderVolume = 1,
                                   .VolumeMultiple = contract->multiplier,
                                   .PriceTick = ctp_price_of(contract->price_tick),
                                   .InstLifePhase = has_expired ? CTP_EXPIRED : CTP_LISTED,
                                   .IsTrading = !contract->is_suspended && !has_expired,
                                   .PositionType = CTP_BOTH_SIDES,
                                   .PositionDateType = contract->splits_today ? CTP_USES_HISTORY : CTP_NO_HISTORY,
                                   .LongMarginRatio = ctp_rate_of(contract->long_margin),
                                   .ShortMarginRatio = ctp_rate_of(contract->short_margin),
                                   .MaxMarginSideAlgorithm = contract->large_side_margin ? '1' : '0'};
    write_delivery(contract->symbol, trading_day, out);
    ctp_day_write(contract->expire_date, out->ExpireDate);
    CTP_PUT(out->ExchangeID, contract->exchange);
    CTP_PUT(out->InstrumentName, contract->symbol);
    CTP_PUT(out->InstrumentID, contract->symbol);
    CTP_PUT(out->ExchangeInstID, contract->symbol);
    CTP_PUT(out->ProductID, contract->product);
}
