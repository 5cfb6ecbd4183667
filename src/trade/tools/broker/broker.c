#include "trade/tools/broker/broker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "ctp/upstream/book.h"
#include "ctp/upstream/plugins.h"
#include "trade/tools/broker/visit.h"

_Static_assert((int)BROKER_MEMBERS_MAX == CTP_LOGIN_ACCOUNTS_MAX && (int)BROKER_ID_SIZE == CTP_ACCOUNT_SIZE,
               "a login's accounts are copied whole");

typedef struct {
    broker_books *books;
    unsigned parts;
    broker_account *account;
    bool has_funds;
} fetching;

static int64_t fen_of(double yuan)
{
    return fabs(yuan) < 1e15 ? llround(yuan * TW_MONEY_SCALE) : 0;
}

/* An account has a row for each currency. */
static int take_funds(void *context, const void *record)
{
    fetching *self = context;
    const struct ctp_trading_account *row = record;
    broker_account *out = self->account;
    if (self->has_funds || (row->CurrencyID[0] && strcmp(row->CurrencyID, "CNY") != 0))
        return 0;
    self->has_funds = true;
    out->pre_balance = fen_of(row->PreBalance);
    out->deposit = fen_of(row->Deposit);
    out->withdraw = fen_of(row->Withdraw);
    out->balance = fen_of(row->Balance);
    out->available = fen_of(row->Available);
    out->margin = fen_of(row->CurrMargin);
    out->fees = fen_of(row->Commission);
    out->closed_profit = fen_of(row->CloseProfit);
    out->open_profit = fen_of(row->PositionProfit);
    return 0;
}

static int32_t add_lots(int32_t sum, int64_t lots)
{
    return (int32_t)MIN(sum + MAX(lots, 0), INT32_MAX);
}

/* Today's lots, older ones and each kind of hedge may have rows of their own. A spread's row repeats its legs'. */
static int take_position(void *context, const void *record)
{
    fetching *self = context;
    broker_books *books = self->books;
    const struct ctp_investor_position *row = record;
    broker_position key = {.side = row->PosiDirection == CTP_SHORT ? TW_SELL : TW_BUY};
    if (!row->InstrumentID[0] || strchr(row->InstrumentID, '&') || (row->Position <= 0 && row->YdPosition <= 0))
        return 0;
    CTP_PUT(key.account, self->account->id);
    CTP_PUT(key.symbol, row->InstrumentID);
    size_t at = 0;
    while (at < books->position_count && memcmp(&books->positions[at], &key, offsetof(broker_position, side) + 1) != 0)
        at++;
    if (at == books->position_count) {
        TRY(array_reserve(&books->positions, &books->position_room, at + 1, sizeof key));
        books->positions[books->position_count++] = key;
    }
    broker_position *sum = &books->positions[at];
    sum->today = add_lots(sum->today, row->TodayPosition);
    sum->yesterday = add_lots(sum->yesterday, (int64_t)row->Position - row->TodayPosition);
    sum->opening = add_lots(sum->opening, row->YdPosition);
    int64_t pre_settle = ctp_price_read(row->PreSettlementPrice);
    sum->pre_settle = pre_settle > 0 ? pre_settle : sum->pre_settle;
    return 0;
}

static int take_trade(void *context, const void *record)
{
    fetching *self = context;
    broker_books *books = self->books;
    const struct ctp_trade *row = record;
    TRY(array_reserve(&books->trades, &books->trade_room, books->trade_count + 1, sizeof *books->trades));
    broker_trade *out = &books->trades[books->trade_count++];
    *out = (broker_trade){.side = ctp_side_read(row->Direction),
                          .offset = ctp_offset_read(row->OffsetFlag),
                          .lots = row->Volume,
                          .price = ctp_price_read(row->Price)};
    CTP_PUT(out->account, self->account->id);
    CTP_PUT(out->symbol, row->InstrumentID);
    CTP_PUT(out->exchange, row->ExchangeID);
    CTP_PUT(out->venue_order_id, row->OrderSysID);
    ctp_id_trim(out->trade_id, row->TradeID);
    return 0;
}

static int ask(const broker_visit *visit, void *context)
{
    fetching *self = context;
    broker_books *books = self->books;
    if (books->account_count > 0 && books->trading_day != visit->trading_day)
        return error_set(-EAGAIN, "its trading day is %u, and an earlier login's is %u", visit->trading_day,
                         books->trading_day);
    books->trading_day = visit->trading_day;
    TRY(array_reserve(&books->accounts, &books->account_room, books->account_count + 1, sizeof *books->accounts));
    self->account = &books->accounts[books->account_count++];
    *self->account = (broker_account){.member_count = visit->login->account_count};
    memcpy(self->account->members, visit->login->accounts, sizeof self->account->members);
    CTP_PUT(self->account->id, visit->login->accounts[0]);

    struct ctp_qry_trading_account funds = {.CurrencyID = "CNY"};
    struct ctp_qry_investor_position positions = {0};
    struct ctp_qry_trade trades = {0};
    BROKER_ADDRESS(funds, visit);
    BROKER_ADDRESS(positions, visit);
    BROKER_ADDRESS(trades, visit);
    self->has_funds = false;
    TRY(self->parts & BROKER_FUNDS ? ctp_line_ask(visit->line, &ctp_ask_funds, &funds, take_funds, self) : 0);
    if (self->parts & BROKER_FUNDS && !self->has_funds)
        return error_set(-ENODATA, "the broker shows no account in yuan for investor %s", visit->login->investor);
    TRY(self->parts & BROKER_POSITIONS ? ctp_line_ask(visit->line, &ctp_ask_positions, &positions, take_position, self)
                                       : 0);
    return self->parts & BROKER_TRADES ? ctp_line_ask(visit->line, &ctp_ask_trades, &trades, take_trade, self) : 0;
}

const venue_section *broker_venue(const cluster *layout)
{
    FOR_EACH_OF (venue_section, venue, layout)
        if (ctp_is_plugin(venue->plugin))
            return venue;
    return NULL;
}

int broker_fetch_venue(const venue_section *venue, unsigned parts, broker_books *out)
{
    return broker_visit_all(venue, ask, &(fetching){.books = out, .parts = parts});
}

void broker_books_free(broker_books *self)
{
    free(self->accounts);
    free(self->positions);
    free(self->trades);
    *self = (broker_books){0};
}
