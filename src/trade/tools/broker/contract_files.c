/* Writes the broker's contracts as an instruments file and a rates file. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text/csv_write.h"
#include "base/text/table.h"
#include "trade/market/charge_columns.h"
#include "trade/market/products.h"
#include "trade/tools/broker/contracts.h"

#define RATE_HEADER                                                                                                    \
    "long_margin,short_margin,open_fee_rate,open_fee,close_fee_rate,close_fee,close_today_fee_rate,close_today_fee"

enum { KEPT_CELL_SIZE = 32 };
enum { SYMBOL, FIRST_KEPT, KEPT_COUNT = 3 };

static const table_column columns[] = {
    {"symbol", SYMBOL_NAMES, true},
    {"night_end", "夜盘结束时间", false},
    {"day_hours", NULL, false},
    {"close_today_first", "优先平今", false},
};

typedef struct {
    char cells[KEPT_COUNT][KEPT_CELL_SIZE];
    bool is_own; /* not another month's */
} kept_row;

/* A new month takes after the product's others. */
static void keep_row(const broker_contracts *list, table *rows, kept_row *kept)
{
    instrument old;
    if (product_describe(table_text(rows, SYMBOL), -1, &old) < 0)
        return;
    for (size_t i = 0; i < list->count; i++) {
        bool is_own = symbol_is_same(old.symbol, list->items[i].symbol);
        if (kept[i].is_own || (!is_own && strcasecmp(old.product, list->items[i].product) != 0))
            continue;
        kept[i].is_own = is_own;
        for (size_t cell = 0; cell < KEPT_COUNT; cell++)
            snprintf(kept[i].cells[cell], KEPT_CELL_SIZE, "%s", table_text(rows, FIRST_KEPT + cell));
    }
}

static int keep_rows(const broker_contracts *list, const char *path, kept_row *kept)
{
    table *rows;
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &rows));
    int result;
    while ((result = table_next(rows)) > 0)
        keep_row(list, rows, kept);
    table_close(rows);
    return result;
}

static broker_rates common_rates(const broker_contract *contract, size_t logins)
{
    broker_rates rates = contract->rates[0];
    for (size_t login = 1; login < logins; login++)
        for (size_t side = 0; side < 2; side++)
            rates.margins[side] = MIN(rates.margins[side], contract->rates[login].margins[side]);
    return rates;
}

static void put_rates(csv_writer *csv, const broker_rates *rates)
{
    for (size_t side = 0; side < 2; side++)
        csv_put_decimal(csv, rates->margins[side], RATE_DECIMALS, 0);
    for (size_t kind = 0; kind < 3; kind++) {
        csv_put_decimal(csv, rates->fees[kind][0], RATE_DECIMALS, 0);
        csv_put_decimal(csv, rates->fees[kind][1], PRICE_DECIMALS, 0);
    }
}

static void put_count(csv_writer *csv, int64_t count)
{
    if (count > 0)
        csv_put_integer(csv, count);
    else
        csv_put_text(csv, "");
}

static void put_contract(csv_writer *csv, const broker_contract *contract, size_t logins, const kept_row *kept)
{
    broker_rates rates = common_rates(contract, logins);
    csv_put_text(csv, contract->symbol);
    csv_put_text(csv, contract->exchange);
    csv_put_integer(csv, contract->multiplier);
    csv_put_decimal(csv, contract->price_tick, PRICE_DECIMALS, 0);
    put_count(csv, MIN(contract->max_order_lots, 1000000));
    put_rates(csv, &rates);
    csv_put_text(csv, contract->large_side_margin ? "yes" : "no");
    put_count(csv, contract->expire_date);
    csv_put_text(csv, contract->is_trading ? "yes" : "no");
    for (size_t cell = 0; cell < KEPT_COUNT; cell++)
        csv_put_text(csv, kept->cells[cell]);
    csv_end_row(csv);
}

int broker_write_instruments(const broker_contracts *self, const broker_books *books, const char *before, FILE *out)
{
    kept_row *kept = calloc(self->count + 1, sizeof *kept);
    int result = !kept ? error_set(-ENOMEM, "not enough memory") : before ? keep_rows(self, before, kept) : 0;
    csv_writer csv = {.out = out};
    fputs("symbol,exchange,multiplier,price_tick,max_order_lots," RATE_HEADER
          ",large_side_margin,expire_date,is_trading,night_end,day_hours,close_today_first\n",
          out);
    for (size_t i = 0; i < self->count && result == 0; i++)
        if (!self->items[i].is_left_out)
            put_contract(&csv, &self->items[i], books->account_count, &kept[i]);
    free(kept);
    return result;
}

size_t broker_write_rates(const broker_contracts *self, const broker_books *books, FILE *out)
{
    csv_writer csv = {.out = out};
    size_t rows = 0;
    fputs("account,symbol," RATE_HEADER "\n", out);
    for (const broker_contract *contract = self->items; contract < self->items + self->count; contract++) {
        if (contract->is_left_out)
            continue;
        broker_rates common = common_rates(contract, books->account_count);
        for (size_t login = 0; login < books->account_count; login++) {
            const broker_account *account = &books->accounts[login];
            bool differs = memcmp(&contract->rates[login], &common, sizeof common) != 0;
            for (size_t member = 0; differs && member < account->member_count; member++, rows++) {
                csv_put_text(&csv, account->members[member]);
                csv_put_text(&csv, contract->symbol);
                put_rates(&csv, &contract->rates[login]);
                csv_end_row(&csv);
            }
        }
    }
    return rows;
}
