/* Asking about an order: OrderStatusRequests, and the terms that a report repeats. */
#include "trade/fix/order.h"
#include "trade/schema/instrument.h"

size_t fix_write_status_request(fix_writer *writer, char *out, const fix_stamp *stamp, uint16_t partition,
                                const venue_command *order)
{
    char id[FIX_CLIENT_ID_SIZE];
    fix_put_client_id(id, partition, order->order_id);
    char *at = fix_add_text(fix_begin(writer, out, stamp), TAG_CL_ORD_ID, (fix_text){id, sizeof id});
    at = fix_add_number(at, TAG_ORD_STATUS_REQ_ID, stamp->seq);
    at = fix_add_text(at, TAG_ACCOUNT, (fix_text){order->account, strnlen(order->account, sizeof order->account)});
    at = fix_add_text(at, TAG_SYMBOL, (fix_text){order->symbol, strnlen(order->symbol, sizeof order->symbol)});
    return fix_finish(writer, out, fix_add_char(at, TAG_SIDE, order->side == TW_BUY ? '1' : '2'));
}

bool fix_is_status(const fix_message *message, rules_id rules)
{
    char event = fix_get_char(message, TAG_EXEC_TYPE);
    bool was_asked = fix_get(message, TAG_ORD_STATUS_REQ_ID).data;
    if (rules == RULES_0_1)
        return was_asked && event == EXEC_STATUS;
    return event == EXEC_STATUS || fix_get_char(message, TAG_EXEC_TRANS_TYPE) == TRANS_STATUS ||
           (was_asked && event == EXEC_REJECTED);
}

bool fix_read_status(const fix_message *message, venue_report *answer)
{
    bool is_unknown = fix_get_char(message, TAG_ORD_STATUS) == EXEC_REJECTED &&
                      fix_get_char(message, TAG_ORD_REJ_REASON) == '0' + REJECT_UNKNOWN_ORDER;
    answer->kind = is_unknown ? VENUE_NOT_FOUND : VENUE_STATUS;
    return is_unknown || fix_read_lots(fix_get(message, TAG_CUM_QTY), &answer->lots);
}

bool fix_read_echo(const fix_message *message, venue_command *order)
{
    char side = fix_get_char(message, TAG_SIDE), effect = fix_get_char(message, TAG_POSITION_EFFECT);
    fix_read_terms(message, &order->side, &order->offset, &order->flags);
    (void)fix_read_u64(fix_get(message, TAG_SECONDARY_CL_ORD_ID), &order->request);
    return (side == '1' || side == '2') && (effect == 'O' || effect == 'C') &&
           fix_text_copy(fix_get(message, TAG_ACCOUNT), order->account, sizeof order->account) &&
           fix_text_copy(fix_get(message, TAG_SYMBOL), order->symbol, sizeof order->symbol) &&
           fix_read_lots(fix_get(message, TAG_ORDER_QTY), &order->lots) &&
           fix_read_decimal(fix_get(message, TAG_PRICE), PRICE_DECIMALS, &order->price);
}
