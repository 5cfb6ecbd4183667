/* The main counter's funds, positions or trades as a table. Its columns say which. */
#include <strings.h>

#include "base/number.h"
#include "trade/market/prices.h"
#include "trade/market/stamp.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"
#include "trade/tools/reconcile/theirs.h"

enum { ACCOUNT = FIGURES, DAY, WITHDRAWALS, SYMBOL, SIDE, OFFSET, LOTS, PRICE, TRADE_ID, LONG, SHORT, TODAY, SETTLE };

static const table_column columns[] = {
    [FIGURE_PREVIOUS_BALANCE] = {"previous_balance", "PreBalance|期初结存|上日结存|昨权益|期初权益", false},
    [FIGURE_DEPOSITS] = {"deposits", "Deposit|出入金|入金|入金金额", false},
    [FIGURE_CLOSED_PROFIT] = {"closed_profit", "CloseProfit|平仓盈亏", false},
    [FIGURE_FEES] = {"fees", "Commission|手续费", false},
    [FIGURE_BALANCE] = {"balance", "equity|客户权益|动态权益|期末结存|权益", false},
    [FIGURE_MARGIN] = {"margin", "CurrMargin|保证金占用|占用保证金|保证金", false},
    [ACCOUNT] = {"account", "InvestorID|AccountID|id|投资者代码|客户号|资金账号|账号|账户", false},
    [DAY] = {"trading_day", "交易日", false},
    [WITHDRAWALS] = {"withdrawals", "Withdraw|出金|出金金额", false},
    [SYMBOL] = {"symbol", "InstrumentID|合约|合约代码", false},
    [SIDE] = {"side", "Direction|PosiDirection|买/卖|买卖|方向|多空", false},
    [OFFSET] = {"offset", "OffsetFlag|开平|开/平|开平标志", false},
    [LOTS] = {"lots", "Position|Volume|手数|成交手数|成交量|持仓量|总持仓|持仓", false},
    [PRICE] = {"price", "成交价|成交价格", false},
    [TRADE_ID] = {"trade_id", "成交编号|成交序号", false},
    [LONG] = {"long", "买持|多头持仓|多仓", false},
    [SHORT] = {"short", "卖持|空头持仓|空仓", false},
    [TODAY] = {"today", "TodayPosition|今仓|今日持仓", false},
    [SETTLE] = {"settlement", SETTLE_NAMES, false},
};

typedef struct {
    const char *word;
    uint8_t value;
} spelling;

/* The digits are CTP's codes. A trade's direction has 0 and 1, and a position's 2 and 3. */
static const spelling sides[] = {
    {"buy", TW_BUY}, {"long", TW_BUY},  {"买", TW_BUY},    {"买入", TW_BUY},   {"多", TW_BUY},  {"多头", TW_BUY},
    {"0", TW_BUY},   {"2", TW_BUY},     {"sell", TW_SELL}, {"short", TW_SELL}, {"卖", TW_SELL}, {"卖出", TW_SELL},
    {"空", TW_SELL}, {"空头", TW_SELL}, {"1", TW_SELL},    {"3", TW_SELL},     {NULL, 0}};
/* clang-format off */
static const spelling offsets[] = {
    {"open", TW_OPEN}, {"开", TW_OPEN}, {"开仓", TW_OPEN}, {"0", TW_OPEN},
    {"close", TW_CLOSE}, {"平", TW_CLOSE}, {"平仓", TW_CLOSE}, {"1", TW_CLOSE},
    {"强平", TW_CLOSE}, {"强减", TW_CLOSE}, {"本地强平", TW_CLOSE}, {"2", TW_CLOSE}, {"5", TW_CLOSE}, {"6", TW_CLOSE},
    {"close_today", TW_CLOSE_TODAY}, {"平今", TW_CLOSE_TODAY}, {"3", TW_CLOSE_TODAY},
    {"close_yesterday", TW_CLOSE_YESTERDAY}, {"平昨", TW_CLOSE_YESTERDAY}, {"4", TW_CLOSE_YESTERDAY}, {NULL, 0}};
/* clang-format on */

static int read_word(table *rows, size_t column, const spelling *words, const char *expected)
{
    if (!table_has(rows, column))
        return table_missing(rows, column);
    for (; words->word; words++)
        if (strcasecmp(table_text(rows, column), words->word) == 0)
            return words->value;
    return table_error(rows, column, "'%.40s' is not %s", table_text(rows, column), expected);
}

static int require(table *rows, size_t column, int result)
{
    if (!table_has(rows, column))
        return table_missing(rows, column);
    return result == 0 ? table_error(rows, column, "it is empty") : result;
}

static int blame(const table *rows, size_t column, int result)
{
    if (result < 0)
        table_blame(rows, column);
    return result;
}

static int take_trade(pairing *self, table *rows, listed_trade trade)
{
    int side = read_word(rows, SIDE, sides, "buy or sell");
    TRY(side);
    int offset = read_word(rows, OFFSET, offsets, "open, close, close_today or close_yesterday");
    TRY(offset);
    trade.key.side = (uint32_t)side;
    trade.offset = (uint8_t)offset;
    TRY(require(rows, LOTS, table_integer(rows, LOTS, 1, INT32_MAX, &trade.lots)));
    TRY(require(rows, PRICE, table_decimal(rows, PRICE, PRICE_DECIMALS, &trade.price)));
    const char *id = table_text(rows, TRADE_ID);
    char shown[sizeof trade.id + 1];
    if (!name_pad(trade.id, sizeof trade.id, id) || strcmp(name_printable(shown, trade.id, sizeof trade.id), id) != 0)
        return table_error(rows, TRADE_ID, "a trade's id has at most %zu ASCII characters", sizeof trade.id - 1);
    return blame(rows, TRADE_ID, pairing_add_trade(self, &trade));
}

/* Today's lots, older ones and each kind of hedge may have rows of their own. */
static int take_lots(pairing *self, table *rows, const position_key *key, size_t column)
{
    int64_t lots = 0, today = NOT_GIVEN;
    int found = table_integer(rows, column, 0, INT32_MAX, &lots);
    TRY(column == LOTS ? require(rows, LOTS, found) : found);
    TRY(column == LOTS ? table_integer(rows, TODAY, 0, lots, &today) : 0);
    if (lots == 0)
        return 0;
    paired_position *held;
    TRY(pairing_position(self, key, &held));
    held->lots[THEIRS] += lots;
    held->today[THEIRS] = MIN(today, held->today[THEIRS]) == NOT_GIVEN ? NOT_GIVEN : held->today[THEIRS] + today;
    return price_read(rows, SETTLE, &held->settle[THEIRS]);
}

static int take_position(pairing *self, table *rows, position_key key)
{
    if (table_has(rows, LONG) && table_has(rows, SHORT)) {
        key.side = TW_BUY;
        TRY(take_lots(self, rows, &key, LONG));
        key.side = TW_SELL;
        return take_lots(self, rows, &key, SHORT);
    }
    int side = read_word(rows, SIDE, sides, "long or short");
    TRY(side);
    key.side = (uint32_t)side;
    return take_lots(self, rows, &key, LOTS);
}

static int read_money(table *rows, size_t column, int64_t *out)
{
    int64_t fen = 0;
    int found = table_decimal(rows, column, MONEY_DECIMALS, &fen);
    if (fen < -FIGURE_FEN_MAX || fen > FIGURE_FEN_MAX)
        return table_error(rows, column, "it is too large");
    *out = found > 0 ? fen : *out;
    return found;
}

static int take_funds(table *rows, int64_t fen[FIGURES])
{
    int64_t withdrawals = 0;
    for (size_t figure = 0; figure < FIGURES; figure++)
        TRY(read_money(rows, figure, &fen[figure]));
    TRY(read_money(rows, WITHDRAWALS, &withdrawals));
    fen[FIGURE_DEPOSITS] -= fen[FIGURE_DEPOSITS] == NOT_GIVEN ? 0 : MAX(withdrawals, -withdrawals);
    return 0;
}

int theirs_take_row(pairing *self, table *rows, books_part part, uint32_t account)
{
    if (part == PART_FUNDS)
        return take_funds(rows, self->accounts[account].fen[THEIRS]);
    listed_trade trade = {.key.account = account, .owner = THEIRS};
    TRY(require(rows, SYMBOL, !table_is_absent(rows, SYMBOL)));
    TRY(blame(rows, SYMBOL, pairing_spell(self, table_text(rows, SYMBOL), &trade.key)));
    return part == PART_TRADES ? take_trade(self, rows, trade) : take_position(self, rows, trade.key);
}

int theirs_open_rows(const char *path, const char *header, table **out)
{
    return table_open_stream(path, header, columns, COUNT_OF(columns), table_no_mapping, out);
}

static int read_rows(pairing *self, table *rows, const char *path)
{
    books_part part = !table_has(rows, SYMBOL)                               ? PART_FUNDS
                      : table_has(rows, OFFSET) || table_has(rows, TRADE_ID) ? PART_TRADES
                                                                             : PART_POSITIONS;
    if (!table_has(rows, ACCOUNT))
        return table_missing(rows, ACCOUNT);
    if (part == PART_FUNDS && !table_has(rows, FIGURE_BALANCE) && !table_has(rows, FIGURE_PREVIOUS_BALANCE))
        return error_set(-EINVAL, "%s has no column of balances, and none of contracts", path);
    self->tables[part] = part == PART_FUNDS ? NULL : path;
    stamp_habits habits = {0};
    int result;
    while ((result = table_next(rows)) > 0) {
        uint32_t day = 0;
        TRY(stamp_read_date(rows, DAY, &habits, &day));
        TRY(blame(rows, DAY, pairing_set_day(self, day)));
        int account = blame(rows, ACCOUNT, pairing_account(self, THEIRS, table_text(rows, ACCOUNT)));
        TRY(account);
        TRY(blame(rows, ACCOUNT, pairing_claim(self, (uint32_t)account, part, path)));
        TRY(theirs_take_row(self, rows, part, (uint32_t)account));
    }
    return result;
}

int theirs_read_table(pairing *self, const char *path)
{
    table *rows;
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &rows));
    int result = read_rows(self, rows, path);
    table_close(rows);
    return result;
}
