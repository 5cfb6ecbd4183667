/* The list of accounts: searched, filtered and sorted here, so that a page of it is all that travels. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/csv_write.h"
#include "trade/tools/console/views.h"

enum { PAGE_ROWS = 100 };

typedef struct {
    const account_row **rows;
    size_t count;
} selection;

static const struct sort_key {
    const char *name;
    size_t offset;
} money_keys[] = {
    {"balance", offsetof(account_row, risk.balance)},
    {"margin", offsetof(account_row, risk.margin)},
    {"available", offsetof(account_row, risk.available)},
    {"open_profit", offsetof(account_row, risk.open_profit)},
    {"profit", offsetof(account_row, profit)},
};

/* With no key, by id. */
static int compare(const void *a, const void *b, void *context)
{
    const account_row *left = *(const account_row *const *)a, *right = *(const account_row *const *)b;
    const struct sort_key *key = *(const struct sort_key **)context;
    int64_t one = 0, other = 0;
    if (key) {
        memcpy(&one, (const char *)left + key->offset, sizeof one);
        memcpy(&other, (const char *)right + key->offset, sizeof other);
    }
    return one != other ? (one > other) - (one < other) : strcmp(left->risk.id, right->risk.id);
}

static bool is_shown(const account_row *row, const char *show)
{
    return !show[0]                          ? true
           : strcmp(show, "call") == 0       ? row->risk.level >= RISK_MARGIN_CALL
           : strcmp(show, "warning") == 0    ? row->risk.level == RISK_WARNING
           : strcmp(show, "near_limit") == 0 ? row->nearest.is_near
                                             : row->risk.is_halted || row->risk.is_close_only;
}

static int select_rows(const desk_books *books, const web_request *request, selection *out)
{
    const char *search = web_argument(request, "search"), *show = web_argument(request, "show");
    const char *sort = web_argument(request, "sort");
    *out = (selection){.rows = calloc(books->ranked_count + 1, sizeof(const account_row *))};
    if (!out->rows)
        return error_set(-ENOMEM, "not enough memory");
    for (size_t i = 0; i < books->ranked_count; i++) {
        const account_row *row = books->ranked[i];
        if (is_shown(row, show) && (!search[0] || strcasestr(row->risk.id, search) || strcasestr(row->owner, search)))
            out->rows[out->count++] = row;
    }
    const struct sort_key *key = NULL;
    for (size_t i = 0; i < COUNT_OF(money_keys); i++)
        key = strcmp(sort, money_keys[i].name) == 0 ? &money_keys[i] : key;
    if (key || strcmp(sort, "id") == 0)
        qsort_r(out->rows, out->count, sizeof(const account_row *), compare, &key);
    for (size_t i = 0, end = web_argument(request, "reverse")[0] ? out->count / 2 : 0; i < end; i++) {
        const account_row *row = out->rows[i];
        out->rows[i] = out->rows[out->count - 1 - i];
        out->rows[out->count - 1 - i] = row;
    }
    return 0;
}

json_t *limit_use_json(const limit_use *use)
{
    return json_pack("{ss sb so sI sI sb}", "limit", limit_use_name(use), "of_group", use->of_group, "symbol",
                     json_text(use->symbol), "used", (json_int_t)use->used, "allowed", (json_int_t)use->allowed, "near",
                     use->is_near);
}

json_t *account_row_json(const desk_books *books, const account_row *row)
{
    const account_risk *risk = &row->risk;
    return json_pack("{so so ss so? so so so so so si si sb sb sb sb so? si sb}", "id", json_text(risk->id), "owner",
                     json_text(row->owner), "level", risk_level_name(risk->level), "risk_ratio",
                     risk->ratio == RISK_RATIO_NONE ? NULL : json_decimal(risk->ratio, RISK_RATIO_DECIMALS), "balance",
                     money_json(risk->balance), "margin", money_json(risk->margin), "available",
                     money_json(risk->available), "open_profit", money_json(risk->open_profit), "profit",
                     money_json(row->profit), "lots", risk->lots, "working_orders", (int)risk->working_orders, "halted",
                     risk->is_halted, "close_only", risk->is_close_only, "liquidating", risk->is_liquidating, "closed",
                     risk->is_closed, "near", row->nearest.is_near ? limit_use_json(&row->nearest) : NULL, "partition",
                     (int)row->partition, "stale", books_staleness(books, row->partition) != NULL);
}

void view_accounts(desk *self, const desk_user *user, web_request *request)
{
    selection found;
    (void)user;
    if (select_rows(&self->books, request, &found) < 0)
        return;
    size_t last_page = found.count ? (found.count - 1) / PAGE_ROWS : 0;
    size_t page = MIN(strtoul(web_argument(request, "page"), NULL, 10), last_page);
    json_t *rows = json_array();
    for (size_t i = page * PAGE_ROWS; i < MIN(found.count, (page + 1) * PAGE_ROWS); i++)
        json_array_append_new(rows, account_row_json(&self->books, found.rows[i]));
    free(found.rows);
    web_answer_json(request, MHD_HTTP_OK,
                    json_pack("{sI sI sI so}", "matched", (json_int_t)found.count, "page", (json_int_t)page, "pages",
                              (json_int_t)last_page + 1, "rows", rows));
}

void answer_books_csv(desk *self, web_request *request, int (*write)(desk *self, const web_request *request, FILE *out))
{
    for (uint32_t i = 0; i < self->books.count; i++)
        if (books_staleness(&self->books, i)) {
            error_write("the figures of partition %u are not live, so they are not exported", i);
            web_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "stale");
            return;
        }
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    fputs(CSV_BOM, out);
    bool is_whole = write(self, request, out) == 0 && !ferror(out);
    if (fclose(out) == 0 && is_whole)
        web_answer(request, MHD_HTTP_OK, CSV_TYPE, MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY));
    free(text);
}

static int write_accounts(desk *self, const web_request *request, FILE *out)
{
    selection found;
    csv_writer csv = {.out = out};
    TRY(select_rows(&self->books, request, &found));
    fputs("account,owner,level,risk_ratio,balance,margin,available,open_profit,profit,lots,working_orders,halted,"
          "close_only\n",
          out);
    for (size_t i = 0; i < found.count; i++) {
        const account_risk *risk = &found.rows[i]->risk;
        const int64_t money[] = {risk->balance, risk->margin, risk->available, risk->open_profit,
                                 found.rows[i]->profit};
        const int64_t counts[] = {risk->lots, risk->working_orders, risk->is_halted, risk->is_close_only};
        csv_put_text(&csv, risk->id);
        csv_put_text(&csv, found.rows[i]->owner);
        csv_put_text(&csv, risk_level_name(risk->level));
        if (risk->ratio == RISK_RATIO_NONE)
            csv_put_text(&csv, "");
        else
            csv_put_decimal(&csv, risk->ratio, RISK_RATIO_DECIMALS, RISK_RATIO_DECIMALS);
        for (size_t at = 0; at < COUNT_OF(money); at++)
            csv_put_decimal(&csv, money[at], MONEY_DECIMALS, MONEY_DECIMALS);
        for (size_t at = 0; at < COUNT_OF(counts); at++)
            csv_put_integer(&csv, counts[at]);
        csv_end_row(&csv);
    }
    free(found.rows);
    return 0;
}

void view_accounts_csv(desk *self, const desk_user *user, web_request *request)
{
    (void)user;
    answer_books_csv(self, request, write_accounts);
}
