/*
 * What a risk officer asks of the counter. All of it follows from the state and changes none of it, so any replica can
 * answer, and no alarm about it is a record.
 */
#pragma once

#include "trade/schema/exposure.h"
#include "trade/state/counter/core.h"

/* At the latest prices. */
void core_get_risk(const core *self, uint32_t account, account_risk *out);
/* One for each limit in force on the account or its group, and one for the message fee. It walks the holdings. */
unsigned core_get_limit_uses(const core *self, uint32_t account, int64_t time_ns, limit_use out[LIMIT_USES_MAX]);
/* As core_next_position, for each contract in which the account has sent a message today. */
bool core_next_messages(const core *self, uint32_t account, uint32_t *cursor, message_count *out);
void core_get_prices(const core *self, uint32_t index, contract_prices *out);

/* What the account pays in the contract. */
void core_get_charges(const core *self, uint32_t account, uint32_t index, charges *out);
uint32_t core_rate_count(const core *self);
/* By account, then by what they cover. Start with *cursor = 0; NULL is the end. */
const record_rates *core_next_rates(const core *self, uint64_t *cursor);
/* The cursor that stands before the row with this index. */
uint64_t core_seek_rates(const core *self, uint32_t index);
uint32_t core_message_fee_count(const core *self);
/* By what they cover. */
const record_message_fees *core_message_fees_at(const core *self, uint32_t index);

/* What applying it would return, with a sentence for core_result. */
int core_check_operator_order(core *self, int64_t time_ns, const record_operator_order *record);
/* `exchanges` has a bit for each that can be reached. A failure leaves a sentence for core_result. */
int core_plan_liquidation(core *self, int64_t time_ns, unsigned exchanges, const liquidation_query *query,
                          liquidation_plan *out);
/*
 * The record that takes a liquidation one step on from its plan. Returns false if there is
 * nothing to do, or nothing until the exchange has answered.
 */
bool liquidation_next_step(const liquidation_plan *plan, const liquidation_query *query, record_liquidate *out);

/* How many accounts need attention, and which need it most. All zero is empty. */
typedef struct {
    uint32_t accounts[RISK_LEVELS];
    uint32_t close_only, near_limits;
    account_risk worst[RISK_LEVELS];
    char nearest_id[ACCOUNT_ID_SIZE];
    limit_use nearest;
} risk_summary;

/* The one that is nearest to refusing, or NULL if none is near. */
const limit_use *limit_uses_nearest(const limit_use *uses, unsigned count);
/* `nearest` may be NULL. */
void risk_summary_add(risk_summary *self, const account_risk *account, const limit_use *nearest);
/* Below 0 if `a` needs attention before `b`. It suits qsort. */
int account_risk_compare(const void *a, const void *b);

/* exposure_words.c. Those with a `text` return it. */

/* "ok", "warning", "margin_call" or "deficit". */
const char *risk_level_name(unsigned level);
/* "shut", "self_trade" and so on. */
const char *obstacle_name(unsigned kind);
const char *obstacle_explain(unsigned kind);
/* As limit_name, or "free_messages". */
const char *limit_use_name(const limit_use *use);
char *risk_ratio_text(int64_t ratio, char *text, size_t size);
/* "A1 has a risk ratio of 112.5%: equity 80000.00, margin 90000.00, available -10000.00" */
char *account_risk_explain(const account_risk *account, char *text, size_t size);
/* "A1 has used 412 of its max_instrument_cancels of 500 in ru1901" */
char *limit_use_explain(const char *id, const limit_use *use, char *text, size_t size);
/* Each gives a sentence with its remedy, or an empty text: margin calls and deficits; warnings; limits that are near.
 */
char *risk_summary_explain_calls(const risk_summary *self, char *text, size_t size);
char *risk_summary_explain_warnings(const risk_summary *self, char *text, size_t size);
char *risk_summary_explain_limits(const risk_summary *self, char *text, size_t size);
