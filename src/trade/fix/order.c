/* The order encoder, which is on the order path, and the report decoder. */
#include "trade/fix/order.h"

#include "base/random.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Eight upper-case hexadecimal digits, in the order in which they are stored. */
static inline uint64_t hex_text(uint32_t value)
{
    uint64_t digits = value;
    digits = (digits | digits << 16) & UINT64_C(0x0000ffff0000ffff);
    digits = (digits | digits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    digits = __builtin_bswap64((digits | digits << 4) & EACH_BYTE(0x0f));
    return digits + EACH_BYTE('0') + ((digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1)) * 7;
}

/* The inverse, for valid digits. */
static inline uint32_t hex_value(uint64_t text)
{
    uint64_t digits = __builtin_bswap64(((text & EACH_BYTE(0x0f)) + (text >> 6 & EACH_BYTE(1)) * 9) & EACH_BYTE(0x0f));
    digits = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits | digits >> 8) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(digits | digits >> 16);
}

static inline char *put_word(char *at, uint64_t word, size_t size)
{
    memcpy(at, &word, sizeof word);
    return at + size;
}

static inline char *put_client_id(char *at, uint16_t partition, uint64_t id)
{
    at = put_word(at, hex_text(partition) >> 32, 4);
    return put_word(put_word(at, hex_text((uint32_t)(id >> 32)), 8), hex_text((uint32_t)id), 8);
}

char *fix_put_client_id(char *at, uint16_t partition, uint64_t id)
{
    return put_client_id(at, partition, id);
}

uint64_t fix_read_client_id(fix_text text, uint16_t partition)
{
    if (text.size != FIX_CLIENT_ID_SIZE)
        return 0;
    uint32_t prefix;
    uint64_t high, low;
    memcpy(&prefix, text.data, 4);
    memcpy(&high, text.data + 4, 8);
    memcpy(&low, text.data + 12, 8);
    uint32_t high_value = hex_value(high), low_value = hex_value(low);
    bool ours = prefix == hex_text(partition) >> 32 && hex_text(high_value) == high && hex_text(low_value) == low;
    return ours ? (uint64_t)high_value << 32 | low_value : 0;
}

/* Writes a text that fills or ends within 16 bytes. A delimiter becomes '?'. */
static inline char *put_name(char *at, const char name[16])
{
    typedef char lanes __attribute__((vector_size(16)));
    lanes bytes;
    memcpy(&bytes, name, sizeof bytes);
    lanes clean = bytes ^ ((lanes)(bytes == FIX_SOH) & (FIX_SOH ^ '?')), ends = (lanes)(bytes == 0);
    memcpy(at, &clean, sizeof clean);
    uint64_t halves[2];
    memcpy(halves, &ends, sizeof halves);
    return at + (halves[0] ? __builtin_ctzll(halves[0]) / 8 : halves[1] ? 8 + __builtin_ctzll(halves[1]) / 8 : 16);
}

/* FIX 4.4 has no close-today and no hedge flag, so Text carries CTP's two codes for them. */
static const char offset_codes[8] = {
    [TW_OPEN] = '0', [TW_CLOSE] = '1', [TW_CLOSE_TODAY] = '3', [TW_CLOSE_YESTERDAY] = '4'};
enum { CODE_SPECULATION = '1', CODE_ARBITRAGE = '2', CODE_HEDGE = '3' };
enum { FOR_THE_DAY = '0', IMMEDIATE_OR_CANCEL = '3', FILL_OR_KILL = '4' };

static inline char *put_order_terms(char *at, const venue_command *command)
{
    static const char pattern[] = "\00140=2\00159=?\00177=?\00158=??\00144=";
    uint8_t flags = command->flags;
    memcpy(at, pattern, sizeof pattern);
    at[9] = flags & TW_FOK ? FILL_OR_KILL : flags & TW_FAK ? IMMEDIATE_OR_CANCEL : FOR_THE_DAY;
    at[14] = command->offset == TW_OPEN ? 'O' : 'C';
    at[19] = offset_codes[command->offset % sizeof offset_codes];
    at[20] = flags & TW_HEDGE ? CODE_HEDGE : flags & TW_ARBITRAGE ? CODE_ARBITRAGE : CODE_SPECULATION;
    return fix_put_price(at + sizeof pattern - 1, command->price);
}

size_t fix_write_command(fix_writer *writer, char *out, const fix_stamp *stamp, uint16_t partition,
                         const venue_command *command)
{
    bool is_new = stamp->type == FIX_NEW_ORDER;
    char *at = FIX_PUT_LITERAL(fix_begin(writer, out, stamp), "11=");
    if (!is_new)
        at = FIX_PUT_LITERAL(put_client_id(at, partition, command->cancel_id), "\00141=");
    at = put_client_id(at, partition, command->order_id);
    at = fix_put_number(FIX_PUT_LITERAL(at, "\001526="), command->request);
    if (command->account[0])
        at = put_name(FIX_PUT_LITERAL(at, "\0011="), command->account);
    at = put_name(FIX_PUT_LITERAL(at, "\00155="), command->symbol);
    at = FIX_PUT_LITERAL(at, "\00154=?\00138=");
    at[-5] = command->side == TW_BUY ? '1' : '2';
    at = fix_put_number(at, (uint32_t)command->lots);
    if (is_new)
        at = put_order_terms(at, command);
    at = FIX_PUT_LITERAL(at, "\00160=");
    if (UNLIKELY(stamp->poss_dup))
        at = FIX_PUT_LITERAL(fix_put_time(at, stamp->first_time_ns), "\001");
    else
        at = fix_put_bytes(at, fix_writer_time(writer), FIX_TIME_SIZE + 1);
    return fix_finish(writer, out, at);
}

void fix_read_terms(const fix_message *message, uint8_t *side, uint8_t *offset, uint8_t *flags)
{
    char duration = fix_get_char(message, TAG_TIME_IN_FORCE);
    *side = fix_get_char(message, TAG_SIDE) == '1' ? TW_BUY : TW_SELL;
    *offset = fix_get_char(message, TAG_POSITION_EFFECT) == 'C' ? TW_CLOSE : TW_OPEN;
    *flags = duration == FILL_OR_KILL ? TW_FOK : duration == IMMEDIATE_OR_CANCEL ? TW_FAK : 0;
    fix_text codes = fix_get(message, TAG_TEXT);
    if (codes.size != 2)
        return;
    for (uint8_t kind = TW_CLOSE_TODAY; kind <= TW_CLOSE_YESTERDAY; kind++)
        if (*offset == TW_CLOSE && codes.data[0] == offset_codes[kind])
            *offset = kind;
    *flags |= codes.data[1] == CODE_HEDGE ? TW_HEDGE : codes.data[1] == CODE_ARBITRAGE ? TW_ARBITRAGE : 0;
}

/* An id that is too long becomes '#', a hash of it all, and its last characters, which keeps such ids apart. */
COLD static void shorten_trade_id(fix_text id, char out[TW_TRADE_ID_SIZE])
{
    enum { KEPT = TW_TRADE_ID_SIZE - 18 };
    uint64_t hash = id.size;
    for (size_t i = 0; i < id.size; i++)
        hash = random_mix(hash + (uint8_t)id.data[i]);
    *out = '#';
    out = put_word(put_word(out + 1, hex_text((uint32_t)(hash >> 32)), 8), hex_text((uint32_t)hash), 8);
    memcpy(out, id.data + id.size - KEPT, KEPT);
}

static bool read_fill(const fix_message *message, venue_report *report)
{
    /* Both sides of a trade share the exchange's own id, where a venue passes that on. ExecID is always unique. */
    fix_text id = fix_get(message, TAG_SECONDARY_EXEC_ID);
    if (id.size == 0)
        id = fix_get(message, TAG_EXEC_ID);
    if (id.size == 0)
        return false;
    if (LIKELY(id.size < TW_TRADE_ID_SIZE))
        memcpy(report->trade_id, id.data, id.size);
    else
        shorten_trade_id(id, report->trade_id);
    return fix_read_lots(fix_get(message, TAG_LAST_QTY), &report->lots) &&
           fix_read_decimal(fix_get(message, TAG_LAST_PX), 4, &report->price);
}

/* A status report says where the order stands, and counts as the event that put it there. It is never a fill. */
static char event_of(const fix_message *message)
{
    char event = fix_get_char(message, TAG_EXEC_TYPE);
    if (event != EXEC_STATUS)
        return event;
    event = fix_get_char(message, TAG_ORD_STATUS);
    return event == EXEC_PART_FILLED || event == EXEC_FILLED || event == EXEC_TRADE ? EXEC_STATUS : event;
}

fix_report_result fix_read_report(const fix_message *message, uint16_t partition, venue_report *report,
                                  uint64_t *answered_id)
{
    fix_text original = fix_get(message, TAG_ORIG_CL_ORD_ID);
    *answered_id = fix_read_client_id(fix_get(message, TAG_CL_ORD_ID), partition);
    *report = (venue_report){.order_id = original.data ? fix_read_client_id(original, partition) : *answered_id};
    if (message->type == FIX_CANCEL_REJECT) {
        report->kind = VENUE_CANCEL_REJECTED;
        return FIX_REPORT_NEWS;
    }
    switch (event_of(message)) {
    case EXEC_NEW:
        report->kind = VENUE_ACK;
        return FIX_REPORT_NEWS;
    case EXEC_TRADE:
    case EXEC_PART_FILLED: /* FIX 4.2's two kinds of fill, which some venues still send */
    case EXEC_FILLED:
        report->kind = VENUE_FILL;
        return read_fill(message, report) ? FIX_REPORT_NEWS : FIX_REPORT_UNREADABLE;
    case EXEC_CANCELLED:
    case EXEC_EXPIRED:
    case EXEC_DONE_FOR_DAY:
        report->kind = VENUE_CANCELLED;
        return fix_read_lots(fix_get(message, TAG_CUM_QTY), &report->lots) ? FIX_REPORT_NEWS : FIX_REPORT_UNREADABLE;
    case EXEC_REJECTED:
        /* "Duplicate" refuses a second copy. The first is alive, and must stay frozen. */
        report->kind = VENUE_REJECTED;
        return fix_get_char(message, TAG_ORD_REJ_REASON) == '0' + REJECT_DUPLICATE ? FIX_REPORT_UNREADABLE
                                                                                   : FIX_REPORT_NEWS;
    case EXEC_STATUS:
    case EXEC_PENDING_NEW:
    case EXEC_PENDING_CANCEL:
        return FIX_REPORT_NOTHING;
    default:
        return FIX_REPORT_UNREADABLE;
    }
}
