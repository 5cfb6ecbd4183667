/* A contract's positions as CTP's rows, from the counter's sums and the day's orders and trades. */
#include "ctp/dropin/rows.h"
#include "ctp/dropin/trader.h"

/* The lots of one row. Costs and amounts are sums of price x lots. */
typedef struct {
    int32_t lots, opening, frozen, opened, closed;
    int64_t cost, opened_amount, closed_amount, fees, closed_profit;
} part;

/* One side of one contract. Where the exchange does not tell today's lots apart, only `today` has the day's sums. */
typedef struct {
    const tw_contract *contract;
    uint8_t side;
    tw_quote quote;
    int64_t margin;
    part today, older;
} held_side;

static part *part_of(held_side *self, const tw_report *order)
{
    if (order->state == 0 || (order->side == self->side) != (order->offset == TW_OPEN) ||
        strcmp(order->symbol, self->contract->symbol) != 0)
        return NULL;
    bool is_older = self->contract->splits_today && order->offset != TW_OPEN && order->offset != TW_CLOSE_TODAY;
    return is_older ? &self->older : &self->today;
}

static void add_day(held_side *self, const ctp_day *day)
{
    for (const day_order *order = day->orders; order < day->orders + day->order_count; order++) {
        part *sum = part_of(self, &order->last);
        bool opens = order->last.offset == TW_OPEN;
        if (sum && !opens)
            sum->frozen += order->last.open_lots;
        for (uint32_t at = sum ? order->first_trade : DAY_NONE; at != DAY_NONE; at = day->trades[at].next) {
            const day_trade *trade = &day->trades[at];
            if (trade->is_undone)
                continue;
            *(opens ? &sum->opened : &sum->closed) += trade->lots;
            *(opens ? &sum->opened_amount : &sum->closed_amount) += trade->price * trade->lots;
            sum->fees += trade->fee;
            sum->closed_profit += trade->closed_profit;
        }
    }
}

static held_side read_side(const trader_api *self, const tw_contract *contract, uint8_t side, const tw_quote *quote)
{
    const tw_position *lots = tw_trader_position(self->api.trader, contract->symbol);
    const tw_holding *worth = tw_trader_holding(self->api.trader, contract->symbol);
    bool is_long = side == TW_BUY;
    held_side out = {contract,
                     side,
                     *quote,
                     is_long ? worth->long_margin : worth->short_margin,
                     .today.lots = is_long ? lots->long_today : lots->short_today,
                     .older.lots = is_long ? lots->long_yesterday : lots->short_yesterday};
    int64_t cost = is_long ? worth->long_cost : worth->short_cost;
    int32_t all = out.today.lots + out.older.lots;
    out.older.cost = !out.today.lots                    ? cost
                     : quote->pre_settle != TW_NO_PRICE ? quote->pre_settle * out.older.lots
                                                        : cost / all * out.older.lots;
    out.today.cost = cost - out.older.cost;
    add_day(&out, &self->day);
    out.older.opening = MAX(all - out.today.opened + out.today.closed + out.older.closed, out.older.lots);
    return out;
}

static double worth_of(const held_side *self, int64_t amount)
{
    return ctp_price_of(amount) * self->contract->multiplier;
}

static double profit_of(const held_side *self, int32_t lots, int64_t cost)
{
    int64_t gain = self->quote.last == TW_NO_PRICE ? 0 : self->quote.last * lots - cost;
    return worth_of(self, self->side == TW_BUY ? gain : -gain);
}

static double margin_of(const held_side *self, int64_t cost)
{
    int64_t all = self->today.cost + self->older.cost;
    return all ? ctp_money_of((int64_t)(((__int128)self->margin * cost + all / 2) / all)) : 0;
}

static double price_or_zero(int64_t price)
{
    return price == TW_NO_PRICE ? 0 : ctp_price_of(price);
}

static double margin_rate(const held_side *self)
{
    return ctp_rate_of(self->side == TW_BUY ? self->contract->long_margin : self->contract->short_margin);
}

/* A client keeps a stale position until it is given a row of 0 lots, so a row that has ever been given always is. */
static int give_row(trader_api *self, const held_side *side, const part *sum, char date)
{
    char key[TW_SYMBOL_SIZE + 2] = {(char)side->side, date};
    memcpy(key + 2, side->contract->symbol, TW_SYMBOL_SIZE);
    if (!sum->lots && !sum->opening && !sum->opened && !sum->closed &&
        hash_map_get_index(&self->reported, HASH_OBJECT(key)) == HASH_ABSENT)
        return 0;
    bool is_long = side->side == TW_BUY;
    struct ctp_investor_position row = {.PosiDirection = is_long ? CTP_LONG : CTP_SHORT,
                                        .HedgeFlag = CTP_SPECULATION,
                                        .PositionDate = date,
                                        .YdPosition = sum->opening,
                                        .Position = sum->lots,
                                        .LongFrozen = is_long ? 0 : sum->frozen,
                                        .ShortFrozen = is_long ? sum->frozen : 0,
                                        .OpenVolume = sum->opened,
                                        .CloseVolume = sum->closed,
                                        .OpenAmount = worth_of(side, sum->opened_amount),
                                        .CloseAmount = worth_of(side, sum->closed_amount),
                                        .PositionCost = worth_of(side, sum->cost),
                                        .UseMargin = margin_of(side, sum->cost),
                                        .Commission = ctp_money_of(sum->fees),
                                        .CloseProfit = ctp_money_of(sum->closed_profit),
                                        .PositionProfit = profit_of(side, sum->lots, sum->cost),
                                        .PreSettlementPrice = price_or_zero(side->quote.pre_settle),
                                        .SettlementPrice = price_or_zero(side->quote.last),
                                        .SettlementID = 1,
                                        .OpenCost = worth_of(side, sum->cost),
                                        .ExchangeMargin = margin_of(side, sum->cost),
                                        .TodayPosition = date == CTP_TODAY ? side->today.lots : 0,
                                        .MarginRateByMoney = margin_rate(side)};
    CTP_ADDRESS(self, row);
    CTP_PUT(row.TradingDay, self->api.trading_day);
    CTP_PUT(row.ExchangeID, side->contract->exchange);
    CTP_PUT(row.InstrumentID, side->contract->symbol);
    ctp_query_give(self, &row);
    return hash_map_put_index(&self->reported, HASH_OBJECT(key), 0);
}

static int give_positions(trader_api *self, const held_side *side)
{
    part sum = side->today;
    if (side->contract->splits_today) {
        TRY(give_row(self, side, &side->older, CTP_HISTORY));
    } else {
        sum.lots += side->older.lots;
        sum.cost += side->older.cost;
        sum.opening = side->older.opening;
    }
    return give_row(self, side, &sum, CTP_TODAY);
}

static void give_detail(trader_api *self, const held_side *side, int32_t lots, int64_t cost, const day_trade *opening)
{
    struct ctp_trade trade = {.TradeID = ""};
    if (opening)
        ctp_trade_write(self, opening, &trade);
    struct ctp_investor_position_detail row = {.HedgeFlag = CTP_SPECULATION,
                                               .Direction = ctp_direction_of(side->side),
                                               .Volume = lots,
                                               .OpenPrice = ctp_price_of(cost) / lots,
                                               .SettlementID = 1,
                                               .TradeType = '0',
                                               .PositionProfitByDate = profit_of(side, lots, cost),
                                               .PositionProfitByTrade = profit_of(side, lots, cost),
                                               .Margin = margin_of(side, cost),
                                               .MarginRateByMoney = margin_rate(side),
                                               .LastSettlementPrice = price_or_zero(side->quote.pre_settle),
                                               .SettlementPrice = price_or_zero(side->quote.last),
                                               .CloseVolume = opening ? opening->lots - lots : 0};
    ctp_day_write(opening ? self->trading_day : tw_trader_status(self->api.trader)->settled_day, row.OpenDate);
    CTP_ADDRESS(self, row);
    CTP_PUT(row.TradeID, trade.TradeID);
    CTP_PUT(row.TradingDay, self->api.trading_day);
    CTP_PUT(row.ExchangeID, side->contract->exchange);
    CTP_PUT(row.InstrumentID, side->contract->symbol);
    ctp_query_give(self, &row);
}

/* Of today's lots the oldest are closed first, so those of the newest opens are left. Older lots make one row. */
static int give_details(trader_api *self, const held_side *side)
{
    part rest = {.lots = side->older.lots + side->today.lots, .cost = side->older.cost + side->today.cost};
    for (size_t i = self->day.trade_count; i-- > 0 && rest.lots > side->older.lots;) {
        const day_trade *trade = &self->day.trades[i];
        const tw_report *order = &self->day.orders[trade->order].last;
        if (trade->is_undone || order->offset != TW_OPEN || order->side != side->side ||
            strcmp(order->symbol, side->contract->symbol) != 0)
            continue;
        int32_t lots = MIN(trade->lots, rest.lots - side->older.lots);
        give_detail(self, side, lots, trade->price * lots, trade);
        rest.lots -= lots;
        rest.cost -= trade->price * lots;
    }
    if (rest.lots > 0)
        give_detail(self, side, rest.lots, rest.cost, NULL);
    return 0;
}

static bool matters(const trader_api *self, const tw_contract *contract)
{
    static const tw_position flat;
    return memcmp(tw_trader_position(self->api.trader, contract->symbol), &flat, sizeof flat) != 0 ||
           hash_map_get_index(&self->reported, hash_text(contract->symbol)) != HASH_ABSENT;
}

static int give_sides(trader_api *self, const tw_contract *contract, int (*give)(trader_api *, const held_side *))
{
    if (!matters(self, contract))
        return 0;
    tw_contract kept = *contract; /* The fetch may bring new terms. */
    tw_quote quote;
    TRY(ctp_query_quote(self, kept.symbol, &quote));
    for (unsigned side = TW_BUY; side <= TW_SELL; side++) {
        held_side held = read_side(self, &kept, (uint8_t)side, &quote);
        TRY(give(self, &held));
    }
    return hash_map_put_index(&self->reported, hash_text(kept.symbol), 0);
}

int ctp_positions_give(trader_api *self, const tw_contract *contract)
{
    const struct ctp_qry_investor_position *asked = &self->query.asked.position;
    bool is_asked = ctp_query_allows(asked->InstrumentID, contract->symbol) &&
                    ctp_query_allows(asked->ExchangeID, contract->exchange);
    return is_asked ? give_sides(self, contract, give_positions) : 0;
}

int ctp_position_details_give(trader_api *self, const tw_contract *contract)
{
    const struct ctp_qry_investor_position_detail *asked = &self->query.asked.detail;
    bool is_asked = ctp_query_allows(asked->InstrumentID, contract->symbol) &&
                    ctp_query_allows(asked->ExchangeID, contract->exchange);
    return is_asked ? give_sides(self, contract, give_details) : 0;
}
