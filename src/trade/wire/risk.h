/*
 * A risk officer's questions to a primary, on its admin link. None changes anything. Each is an ADMIN_RISK with a
 * risk_question in `detail`, and is answered with the same kind, or with an ADMIN_RESULT if it cannot be.
 *
 * RISK_LIST    the first account's index in `key`; a risk_page
 * RISK_SHEET   an account's id, and the page's number in `key`; a risk_sheet
 * RISK_PLAN    a liquidation_query; a liquidation_plan
 * RISK_ORDER   a record_operator_order; always an ADMIN_RESULT, which says what it would do
 */
#pragma once

#include "trade/schema/exposure.h"

typedef enum { RISK_LIST, RISK_SHEET, RISK_PLAN, RISK_ORDER } risk_question;

enum { RISK_PAGE_ACCOUNTS = 16, SHEET_PAGE_ITEMS = 64, SHEET_PAGES_MAX = 16 };

typedef struct {
    account_risk account;
    limit_use nearest; /* unless its `is_near` is 0 */
} risk_row;

typedef struct {
    uint32_t count, total;
    risk_row rows[RISK_PAGE_ACCOUNTS];
} risk_page;

/* A list that fills its page may go on in the next. */
typedef struct {
    account_risk account;
    int64_t message_fees;
    uint32_t use_count, order_count, message_count, reserved;
    limit_use uses[LIMIT_USES_MAX];
    working_order orders[SHEET_PAGE_ITEMS];
    message_count messages[SHEET_PAGE_ITEMS];
} risk_sheet;
