#include "trade/tools/reconcile/ours.h"

#include "trade/history/audit.h"
#include "trade/schema/names.h"
#include "trade/tools/journal/journals.h"

typedef void take_lots(paired_position *held, const sheet_position *row, int64_t today, int64_t earlier);

static void take_days(paired_position *held, const sheet_position *row, int64_t today, int64_t earlier)
{
    held->lots[OURS] += today + earlier;
    held->today[OURS] += today;
    held->settle[OURS] = row->last;
}

static void take_present(paired_position *held, const sheet_position *row, int64_t today, int64_t earlier)
{
    (void)row;
    held->today_now = today;
    held->earlier_now = earlier;
}

static int take_positions(pairing *self, uint32_t account, const sheet *from, take_lots *take)
{
    for (const sheet_position *row = from->positions; row < from->positions + from->position_count; row++) {
        const int32_t lots[2][2] = {{row->lots.long_today, row->lots.long_yesterday},
                                    {row->lots.short_today, row->lots.short_yesterday}};
        for (unsigned side = 0; side < 2; side++) {
            position_key key = {.account = account, .side = TW_BUY + side};
            paired_position *held;
            name_pad(key.symbol, sizeof key.symbol, row->symbol);
            TRY(pairing_position(self, &key, &held));
            take(held, row, lots[side][0], lots[side][1]);
        }
    }
    return 0;
}

static int take_sheets(pairing *self, const sheet_list *days, const sheet_list *present)
{
    for (const sheet *each = days->sheets; each < days->sheets + days->count; each++) {
        const core_account *from = &each->account;
        const int64_t fen[FIGURES] = {from->previous_balance, from->deposits,      from->funds.closed_profit,
                                      from->funds.fees,       from->funds.balance, from->funds.margin};
        int account = pairing_account(self, OURS, from->id);
        TRY(account);
        for (funds_figure figure = 0; figure < FIGURES; figure++)
            self->accounts[account].fen[OURS][figure] += fen[figure];
        TRY(take_positions(self, (uint32_t)account, each, take_days));
    }
    for (const sheet *each = present->sheets; each < present->sheets + present->count; each++) {
        int account = pairing_account(self, OURS, each->account.id);
        TRY(account);
        self->accounts[account].is_ours = true;
        if (strcmp(self->accounts[account].id, each->account.id) == 0)
            TRY(take_positions(self, (uint32_t)account, each, take_present));
    }
    return 0;
}

static int take_trade(pairing *self, sqlite3_stmt *row)
{
    listed_trade trade = {.key.side = (uint32_t)sqlite3_column_int(row, 3),
                          .offset = (uint8_t)sqlite3_column_int(row, 4),
                          .owner = OURS,
                          .lots = sqlite3_column_int64(row, 5),
                          .price = sqlite3_column_int64(row, 6)};
    sql_column_field(row, 0, trade.booked_to, sizeof trade.booked_to);
    sql_column_field(row, 1, trade.key.symbol, sizeof trade.key.symbol);
    sql_column_field(row, 2, trade.id, sizeof trade.id);
    int account = pairing_account(self, OURS, trade.booked_to);
    TRY(account);
    trade.key.account = (uint32_t)account;
    TRY(pairing_spend_id(self, &trade));
    return sqlite3_column_int64(row, 7) ? 0 : pairing_add_trade(self, &trade);
}

static int take_trades(pairing *self, sql *db)
{
    sqlite3_stmt *rows;
    TRY(sql_start(db, "SELECT account, symbol, trade_id, side, offset, lots, price, undone FROM trades WHERE day = ?",
                  SQL_VALUES(sql_int(self->day)), &rows));
    int result;
    while ((result = sql_next(rows)) > 0 && (result = take_trade(self, rows)) == 0)
        continue;
    sql_stop(rows);
    return result;
}

static int load_partition(pairing *self, history_view *view, sheet_list *present, sheet_list *settled)
{
    uint32_t last_settled = 0;
    journal_place place;
    memcpy(place.folder, view->folder, sizeof place.folder);
    TRY(journal_gather_sheets(&place, present));
    TRY(sheets_last_day(&view->db, &last_settled));
    self->day = self->day ? self->day : view->place.day;
    bool is_settled = self->day != view->place.day;
    if (self->is_loaded && is_settled != self->is_settled)
        return error_set(-EAGAIN, "only some partitions have settled %u: settle the rest", self->day);
    self->is_loaded = true;
    self->is_settled = is_settled;
    self->is_last_settled = self->day == last_settled;
    TRY(is_settled ? sheets_load(settled, &view->db, self->day, NULL) : 0);
    if (is_settled && settled->count == 0 && present->count > 0)
        return error_set(-ENOENT, "the main counter's books are of %u, and ours have no such day: they are in %u%s",
                         self->day, view->place.day, self->day > view->place.day ? ", so settle first" : "");
    TRY(take_sheets(self, is_settled ? settled : present, present));
    return take_trades(self, &view->db);
}

int ours_load(pairing *self, history_list *histories)
{
    for (history_view *view = histories->views; view < histories->views + histories->count; view++) {
        sheet_list present = {0}, settled = {0};
        int result = load_partition(self, view, &present, &settled);
        sheets_free(&present);
        sheets_free(&settled);
        TRY(result);
    }
    return 0;
}

int ours_has_act(const pairing *self, history_list *histories, const char *reason)
{
    int found = 0;
    for (history_view *view = histories->views; view < histories->views + histories->count && found == 0; view++)
        found = sql_numbers(&view->db,
                            "SELECT 1 FROM acts WHERE sequence > (SELECT settled FROM days WHERE day = ?)"
                            " AND reason = ? AND outcome = ?",
                            SQL_VALUES(sql_int(self->day), sql_text(reason), sql_int(OUTCOME_DONE)), &(int64_t){0}, 1);
    return found;
}
