/* What the page asks for. Each function answers the request; web/src/types.ts describes the documents. */
#pragma once

#include "base/text/json.h"
#include "trade/tools/console/acts.h"
#include "trade/tools/console/page.h"

typedef struct {
    cluster layout;
    web_page page;
    desk_gate gate;
    desk_health health;
    desk_books books;
    desk_acts acts;
} desk;

typedef void desk_view(desk *self, const desk_user *user, web_request *request);

/* These have the books' lock. */
desk_view view_overview, view_alarms;         /* overview.c */
desk_view view_accounts, view_accounts_csv;   /* account_list.c: ?search, show, sort, reverse, page */
desk_view view_account;                       /* account.c: ?id */
desk_view view_contracts, view_positions_csv; /* holdings.c */

/* records.c: ?kind, account, day. They block on the history, and take the lock only to find it. */
desk_view view_records, view_records_csv;

/* account_list.c */
json_t *account_row_json(const desk_books *books, const account_row *row);
json_t *limit_use_json(const limit_use *use);
/* Answers with what `write` prints, after a BOM for the sake of spreadsheets. It refuses if any books are stale. */
void answer_books_csv(desk *self, web_request *request,
                      int (*write)(desk *self, const web_request *request, FILE *out));

#define CSV_TYPE "text/csv; charset=utf-8"
#define CSV_BOM "\xef\xbb\xbf"

static inline json_t *money_json(int64_t fen)
{
    return json_decimal(fen, MONEY_DECIMALS);
}

static inline json_t *price_json(int64_t price)
{
    return price == TW_NO_PRICE ? json_null() : json_decimal(price, PRICE_DECIMALS);
}

/* In milliseconds since 1970, or null for 0. */
static inline json_t *time_json(int64_t time_ns)
{
    return time_ns ? json_integer(time_ns / NS_PER_MS) : json_null();
}
