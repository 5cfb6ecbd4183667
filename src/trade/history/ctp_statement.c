#include "trade/history/ctp_statement.h"

#include <stdlib.h>

#include "base/number.h"
#include "trade/history/lots.h"
#include "trade/state/counter/money.h"

enum { PAGE_WIDTH = 100, COLUMNS_MAX = 17, CELL_SIZE = 32 };

/* A column with decimals is a number, and lines up on the right. */
enum { TEXT = -1 };
typedef struct {
    const char *chinese, *english;
    int width, decimals;
    bool is_summed;
} column;

/* clang-format off */
#define UNIT {"投资单元", "InvestUnit", 15, TEXT, false}
#define EXCHANGE {"交易所", "Exchange", 8, TEXT, false}
#define CODE {"交易编码", "tradingcode", 11, TEXT, false}
#define PRODUCT {"品种", "Product", 18, TEXT, false}
#define INSTRUMENT {"合约", "Instrument", 16, TEXT, false}
#define SIDE {"买/卖", "B/S", 5, TEXT, false}
#define HEDGE {"投/保", "S/H", 12, TEXT, false}
#define OPEN_DATE {"开仓日期", "Open Date", 9, TEXT, false}
#define OPEN_PRICE {"开仓价", "Pos. Open Price", 15, 3, false}
#define PRE_SETTLE {"昨结算", "Prev. Sttl", 16, 3, false}
#define REALIZED {"平仓盈亏", "Realized P/L", 14, 2, true}
#define PREMIUM {"权利金收支", "Premium Received/Paid", 21, 2, true}
#define ACCOUNT {"资金账号", "AccountID", 15, TEXT, false}

static const column trade_columns[] = {
    {"成交日期", "Date", 8, TEXT, false}, UNIT, EXCHANGE, CODE, PRODUCT, INSTRUMENT, SIDE, HEDGE,
    {"成交价", "Price", 12, 3, false}, {"手数", "Lots", 8, 0, true}, {"成交额", "Turnover", 16, 2, true},
    {"开平", "O/C", 18, TEXT, false}, {"手续费", "Fee", 12, 2, true}, REALIZED, PREMIUM,
    {"成交序号", "Trans.No.", 23, TEXT, false}, ACCOUNT, {0}};
static const column closed_columns[] = {
    {"平仓日期", "Close Date", 10, TEXT, false}, UNIT, EXCHANGE, CODE, PRODUCT, INSTRUMENT, OPEN_DATE, HEDGE, SIDE,
    {"手数", "Lots", 10, 0, true}, OPEN_PRICE, PRE_SETTLE, {"成交价", "Trans. Price", 12, 3, false}, REALIZED, PREMIUM,
    ACCOUNT, {0}};
static const column detail_columns[] = {
    UNIT, EXCHANGE, CODE, PRODUCT, INSTRUMENT, OPEN_DATE, HEDGE, SIDE, {"持仓量", "Positon", 8, 0, true}, OPEN_PRICE,
    PRE_SETTLE, {"结算价", "Settlement Price", 16, 3, false}, {"浮动盈亏", "Accum. P/L", 14, 2, true},
    {"盯市盈亏", "MTM P/L", 14, 2, true}, {"保证金", "Margin", 15, 2, true},
    {"期权市值", "Market Value(Options)", 22, 2, true}, ACCOUNT, {0}};
static const column position_columns[] = {
    UNIT, CODE, PRODUCT, INSTRUMENT, {"买持", "Long Pos.", 13, 0, true}, {"买均价", "Avg Buy Price", 13, 3, false},
    {"卖持", "Short Pos.", 14, 0, true}, {"卖均价", "Avg Sell Price", 14, 3, false}, PRE_SETTLE,
    {"今结算", "Sttl Today", 12, 3, false}, {"持仓盯市盈亏", "MTM P/L", 14, 2, true},
    {"保证金占用", "Margin Occupied", 15, 2, true}, HEDGE, {"多头期权市值", "Market Value(Long)", 18, 2, true},
    {"空头期权市值", "Market Value(Short)", 19, 2, true}, ACCOUNT, {0}};
/* clang-format on */

/* A text, or a number: lots, fen, or a price in TW_PRICE_SCALE. */
typedef struct {
    const char *text;
    int64_t number;
} cell;

/* clang-format off */
#define T(words) {.text = (words)}
#define N(value) {.number = (value)}
/* clang-format on */

typedef struct {
    FILE *out;
    sql *db;
    const sheet *settled;
    const char *id;
    char day[CELL_SIZE];
    lot_list lots;
    /* The table that is being written. It begins with its first row, so that an empty one is left out. */
    const char *title;
    const column *columns;
    int64_t sums[COLUMNS_MAX];
    size_t rows;
} page;

/* As in GBK, where a Chinese character has two bytes. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (unsigned char)*text < 0x80 ? 1 : (*text & 0xc0) == 0xc0 ? 2 : 0;
    return width;
}

/* `place` is 0 for the left, 1 for the middle and 2 for the right. A bar or a control in it would break the table. */
static void put_padded(FILE *out, const char *text, int width, int place)
{
    int room = MAX(width - width_of(text), 0);
    fprintf(out, "%*s", room * place / 2, "");
    for (; *text; text++)
        fputc(*text == '|' || (unsigned char)*text < ' ' ? '?' : *text, out);
    fprintf(out, "%*s", room - room * place / 2, "");
}

static void put_centred(FILE *out, const char *text, int width)
{
    put_padded(out, text, (width + width_of(text)) / 2, 2);
    fputs("\r\n", out);
}

static void put_rule(FILE *out, int width)
{
    while (width-- > 0)
        fputc('-', out);
    fputs("\r\n", out);
}

static int table_width(const column *columns)
{
    int width = 1;
    for (; columns->chinese; columns++)
        width += columns->width + 1;
    return width;
}

static void put_heading(const page *self)
{
    fputs("\r\n", self->out);
    put_centred(self->out, self->title, table_width(self->columns));
    put_rule(self->out, table_width(self->columns));
    for (int is_english = 0; is_english < 2; is_english++) {
        for (const column *each = self->columns; each->chinese; each++) {
            fputc('|', self->out);
            put_padded(self->out, is_english ? each->english : each->chinese, each->width, 1);
        }
        fputs("|\r\n", self->out);
    }
    put_rule(self->out, table_width(self->columns));
}

static void put_cells(const page *self, const cell *cells)
{
    for (const column *each = self->columns; each->chinese; each++, cells++) {
        char number[DECIMAL_TEXT_MAX];
        if (!cells->text)
            decimal_format(number, cells->number == TW_NO_PRICE ? 0 : cells->number,
                           each->decimals == 3 ? PRICE_DECIMALS : each->decimals, each->decimals);
        fputc('|', self->out);
        put_padded(self->out, cells->text ? cells->text : number, each->width, cells->text ? 0 : 2);
    }
    fputs("|\r\n", self->out);
}

static void begin_table(page *self, const char *title, const column *columns)
{
    self->title = title;
    self->columns = columns;
    self->rows = 0;
    memset(self->sums, 0, sizeof self->sums);
}

static void add_row(page *self, const cell *cells)
{
    if (self->rows++ == 0)
        put_heading(self);
    put_cells(self, cells);
    for (size_t i = 0; self->columns[i].chinese; i++)
        self->sums[i] += self->columns[i].is_summed ? cells[i].number : 0;
}

static void end_table(const page *self)
{
    if (self->rows == 0)
        return;
    cell cells[COLUMNS_MAX] = {{0}};
    char count[CELL_SIZE];
    snprintf(count, sizeof count, "共%4zu条", self->rows);
    for (size_t i = 0; self->columns[i].chinese; i++)
        cells[i] = (cell){self->columns[i].is_summed ? NULL : i ? "" : count, self->sums[i]};
    put_rule(self->out, table_width(self->columns));
    put_cells(self, cells);
    put_rule(self->out, table_width(self->columns));
}

static void put_figure(FILE *out, const char *label, int64_t hundredths, const char *unit, bool ends_line)
{
    char number[DECIMAL_TEXT_MAX], text[CELL_SIZE];
    snprintf(text, sizeof text, "%s%s", decimal_format(number, hundredths, 2, 2), unit);
    fputs(label, out);
    put_padded(out, text, (ends_line ? 48 : 50) - width_of(label), 2);
    fputs(ends_line ? "\r\n" : "  ", out);
}

/* What the day's fees have beyond its trades' is the message fee. */
static int put_funds(const page *self)
{
    const core_account *account = &self->settled->account;
    const tw_funds *funds = &account->funds;
    int64_t commission = 0;
    TRY(sql_numbers(self->db, "SELECT sum(fee) FROM trades WHERE day = ? AND account = ? AND undone = 0",
                    SQL_VALUES(sql_int(self->settled->trading_day), sql_text(self->id)), &commission, 1));
    int64_t risk = funds->balance > 0 ? (int64_t)(((__int128)funds->margin * 20000 / funds->balance + 1) / 2) : 0;
    const struct {
        const char *label;
        int64_t value;
        const char *unit;
    } figures[] = {
        {"期初结存 Balance b/f：", account->previous_balance, ""},
        {"基础保证金 Initial Margin：", 0, ""},
        {"出 入 金 Deposit/Withdrawal：", account->deposits, ""},
        {"期末结存 Balance c/f：", funds->balance, ""},
        {"平仓盈亏 Realized P/L：", funds->closed_profit, ""},
        {"质 押 金 Pledge Amount：", 0, ""},
        {"持仓盯市盈亏 MTM P/L：", funds->open_profit, ""},
        {"客户权益 Client Equity：", funds->balance, ""},
        {"手 续 费 Commission：", commission, ""},
        {"保证金占用 Margin Occupied：", funds->margin, ""},
        {"申 报 费 Order Fee：", funds->fees - commission, ""},
        {"市值权益 Market value(equity)：", funds->balance, ""},
        {"权利金收入 Premium received：", 0, ""},
        {"可用资金 Fund Avail.：", funds->available, ""},
        {"权利金支出 Premium paid：", 0, ""},
        {"风 险 度 Risk Degree：", risk, "%"},
        {"交割盈亏 Delivery P/L：", 0, ""},
        {"应追加资金 Margin Call：", MAX(-funds->available, 0), ""},
    };
    fprintf(self->out,
            "\r\n        资金状况   资金账号：%s  币种：人民币  Account Summary AccountID：%s Currency：CNY\r\n",
            self->id, self->id);
    put_rule(self->out, PAGE_WIDTH);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        put_figure(self->out, figures[i].label, figures[i].value, figures[i].unit, i % 2);
    return 0;
}

static const char *exchange_word(const settled_contract *contract)
{
    static const char *const words[EXCHANGE_COUNT] = {
        [EXCHANGE_SHFE] = "上期所", [EXCHANGE_INE] = "能源中心", [EXCHANGE_DCE] = "大商所",
        [EXCHANGE_CZCE] = "郑商所", [EXCHANGE_CFFEX] = "中金所", [EXCHANGE_GFEX] = "广期所"};
    return words[contract->exchange];
}

static const char *side_word(int side)
{
    return side == TW_BUY ? "买" : "   卖";
}

static int64_t worth(const settled_contract *contract, int64_t price, int64_t lots)
{
    return money_profit(price * contract->multiplier * lots);
}

static int add_trade(page *self, sqlite3_stmt *row)
{
    static const char *const offsets[] = {"", [TW_OPEN] = "开", "平", "平今", "平昨"};
    char symbol[TW_SYMBOL_SIZE], trade_id[TW_TRADE_ID_SIZE];
    sql_column_field(row, 0, symbol, sizeof symbol);
    sql_column_field(row, 7, trade_id, sizeof trade_id);
    settled_contract contract;
    TRY(settled_contract_load(self->db, self->settled->trading_day, symbol, &contract));
    int64_t lots = sqlite3_column_int64(row, 3), price = sqlite3_column_int64(row, 4);
    int flags = sqlite3_column_int(row, 8);
    const char *hedge = flags & TW_HEDGE ? "套保" : flags & TW_ARBITRAGE ? "套利" : "投机";
    add_row(self, (const cell[]){T(self->day), T(self->id), T(exchange_word(&contract)), T(""), T(contract.product),
                                 T(symbol), T(side_word(sqlite3_column_int(row, 1))), T(hedge), N(price), N(lots),
                                 N(worth(&contract, price, lots)),
                                 T(offsets[(size_t)sqlite3_column_int(row, 2) % COUNT_OF(offsets)]),
                                 N(sqlite3_column_int64(row, 5)), N(sqlite3_column_int64(row, 6)), N(0), T(trade_id),
                                 T(self->id)});
    return 0;
}

static int put_trades(page *self)
{
    sqlite3_stmt *row;
    TRY(sql_start(self->db,
                  "SELECT symbol, side, offset, lots, price, fee, closed_profit, trade_id, (SELECT flags FROM orders"
                  " WHERE day = ?1 AND account = ?2 AND id = order_id) FROM trades WHERE day = ?1 AND account = ?2 AND"
                  " undone = 0 ORDER BY report",
                  SQL_VALUES(sql_int(self->settled->trading_day), sql_text(self->id)), &row));
    begin_table(self, "成交记录 Transaction Record", trade_columns);
    int result = 0;
    while (result >= 0 && (result = sql_next(row)) > 0)
        result = add_trade(self, row);
    sql_stop(row);
    end_table(self);
    return result;
}

static int64_t gain(const lot_run *run, int64_t from, int64_t to)
{
    bool is_known = from != TW_NO_PRICE && to != TW_NO_PRICE;
    return is_known ? worth(&run->contract, to - from, run->side == TW_BUY ? run->lots : -run->lots) : 0;
}

/* What the day's profit counts from. */
static int64_t marked_price(const page *self, const lot_run *run)
{
    return run->open_day == self->settled->trading_day ? run->open_price : run->contract.pre_settle;
}

static const char *day_word(char text[CELL_SIZE], uint32_t day)
{
    snprintf(text, CELL_SIZE, "%.0u", day);
    return text;
}

static void put_closed(page *self)
{
    begin_table(self, "平仓明细 Position Closed", closed_columns);
    for (const lot_run *run = self->lots.runs; run < self->lots.runs + self->lots.count; run++) {
        const settled_contract *contract = &run->contract;
        char day[CELL_SIZE];
        if (run->close_price != TW_NO_PRICE)
            add_row(self, (const cell[]){T(self->day), T(self->id), T(exchange_word(contract)), T(""),
                                         T(contract->product), T(contract->symbol), T(day_word(day, run->open_day)),
                                         T("投机"), T(side_word(TW_BUY + TW_SELL - run->side)), N(run->lots),
                                         N(run->open_price), N(contract->pre_settle), N(run->close_price),
                                         N(gain(run, marked_price(self, run), run->close_price)), N(0), T(self->id)});
    }
    end_table(self);
}

static int64_t lots_of(const sheet_position *held, int side)
{
    const tw_position *lots = &held->lots;
    return side == TW_BUY ? lots->long_today + lots->long_yesterday : lots->short_today + lots->short_yesterday;
}

/* Each run's margin is its share of its side's, rounded so that the shares add up. */
static void put_details(page *self)
{
    begin_table(self, "持仓明细 Positions Detail", detail_columns);
    int64_t before = 0;
    for (const lot_run *run = self->lots.runs; run < self->lots.runs + self->lots.count; run++) {
        const settled_contract *contract = &run->contract;
        const sheet_position *held = sheet_find(self->settled, contract->symbol);
        if (run->close_price != TW_NO_PRICE || !held)
            continue;
        __int128 margin = run->side == TW_BUY ? held->long_margin : held->short_margin;
        int64_t all = lots_of(held, run->side);
        int64_t share = (int64_t)(margin * (before + run->lots) / all - margin * before / all);
        before = (before + run->lots) % all;
        char day[CELL_SIZE];
        add_row(self, (const cell[]){T(self->id), T(exchange_word(contract)), T(""), T(contract->product),
                                     T(contract->symbol), T(day_word(day, run->open_day)), T("投机"),
                                     T(side_word(run->side)), N(run->lots), N(run->open_price), N(contract->pre_settle),
                                     N(held->last), N(gain(run, run->open_price, held->last)),
                                     N(gain(run, marked_price(self, run), held->last)), N(share), N(0), T(self->id)});
    }
    end_table(self);
}

/* To the three decimals that are shown. */
static int64_t average_price(const page *self, const sheet_position *held, int side)
{
    __int128 sum = 0, lots = lots_of(held, side);
    for (const lot_run *run = self->lots.runs; run < self->lots.runs + self->lots.count; run++)
        if (run->close_price == TW_NO_PRICE && run->side == side && run->open_price != TW_NO_PRICE &&
            strcmp(run->contract.symbol, held->symbol) == 0)
            sum += (__int128)run->open_price * run->lots;
    return lots ? (int64_t)((sum + 5 * lots) / (10 * lots)) * 10 : 0;
}

static int put_positions(page *self)
{
    const sheet *settled = self->settled;
    begin_table(self, "持仓汇总 Positions", position_columns);
    for (const sheet_position *held = settled->positions; held < settled->positions + settled->position_count; held++) {
        settled_contract contract;
        TRY(settled_contract_load(self->db, settled->trading_day, held->symbol, &contract));
        add_row(self, (const cell[]){T(self->id), T(""), T(contract.product), T(held->symbol), N(lots_of(held, TW_BUY)),
                                     N(average_price(self, held, TW_BUY)), N(lots_of(held, TW_SELL)),
                                     N(average_price(self, held, TW_SELL)), N(contract.pre_settle), N(held->last),
                                     N(held->open_profit), N(sheet_charged_margin(settled, held)), T("投机"), N(0),
                                     N(0), T(self->id)});
    }
    end_table(self);
    return 0;
}

static int put_page(page *self)
{
    const char *owner = self->settled->account.owner;
    put_rule(self->out, PAGE_WIDTH);
    put_centred(self->out, "交易结算单(盯市) Settlement Statement(MTM)", PAGE_WIDTH);
    fprintf(self->out, "客户号 Client ID：  %-15s 客户名称 Client Name：", self->id);
    put_padded(self->out, owner[0] ? owner : self->id, 0, 0);
    fprintf(self->out, "\r\n日期 Date：%s\r\n", day_word(self->day, self->settled->trading_day));
    TRY(put_funds(self));
    TRY(put_trades(self));
    TRY(lots_trace(&self->lots, self->db, self->settled));
    put_closed(self);
    put_details(self);
    TRY(put_positions(self));
    return fflush(self->out) == 0 && !ferror(self->out) ? 0 : error_errno("cannot write the statement");
}

int ctp_statement_print(FILE *out, sql *db, const sheet *settled)
{
    page self = {.out = out, .db = db, .settled = settled, .id = settled->account.id};
    int result = put_page(&self);
    free(self.lots.runs);
    return result;
}
