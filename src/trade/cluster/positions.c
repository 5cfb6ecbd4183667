/* Reads the lots that accounts hold when they are first defined. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text/table.h"
#include "trade/cluster/accounts.h"
#include "trade/market/prices.h"
#include "trade/state/counter/money.h"

enum { ACCOUNT, SYMBOL, SIDE, LOTS, PRICE };

static const table_column columns[] = {
    [ACCOUNT] = {"account", "id|AccountID|InvestorID|账号|账户|资金账号", true},
    [SYMBOL] = {"symbol", "InstrumentID|合约|合约代码", true},
    [SIDE] = {"side", "direction|PosiDirection|方向|买卖", true},
    [LOTS] = {"lots", "YdPosition|position|volume|昨仓|持仓|手数", true},
    [PRICE] = {"price", "pre_settle|" PRE_SETTLE_NAMES, true},
};

static const table_unread_rules unread_rules = {.harmless = "BrokerID|exchange|ExchangeID|name|交易所|合约名称"};

static int read_side(table *rows, uint8_t *side)
{
    /* 2 and 3 are CTP's PosiDirection. */
    static const char *const words[][6] = {{"long", "buy", "多", "多头", "买", "2"},
                                           {"short", "sell", "空", "空头", "卖", "3"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (size_t j = 0; j < COUNT_OF(words[i]); j++)
            if (strcasecmp(table_text(rows, SIDE), words[i][j]) == 0) {
                *side = i == 0 ? TW_BUY : TW_SELL;
                return 0;
            }
    return table_error(rows, SIDE, "'%s' is not long or short", table_text(rows, SIDE));
}

typedef struct {
    table *rows;
    const account_list *accounts;
    const instrument_list *instruments;
    int64_t *lots_held, *prices; /* so far, for each account and each instrument */
} reading;

/* The core would refuse these only after it had opened the account, which would then go on without the position. */
static int check_fit(reading *self, const account_row *account, const instrument *contract, const record_position *row)
{
    int64_t *lots = &self->lots_held[account - self->accounts->rows];
    int64_t *price = &self->prices[contract - self->instruments->items];
    if ((*lots += row->lots) > ACCOUNT_LOTS_MAX)
        return table_error(self->rows, LOTS, "an account holds at most %d lots", ACCOUNT_LOTS_MAX);
    if (row->price <= 0 || row->price > money_highest_price(contract->multiplier, contract->price_tick))
        return table_error(self->rows, PRICE, "a position needs a previous settlement price that %s can have",
                           contract->symbol);
    if (*price && *price != row->price)
        return table_error(self->rows, PRICE, "an earlier row gives %s another previous settlement", contract->symbol);
    *price = row->price;
    return 0;
}

/* Returns 1 with a position, and 0 for a row of no lots, as exports have for those opened today. */
static int read_position(reading *self, record_position *out)
{
    table *rows = self->rows;
    const account_row *account = accounts_find(self->accounts, table_text(rows, ACCOUNT));
    const instrument *contract = instruments_find(self->instruments, table_text(rows, SYMBOL));
    if (!contract)
        contract = instruments_match(self->instruments, table_text(rows, SYMBOL));
    if (!account)
        return table_error(rows, ACCOUNT, "'%s' is not in the accounts file", table_text(rows, ACCOUNT));
    if (!contract)
        return table_error(rows, SYMBOL, "'%s' is not among the instruments", table_text(rows, SYMBOL));
    *out = (record_position){0};
    memcpy(out->account, account->record.id, sizeof out->account);
    memcpy(out->symbol, contract->symbol, sizeof out->symbol);
    int64_t lots = UNSET;
    TRY(read_side(rows, &out->side));
    TRY(table_integer(rows, LOTS, 0, ACCOUNT_LOTS_MAX, &lots));
    TRY(table_decimal(rows, PRICE, PRICE_DECIMALS, &out->price));
    if (lots <= 0)
        return lots == 0 ? 0 : table_error(rows, LOTS, "a position needs its lots");
    out->lots = (int32_t)lots;
    TRY(check_fit(self, account, contract, out));
    return 1;
}

static int read_positions(reading *self, position_list *list)
{
    TRY(table_check_unread(self->rows, &unread_rules, list->unread));
    size_t capacity = 0;
    int result;
    while ((result = table_next(self->rows)) > 0) {
        TRY(array_reserve(&list->rows, &capacity, list->count + 1, sizeof *list->rows));
        int taken = read_position(self, &list->rows[list->count]);
        TRY(taken);
        list->count += (size_t)taken;
    }
    return result;
}

int positions_load(const char *path, const account_list *accounts, const instrument_list *instruments,
                   position_list *out)
{
    *out = (position_list){0};
    reading self = {.accounts = accounts, .instruments = instruments};
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &self.rows));
    self.lots_held = calloc(accounts->count, sizeof *self.lots_held);
    self.prices = calloc(instruments->count, sizeof *self.prices);
    int result = self.lots_held && self.prices ? read_positions(&self, out) : error_set(-ENOMEM, "not enough memory");
    free(self.lots_held);
    free(self.prices);
    table_close(self.rows);
    return result;
}
