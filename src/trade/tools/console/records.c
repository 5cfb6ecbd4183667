/* Orders, trades, equity and the audit, from the histories of the cores that the mirrors follow. */
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "trade/tools/console/views.h"
#include "trade/tools/journal/listing.h"

enum { ANSWER_BYTES_MAX = 128 << 20 };
#define PATIENCE_NS (5 * NS_PER_S)

static const struct {
    const char *name;
    listing_kind kind;
    uint32_t rows_shown; /* the newest, of each partition */
} kinds[] = {
    {"orders", LISTING_ORDERS, 500}, {"trades", LISTING_TRADES, 500},   {"acts", LISTING_ACTS, 500},
    {"logins", LISTING_LOGINS, 500}, {"equity", LISTING_EQUITY, 20000},
};

static int read_request(const web_request *request, statement_format format, listing_request *out)
{
    const char *account = web_argument(request, "account"), *day = web_argument(request, "day");
    int64_t date = 0;
    size_t at = 0;
    while (at < COUNT_OF(kinds) && strcmp(kinds[at].name, web_argument(request, "kind")) != 0)
        at++;
    if (at == COUNT_OF(kinds))
        return error_set(-EINVAL, "there is no such list");
    if (day[0] && (integer_parse(day, 0, UINT32_MAX, &date) < 0 || !calendar_is_date((uint32_t)date)))
        return error_set(-EINVAL, "a day is a date such as 20251103");
    *out = (listing_request){.kind = kinds[at].kind,
                             .format = format,
                             .account = account[0] ? account : NULL,
                             .day = (uint32_t)date,
                             .last = format == STATEMENT_JSON ? kinds[at].rows_shown : 0};
    return 0;
}

/* The account's own, if it is known, and otherwise all. */
static int find_histories(desk_books *books, const char *account, history_list *out)
{
    uint32_t index;
    const mirror *only = account ? books_find(books, account, &index) : NULL;
    if (!(out->views = calloc(books->count, sizeof *out->views)))
        return error_set(-ENOMEM, "not enough memory");
    for (uint32_t i = 0; i < books->count; i++) {
        const mirror *copy = &books->partitions[i].copy;
        if (only && only != copy)
            continue;
        if (!copy->folder[0])
            return error_set(-ENOENT, "partition %u has no core on the console's host", i);
        memcpy(out->views[out->count++].folder, copy->folder, PATH_MAX);
    }
    return 0;
}

static int open_histories(desk_books *books, const char *account, history_list *out)
{
    pthread_mutex_lock(&books->lock);
    int result = find_histories(books, account, out);
    pthread_mutex_unlock(&books->lock);
    for (size_t i = 0; i < out->count && result == 0; i++) {
        char folder[PATH_MAX];
        memcpy(folder, out->views[i].folder, PATH_MAX);
        if ((result = history_view_survey(&out->views[i], folder)) == 0)
            result = history_view_open(&out->views[i], PATIENCE_NS);
    }
    return result;
}

/* Gives 1 if the answer is whole. Only the pages of `text` that are written take memory. */
static int print(history_list *histories, const listing_request *listing, char *text, size_t *size)
{
    FILE *out = text ? fmemopen(text, ANSWER_BYTES_MAX, "w") : NULL;
    if (!out)
        return error_set(-ENOMEM, "not enough memory");
    fputs(listing->format == STATEMENT_CSV ? CSV_BOM : "", out);
    int result = listing_print(out, histories, listing);
    if (ferror(out))
        result = error_set(-EFBIG,
                           "the console exports at most %d MiB: choose a day or an account, or use the command "
                           "of that name with --csv",
                           ANSWER_BYTES_MAX >> 20);
    *size = result < 0 ? 0 : (size_t)ftell(out);
    fclose(out);
    return result;
}

static void answer(desk *self, web_request *request, statement_format format)
{
    listing_request listing;
    if (read_request(request, format, &listing) < 0) {
        web_refuse(request, MHD_HTTP_BAD_REQUEST, "bad_request");
        return;
    }
    history_list histories = {0};
    char *text = malloc(ANSWER_BYTES_MAX);
    size_t size = 0;
    int result = open_histories(&self->books, listing.account, &histories);
    if (result == 0)
        result = print(&histories, &listing, text, &size);
    if (result < 0)
        web_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "failed");
    else
        web_answer(request, MHD_HTTP_OK, format == STATEMENT_CSV ? CSV_TYPE : "application/json",
                   MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY));
    if (result == 0 && request->response)
        MHD_add_response_header(request->response, "X-Tickwire-Partial", "1");
    histories_close(&histories);
    free(text);
}

void view_records(desk *self, const desk_user *user, web_request *request)
{
    (void)user;
    answer(self, request, STATEMENT_JSON);
}

void view_records_csv(desk *self, const desk_user *user, web_request *request)
{
    (void)user;
    answer(self, request, STATEMENT_CSV);
}
