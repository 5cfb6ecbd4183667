/* Answers a risk officer's questions, a short page at a time. */
#include "trade/wire/risk.h"

#include "trade/roles/core/state.h"

typedef struct {
    frame_head head;
    union {
        risk_page page;
        risk_sheet sheet;
        liquidation_plan plan;
    };
} risk_answer;

int64_t risk_time(const server *self)
{
    return partition_follows_wall(self->state) ? MAX(self->turn.wall_ns, partition_trading_time(self->state))
                                               : partition_trading_time(self->state);
}

static void fill_page(const server *self, uint32_t first, risk_page *out)
{
    const core *counter = partition_core(self->state);
    *out = (risk_page){.total = core_account_count(counter)};
    for (uint32_t index = first; index < out->total && out->count < RISK_PAGE_ACCOUNTS; index++) {
        risk_row *row = &out->rows[out->count++];
        limit_use uses[LIMIT_USES_MAX];
        core_get_risk(counter, index, &row->account);
        const limit_use *nearest = limit_uses_nearest(uses, core_get_limit_uses(counter, index, risk_time(self), uses));
        if (nearest)
            row->nearest = *nearest;
    }
}

static void fill_sheet(const server *self, uint32_t account, uint32_t page, risk_sheet *out)
{
    const core *counter = partition_core(self->state);
    core_account books;
    core_get_account(counter, account, &books);
    *out = (risk_sheet){.message_fees = books.message_fees};
    core_get_risk(counter, account, &out->account);
    out->use_count = core_get_limit_uses(counter, account, risk_time(self), out->uses);
    uint32_t first = page * SHEET_PAGE_ITEMS, cursor = 0;
    tw_report order;
    for (uint32_t i = 0; i < first + SHEET_PAGE_ITEMS && core_next_order(counter, account, &cursor, &order); i++) {
        if (i < first)
            continue;
        working_order *listed = &out->orders[out->order_count++];
        *listed = (working_order){order.order,
                                  {.price = order.price,
                                   .lots = order.open_lots,
                                   .side = order.side,
                                   .offset = order.offset,
                                   .flags = order.flags}};
        memcpy(listed->terms.symbol, order.symbol, sizeof order.symbol);
    }
    message_count messages;
    cursor = 0;
    for (uint32_t i = 0; i < first + SHEET_PAGE_ITEMS && core_next_messages(counter, account, &cursor, &messages); i++)
        if (i >= first)
            out->messages[out->message_count++] = messages;
}

static int answer_sheet(const server *self, server_peer *admin, risk_answer *answer, const char id[ACCOUNT_ID_SIZE])
{
    int account = core_find_account(partition_core(self->state), id);
    if (account < 0)
        return admin_answer(admin, ADMIN_REFUSED, "there is no such account");
    fill_sheet(self, (uint32_t)account, answer->head.key, &answer->sheet);
    channel_post(&admin->channel, answer, sizeof answer->head + sizeof answer->sheet);
    return FRAME_TAKEN;
}

int risk_take(server *self, server_peer *admin, const tw_msg *message)
{
    static const size_t sizes[] = {[RISK_LIST] = 0,
                                   [RISK_SHEET] = ACCOUNT_ID_SIZE,
                                   [RISK_PLAN] = sizeof(liquidation_query),
                                   [RISK_ORDER] = sizeof(record_operator_order)};
    union {
        char id[ACCOUNT_ID_SIZE];
        liquidation_query query;
        record_operator_order order;
    } asked;
    risk_answer answer;
    answer.head = frame_head_of(message);
    unsigned question = answer.head.detail;
    if (question >= COUNT_OF(sizes) || frame_body_size(message) != sizes[question] || admin->awaits_record ||
        (question == RISK_SHEET && answer.head.key >= SHEET_PAGES_MAX))
        return -EPROTO;
    if (self->stage != SERVER_SERVING)
        return admin_answer(admin, ADMIN_NOT_PRIMARY, "");
    memcpy(&asked, frame_body(message), sizes[question]);
    if (question == RISK_SHEET)
        return answer_sheet(self, admin, &answer, asked.id);
    if (question == RISK_LIST) {
        fill_page(self, answer.head.key, &answer.page);
        channel_post(&admin->channel, &answer, sizeof answer.head + sizeof answer.page);
        return FRAME_TAKEN;
    }
    int result = question == RISK_ORDER
                     ? partition_check_order(self->state, &asked.order, self->turn.wall_ns)
                     : partition_plan_liquidation(self->state, &asked.query, self->turn.wall_ns, &answer.plan);
    if (result < 0 || question == RISK_ORDER)
        return admin_answer(admin, result < 0 ? ADMIN_REFUSED : ADMIN_DONE, partition_result(self->state));
    channel_post(&admin->channel, &answer, sizeof answer.head + sizeof answer.plan);
    return FRAME_TAKEN;
}
