#include "trade/tools/admin/risk.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text/json.h"

#define LOOK_PATIENCE_NS (200 * NS_PER_MS)

enum { STATUS_ACCOUNTS_MAX = 100 };

typedef struct {
    risk_question kind;
    uint32_t key;
    const void *body;
    size_t size;
} question;

/* An answer that is only a sentence fills `out` with that. */
static int ask_core(console *link, console_core *target, const question *asked, void *out, size_t size)
{
    tw_msg answer;
    admin_result_frame result;
    struct {
        frame_head head;
        record_operator_order largest;
    } frame = {.head = frame_make(FRAME_ADMIN_RISK, (uint16_t)asked->kind, asked->key, 0)};
    _Static_assert(sizeof frame.largest >= sizeof(liquidation_query), "it is");
    memcpy(&frame.largest, asked->body, asked->size);
    TRY(console_query_with(link, target, &frame, sizeof frame.head + asked->size, &answer));
    unsigned kind = frame_head_of(&answer).kind;
    if (kind == FRAME_ADMIN_RISK && frame_body_size(&answer) == size) {
        memcpy(out, frame_body(&answer), size);
        return 0;
    }
    if (kind != FRAME_ADMIN_RESULT || !frame_read(&answer, &result, sizeof result) ||
        (result.head.detail == ADMIN_DONE && asked->kind != RISK_ORDER))
        return error_set(-EPROTO, "core %s gave an answer that makes no sense", target->section->head.name);
    result.text[sizeof result.text - 1] = '\0';
    if (result.head.detail == ADMIN_DONE)
        return snprintf(out, size, "%s", result.text), 0;
    if (result.head.detail != ADMIN_NOT_PRIMARY)
        return error_set(-EPERM, "%s", result.text);
    target->status.is_serving = false;
    return error_set(-EAGAIN, "core %s is not the primary", target->section->head.name);
}

static int ask(console *link, uint32_t partition, const question *asked, void *out, size_t size)
{
    int result = -EAGAIN;
    for (int attempt = 0; attempt < BUS_MEMBERS_MAX && result == -EAGAIN; attempt++) {
        console_core *primary;
        TRY(console_await_primary(link, partition, NULL, &primary));
        result = ask_core(link, primary, asked, out, size);
    }
    return result;
}

int risk_fetch_list(console *link, uint32_t partition, risk_list *list)
{
    risk_page page = {.count = 1, .total = 1};
    for (uint32_t first = 0; first < page.total && page.count > 0; first += page.count) {
        TRY(ask(link, partition, &(question){RISK_LIST, first, "", 0}, &page, sizeof page));
        page.count = MIN(page.count, RISK_PAGE_ACCOUNTS);
        TRY(array_reserve(&list->rows, &list->capacity, list->count + RISK_PAGE_ACCOUNTS, sizeof *list->rows));
        for (const risk_row *row = page.rows; row < page.rows + page.count; row++)
            if (!row->account.is_retired)
                list->rows[list->count++] = *row;
    }
    _Static_assert(offsetof(risk_row, account) == 0, "a row starts with its account");
    qsort(list->rows, list->count, sizeof *list->rows, account_risk_compare);
    return 0;
}

static void sum_list(const risk_list *list, risk_summary *out)
{
    *out = (risk_summary){0};
    for (const risk_row *row = list->rows; row < list->rows + list->count; row++)
        risk_summary_add(out, &row->account, row->nearest.is_near ? &row->nearest : NULL);
}

static json_t *status_json(const risk_list *list)
{
    risk_summary summary;
    char text[PROBLEM_TEXT_SIZE];
    json_t *warnings = json_array(), *accounts = json_array();
    sum_list(list, &summary);
    if (risk_summary_explain_warnings(&summary, text, sizeof text)[0])
        json_array_append_new(warnings, json_pack("{ss so}", "warning", "margin", "message", json_text(text)));
    if (risk_summary_explain_limits(&summary, text, sizeof text)[0])
        json_array_append_new(warnings, json_pack("{ss so}", "warning", "limit", "message", json_text(text)));
    for (const risk_row *row = list->rows; row < list->rows + list->count; row++)
        if ((row->account.level != RISK_OK || row->nearest.is_near) && json_array_size(accounts) < STATUS_ACCOUNTS_MAX)
            json_array_append_new(accounts, risk_row_json(row));
    risk_summary_explain_calls(&summary, text, sizeof text);
    return json_pack("{so so so}", "margin_call", text[0] ? json_text(text) : json_null(), "warnings", warnings,
                     "accounts", accounts);
}

/* A primary that stops answering meanwhile counts as down. */
int console_gather_risks(console *self)
{
    json_decref(self->risks);
    self->risks = json_array();
    for (uint32_t partition = 0; partition < self->cluster->partitions; partition++) {
        risk_list list = {0};
        int result = console_primary(self, partition) ? risk_fetch_list(self, partition, &list) : -EAGAIN;
        json_array_append_new(self->risks, result < 0 ? json_null() : status_json(&list));
        free(list.rows);
        TRY(result == -EAGAIN || result == -ETIMEDOUT ? 0 : result);
    }
    return 0;
}

static int ask_sheet(console *link, uint32_t partition, const char id[ACCOUNT_ID_SIZE], uint32_t page, risk_sheet *out)
{
    TRY(ask(link, partition, &(question){RISK_SHEET, page, id, ACCOUNT_ID_SIZE}, out, sizeof *out));
    out->use_count = MIN(out->use_count, LIMIT_USES_MAX);
    out->order_count = MIN(out->order_count, SHEET_PAGE_ITEMS);
    out->message_count = MIN(out->message_count, SHEET_PAGE_ITEMS);
    return 0;
}

int risk_find_account(console *link, const char id[ACCOUNT_ID_SIZE], uint32_t *partition)
{
    bool was_up[PARTITIONS_MAX] = {0};
    TRY(link->cluster->partitions > 1 ? console_refresh(link, LOOK_PATIENCE_NS) : 0);
    for (uint32_t each = 0; each < link->cluster->partitions; each++)
        was_up[each] = console_primary(link, each);
    saved_error failure = error_save(error_set(-EPERM, "there is no account '%s'", id));
    for (int is_up = 1; is_up >= 0; is_up--)
        for (*partition = 0; *partition < link->cluster->partitions; ++*partition) {
            risk_sheet sheet;
            int result = was_up[*partition] == is_up ? ask_sheet(link, *partition, id, 0, &sheet) : -EPERM;
            if (result == 0)
                return 0;
            if (result != -EPERM)
                failure = error_save(result);
        }
    return error_restore(&failure);
}

int risk_fetch_sheet(console *link, const char id[ACCOUNT_ID_SIZE], account_sheet *out)
{
    TRY(risk_find_account(link, id, &out->partition));
    uint32_t orders = 0, messages = 0;
    for (uint32_t page = 0; page < SHEET_PAGES_MAX && MAX(orders, messages) == page * SHEET_PAGE_ITEMS; page++) {
        risk_sheet sheet;
        TRY(ask_sheet(link, out->partition, id, page, &sheet));
        if (page == 0)
            out->first = sheet;
        memcpy(out->orders + orders, sheet.orders, sheet.order_count * sizeof *sheet.orders);
        memcpy(out->messages + messages, sheet.messages, sheet.message_count * sizeof *sheet.messages);
        out->first.order_count = orders += sheet.order_count;
        out->first.message_count = messages += sheet.message_count;
    }
    return 0;
}

int risk_fetch_plan(console *link, uint32_t partition, const liquidation_query *query, liquidation_plan *out)
{
    TRY(ask(link, partition, &(question){RISK_PLAN, 0, query, sizeof *query}, out, sizeof *out));
    out->close_count = MIN(out->close_count, PLAN_CLOSES_MAX);
    return 0;
}

int risk_preview_order(console *link, uint32_t partition, const record_operator_order *order,
                       char answer[ADMIN_TEXT_SIZE])
{
    return ask(link, partition, &(question){RISK_ORDER, 0, order, sizeof *order}, answer, ADMIN_TEXT_SIZE);
}
