/* Reads the lots that accounts hold when they are first defined. */
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text/table.h"
#include "trade/cluster/accounts.h"

enum { ACCOUNT, SYMBOL, SIDE, LOTS, PRICE };

static const table_column columns[] = {
    [ACCOUNT] = {"account", "id|AccountID|InvestorID|账号|账户|资金账号", true},
    [SYMBOL] = {"symbol", "InstrumentID|合约|合约代码", true},
    [SIDE] = {"side", "direction|PosiDirection|方向|买卖", true},
    [LOTS] = {"lots", "YdPosition|position|volume|昨仓|持仓|手数", true},
    [PRICE] = {"price", "pre_settle|PreSettlementPrice|昨结算|昨结算价", true},
};

static int read_side(table *rows, uint8_t *side)
{
    static const char *const words[][4] = {{"long", "buy", "多", "买"}, {"short", "sell", "空", "卖"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (size_t j = 0; j < COUNT_OF(words[i]); j++)
            if (strcasecmp(table_text(rows, SIDE), words[i][j]) == 0) {
                *side = i == 0 ? TW_BUY : TW_SELL;
                return 0;
            }
    return table_error(rows, SIDE, "'%s' is not long or short", table_text(rows, SIDE));
}

static int read_position(table *rows, const account_list *accounts, const instrument_list *instruments,
                         record_position *out)
{
    const account_row *account = accounts_find(accounts, table_text(rows, ACCOUNT));
    const instrument *contract = instruments_find(instruments, table_text(rows, SYMBOL));
    if (!account)
        return table_error(rows, ACCOUNT, "'%s' is not in the accounts file", table_text(rows, ACCOUNT));
    if (!contract)
        return table_error(rows, SYMBOL, "'%s' is not among the instruments", table_text(rows, SYMBOL));
    *out = (record_position){0};
    memcpy(out->account, account->record.id, sizeof out->account);
    memcpy(out->symbol, contract->symbol, sizeof out->symbol);
    int64_t lots = 0;
    TRY(read_side(rows, &out->side));
    TRY(table_integer(rows, LOTS, 1, INT32_MAX, &lots));
    TRY(table_decimal(rows, PRICE, PRICE_DECIMALS, &out->price));
    out->lots = (int32_t)lots;
    if (lots == 0 || out->price <= 0)
        return table_error(rows, lots ? PRICE : LOTS, "a position needs its lots and its previous settlement price");
    return 0;
}

int positions_load(const char *path, const account_list *accounts, const instrument_list *instruments,
                   position_list *out)
{
    *out = (position_list){0};
    table *rows;
    TRY(table_open(path, columns, COUNT_OF(columns), NULL, &rows));
    size_t capacity = 0;
    int result;
    while ((result = table_next(rows)) > 0 &&
           (result = array_reserve(&out->rows, &capacity, out->count + 1, sizeof *out->rows)) == 0 &&
           (result = read_position(rows, accounts, instruments, &out->rows[out->count])) == 0)
        out->count++;
    table_close(rows);
    return result;
}
