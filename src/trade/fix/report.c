/* The report decoder. A log holds the exchange's own bytes, so how they read depends on the log's rules. */
#include "base/random.h"
#include "trade/fix/order.h"

/* An id that is too long becomes '#', a hash of it all, and its last characters, which keeps such ids apart. */
COLD static void shorten_trade_id(fix_text id, char out[TW_TRADE_ID_SIZE])
{
    enum { DIGITS = 16, KEPT = TW_TRADE_ID_SIZE - DIGITS - 2 };
    uint64_t hash = id.size;
    for (size_t i = 0; i < id.size; i++)
        hash = random_mix(hash + (uint8_t)id.data[i]);
    char text[FIX_CLIENT_ID_SIZE];
    fix_put_client_id(text, 0, hash);
    out = fix_put_bytes(FIX_PUT_LITERAL(out, "#"), text + sizeof text - DIGITS, DIGITS);
    memcpy(out, id.data + id.size - KEPT, KEPT);
}

/* Both sides of a trade share the exchange's own id, where a venue passes that on. Otherwise it is `exec_id`. */
static bool read_trade_id(const fix_message *message, fix_text exec_id, venue_report *report)
{
    fix_text id = fix_get(message, TAG_SECONDARY_EXEC_ID);
    if (id.size == 0)
        id = exec_id;
    if (id.size == 0)
        return false;
    if (LIKELY(id.size < TW_TRADE_ID_SIZE))
        memcpy(report->trade_id, id.data, id.size);
    else
        shorten_trade_id(id, report->trade_id);
    return true;
}

static bool read_trade(const fix_message *message, venue_report *report)
{
    return fix_read_lots(fix_get(message, TAG_LAST_QTY), &report->lots) &&
           fix_read_decimal(fix_get(message, TAG_LAST_PX), 4, &report->price);
}

/* Snapshots store keys, so this must not change. Only an absent id gives 0. */
static uint32_t key_of(fix_text exec_id)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < exec_id.size; i++)
        hash = hash * 0x100000001b3 + (uint8_t)exec_id.data[i];
    return exec_id.size ? MAX((uint32_t)random_mix(hash), 1) : 0;
}

COLD static bool read_correction(const fix_message *message, venue_execution *out)
{
    fix_text own = fix_get(message, TAG_EXEC_ID), referred = fix_get(message, TAG_EXEC_REF_ID);
    /* With no ExecRefID, a venue may repeat the trade's ExecID, which then cannot tell two corrections apart. */
    if (referred.size == 0)
        referred = own;
    out->refers_to = key_of(referred);
    out->key = key_of(own) == out->refers_to ? 0 : key_of(own);
    return read_trade_id(message, referred, &out->report) &&
           (out->report.kind == VENUE_BUST || read_trade(message, &out->report));
}

static bool is_trade(char event)
{
    return event == EXEC_TRADE || event == EXEC_PART_FILLED || event == EXEC_FILLED; /* The last two are FIX 4.2's. */
}

/* A status report says where the order stands, and counts as the event that put it there. It is never a fill. */
static char event_of_status(const fix_message *message)
{
    char status = fix_get_char(message, TAG_ORD_STATUS);
    return is_trade(status) ? EXEC_STATUS : status;
}

/* In FIX 4.2's spelling, ExecType is the order's state afterwards. Some venues also give a plain cancel 20=1. */
COLD static char event_of_transaction(const fix_message *message, char event, char transaction)
{
    int32_t lots = 0;
    bool names_trade = is_trade(event) || (fix_get(message, TAG_EXEC_REF_ID).size &&
                                           fix_read_lots(fix_get(message, TAG_LAST_QTY), &lots) && lots > 0);
    if (transaction == TRANS_STATUS)
        return event_of_status(message);
    if (!names_trade || event == EXEC_TRADE_CANCEL || event == EXEC_TRADE_CORRECT)
        return event;
    return transaction == TRANS_CANCEL ? EXEC_TRADE_CANCEL : transaction == TRANS_CORRECT ? EXEC_TRADE_CORRECT : '\0';
}

static char event_of(const fix_message *message, rules_id rules)
{
    char event = fix_get_char(message, TAG_EXEC_TYPE), transaction = fix_get_char(message, TAG_EXEC_TRANS_TYPE);
    if (UNLIKELY(event == EXEC_STATUS))
        return event_of_status(message);
    if (UNLIKELY(transaction && transaction != '0') && rules != RULES_0_1)
        return event_of_transaction(message, event, transaction);
    return event;
}

static fix_report_result news_if(bool is_readable)
{
    return is_readable ? FIX_REPORT_NEWS : FIX_REPORT_UNREADABLE;
}

static uint64_t order_named(const fix_message *message, uint16_t partition, rules_id rules, uint64_t answered_id)
{
    fix_text original = fix_get(message, TAG_ORIG_CL_ORD_ID);
    if (!original.data)
        return answered_id;
    uint64_t id = fix_read_client_id(original, partition);
    return id || rules == RULES_0_1 ? id : answered_id;
}

fix_report_result fix_read_report(const fix_message *message, uint16_t partition, rules_id rules, venue_execution *out,
                                  uint64_t *answered_id)
{
    venue_report *report = &out->report;
    *answered_id = fix_read_client_id(fix_get(message, TAG_CL_ORD_ID), partition);
    *out = (venue_execution){.report.order_id = order_named(message, partition, rules, *answered_id)};
    if (message->type == FIX_CANCEL_REJECT) {
        report->kind = VENUE_CANCEL_REJECTED;
        return FIX_REPORT_NEWS;
    }
    char event = event_of(message, rules);
    switch (event) {
    case EXEC_NEW:
        report->kind = VENUE_ACK;
        return FIX_REPORT_NEWS;
    case EXEC_TRADE:
    case EXEC_PART_FILLED:
    case EXEC_FILLED:
        report->kind = VENUE_FILL;
        out->key = key_of(fix_get(message, TAG_EXEC_ID));
        return news_if(read_trade_id(message, fix_get(message, TAG_EXEC_ID), report) && read_trade(message, report));
    case EXEC_TRADE_CANCEL:
    case EXEC_TRADE_CORRECT:
        report->kind = event == EXEC_TRADE_CANCEL ? VENUE_BUST : VENUE_CORRECTION;
        return news_if(rules != RULES_0_1 && read_correction(message, out));
    case EXEC_CANCELLED:
    case EXEC_EXPIRED:
    case EXEC_DONE_FOR_DAY:
        report->kind = VENUE_CANCELLED;
        return news_if(fix_read_lots(fix_get(message, TAG_CUM_QTY), &report->lots));
    case EXEC_REJECTED:
        /* "Duplicate" refuses a second copy. The first is alive, and must stay frozen. */
        report->kind = VENUE_REJECTED;
        return news_if(fix_get_char(message, TAG_ORD_REJ_REASON) != '0' + REJECT_DUPLICATE);
    case EXEC_STATUS:
    case EXEC_PENDING_NEW:
    case EXEC_PENDING_CANCEL:
        return FIX_REPORT_NOTHING;
    default:
        return FIX_REPORT_UNREADABLE;
    }
}
