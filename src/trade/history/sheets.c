#include "trade/history/sheets.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "trade/state/counter/money.h"

static int add_sheet(sheet_list *self, uint32_t day, sheet **out)
{
    TRY(array_reserve(&self->sheets, &self->capacity, self->count + 1, sizeof *self->sheets));
    *out = &self->sheets[self->count++];
    **out = (sheet){.trading_day = day};
    return 0;
}

static int add_position(sheet *self, const sheet_position *position)
{
    TRY(array_reserve(&self->positions, &self->position_capacity, self->position_count + 1, sizeof *position));
    self->positions[self->position_count++] = *position;
    return 0;
}

static int by_symbol(const void *a, const void *b)
{
    return strcmp(((const sheet_position *)a)->symbol, ((const sheet_position *)b)->symbol);
}

const sheet_position *sheet_find(const sheet *self, const char *symbol)
{
    sheet_position key;
    snprintf(key.symbol, sizeof key.symbol, "%s", symbol);
    return self->position_count ? bsearch(&key, self->positions, self->position_count, sizeof key, by_symbol) : NULL;
}

static int gather_positions(sheet *self, const core *counter, uint32_t account)
{
    core_holding held;
    for (uint32_t cursor = 0; core_next_position(counter, account, &cursor, &held);) {
        sheet_position position = {.multiplier = held.contract->multiplier,
                                   .larger_side = held.contract->large_side_margin,
                                   .lots = held.lots,
                                   .last = held.last,
                                   .long_margin = held.long_margin,
                                   .short_margin = held.short_margin,
                                   .open_profit = held.open_profit};
        memcpy(position.symbol, held.contract->symbol, sizeof position.symbol);
        memcpy(position.product, held.contract->product, held.product_length);
        TRY(add_position(self, &position));
    }
    if (self->position_count > 1)
        qsort(self->positions, self->position_count, sizeof *self->positions, by_symbol);
    return 0;
}

int sheets_gather(sheet_list *self, const core *counter)
{
    for (uint32_t index = 0; index < core_account_count(counter); index++) {
        sheet *added;
        TRY(add_sheet(self, core_trading_day(counter), &added));
        core_get_account(counter, index, &added->account);
        if (added->account.is_retired)
            self->count--;
        else
            TRY(gather_positions(added, counter, index));
    }
    return 0;
}

static int by_account(const void *a, const void *b)
{
    return strcmp(((const sheet *)a)->account.id, ((const sheet *)b)->account.id);
}

void sheets_sort(sheet_list *self)
{
    if (self->count > 1)
        qsort(self->sheets, self->count, sizeof *self->sheets, by_account);
}

void sheets_free(sheet_list *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->sheets[i].positions);
    free(self->sheets);
    *self = (sheet_list){0};
}

static int store(const sheet *self, sql *db, uint64_t sequence)
{
    const core_account *account = &self->account;
    const tw_funds *funds = &account->funds;
    const core_totals *totals = &account->totals;
    sql_value day = sql_int(self->trading_day), id = sql_text(account->id), record = sql_count(sequence);
    TRY(sql_change(db, "REPLACE INTO statements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   SQL_VALUES(day, id, record, sql_text(account->owner), sql_int(account->previous_balance),
                              sql_int(account->deposits), sql_int(funds->closed_profit), sql_int(funds->open_profit),
                              sql_int(funds->fees), sql_int(funds->balance), sql_int(funds->margin),
                              sql_int(funds->balance - funds->margin), sql_count(totals->orders),
                              sql_count(totals->rejected), sql_count(totals->cancels), sql_count(totals->fills),
                              sql_count(totals->lots))));
    for (size_t i = 0; i < self->position_count; i++) {
        const sheet_position *held = &self->positions[i];
        TRY(sql_change(db, "REPLACE INTO positions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       SQL_VALUES(day, id, record, sql_text(held->symbol), sql_text(held->product),
                                  sql_int(held->multiplier), sql_int(held->larger_side), sql_int(held->lots.long_today),
                                  sql_int(held->lots.long_yesterday), sql_int(held->lots.short_today),
                                  sql_int(held->lots.short_yesterday), sql_int(held->last), sql_int(held->long_margin),
                                  sql_int(held->short_margin), sql_int(held->open_profit))));
    }
    return 0;
}

static void take_margins(sheet *self, const core *counter, uint32_t account)
{
    core_holding held;
    self->account.funds.margin = core_funds(counter, account).margin;
    for (uint32_t cursor = 0; core_next_position(counter, account, &cursor, &held);) {
        sheet_position *position = (sheet_position *)sheet_find(self, held.contract->symbol);
        if (position) {
            position->long_margin = held.long_margin;
            position->short_margin = held.short_margin;
        }
    }
}

int sheets_store_settled(sheet_list *self, sql *db, uint64_t sequence, const core *counter)
{
    for (size_t i = 0; i < self->count; i++) {
        int account = core_find_account(counter, self->sheets[i].account.id);
        if (account >= 0)
            take_margins(&self->sheets[i], counter, (uint32_t)account);
        TRY(store(&self->sheets[i], db, sequence));
    }
    return 0;
}

static int load_positions(sheet *self, sql *db, int64_t sequence)
{
    sqlite3_stmt *row;
    TRY(sql_start(db, "SELECT * FROM positions WHERE day = ? AND account = ? AND sequence = ? ORDER BY symbol",
                  SQL_VALUES(sql_int(self->trading_day), sql_text(self->account.id), sql_int(sequence)), &row));
    int result;
    while ((result = sql_next(row)) > 0) {
        sheet_position position = {.multiplier = sqlite3_column_int(row, 5),
                                   .larger_side = sqlite3_column_int(row, 6),
                                   .lots = {.long_today = sqlite3_column_int(row, 7),
                                            .long_yesterday = sqlite3_column_int(row, 8),
                                            .short_today = sqlite3_column_int(row, 9),
                                            .short_yesterday = sqlite3_column_int(row, 10)},
                                   .last = sqlite3_column_int64(row, 11),
                                   .long_margin = sqlite3_column_int64(row, 12),
                                   .short_margin = sqlite3_column_int64(row, 13),
                                   .open_profit = sqlite3_column_int64(row, 14)};
        sql_column_field(row, 3, position.symbol, sizeof position.symbol);
        sql_column_field(row, 4, position.product, sizeof position.product);
        TRY(add_position(self, &position));
    }
    return result;
}

/* Beside max(), SQLite takes the other columns from the row that has it. */
int sheets_load(sheet_list *self, sql *db, uint32_t day, const char *id)
{
    sqlite3_stmt *row;
    TRY(sql_start(db,
                  "SELECT *, max(sequence) FROM statements WHERE day = ? AND account BETWEEN ? AND ? GROUP BY account",
                  SQL_VALUES(sql_int(day), sql_text(id ? id : ""), sql_text(id ? id : "\x7f")), &row));
    int result;
    while ((result = sql_next(row)) > 0) {
        sheet *added;
        TRY(add_sheet(self, day, &added));
        core_account *account = &added->account;
        tw_funds *funds = &account->funds;
        core_totals *totals = &account->totals;
        int64_t *money[] = {&account->previous_balance,
                            &account->deposits,
                            &funds->closed_profit,
                            &funds->open_profit,
                            &funds->fees,
                            &funds->balance,
                            &funds->margin,
                            &funds->available};
        uint64_t *counts[] = {&totals->orders, &totals->rejected, &totals->cancels, &totals->fills, &totals->lots};
        sql_column_field(row, 1, account->id, sizeof account->id);
        sql_column_field(row, 3, account->owner, sizeof account->owner);
        int column = 4;
        for (size_t i = 0; i < COUNT_OF(money); i++)
            *money[i] = sqlite3_column_int64(row, column++);
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            *counts[i] = (uint64_t)sqlite3_column_int64(row, column++);
        TRY(load_positions(added, db, sqlite3_column_int64(row, 2)));
    }
    return result;
}

int sheets_last_day(sql *db, uint32_t *out)
{
    int64_t day = 0;
    TRY(sql_numbers(db, "SELECT max(day) FROM days WHERE settled > 0", NULL, &day, 1));
    *out = (uint32_t)day;
    return 0;
}

static int64_t margin_at(int64_t margin, int64_t old_price, int64_t price)
{
    return (int64_t)(((__int128)margin * price + old_price / 2) / old_price);
}

int64_t sheet_charged_margin(const sheet *self, const sheet_position *held)
{
    if (!held->larger_side)
        return held->long_margin + held->short_margin;
    int64_t lead = 0;
    for (const sheet_position *each = self->positions; each < self->positions + self->position_count; each++)
        if (each->larger_side && strcmp(each->product, held->product) == 0)
            lead += each->long_margin - each->short_margin;
    return lead >= 0 ? held->long_margin : held->short_margin;
}

/* The counter has traded on since, so only the prices and the balance that it carried can be read from it. */
static bool amend(sheet *self, const core *counter)
{
    int index = core_find_account(counter, self->account.id);
    bool is_changed = false;
    for (size_t i = 0; i < self->position_count && index >= 0; i++) {
        sheet_position *held = &self->positions[i];
        const tw_position *lots = &held->lots;
        int64_t price = core_settled_price(counter, held->symbol);
        if (price <= 0 || held->last <= 0 || price == held->last)
            continue;
        int64_t net = (int64_t)lots->long_today + lots->long_yesterday - lots->short_today - lots->short_yesterday;
        held->open_profit += money_profit((price - held->last) * held->multiplier * net);
        held->long_margin = margin_at(held->long_margin, held->last, price);
        held->short_margin = margin_at(held->short_margin, held->last, price);
        held->last = price;
        is_changed = true;
    }
    if (!is_changed)
        return false;
    core_account now;
    tw_funds *funds = &self->account.funds;
    core_get_account(counter, (uint32_t)index, &now);
    funds->open_profit += now.previous_balance - funds->balance;
    funds->balance = now.previous_balance;
    funds->margin = 0;
    for (size_t i = 0; i < self->position_count; i++)
        funds->margin += sheet_charged_margin(self, &self->positions[i]);
    return true;
}

int sheets_store_amended(sql *db, uint64_t sequence, const core *counter)
{
    core_status status;
    core_get_brief_status(counter, &status);
    sheet_list day = {0};
    int result = sheets_load(&day, db, status.settled_day, NULL);
    for (size_t i = 0; i < day.count && result == 0; i++)
        if (amend(&day.sheets[i], counter))
            result = store(&day.sheets[i], db, sequence);
    sheets_free(&day);
    return result;
}
