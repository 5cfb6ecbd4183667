#include "trade/market/official_prices.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/log.h"
#include "base/text/lines.h"
#include "trade/market/prices.h"
#include "trade/market/products.h"
#include "trade/market/stamp.h"

enum { ROWS_MAX = 200000, NAME_MAX_BYTES = 64 };

enum { SYMBOL, PLAIN_PRICE, SETTLE, MONTH, PRODUCT, TRADING_DAY, PRE_SETTLE, QUOTES };

static const table_column columns[] = {
    [SYMBOL] = {"symbol",
                "InstrumentID|code|contract|instrument|order_book_id|ts_code|vt_symbol|合约代码|合约|品种月份|代码|"
                "合约名称",
                false},
    [PLAIN_PRICE] = {"price", "价格", false},
    [SETTLE] = {"settlement", SETTLE_NAMES "|结算参考价", false},
    [MONTH] = {"delivery_month", "交割月份|合约月份", false},
    [PRODUCT] = {"product", "ProductID|品种代码|商品名称|品种名称|品种|期货名称|ProductName", false},
    [TRADING_DAY] = {"trading_day", "trading_date|trade_date|交易日|交易日期|date|日期", false},
    /* These two are never read. They show that `price` is a last price. */
    [PRE_SETTLE] = {"pre_settle", PRE_SETTLE_NAMES, false},
    [QUOTES] = {"volume", "total_volume|open_interest|bid|bid_price|BidPrice1|close|成交量|持仓量", false},
};

typedef struct {
    const char *path;
    table *rows;
    size_t price_column;
    stamp_habits habits;
    uint32_t title_day;
    char product[NAME_MAX_BYTES]; /* the name that heads these rows */
    bool product_is_reported;
    official_price *prices;
    size_t count, capacity;
} reading;

static int choose_columns(reading *self)
{
    table *rows = self->rows;
    table_assume_order(rows, 2);
    table_allow_padding(rows);
    if (!table_has(rows, SYMBOL) && !table_has(rows, MONTH))
        return error_set(-EINVAL, "%s has no column of contracts: it needs a header row with symbol,settlement",
                         self->path);
    bool is_plain = table_has(rows, PLAIN_PRICE) && !table_has(rows, PRE_SETTLE) && !table_has(rows, QUOTES);
    self->price_column = table_has(rows, SETTLE) ? SETTLE : PLAIN_PRICE;
    if (table_has(rows, SETTLE) || is_plain)
        return 0;
    if (table_has(rows, PRE_SETTLE))
        return error_set(-EINVAL, "%s has only '%s', which is the day before's price: this day's goes in 'settlement'",
                         self->path, table_header(rows, PRE_SETTLE));
    return error_set(-EINVAL, "%s has no column of settlement prices: name it 'settlement'", self->path);
}

/* A line may head a product's rows, as "商品名称:铜" does in SHFE's table. */
static bool take_heading(reading *self, const char *text)
{
    char copy[2 * NAME_MAX_BYTES];
    snprintf(copy, sizeof copy, "%s", text);
    text_narrow(copy);
    char *name = strstr(copy, "名称:");
    if (!name)
        return false;
    name = text_trim(name + strlen("名称:"));
    snprintf(self->product, sizeof self->product, "%.*s", (int)strcspn(name, " \t,;|\""), name);
    self->product_is_reported = false;
    return true;
}

/* Another line's date may be that of the export. */
static bool names_the_table(const char *title)
{
    static const char *const words[] = {"行情", "结算", "交易日", "查询日期", "settle", "trading day"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(title, words[i]))
            return !strcasestr(title, "export") && !strstr(title, "导出");
    return false;
}

/* Titles with two dates say nothing. */
static void read_titles(reading *self)
{
    bool disagree = false;
    const char *title;
    for (size_t i = 0; (title = table_title(self->rows, i)); i++) {
        take_heading(self, title);
        if (!names_the_table(title))
            continue;
        for (uint32_t date; (date = stamp_find_date(title, &title)); self->title_day = date)
            disagree |= self->title_day && date != self->title_day;
    }
    if (disagree)
        self->title_day = 0;
}

/* Joins the product and the month. Returns 0 if the product's name is not known. */
static int join_symbol(reading *self, const char *month, char symbol[NAME_MAX_BYTES])
{
    const char *name = table_text(self->rows, PRODUCT);
    if (*name && strncmp(name, self->product, sizeof self->product - 1) != 0) {
        snprintf(self->product, sizeof self->product, "%s", name);
        self->product_is_reported = false;
    }
    if (!self->product[0])
        return table_error(self->rows, MONTH, "no product is named for the month '%.20s'", month);
    char code[8], narrow[NAME_MAX_BYTES];
    text_narrow(memcpy(narrow, self->product, sizeof narrow));
    size_t letters = strspn(narrow, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (letters > 0 && letters < sizeof code && (!narrow[letters] || strcmp(narrow + letters, "_f") == 0)) {
        snprintf(code, sizeof code, "%.*s", (int)letters, narrow);
    } else if (!product_code_of(narrow, code)) {
        if (!self->product_is_reported && !strstr(narrow, "期权") && !strcasestr(narrow, "TAS"))
            log_line("warning: %s:%" PRId64 ": the product '%s' is not known, so its rows are left out: write its code",
                     self->path, table_line(self->rows), self->product);
        self->product_is_reported = true;
        return 0;
    }
    snprintf(symbol, NAME_MAX_BYTES, "%s%.20s", code, month);
    return 1;
}

static bool is_remark(const char *cell, const char *price)
{
    return strstr(cell, "小计") || (!isdigit((unsigned char)price[0]) && strpbrk(cell, "0123456789") == NULL) ||
           strncmp(cell, "注", strlen("注")) == 0 || strncmp(cell, "说明", strlen("说明")) == 0;
}

static int add_row(reading *self)
{
    table *rows = self->rows;
    size_t column = table_has(rows, SYMBOL) && (*table_text(rows, SYMBOL) || !table_has(rows, MONTH)) ? SYMBOL : MONTH;
    const char *cell = table_text(rows, column);
    if (take_heading(self, cell) || is_remark(cell, table_text(rows, self->price_column)))
        return 0;
    /* An export has rows for contracts that were not settled. In a list that someone typed, a gap is a slip. */
    if (table_is_absent(rows, self->price_column))
        return self->price_column == SETTLE ? 0 : table_error(rows, PLAIN_PRICE, "%.40s needs its price", cell);
    TRY(table_check_whole(rows));
    char joined[NAME_MAX_BYTES];
    if (column == MONTH && isdigit((unsigned char)cell[0])) {
        int known = join_symbol(self, cell, joined);
        if (known <= 0)
            return known;
        cell = joined;
    }
    if (!symbol_is_future(cell))
        return 0;
    instrument contract;
    if (product_describe(cell, -1, &contract) < 0)
        return table_blame(rows, column), -EINVAL;
    product_shorten(&contract);
    official_price row = {.trading_day = self->title_day, .line = (unsigned)table_line(rows)};
    memcpy(row.symbol, contract.symbol, sizeof row.symbol);
    TRY(stamp_read_date(rows, TRADING_DAY, &self->habits, &row.trading_day));
    TRY(price_read(rows, self->price_column, &row.price));
    if (row.price == TW_NO_PRICE && self->price_column == SETTLE)
        return 0;
    if (row.price < 0)
        return table_error(rows, self->price_column, "a settlement price must be above 0");
    if (self->count == ROWS_MAX)
        return table_error(rows, column, "there are more than %d prices: give one day's table", ROWS_MAX);
    TRY(array_reserve(&self->prices, &self->capacity, self->count + 1, sizeof row));
    self->prices[self->count++] = row;
    return 0;
}

static int by_symbol_then_line(const void *a, const void *b)
{
    const official_price *first = a, *second = b;
    int order = strcmp(first->symbol, second->symbol);
    return order ? order : (first->line > second->line) - (first->line < second->line);
}

static int drop_repeats(reading *self)
{
    if (self->count == 0)
        return error_set(-EINVAL, "%s gives no future a settlement price: was it saved before the exchange settled?",
                         self->path);
    qsort(self->prices, self->count, sizeof *self->prices, by_symbol_then_line);
    official_price *kept = self->prices;
    for (const official_price *row = kept + 1; row < self->prices + self->count; row++) {
        if (strcmp(row->symbol, kept->symbol) != 0)
            *++kept = *row;
        else if (row->price != kept->price || row->trading_day != kept->trading_day)
            return error_set(-EINVAL, "%s:%u: %s has another %s on line %u", self->path, row->line, row->symbol,
                             row->price != kept->price ? "price" : "trading day", kept->line);
    }
    self->count = (size_t)(kept - self->prices) + 1;
    return 0;
}

static int read_rows(reading *self)
{
    TRY(choose_columns(self));
    read_titles(self);
    int result;
    while ((result = table_next(self->rows)) > 0)
        TRY(add_row(self));
    return result < 0 ? result : drop_repeats(self);
}

int official_prices_load(const char *path, official_price **out, size_t *count)
{
    reading self = {.path = path};
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &self.rows));
    int result = read_rows(&self);
    table_close(self.rows);
    if (result < 0) {
        free(self.prices);
        return result;
    }
    *out = self.prices;
    *count = self.count;
    return 0;
}
