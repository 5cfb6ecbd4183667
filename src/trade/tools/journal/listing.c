#include "trade/tools/journal/listing.h"

#include <inttypes.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text/csv_write.h"
#include "base/text/encoding.h"
#include "base/text/json.h"
#include "trade/history/audit.h"
#include "trade/history/rows.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"

typedef enum {
    AS_NUMBER,
    AS_OPTIONAL,
    AS_TAG,
    AS_PRICE,
    AS_MONEY,
    AS_TIME,
    AS_WORD,
    AS_TEXT,
    AS_VENUE_TEXT,
    AS_DOCUMENT
} column_kind;

typedef struct {
    const char *name, *source; /* the second is SQL, if it is not the name */
    column_kind kind;
    int width; /* in a table: negative for the left, and 0 to leave it out */
    const char *(*word)(int value);
} column;

static const char *flags_word(int flags)
{
    static const char *const words[] = {
        "", "fak", "fok", "?", "hedge", "fak+hedge", "fok+hedge", "?", "arbitrage", "fak+arbitrage", "fok+arbitrage"};
    return flags & TW_ARMED ? "armed" : (size_t)flags < COUNT_OF(words) ? words[flags] : "?";
}

static const char *reason_word(int reason)
{
    return reason ? tw_reason_name(reason) : "";
}

static const char *rule_word(int rule)
{
    return rule ? rule_name(rule) : "";
}

static const char *origin_word(int origin)
{
    return origin == ORIGIN_OUTSIDE ? "outside" : origin == ORIGIN_CORRECTION ? "correction" : "venue";
}

static const char *fate_word(int fate)
{
    return fate == FATE_BUSTED ? "busted" : fate == FATE_CORRECTED ? "corrected" : "booked";
}

static const char *outcome_word(int outcome)
{
    return outcome == OUTCOME_DONE ? "done" : outcome == OUTCOME_REPEAT ? "repeat" : "refused";
}

/* clang-format off */
static const column order_columns[] = {
    {"trading_day", "day", AS_OPTIONAL, 11, NULL},
    {"time", "time_ns", AS_TIME, -23, NULL},
    {"account", NULL, AS_TEXT, -10, NULL},
    {"order", "id", AS_NUMBER, 8, NULL},
    {"symbol", NULL, AS_TEXT, -8, NULL},
    {"side", NULL, AS_WORD, -4, side_name},
    {"offset", NULL, AS_WORD, -15, offset_name},
    {"flags", NULL, AS_WORD, -5, flags_word},
    {"lots", NULL, AS_NUMBER, 6, NULL},
    {"price", NULL, AS_PRICE, 10, NULL},
    {"filled_lots", NULL, AS_NUMBER, 11, NULL},
    {"open_lots", NULL, AS_NUMBER, 0, NULL},
    {"state", NULL, AS_WORD, -11, order_state_name},
    {"reason", NULL, AS_WORD, -11, reason_word},
    {"rule", NULL, AS_WORD, 0, rule_word},
    {"updated", "changed_ns", AS_TIME, 0, NULL},
    {"tag", NULL, AS_TAG, 6, NULL},
    {"venue_order_id", NULL, AS_TEXT, 0, NULL},
    {"venue_text", NULL, AS_VENUE_TEXT, -1, NULL},
    {0},
}, trade_columns[] = {
    {"trading_day", "day", AS_OPTIONAL, 11, NULL},
    {"time", "time_ns", AS_TIME, -23, NULL},
    {"account", NULL, AS_TEXT, -10, NULL},
    {"order", "order_id", AS_OPTIONAL, 8, NULL},
    {"symbol", NULL, AS_TEXT, -8, NULL},
    {"side", NULL, AS_WORD, -4, side_name},
    {"offset", NULL, AS_WORD, -15, offset_name},
    {"lots", NULL, AS_NUMBER, 6, NULL},
    {"price", NULL, AS_PRICE, 10, NULL},
    {"fee", NULL, AS_MONEY, 9, NULL},
    {"closed_profit", NULL, AS_MONEY, 13, NULL},
    {"origin", NULL, AS_WORD, 0, origin_word},
    {"status", "fate", AS_WORD, -9, fate_word},
    {"trade_id", NULL, AS_TEXT, -12, NULL},
    {"tag", NULL, AS_TAG, 6, NULL},
    {"venue_order_id", NULL, AS_TEXT, 0, NULL},
    {0},
}, act_columns[] = {
    {"trading_day", "day", AS_OPTIONAL, 11, NULL},
    {"time", "time_ns", AS_TIME, -23, NULL},
    {"sequence", NULL, AS_NUMBER, 10, NULL},
    {"operator", NULL, AS_TEXT, -10, NULL},
    {"act", NULL, AS_TEXT, -14, NULL},
    {"account", NULL, AS_TEXT, -10, NULL},
    {"outcome", NULL, AS_WORD, -7, outcome_word},
    {"address", NULL, AS_TEXT, -21, NULL},
    {"reason", NULL, AS_TEXT, -20, NULL},
    {"result", NULL, AS_TEXT, -1, NULL},
    {"details", NULL, AS_DOCUMENT, 0, NULL},
    {0},
}, equity_columns[] = {
    {"trading_day", "day", AS_OPTIONAL, 11, NULL},
    {"time", "time_ns", AS_TIME, -23, NULL},
    {"account", NULL, AS_TEXT, -10, NULL},
    {"balance", NULL, AS_MONEY, 16, NULL},
    {"margin", NULL, AS_MONEY, 16, NULL},
    {0},
};
/* clang-format on */

/* An order of rows, and its reverse. */
typedef struct {
    const char *rising, *falling;
} row_order;

#define BY_SEQUENCE                                                                                                    \
    {                                                                                                                  \
        "sequence", "sequence DESC"                                                                                    \
    }

/* clang-format off */
static const struct {
    const char *name, *table, *condition;
    const column *columns;
    row_order of_account, of_all; /* one account's rows lie in the first order already */
} listings[] = {
    [LISTING_ORDERS] = {"orders", "orders", "", order_columns, {"day, id", "day DESC, id DESC"},
                        {"day, sequence, account, id", "day DESC, sequence DESC, account DESC, id DESC"}},
    [LISTING_TRADES] = {"trades", "trades", " AND (?4 OR undone = 0)", trade_columns,
                        {"day, report", "day DESC, report DESC"},
                        {"day, sequence, account, report", "day DESC, sequence DESC, account DESC, report DESC"}},
    [LISTING_ACTS] = {"acts", "acts", " AND NOT is_login", act_columns, BY_SEQUENCE, BY_SEQUENCE},
    [LISTING_LOGINS] = {"logins", "acts", " AND is_login", act_columns, BY_SEQUENCE, BY_SEQUENCE},
    [LISTING_AUDIT] = {"audit", "acts", "", act_columns, BY_SEQUENCE, BY_SEQUENCE},
    [LISTING_EQUITY] = {"equity", "equity", "", equity_columns, BY_SEQUENCE,
                        {"sequence, account", "sequence DESC, account DESC"}},
};
/* clang-format on */

typedef struct {
    FILE *out;
    const listing_request *request;
    const column *columns;
    csv_writer csv;
    uint64_t count;
    int64_t millisecond; /* that `moment` spells; neighbours often share one */
    char moment[MOMENT_TEXT_MAX], number[DECIMAL_TEXT_MAX], words[UTF8_GROWTH * TW_VENUE_TEXT_SIZE];
} printer;

static void write_query(const listing_request *request, listing_kind kind, char *query)
{
    const row_order *order = request->account ? &listings[kind].of_account : &listings[kind].of_all;
    char *end = stpcpy(query, "SELECT");
    for (const column *first = listings[kind].columns, *each = first; each->name; each++)
        end += sprintf(end, "%s \"%s\"", each == first ? "" : ",", each->source ? each->source : each->name);
    end += sprintf(end, " FROM %s%s WHERE day %s%s%s%s", request->last ? "(SELECT * FROM " : "", listings[kind].table,
                   request->day ? "= ?1" : "IN (SELECT day FROM days)", request->account ? " AND account = ?2" : "",
                   request->operator? " AND operator = ?3" : "", listings[kind].condition);
    if (request->last)
        end += sprintf(end, " ORDER BY %s LIMIT %u)", order->falling, request->last);
    sprintf(end, " ORDER BY %s", order->rising);
}

/* Exchanges write GBK. */
static const char *venue_words(printer *self, const char *text)
{
    char *converted = text_to_utf8(text);
    if (converted)
        snprintf(self->words, sizeof self->words, "%s", converted);
    else
        name_printable(self->words, text, TW_VENUE_TEXT_SIZE);
    free(converted);
    return self->words;
}

/* Empty if there is no value. It is valid until the next call. */
static const char *cell_text(printer *self, sqlite3_stmt *row, const column *each)
{
    int place = (int)(each - self->columns);
    if (each->kind >= AS_TEXT) {
        const char *text = (const char *)sqlite3_column_text(row, place);
        return !text || !text[0] ? "" : each->kind == AS_VENUE_TEXT ? venue_words(self, text) : text;
    }
    int64_t value = sqlite3_column_int64(row, place);
    if (each->kind == AS_WORD)
        return each->word((int)value);
    if (value == 0 && (each->kind == AS_OPTIONAL || each->kind == AS_TAG || each->kind == AS_TIME))
        return "";
    if (each->kind == AS_TAG && value < 0) {
        snprintf(self->number, sizeof self->number, "%" PRIu64, (uint64_t)value);
        return self->number;
    }
    if (each->kind != AS_TIME)
        return decimal_format(self->number, value,
                              each->kind == AS_PRICE   ? PRICE_DECIMALS
                              : each->kind == AS_MONEY ? MONEY_DECIMALS
                                                       : 0,
                              each->kind == AS_MONEY ? MONEY_DECIMALS : 0);
    if (value / NS_PER_MS != self->millisecond || !self->moment[0])
        calendar_format(self->moment, value);
    self->millisecond = value / NS_PER_MS;
    return self->moment;
}

static void put_json(printer *self, const column *each, const char *text)
{
    fputs(each != self->columns ? ", \"" : self->count ? ",\n  {\"" : "\n  {\"", self->out);
    fputs(each->name, self->out);
    fputs("\": ", self->out);
    if (!text[0] || each->kind < AS_TIME || each->kind == AS_DOCUMENT) {
        fputs(text[0] ? text : "null", self->out);
    } else if (each->kind >= AS_TEXT) {
        json_t *string = json_text(text);
        json_dumpf(string, self->out, JSON_ENCODE_ANY);
        json_decref(string);
    } else {
        fputc('"', self->out);
        fputs(text, self->out);
        fputc('"', self->out);
    }
}

static void put_csv(printer *self, const column *each, const char *text)
{
    if (each->kind >= AS_TEXT) {
        csv_put_text(&self->csv, text);
        return;
    }
    if (self->csv.in_row)
        fputc(',', self->out);
    self->csv.in_row = true;
    fputs(text, self->out);
}

/* A control character could move the cursor, so it shows as '?'. */
static void put_in_table(printer *self, const column *each, const char *text)
{
    static const char spaces[] = "                         ";
    bool is_last = true;
    for (const column *later = each + 1; later->name && is_last; later++)
        is_last = later->width == 0;
    text = text[0] ? text : "-";
    size_t padding = (size_t)MAX(abs(each->width) - (int)strlen(text), 0);
    fwrite(spaces, 1, (each != self->columns) + (each->width > 0 ? padding : 0), self->out);
    for (; *text; text++)
        putc_unlocked((unsigned char)*text < ' ' ? '?' : *text, self->out);
    fwrite(spaces, 1, each->width < 0 && !is_last ? padding : 0, self->out);
}

/* With no row it prints the names. */
static void print_row(printer *self, sqlite3_stmt *row)
{
    statement_format format = self->request->format;
    for (const column *each = self->columns; each->name; each++) {
        if (format == STATEMENT_TEXT && each->width == 0)
            continue;
        const char *text = row ? cell_text(self, row, each) : each->name;
        (format == STATEMENT_JSON ? put_json : format == STATEMENT_CSV ? put_csv : put_in_table)(self, each, text);
    }
    fputc(format == STATEMENT_JSON ? '}' : '\n', self->out);
    self->csv.in_row = false;
    self->count += row != NULL;
}

static int print_rows(printer *self, sql *db, const char *query)
{
    const listing_request *request = self->request;
    sqlite3_stmt *row;
    TRY(sql_start_once(db, query,
                  SQL_VALUES(sql_int(request->day), sql_text(request->account ? request->account : ""),
                             sql_text(request->operator ? request->operator : ""), sql_int(request->with_undone)), &row));
    int result = 0;
    while (!ferror(self->out) && (result = sql_next(row)) > 0)
        print_row(self, row);
    sqlite3_finalize(row);
    return result == -EBADMSG ? error_wrap(result, "delete this file, and it is built again") : MIN(result, 0);
}

/* An empty answer may come of a typing mistake. */
static void explain_nothing(history_list *histories, const listing_request *request)
{
    bool knows_account = !request->account, knows_day = !request->day;
    for (history_view *view = histories->views; view < histories->views + histories->count; view++) {
        uint64_t last = 0;
        knows_account |= request->account && reports_last(&view->db, request->account, &last) == 0 && last;
        knows_day |=
            sql_numbers(&view->db, "SELECT 1 FROM days WHERE day = ?", SQL_VALUES(sql_int(request->day)), NULL, 0) > 0;
    }
    if (!knows_account)
        log_line("the history knows nothing of an account '%s'", request->account);
    if (!knows_day)
        log_line("the history has no trading day %u", request->day);
}

static int print_list(printer *self, history_list *histories, listing_kind kind)
{
    char query[1024];
    write_query(self->request, kind, query);
    self->count = 0;
    if (self->request->format == STATEMENT_JSON)
        fprintf(self->out, "\"%s\": [", listings[kind].name);
    else
        print_row(self, NULL);
    for (size_t i = 0; i < histories->count; i++)
        TRY(print_rows(self, &histories->views[i].db, query));
    if (self->request->format == STATEMENT_JSON)
        fputs("\n ],\n ", self->out);
    return 0;
}

int listing_print(FILE *out, history_list *histories, const listing_request *request)
{
    printer self = {.out = out, .request = request, .columns = listings[request->kind].columns, .csv.out = out};
    bool is_whole = histories_check(histories, request->day);
    bool splits = request->kind == LISTING_AUDIT && request->format == STATEMENT_JSON;
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    fputs(request->format == STATEMENT_JSON ? "{" : "", out);
    TRY(print_list(&self, histories, splits ? LISTING_ACTS : request->kind));
    uint64_t first_count = self.count;
    TRY(splits ? print_list(&self, histories, LISTING_LOGINS) : 0);
    if (first_count + self.count == 0)
        explain_nothing(histories, request);
    if (request->format == STATEMENT_JSON) {
        json_t *places = histories_places_json(histories);
        fprintf(out, "\"whole\": %s,\n \"as_of\": ", is_whole ? "true" : "false");
        json_dumpf(places, out, 0);
        json_decref(places);
        fputs("}\n", out);
    } else {
        histories_print_places(histories, request->format == STATEMENT_CSV ? stderr : out);
    }
    return fflush(out) == 0 && !ferror(out) ? is_whole : error_errno("cannot write the list");
}
