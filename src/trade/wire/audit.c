/* Turns reports and positions into entries of a record that can be compared with the exchange's. */
#include "trade/wire/replay.h"

static audit_entry entry_for(audit_kind kind, const char account[ACCOUNT_ID_SIZE], const char symbol[TW_SYMBOL_SIZE])
{
    audit_entry entry = {.kind = (uint8_t)kind};
    memcpy(entry.account, account, sizeof entry.account);
    memcpy(entry.symbol, symbol, sizeof entry.symbol);
    return entry;
}

audit_entry audit_from_order(const char account[ACCOUNT_ID_SIZE], uint64_t number, const order_request *order)
{
    audit_entry entry = entry_for(AUDIT_ORDER, account, order->symbol);
    entry.order = number;
    entry.price = order->price;
    entry.lots = order->lots;
    entry.side = order->side;
    entry.offset = order->offset;
    return entry;
}

unsigned audit_from_report(const char account[ACCOUNT_ID_SIZE], const tw_report *report, audit_entry out[2])
{
    unsigned count = 0;
    if (report->kind != TW_REPORT_ORDER && report->kind != TW_REPORT_FILL)
        return 0;
    if (report->kind == TW_REPORT_FILL) {
        audit_entry *fill = &out[count++];
        *fill = entry_for(AUDIT_FILL, account, report->symbol);
        memcpy(fill->trade_id, report->trade_id, sizeof fill->trade_id);
        fill->order = report->order;
        fill->price = report->fill_price;
        fill->lots = report->fill_lots;
    }
    if (report->state >= TW_FILLED && report->open_lots == 0) {
        audit_entry *end = &out[count++];
        *end = entry_for(AUDIT_ORDER_END, account, report->symbol);
        end->order = report->order;
        end->lots = report->filled_lots;
        end->refused =
            report->flags & TW_ARMED || (report->reason != TW_REASON_NONE && report->reason != TW_REASON_VENUE);
    }
    return count;
}

unsigned audit_from_position(const char account[ACCOUNT_ID_SIZE], const char symbol[TW_SYMBOL_SIZE],
                             const tw_position *position, audit_entry out[2])
{
    out[0] = out[1] = entry_for(AUDIT_POSITION, account, symbol);
    out[0].side = TW_BUY;
    out[0].lots = position->long_today + position->long_yesterday;
    out[1].side = TW_SELL;
    out[1].lots = position->short_today + position->short_yesterday;
    return 2;
}
