#include "trade/history/rows.h"

#include <stdlib.h>

#include "base/array.h"
#include "trade/schema/names.h"

enum { ORDERS_WAITING_MAX = 8192 };

typedef struct account_rows {
    char id[ACCOUNT_ID_SIZE];
    trade_money money; /* as of its last report: a fill's own is the difference */
    report_run run;
} account_rows;

typedef struct order_row {
    uint32_t account;
    bool is_new;
    uint64_t sequence, changed;
    int64_t time_ns;
    tw_report last;
} order_row;

static void take_account(account_rows *out, const core *counter, uint32_t index)
{
    core_account account;
    core_get_account(counter, index, &account);
    memcpy(out->id, account.id, sizeof out->id);
    out->money = (trade_money){account.funds.fees, account.funds.closed_profit};
}

/* An account that is new has paid no fee before its first report. */
static int add_accounts(history_rows *self, const core *counter)
{
    TRY(array_reserve(&self->accounts, &self->account_capacity, core_account_count(counter) + 1,
                      sizeof *self->accounts));
    for (; self->account_count < core_account_count(counter); self->account_count++)
        memset(&self->accounts[self->account_count], 0, sizeof *self->accounts);
    return 0;
}

int rows_start(history_rows *self, const core *counter)
{
    rows_free(self);
    TRY(add_accounts(self, counter));
    for (uint32_t index = 0; index < self->account_count; index++)
        take_account(&self->accounts[index], counter, index);
    self->day = core_trading_day(counter);
    return 0;
}

void rows_free(history_rows *self)
{
    for (size_t i = 0; i < self->account_count; i++)
        report_run_free(&self->accounts[i].run);
    free(self->accounts);
    free(self->orders);
    hash_map_free(&self->order_places);
    *self = (history_rows){.db = self->db};
}

static int write_order(history_rows *self, const order_row *row)
{
    static const char update[] =
        "UPDATE orders SET (changed, changed_ns, report, state, filled_lots, open_lots, reason, rule,"
        " venue_order_id, venue_text, flags) ="
        " (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?21, ?22, ?17) WHERE day = ?1 AND account = ?2 AND id = ?3";
    static const char insert[] = "REPLACE INTO orders VALUES (?1, ?2, ?3, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19,"
                                 " ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?20, ?21, ?22)";
    const tw_report *order = &row->last;
    char symbol[TW_SYMBOL_SIZE + 1], venue_id[TW_VENUE_ID_SIZE + 1];
    sql_value values[] = {sql_int(self->day),
                          sql_text(self->accounts[row->account].id),
                          sql_count(order->order),
                          sql_count(row->changed),
                          sql_int(order->time_ns),
                          sql_count(order->number),
                          sql_int(order->state),
                          sql_int(order->filled_lots),
                          sql_int(order->open_lots),
                          sql_int(order->reason),
                          sql_int(order->rule),
                          sql_count(row->sequence),
                          sql_int(row->time_ns),
                          sql_text(name_printable(symbol, order->symbol, sizeof order->symbol)),
                          sql_int(order->side),
                          sql_int(order->offset),
                          sql_int(order->flags),
                          sql_int(order->price),
                          sql_int(order->lots),
                          sql_count(order->tag),
                          sql_text(name_printable(venue_id, order->venue_order_id, TW_VENUE_ID_SIZE)),
                          sql_blob(order->venue_text, strnlen(order->venue_text, TW_VENUE_TEXT_SIZE)),
                          {0}};
    if (row->is_new)
        return sql_change(self->db, insert, values);
    int found = sql_change(self->db, update, values);
    if (found != 0)
        return found;
    /* A fill can come after its order's day was settled. An order that a recovery adopts is in no day yet. */
    TRY(found = sql_numbers(self->db,
                            "SELECT day FROM orders WHERE day IN (SELECT day FROM days) AND account = ?2 AND id = ?3",
                            values, &values[0].number, 1));
    return sql_change(self->db, found ? update : insert, values);
}

static int write_orders(history_rows *self)
{
    for (size_t i = 0; i < self->order_count; i++)
        TRY(write_order(self, &self->orders[i]));
    self->order_count = 0;
    hash_map_clear(&self->order_places);
    return 0;
}

int rows_flush(history_rows *self)
{
    for (account_rows *each = self->accounts; each < self->accounts + self->account_count; each++)
        TRY(report_run_write(&each->run, self->db, each->id));
    return write_orders(self);
}

static int take_order(history_rows *self, uint32_t account, const tw_report *report)
{
    uint64_t key[] = {account, report->order};
    size_t place = hash_map_get_index(&self->order_places, HASH_OBJECT(key));
    if (place == HASH_ABSENT) {
        if (self->order_count == ORDERS_WAITING_MAX)
            TRY(write_orders(self));
        TRY(array_reserve(&self->orders, &self->order_capacity, self->order_count + 1, sizeof *self->orders));
        TRY(hash_map_put_index(&self->order_places, HASH_OBJECT(key), self->order_count));
        place = self->order_count++;
        self->orders[place] = (order_row){.account = account,
                                          .is_new = report->request == report->order,
                                          .sequence = self->sequence,
                                          .time_ns = report->time_ns};
    }
    self->orders[place].changed = self->sequence;
    self->orders[place].last = *report;
    return 0;
}

static int take_bust(history_rows *self, uint32_t account, const tw_report *report, trade_money moved)
{
    char trade_id[TW_TRADE_ID_SIZE + 1];
    sql_value day = sql_int(self->day), id = sql_text(self->accounts[account].id);
    int64_t old[3] = {0};
    TRY(sql_numbers(self->db,
                    "SELECT report, fee, closed_profit FROM trades WHERE day = ? AND account = ? AND trade_id = ? AND"
                    " symbol = ? AND side = ? AND order_id = ? AND undone = 0 ORDER BY report DESC LIMIT 1",
                    SQL_VALUES(day, id, sql_text(name_printable(trade_id, report->trade_id, TW_TRADE_ID_SIZE)),
                               sql_text(report->symbol), sql_int(report->side), sql_count(report->order)),
                    old, COUNT_OF(old)));
    self->bust.sequence = self->sequence;
    self->bust.report = report->number;
    self->bust.account = account;
    self->bust.trade = old[0];
    self->bust.left = (trade_money){moved.fees + old[1], moved.closed_profit + old[2]};
    return sql_change(self->db, "UPDATE trades SET undone = ?, fate = ? WHERE day = ? AND account = ? AND report = ?",
                      SQL_VALUES(sql_count(self->sequence), sql_int(FATE_BUSTED), day, id, sql_int(old[0])));
}

/* A correction is a bust and then a fill, and the books show both already in the first report. */
static int take_fill(history_rows *self, uint32_t account, const tw_report *report, trade_money moved)
{
    char trade_id[TW_TRADE_ID_SIZE + 1], venue_id[TW_VENUE_ID_SIZE + 1];
    sql_value day = sql_int(self->day), id = sql_text(self->accounts[account].id);
    bool corrects = self->bust.sequence == self->sequence && self->bust.account == account &&
                    self->bust.report + 1 == report->number;
    if (corrects) {
        moved = self->bust.left;
        TRY(sql_change(self->db, "UPDATE trades SET fate = ? WHERE day = ? AND account = ? AND report = ?",
                       SQL_VALUES(sql_int(FATE_CORRECTED), day, id, sql_int(self->bust.trade))));
    }
    trade_origin origin = corrects ? ORIGIN_CORRECTION : report->order ? ORIGIN_VENUE : ORIGIN_OUTSIDE;
    return sql_change(self->db, "REPLACE INTO trades VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?)",
                      SQL_VALUES(day, id, sql_count(report->number), sql_count(self->sequence),
                                 sql_int(report->time_ns), sql_count(report->order), sql_text(report->symbol),
                                 sql_int(report->side), sql_int(report->offset), sql_int(report->fill_lots),
                                 sql_int(report->fill_price), sql_int(moved.fees), sql_int(moved.closed_profit),
                                 sql_text(name_printable(trade_id, report->trade_id, TW_TRADE_ID_SIZE)),
                                 sql_int(origin), sql_count(report->tag),
                                 sql_text(name_printable(venue_id, report->venue_order_id, TW_VENUE_ID_SIZE))));
}

int rows_take(history_rows *self, const core *counter, uint32_t account, const tw_report *report)
{
    if (account >= self->account_count)
        TRY(add_accounts(self, counter));
    account_rows *owner = &self->accounts[account];
    trade_money moved = {report->funds.fees - owner->money.fees,
                         report->funds.closed_profit - owner->money.closed_profit};
    if (owner->run.count == 0) /* A retired account's index goes to another, and never within a run. */
        take_account(owner, counter, account);
    owner->money = (trade_money){report->funds.fees, report->funds.closed_profit};
    int is_full = report_run_add(&owner->run, self->sequence, report);
    TRY(is_full > 0 ? report_run_write(&owner->run, self->db, owner->id) : is_full);

    if (report->kind == TW_REPORT_FILL)
        TRY(take_fill(self, account, report, moved));
    else if (report->kind == TW_REPORT_BUST)
        TRY(take_bust(self, account, report, moved));
    else if (report->kind != TW_REPORT_ORDER || self->is_query)
        return 0;
    return report->order ? take_order(self, account, report) : 0;
}

/* An order that is not working was over by then, and only its trades can have changed since. */
int rows_mend(history_rows *self, const core *counter)
{
    TRY(sql_change(self->db,
                   "UPDATE orders SET changed = ?1, report = 0, filled_lots = CASE WHEN state > ?2 AND open_lots = 0"
                   " THEN -1 ELSE filled_lots END WHERE changed > ?1",
                   SQL_VALUES(sql_count(self->sequence), sql_int(TW_PART_FILLED))));
    for (uint32_t account = 0; account < self->account_count; account++) {
        tw_report order;
        TRY(reports_cut(self->db, self->accounts[account].id, core_last_report(counter, account)));
        for (uint32_t cursor = 0; core_next_order(counter, account, &cursor, &order);)
            TRY(take_order(self, account, &order));
    }
    TRY(write_orders(self));
    return sql_script(self->db, "UPDATE orders SET filled_lots = (SELECT coalesce(sum(lots), 0) FROM trades WHERE"
                                " trades.day IN (SELECT day FROM days WHERE days.day >= orders.day) AND trades.account"
                                " = orders.account AND order_id = orders.id AND undone = 0) WHERE filled_lots < 0");
}
