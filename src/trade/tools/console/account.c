/* One account as it stands: funds, positions, working orders, limits and messages. */
#include <inttypes.h>

#include "base/error.h"
#include "trade/schema/rules.h"
#include "trade/tools/console/views.h"

enum { WORKING_SHOWN = 500 };

static json_t *positions_json(const core *counter, uint32_t index)
{
    json_t *list = json_array();
    core_holding held;
    for (uint32_t cursor = 0; core_next_position(counter, index, &cursor, &held);) {
        const tw_position *lots = &held.lots;
        int contract = core_find_instrument(counter, held.contract->symbol);
        json_array_append_new(
            list, json_pack("{so sb so s{si si si so} s{si si si so} so}", "symbol", json_text(held.contract->symbol),
                            "splits_today", contract >= 0 && core_splits_today(counter, (uint32_t)contract), "last",
                            price_json(held.last), "long", "today", lots->long_today, "yesterday", lots->long_yesterday,
                            "frozen", lots->long_frozen, "margin", money_json(held.long_margin), "short", "today",
                            lots->short_today, "yesterday", lots->short_yesterday, "frozen", lots->short_frozen,
                            "margin", money_json(held.short_margin), "open_profit", money_json(held.open_profit)));
    }
    return list;
}

/* An order's number has more digits than a script's numbers do. */
static json_t *working_json(const core *counter, uint32_t index)
{
    json_t *list = json_array();
    tw_report order;
    for (uint32_t cursor = 0;
         json_array_size(list) < WORKING_SHOWN && core_next_order(counter, index, &cursor, &order);) {
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, order.order);
        json_array_append_new(list,
                              json_pack("{ss so ss ss si si so ss}", "order", number, "symbol", json_text(order.symbol),
                                        "side", side_name(order.side), "offset", offset_name(order.offset), "lots",
                                        order.lots, "filled_lots", order.filled_lots, "price", price_json(order.price),
                                        "state", order_state_name(order.state)));
    }
    return list;
}

static json_t *limits_json(const mirror *copy, uint32_t index)
{
    json_t *list = json_array();
    limit_use uses[LIMIT_USES_MAX];
    unsigned count = core_get_limit_uses(mirror_counter(copy), index, partition_trading_time(copy->state), uses);
    for (unsigned i = 0; i < count; i++)
        json_array_append_new(list, limit_use_json(&uses[i]));
    return list;
}

static json_t *messages_json(const core *counter, uint32_t index)
{
    json_t *list = json_array();
    message_count count;
    for (uint32_t cursor = 0; core_next_messages(counter, index, &cursor, &count);)
        json_array_append_new(list, json_pack("{so sI sI so}", "symbol", json_text(count.symbol), "messages",
                                              (json_int_t)count.messages, "traded_orders",
                                              (json_int_t)count.traded_orders, "fee", money_json(count.fee)));
    return list;
}

void view_account(desk *self, const desk_user *user, web_request *request)
{
    uint32_t index;
    const mirror *copy = books_find(&self->books, web_argument(request, "id"), &index);
    (void)user;
    if (!copy) {
        error_write("there is no such account");
        web_refuse(request, MHD_HTTP_NOT_FOUND, "no_account");
        return;
    }
    const core *counter = mirror_counter(copy);
    core_account account;
    core_get_account(counter, index, &account);
    json_t *document = account_row_json(&self->books, &copy->rows[index]);
    json_object_update_new(
        document,
        json_pack("{so so so so so so si so so so so}", "time", time_json(partition_trading_time(copy->state)),
                  "previous_balance", money_json(account.previous_balance), "deposits", money_json(account.deposits),
                  "closed_profit", money_json(account.funds.closed_profit), "fees", money_json(account.funds.fees),
                  "frozen", money_json(account.funds.frozen), "trading_day", (int)core_trading_day(counter),
                  "positions", positions_json(counter, index), "working", working_json(counter, index), "limits",
                  limits_json(copy, index), "messages", messages_json(counter, index)));
    web_answer_json(request, MHD_HTTP_OK, document);
}
