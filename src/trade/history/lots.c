#include "trade/history/lots.h"

#include <stdlib.h>

#include "base/array.h"

int settled_contracts_store(sql *db, const core *counter)
{
    core_status status;
    core_get_brief_status(counter, &status);
    for (uint32_t index = 0; index < status.instruments; index++) {
        const instrument *terms = core_instrument(counter, index);
        char product[sizeof terms->product + 1] = "";
        memcpy(product, terms->product, sizeof terms->product);
        tw_quote quote;
        core_get_quote(counter, index, 0, &quote);
        TRY(sql_change(db, "REPLACE INTO contracts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       SQL_VALUES(sql_int(status.trading_day), sql_text(quote.symbol), sql_text(product),
                                  sql_int(terms->exchange), sql_int(core_splits_today(counter, index)),
                                  sql_int(terms->close_today_first), sql_int(terms->multiplier),
                                  sql_int(quote.pre_settle))));
    }
    return 0;
}

int settled_contract_load(sql *db, uint32_t day, const char *symbol, settled_contract *out)
{
    sqlite3_stmt *row;
    TRY(sql_start(db, "SELECT * FROM contracts WHERE day = ? AND symbol = ?",
                  SQL_VALUES(sql_int(day), sql_text(symbol)), &row));
    int found = sql_next(row);
    if (found <= 0)
        return found < 0 ? found : error_set(-ENODATA, "the history lacks the terms of %s on %u", symbol, day);
    *out = (settled_contract){.exchange = (uint8_t)((unsigned)sqlite3_column_int(row, 3) % EXCHANGE_COUNT),
                              .splits_today = sqlite3_column_int(row, 4),
                              .closes_today_first = sqlite3_column_int(row, 5),
                              .multiplier = sqlite3_column_int(row, 6),
                              .pre_settle = sqlite3_column_int64(row, 7)};
    sql_column_field(row, 1, out->symbol, sizeof out->symbol);
    sql_column_field(row, 2, out->product, sizeof out->product);
    sql_stop(row);
    return 0;
}

/* One side of one contract. */
typedef struct {
    sql *db;
    const sheet *settled;
    lot_run kind; /* what all its runs have in common */
    lot_list *out;
    struct lot_queue {
        lot_list list;
        size_t first;
    } older, today;
} tracing;

static int add_run(lot_list *self, lot_run run)
{
    TRY(array_reserve(&self->runs, &self->capacity, self->count + 1, sizeof run));
    self->runs[self->count++] = run;
    return 0;
}

static lot_run opened(const tracing *self, int64_t lots, uint32_t day, int64_t price)
{
    lot_run run = self->kind;
    run.lots = (int32_t)lots;
    run.open_day = day;
    run.open_price = price;
    return run;
}

/* An earlier day's opens that outlived it are its newest, as many as its statement shows for "today". */
static int find_older(tracing *self, int64_t wanted)
{
    static const char opens[] =
        "SELECT day, lots, price, (SELECT CASE ?4 WHEN 1 THEN long_today ELSE short_today END FROM positions WHERE"
        " positions.day = trades.day AND account = ?2 AND symbol = ?3 ORDER BY sequence DESC) FROM trades WHERE day IN"
        " (SELECT day FROM days WHERE day < ?1) AND account = ?2 AND symbol = ?3 AND side = ?4 AND offset = 1 AND"
        " undone = 0 ORDER BY day DESC, report DESC";
    _Static_assert(TW_BUY == 1 && TW_OPEN == 1, "the queries name them by number");
    sqlite3_stmt *row;
    TRY(sql_start(self->db, opens,
                  SQL_VALUES(sql_int(self->settled->trading_day), sql_text(self->settled->account.id),
                             sql_text(self->kind.contract.symbol), sql_int(self->kind.side)),
                  &row));
    lot_list *older = &self->older.list;
    int result = 0;
    for (int64_t day = 0, outlived = 0; result >= 0 && wanted > 0 && (result = sql_next(row)) > 0;) {
        outlived = day == sqlite3_column_int64(row, 0) ? outlived : sqlite3_column_int64(row, 3);
        day = sqlite3_column_int64(row, 0);
        int64_t lots = MIN(MIN(sqlite3_column_int64(row, 1), outlived), wanted);
        outlived -= lots, wanted -= lots;
        result = lots > 0 ? add_run(older, opened(self, lots, (uint32_t)day, sqlite3_column_int64(row, 2))) : 0;
    }
    sql_stop(row);
    TRY(result);
    TRY(wanted > 0 ? add_run(older, opened(self, wanted, 0, self->kind.contract.pre_settle)) : 0);
    for (size_t i = 0; i < older->count / 2; i++) {
        lot_run newer = older->runs[i];
        older->runs[i] = older->runs[older->count - 1 - i];
        older->runs[older->count - 1 - i] = newer;
    }
    return 0;
}

/* Moves up to `*lots` from the queue's start to the result. */
static int take(tracing *self, struct lot_queue *from, int32_t *lots, int64_t close_price)
{
    while (*lots > 0 && from->first < from->list.count) {
        lot_run *oldest = &from->list.runs[from->first], taken = *oldest;
        taken.lots = MIN(*lots, oldest->lots);
        taken.close_price = close_price;
        *lots -= taken.lots;
        from->first += (oldest->lots -= taken.lots) == 0;
        TRY(add_run(self->out, taken));
    }
    return 0;
}

static int take_trade(tracing *self, int offset, int32_t lots, int64_t price)
{
    const settled_contract *contract = &self->kind.contract;
    if (offset == TW_OPEN)
        return add_run(&self->today.list, opened(self, lots, self->settled->trading_day, price));
    bool is_today_first = contract->splits_today ? offset == TW_CLOSE_TODAY : contract->closes_today_first;
    TRY(take(self, is_today_first ? &self->today : &self->older, &lots, price));
    return take(self, is_today_first ? &self->older : &self->today, &lots, price);
}

#define OF_THIS_SIDE                                                                                                   \
    "FROM trades WHERE day = ? AND account = ? AND symbol = ? AND (side = ?) = (offset = 1) AND undone = 0"

static int trace_side(tracing *self, int32_t held)
{
    const sql_value *side = SQL_VALUES(sql_int(self->settled->trading_day), sql_text(self->settled->account.id),
                                       sql_text(self->kind.contract.symbol), sql_int(self->kind.side));
    int64_t gained = 0;
    TRY(sql_numbers(self->db, "SELECT sum(CASE offset WHEN 1 THEN lots ELSE -lots END) " OF_THIS_SIDE, side, &gained,
                    1));
    TRY(find_older(self, held - gained));
    sqlite3_stmt *row;
    TRY(sql_start(self->db, "SELECT offset, lots, price " OF_THIS_SIDE " ORDER BY report", side, &row));
    int result = 0;
    while (result >= 0 && (result = sql_next(row)) > 0)
        result = take_trade(self, sqlite3_column_int(row, 0), sqlite3_column_int(row, 1), sqlite3_column_int64(row, 2));
    sql_stop(row);
    TRY(result);
    TRY(take(self, &self->older, &held, TW_NO_PRICE));
    return take(self, &self->today, &held, TW_NO_PRICE);
}

static int trace_symbol(lot_list *self, sql *db, const sheet *settled, const char *symbol)
{
    const sheet_position *position = sheet_find(settled, symbol);
    tw_position lots = position ? position->lots : (tw_position){0};
    lot_run kind = {.close_price = TW_NO_PRICE};
    int result = settled_contract_load(db, settled->trading_day, symbol, &kind.contract);
    /* The books carried its lots at their own price, even if the exchange's ticks give another. */
    if (result == 0)
        result = sql_numbers(db,
                             "SELECT price FROM positions WHERE day = (SELECT max(day) FROM days WHERE day < ?)"
                             " AND account = ? AND symbol = ? ORDER BY sequence DESC",
                             SQL_VALUES(sql_int(settled->trading_day), sql_text(settled->account.id), sql_text(symbol)),
                             &kind.contract.pre_settle, 1);
    for (kind.side = TW_BUY; kind.side <= TW_SELL && result >= 0; kind.side++) {
        tracing side = {.db = db, .settled = settled, .kind = kind, .out = self};
        result = trace_side(&side, kind.side == TW_BUY ? lots.long_today + lots.long_yesterday
                                                       : lots.short_today + lots.short_yesterday);
        free(side.older.list.runs);
        free(side.today.list.runs);
    }
    return result;
}

int lots_trace(lot_list *self, sql *db, const sheet *settled)
{
    sqlite3_stmt *row;
    TRY(sql_start(db,
                  "SELECT symbol FROM trades WHERE day = ?1 AND account = ?2 AND undone = 0"
                  " UNION SELECT symbol FROM positions WHERE day = ?1 AND account = ?2 ORDER BY 1",
                  SQL_VALUES(sql_int(settled->trading_day), sql_text(settled->account.id)), &row));
    int result = 0;
    while (result >= 0 && (result = sql_next(row)) > 0) {
        char symbol[TW_SYMBOL_SIZE];
        sql_column_field(row, 0, symbol, sizeof symbol);
        result = trace_symbol(self, db, settled, symbol);
    }
    sql_stop(row);
    return result;
}
