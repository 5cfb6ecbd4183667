/* A risk officer's questions to the primaries, and their answers as text and as JSON. A refusal is -EPERM. */
#pragma once

#include <stdio.h>

#include "trade/state/counter/exposure.h"
#include "trade/tools/admin/console.h"
#include "trade/wire/risk.h"

/* All zero is empty. */
typedef struct {
    risk_row *rows;
    size_t count, capacity;
} risk_list;

/* Adds a partition's accounts, and sorts the list with the worst first. The caller frees `rows` whatever the result. */
int risk_fetch_list(console *link, uint32_t partition, risk_list *list);

enum { SHEET_ITEMS_MAX = SHEET_PAGES_MAX * SHEET_PAGE_ITEMS };

typedef struct {
    uint32_t partition;
    risk_sheet first; /* its counts are those of the lists below */
    working_order orders[SHEET_ITEMS_MAX];
    message_count messages[SHEET_ITEMS_MAX];
} account_sheet;

/* A partition that is down holds up no account of another. */
int risk_find_account(console *link, const char id[ACCOUNT_ID_SIZE], uint32_t *partition);
int risk_fetch_sheet(console *link, const char id[ACCOUNT_ID_SIZE], account_sheet *out);
int risk_fetch_plan(console *link, uint32_t partition, const liquidation_query *query, liquidation_plan *out);
/* Says what the order would do, and sends nothing. */
int risk_preview_order(console *link, uint32_t partition, const record_operator_order *order,
                       char answer[ADMIN_TEXT_SIZE]);

/* risk_text.c */
struct json_t *risk_account_json(const account_risk *account);
struct json_t *risk_row_json(const risk_row *row);
struct json_t *risk_sheet_json(const account_sheet *sheet);
struct json_t *risk_plan_json(const liquidation_plan *plan);
void risk_print_list(const risk_row *rows, size_t count, FILE *out);
void risk_print_sheet(const account_sheet *sheet, FILE *out);
void risk_print_plan(const liquidation_plan *plan, FILE *out);

static inline int64_t plan_lots(const liquidation_plan *plan)
{
    int64_t lots = 0;
    for (uint32_t i = 0; i < plan->close_count; i++)
        lots += plan->closes[i].terms.lots;
    return lots;
}
