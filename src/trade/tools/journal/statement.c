/* The three formats print the same two lists of cells, so they cannot drift apart. */
#include "trade/tools/journal/statement.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/csv_write.h"
#include "base/text/json.h"

typedef struct {
    const char *name;
    int64_t value; /* TW_NO_PRICE if there is none */
    int decimals;
} cell;

enum { ACCOUNT_CELLS = 16, POSITION_CELLS = 10 };

static void account_cells(const sheet *entry, cell cells[ACCOUNT_CELLS])
{
    const core_account *account = &entry->account;
    const cell all[ACCOUNT_CELLS] = {
        {"trading_day", entry->trading_day ? (int64_t)entry->trading_day : TW_NO_PRICE, 0},
        {"previous_balance", account->previous_balance, MONEY_DECIMALS},
        {"deposits", account->deposits, MONEY_DECIMALS},
        {"closed_profit", account->funds.closed_profit, MONEY_DECIMALS},
        {"open_profit", account->funds.open_profit, MONEY_DECIMALS},
        {"fees", account->funds.fees, MONEY_DECIMALS},
        {"balance", account->funds.balance, MONEY_DECIMALS},
        {"margin", account->funds.margin, MONEY_DECIMALS},
        {"frozen", account->funds.frozen, MONEY_DECIMALS},
        {"available", account->funds.available, MONEY_DECIMALS},
        {"orders", (int64_t)account->totals.orders, 0},
        {"rejected", (int64_t)account->totals.rejected, 0},
        {"cancels", (int64_t)account->totals.cancels, 0},
        {"fills", (int64_t)account->totals.fills, 0},
        {"filled_lots", (int64_t)account->totals.lots, 0},
        {"working_orders", account->working_orders, 0},
    };
    memcpy(cells, all, sizeof all);
}

static void position_cells(const sheet_position *position, cell cells[POSITION_CELLS])
{
    const cell all[POSITION_CELLS] = {
        {"long_today", position->lots.long_today, 0},
        {"long_yesterday", position->lots.long_yesterday, 0},
        {"long_frozen", position->lots.long_frozen, 0},
        {"short_today", position->lots.short_today, 0},
        {"short_yesterday", position->lots.short_yesterday, 0},
        {"short_frozen", position->lots.short_frozen, 0},
        {"last_price", position->last, PRICE_DECIMALS},
        {"long_margin", position->long_margin, MONEY_DECIMALS},
        {"short_margin", position->short_margin, MONEY_DECIMALS},
        {"position_profit", position->open_profit, MONEY_DECIMALS},
    };
    memcpy(cells, all, sizeof all);
}

static int cell_min_decimals(const cell *value)
{
    return value->decimals == MONEY_DECIMALS ? MONEY_DECIMALS : 0;
}

static int gather(sheet_list *self, const core *const *cores, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(sheets_gather(self, cores[i]));
    sheets_sort(self);
    return 0;
}

/* Takes the object, and returns it, or NULL if there is no memory. */
static json_t *json_add_cells(json_t *object, const cell *cells, size_t count)
{
    int failed = 0;
    for (const cell *at = cells; at < cells + count; at++)
        failed |= json_object_set_new(object, at->name,
                                      at->value == TW_NO_PRICE ? json_null()
                                      : at->decimals           ? json_decimal(at->value, at->decimals)
                                                               : json_integer(at->value));
    if (failed)
        json_decref(object);
    return failed ? NULL : object;
}

static json_t *account_json(const sheet *entry)
{
    cell cells[ACCOUNT_CELLS];
    account_cells(entry, cells);
    const char *owner = entry->account.owner[0] ? entry->account.owner : NULL;
    json_t *object =
        json_add_cells(json_pack("{ss ss?}", "id", entry->account.id, "owner", owner), cells, ACCOUNT_CELLS);
    json_t *positions = json_array();
    int failed = 0;
    for (size_t i = 0; i < entry->position_count; i++) {
        position_cells(&entry->positions[i], cells);
        json_t *position = json_pack("{ss}", "symbol", entry->positions[i].symbol);
        failed |= json_array_append_new(positions, json_add_cells(position, cells, POSITION_CELLS));
    }
    failed |= json_object_set_new(object, "positions", positions);
    if (failed)
        json_decref(object);
    return failed ? NULL : object;
}

json_t *statement_sheets_json(const sheet_list *self)
{
    json_t *accounts = json_array();
    for (size_t i = 0; i < self->count && accounts; i++) {
        if (json_array_append_new(accounts, account_json(&self->sheets[i])) < 0) {
            json_decref(accounts);
            accounts = NULL;
        }
    }
    return json_pack("{so}", "accounts", accounts);
}

json_t *statement_json(const core *const *cores, size_t count)
{
    sheet_list sheets = {0};
    json_t *document = gather(&sheets, cores, count) < 0 ? NULL : statement_sheets_json(&sheets);
    sheets_free(&sheets);
    return document;
}

static const char *cell_text(char text[DECIMAL_TEXT_MAX], const cell *value)
{
    return value->value == TW_NO_PRICE ? "-"
                                       : decimal_format(text, value->value, value->decimals, cell_min_decimals(value));
}

static void account_print(FILE *out, const sheet *entry)
{
    enum { ROWS = ACCOUNT_CELLS / 2 };
    char left[DECIMAL_TEXT_MAX], right[DECIMAL_TEXT_MAX];
    cell cells[ACCOUNT_CELLS];
    account_cells(entry, cells);
    fprintf(out, "account %s%s%s\n", entry->account.id, entry->account.owner[0] ? ", owner " : "",
            entry->account.owner);
    for (int row = 0; row < ROWS; row++)
        fprintf(out, "  %-16s %16s    %-14s %16s\n", cells[row].name, cell_text(left, &cells[row]),
                cells[ROWS + row].name, cell_text(right, &cells[ROWS + row]));
    if (entry->position_count == 0) {
        fprintf(out, "  no positions\n");
        return;
    }
    fprintf(out, "  %-10s %-5s %8s %9s %8s %12s %14s %14s\n", "symbol", "side", "today", "yesterday", "frozen",
            "last_price", "margin", "profit");
    for (size_t i = 0; i < entry->position_count; i++) {
        position_cells(&entry->positions[i], cells);
        const char *profit = cell_text(right, &cells[9]);
        for (int side = 0; side < 2; side++) {
            const cell *lots = &cells[3 * side];
            char margin[DECIMAL_TEXT_MAX];
            if (lots[0].value + lots[1].value == 0)
                continue;
            fprintf(out, "  %-10s %-5s %8d %9d %8d %12s %14s %14s\n", entry->positions[i].symbol,
                    side ? "short" : "long", (int)lots[0].value, (int)lots[1].value, (int)lots[2].value,
                    cell_text(left, &cells[6]), cell_text(margin, &cells[7 + side]), profit);
            profit = "(with long)";
        }
    }
}

typedef enum { CSV_NAMES, CSV_VALUES, CSV_BLANKS } csv_part;

static void csv_put_cells(csv_writer *csv, const cell *cells, size_t count, csv_part part)
{
    for (const cell *at = cells; at < cells + count; at++) {
        if (part == CSV_VALUES && at->value != TW_NO_PRICE)
            csv_put_decimal(csv, at->value, at->decimals, cell_min_decimals(at));
        else
            csv_put_text(csv, part == CSV_NAMES ? at->name : "");
    }
}

/* An account's row has no symbol and a position's no funds, so that a spreadsheet can sum any column. */
static void csv_put_row(csv_writer *csv, const sheet *entry, const sheet_position *position, bool header)
{
    cell cells[ACCOUNT_CELLS];
    csv_put_text(csv, header ? "account" : entry->account.id);
    csv_put_text(csv, header ? "owner" : entry->account.owner);
    csv_put_text(csv, header ? "symbol" : position ? position->symbol : "");
    account_cells(entry, cells);
    csv_put_cells(csv, cells, ACCOUNT_CELLS, header ? CSV_NAMES : position ? CSV_BLANKS : CSV_VALUES);
    position_cells(position ? position : &(sheet_position){.last = 0}, cells);
    csv_put_cells(csv, cells, POSITION_CELLS, header ? CSV_NAMES : position ? CSV_VALUES : CSV_BLANKS);
    csv_end_row(csv);
}

int statement_print_sheets(FILE *out, statement_format format, const sheet_list *self)
{
    if (format == STATEMENT_JSON)
        return json_print(out, statement_sheets_json(self));
    csv_writer csv = {.out = out};
    if (format == STATEMENT_CSV)
        csv_put_row(&csv, &(sheet){0}, NULL, true);
    else if (self->count == 0)
        fprintf(out, "no accounts\n");
    for (size_t at = 0; at < self->count; at++) {
        const sheet *entry = &self->sheets[at];
        if (format == STATEMENT_TEXT) {
            fputs(at == 0 ? "" : "\n", out);
            account_print(out, entry);
            continue;
        }
        csv_put_row(&csv, entry, NULL, false);
        for (size_t i = 0; i < entry->position_count; i++)
            csv_put_row(&csv, entry, &entry->positions[i], false);
    }
    return fflush(out) == 0 && !ferror(out) ? 0 : error_errno("cannot write the statement");
}

int statement_print(FILE *out, statement_format format, const core *const *cores, size_t count)
{
    sheet_list sheets = {0};
    int result = gather(&sheets, cores, count);
    if (result == 0)
        result = statement_print_sheets(out, format, &sheets);
    sheets_free(&sheets);
    return result;
}
