#include "trade/history/answers.h"

#include <stdlib.h>

#include "trade/history/ctp_statement.h"
#include "trade/history/reports.h"
#include "trade/history/store.h"

static int answer_reports(sql *db, const history_question *question, history_page *out)
{
    int count = reports_read(db, question->account, question->after + 1, out->reports, HISTORY_PAGE_MAX);
    TRY(count);
    out->count = (uint32_t)count;
    out->next = question->after + out->count;
    out->is_last = out->next >= out->last_report;
    return count > 0 || out->is_last ? 0
                                     : error_set(-ENODATA, "the history lacks report %llu of %s",
                                                 (unsigned long long)out->next + 1, question->account);
}

/* For an order whose last report the history lacks, since it began with a snapshot. */
static void describe_order(sqlite3_stmt *row, tw_report *out)
{
    *out = (tw_report){.order = (uint64_t)sqlite3_column_int64(row, 0),
                       .time_ns = sqlite3_column_int64(row, 3),
                       .price = sqlite3_column_int64(row, 4),
                       .lots = sqlite3_column_int(row, 5),
                       .filled_lots = sqlite3_column_int(row, 6),
                       .open_lots = sqlite3_column_int(row, 7)};
    uint8_t *enums[] = {&out->state, &out->reason, &out->side, &out->offset, &out->flags};
    for (size_t i = 0; i < COUNT_OF(enums); i++)
        *enums[i] = (uint8_t)sqlite3_column_int(row, 8 + (int)i);
    sql_column_field(row, 13, out->symbol, sizeof out->symbol);
    out->tag = (uint64_t)sqlite3_column_int64(row, 14);
    sql_column_field(row, 15, out->venue_order_id, sizeof out->venue_order_id);
}

static int answer_day(sql *db, const history_question *question, uint32_t day, history_page *out)
{
    static const char orders[] =
        "SELECT id, report, time_ns, changed_ns, price, lots, filled_lots, open_lots, state, reason, side, offset, "
        "flags,"
        " symbol, tag, venue_order_id FROM orders WHERE day = ? AND account = ? AND id > ? ORDER BY id";
    static const char trades[] = "SELECT report, report FROM trades WHERE day = ? AND account = ? AND report > ?"
                                 " AND undone = 0 ORDER BY report";
    bool is_orders = question->topic == HISTORY_ORDERS;
    sqlite3_stmt *row;
    TRY(sql_start(db, is_orders ? orders : trades,
                  SQL_VALUES(sql_int(day), sql_text(question->account), sql_count(question->after)), &row));
    int more;
    while ((more = sql_next(row)) > 0 && out->count < HISTORY_PAGE_MAX) {
        tw_report *report = &out->reports[out->count];
        more = reports_read(db, question->account, (uint64_t)sqlite3_column_int64(row, 1), report, 1);
        if (more == 0 && !is_orders)
            more = error_set(-ENODATA, "the history lacks the report of a trade of %s", question->account);
        if (more < 0)
            break;
        if (more == 0)
            describe_order(row, report);
        if (is_orders) {
            report->kind = TW_REPORT_ORDER;
            report->age_ms = (uint32_t)MAX(report->time_ns / 1000000 - sqlite3_column_int64(row, 2) / 1000000, 0);
            report->fill_price = report->fill_lots = 0;
            memset(report->trade_id, 0, sizeof report->trade_id);
        }
        out->next = (uint64_t)sqlite3_column_int64(row, 0);
        out->count++;
    }
    sql_stop(row);
    out->is_last = more == 0;
    return MIN(more, 0);
}

static int write_statement(sql *db, const history_question *question, kept_statement *kept)
{
    uint32_t day = question->day;
    TRY(day ? 0 : sheets_last_day(db, &day));
    free(kept->text);
    kept->text = NULL;
    kept->question = (history_question){0};
    FILE *text = open_memstream(&kept->text, &kept->size);
    if (!text)
        return error_errno("cannot write a statement");
    sheet_list sheets = {0};
    int result = sheets_load(&sheets, db, day, question->account);
    if (result == 0 && sheets.count)
        result = ctp_statement_print(text, db, sheets.sheets);
    sheets_free(&sheets);
    fclose(text);
    if (result == 0)
        kept->question = *question;
    return result;
}

static int answer_statement(sql *db, const history_question *question, kept_statement *kept, history_page *out)
{
    if (question->after == 0 || question->day != kept->question.day ||
        strcmp(question->account, kept->question.account) != 0)
        TRY(write_statement(db, question, kept));
    size_t first = MIN(question->after, kept->size), size = MIN(kept->size - first, sizeof out->reports);
    memset(out->reports, 0, sizeof out->reports);
    memcpy(out->reports, kept->text + first, size); // NOLINT(clang-analyzer-unix.Malloc): fclose has set it anew
    out->count = (uint32_t)((size + sizeof(tw_report) - 1) / sizeof(tw_report));
    out->next = first + size;
    out->is_last = out->next == kept->size;
    return 0;
}

static int answer(sql *db, const history_question *question, kept_statement *kept, history_page *out)
{
    store_place place;
    TRY(store_get_place(db, &place));
    out->sequence = place.mark.sequence;
    if (out->sequence < question->sequence)
        return -EAGAIN;
    TRY(reports_last(db, question->account, &out->last_report));
    if (question->topic == HISTORY_REPORTS)
        return answer_reports(db, question, out);
    if (question->topic == HISTORY_STATEMENT)
        return answer_statement(db, question, kept, out);
    return answer_day(db, question, question->day ? question->day : place.day, out);
}

int history_answer(sql *db, const history_question *question, kept_statement *kept, history_page *out)
{
    out->count = 0;
    out->next = question->after;
    out->is_last = true;
    TRY(sql_script(db, "BEGIN"));
    saved_error outcome = error_save(answer(db, question, kept, out));
    TRY(sql_script(db, "ROLLBACK"));
    return error_restore(&outcome);
}
