#include "ctp/dropin/identity.h"

#include <stdio.h>
#include <string.h>

/* From a tag's lowest bit: the OrderRef's digits, whether spaces pad it, the price type, whether it is good for the
 * day, the session, and a 1. The rest of the SessionID is the login, which is in the order's id. */
enum {
    DIGITS_BITS = 41,
    PADDED_AT = 41,
    TYPE_AT = 42,
    FOR_DAY_AT = 44,
    SESSION_AT = 45,
    SESSION_BITS = 18,
    OURS_AT = 63
};
enum { LOGIN_AT = 56 };
#define LOW_BITS(value, count) ((uint64_t)(value) & ((UINT64_C(1) << (count)) - 1))

static const char price_types[4] = {CTP_LIMIT_PRICE, CTP_ANY_PRICE, CTP_BEST_PRICE, CTP_FIVE_LEVEL_PRICE};

static int session_of(uint64_t request, uint64_t count)
{
    return (int)(request >> LOGIN_AT << SESSION_BITS | LOW_BITS(count, SESSION_BITS));
}

int ctp_session_id(uint64_t request)
{
    return session_of(request, request);
}

/* Each digit counts one more than it says, so that "007" and "7" differ. */
bool ctp_ref_encode(const char *text, uint64_t *number, uint64_t *code)
{
    uint64_t value = 0, digits = 0;
    size_t at = 0;
    while (at < CTP_REF_SIZE - 1 && text[at] == ' ')
        at++;
    uint64_t is_padded = at > 0;
    for (; at < CTP_REF_SIZE - 1 && text[at] >= '0' && text[at] <= '9'; at++) {
        value = value * 10 + (uint64_t)(text[at] - '0');
        digits = digits * 10 + (uint64_t)(text[at] - '0') + 1;
    }
    *number = value;
    *code = digits | is_padded << PADDED_AT;
    return digits && !text[at];
}

uint64_t ctp_tag_make(int session_id, uint64_t ref_code, char price_type, char time_condition)
{
    uint64_t type = 0;
    while (type < sizeof price_types - 1 && price_types[type] != price_type)
        type++;
    return ref_code | type << TYPE_AT | (uint64_t)(time_condition == CTP_GOOD_FOR_DAY) << FOR_DAY_AT |
           LOW_BITS(session_id, SESSION_BITS) << SESSION_AT | UINT64_C(1) << OURS_AT;
}

ctp_identity ctp_identity_of_other(const tw_report *report)
{
    ctp_identity out = {.front_id = CTP_OTHERS_FRONT,
                        .session_id = (int)(report->order >> 32),
                        .price_type = CTP_LIMIT_PRICE,
                        .time_condition = ctp_time_condition_of(report->flags),
                        .volume_condition = ctp_volume_condition_of(report->flags)};
    snprintf(out.ref, sizeof out.ref, "%u", (uint32_t)report->order);
    return out;
}

ctp_identity ctp_identity_read(const tw_report *report)
{
    uint64_t tag = report->tag;
    ctp_identity out = ctp_identity_of_other(report);
    if (!(tag >> OURS_AT))
        return out;
    out.front_id = CTP_OUR_FRONT;
    out.session_id = session_of(report->order, tag >> SESSION_AT);
    out.price_type = price_types[LOW_BITS(tag >> TYPE_AT, 2)];
    out.time_condition = tag >> FOR_DAY_AT & 1 ? CTP_GOOD_FOR_DAY : CTP_IMMEDIATE_OR_CANCEL;
    char text[CTP_REF_SIZE] = "            ";
    size_t at = CTP_REF_SIZE - 1;
    for (uint64_t digits = LOW_BITS(tag, DIGITS_BITS); digits > 0 && at > 0; digits = (digits - 1) / 10)
        text[--at] = (char)('0' + (digits - 1) % 10);
    CTP_PUT(out.ref, tag >> PADDED_AT & 1 ? text : text + at);
    return out;
}
