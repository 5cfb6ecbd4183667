/* The header template, whole fields, and session-level messages. */
#include "trade/fix/writer.h"

#include "trade/fix/lanes.h"

void fix_writer_init(fix_writer *self, const fix_identity *identity)
{
    *self = (fix_writer){.fixt = identity->fixt, .second_ns = -NS_PER_S};
    char head[sizeof self->head + FIX_WRITE_SLACK] = "";
    char *at = fix_add_string(head, TAG_BEGIN_STRING, identity->fixt ? "FIXT.1.1" : "FIX.4.4");
    at = FIX_PUT_LITERAL(at, "9=000\001");
    self->body_at = (uint8_t)(at - head);
    at = fix_add_char(at, TAG_MSG_TYPE, '?');
    at = fix_add_string(at, TAG_SENDER_COMP_ID, identity->sender);
    at = fix_add_string(at, TAG_TARGET_COMP_ID, identity->target);
    at = FIX_PUT_LITERAL(at, "52=");
    self->fixed_sum = (uint8_t)(fix_checksum(head, (size_t)(at - head)) - fix_checksum("000\001?", 5));
    self->head_size = (uint8_t)(at - head + FIX_TIME_SIZE + 1);
    memcpy(self->head, head, sizeof self->head);
    fix_writer_set_time(self, 0);
}

static char *put_eight(char *at, uint64_t value)
{
    return fix_put_word(at, (fix_word){fix_digits((uint32_t)value) | FIX_ZEROS, 8});
}

char *fix_put_number(char *at, uint64_t value)
{
    const uint64_t eight = 100000000;
    if (value < eight)
        return fix_put_word(at, fix_word_of((uint32_t)value));
    return put_eight(fix_put_number(at, value / eight), value % eight);
}

char *fix_put_price(char *at, int64_t price)
{
    *at = '-';
    at += price < 0;
    uint64_t size = price < 0 ? -(uint64_t)price : (uint64_t)price;
    return fix_put_word(fix_put_number(at, size / 10000), fix_fraction_of((uint32_t)(size % 10000)));
}

/* YYYYMMDD. Counting years from March puts the leap day last. */
static uint32_t date_from_days(uint32_t days)
{
    uint32_t shifted = days + 719468, in_era = shifted % 146097;
    uint32_t year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    uint32_t in_year = in_era - (365 * year + year / 4 - year / 100), month = (5 * in_year + 2) / 153;
    uint32_t day = in_year - (153 * month + 2) / 5 + 1;
    year += shifted / 146097 * 400 + (month >= 10);
    return year * 10000 + (month < 10 ? month + 3 : month - 9) * 100 + day;
}

static inline void put_three(char *at, uint32_t value, size_t size)
{
    uint32_t text = fix_three_digits(value);
    memcpy(at, &text, size);
}

/* It writes nothing past the time. */
char *fix_put_time(char *at, int64_t time_ns)
{
    uint64_t millis = (uint64_t)MAX(time_ns, 0) / NS_PER_MS;
    uint32_t second = (uint32_t)(millis / 1000 % 86400);
    at = put_eight(at, date_from_days((uint32_t)(millis / 86400000)));
    const uint32_t parts[] = {second / 3600, second / 60 % 60, second % 60};
    for (size_t i = 0; i < COUNT_OF(parts); i++, at += 3) {
        put_three(at, parts[i], 3);
        *at = i == 0 ? '-' : ':';
    }
    *at++ = '.';
    put_three(at, (uint32_t)(millis % 1000), 3);
    return at + 3;
}

void fix_writer_set_time(fix_writer *self, int64_t time_ns)
{
    char *text = self->head + self->head_size - FIX_TIME_SIZE - 1;
    time_ns = MAX(time_ns, 0);
    if ((uint64_t)time_ns - (uint64_t)self->second_ns >= (uint64_t)NS_PER_S) {
        self->second_ns = time_ns - time_ns % NS_PER_S;
        fix_put_time(text, self->second_ns);
        self->second_sum = fix_checksum(text, FIX_TIME_SIZE - 3);
    }
    uint32_t milli = (uint32_t)(time_ns - self->second_ns) / (uint32_t)NS_PER_MS;
    self->milli_ns = self->second_ns + milli * NS_PER_MS;
    put_three(text + FIX_TIME_SIZE - 3, milli, 4);
    self->time_sum = (uint8_t)(self->second_sum + lanes_sum(lanes_of(fix_three_digits(milli))));
}

static char *put_tag(char *at, int32_t tag)
{
    at = fix_put_number(at, (uint32_t)tag);
    *at = '=';
    return at + 1;
}

static char *end_field(char *at)
{
    *at = FIX_SOH;
    return at + 1;
}

char *fix_add_text(char *at, int32_t tag, fix_text value)
{
    if (value.size == 0)
        return at; /* FIX has no empty fields. */
    at = put_tag(at, tag);
    for (size_t i = 0; i < value.size; i++)
        *at++ = value.data[i] == FIX_SOH ? '?' : value.data[i];
    return end_field(at);
}

char *fix_add_string(char *at, int32_t tag, const char *value)
{
    return fix_add_text(at, tag, (fix_text){value, strlen(value)});
}

char *fix_add_char(char *at, int32_t tag, char value)
{
    return fix_add_text(at, tag, (fix_text){&value, 1});
}

char *fix_add_number(char *at, int32_t tag, uint64_t value)
{
    return end_field(fix_put_number(put_tag(at, tag), value));
}

char *fix_add_price(char *at, int32_t tag, int64_t price)
{
    return end_field(fix_put_price(put_tag(at, tag), price));
}

char *fix_begin(fix_writer *self, char *out, const fix_stamp *stamp)
{
    char *at = fix_add_number(fix_put_head(self, out, stamp), TAG_MSG_SEQ_NUM, stamp->seq);
    return stamp->poss_dup ? end_field(fix_put_time(FIX_PUT_LITERAL(at, "43=Y\001122="), stamp->first_time_ns)) : at;
}

/* The template has room for three digits, as every order needs. Some peers refuse leading zeros, so others move. */
COLD static char *resize_length(char *body, size_t length)
{
    char digits[FIX_WRITE_SLACK];
    size_t count = (size_t)(end_field(fix_put_number(digits, length)) - digits);
    memmove(body - 4 + count, body, length);
    return fix_put_bytes(body - 4, digits, count) + length;
}

size_t fix_finish(const fix_writer *self, char *out, char *at)
{
    char *body = out + self->body_at;
    size_t length = (size_t)(at - body);
    if (LIKELY(length - 100 < 900))
        put_three(body - 4, (uint32_t)length, 4);
    else
        at = resize_length(body, length);
    uint8_t checksum = fix_checksum(out, (size_t)(at - out));
    at = FIX_PUT_LITERAL(at, "10=000\001");
    put_three(at - 4, checksum, 4);
    return (size_t)(at - out);
}

/* OnBehalfOf and DeliverTo, each with its CompID, SubID and LocationID, change places in an answer. */
static char *add_reversed_route(char *at, const fix_message *cause)
{
    enum { ROUTE_TEXT_MAX = 64 };
    static const int32_t pairs[][2] = {{115, 128}, {116, 129}, {144, 145}};
    for (size_t i = 0; i < COUNT_OF(pairs) * 2; i++) {
        fix_text value = fix_get(cause, pairs[i / 2][i % 2]);
        if (value.size <= ROUTE_TEXT_MAX)
            at = fix_add_text(at, pairs[i / 2][1 - i % 2], value);
    }
    return at;
}

static char *add_logon(const fix_writer *self, char *at, const fix_admin *admin)
{
    at = fix_add_number(at, TAG_ENCRYPT_METHOD, 0);
    at = fix_add_number(at, TAG_HEART_BT_INT, admin->number);
    if (admin->reset)
        at = fix_add_char(at, TAG_RESET_SEQ_NUM_FLAG, 'Y');
    at = fix_add_string(at, TAG_USERNAME, self->username);
    at = fix_add_string(at, TAG_PASSWORD, self->password);
    return self->fixt ? fix_add_char(at, TAG_DEFAULT_APPL_VER_ID, '9') : at;
}

static char *add_reject(char *at, uint8_t type, const fix_admin *admin)
{
    at = fix_add_number(at, TAG_REF_SEQ_NUM, admin->number);
    if (admin->has_tag) {
        at = put_tag(at, TAG_REF_TAG_ID);
        at = end_field(fix_put_price(at, admin->tag * INT64_C(10000))); /* A peer's bad tag may be negative. */
    }
    at = fix_add_text(at, TAG_REF_MSG_TYPE,
                      (fix_text){admin->ref_type, strnlen(admin->ref_type, sizeof admin->ref_type)});
    return fix_add_number(at, type == FIX_REJECT ? TAG_SESSION_REJECT_REASON : TAG_BUSINESS_REJECT_REASON,
                          admin->reason);
}

size_t fix_write_admin(fix_writer *self, char *out, const fix_stamp *stamp, const fix_admin *admin,
                       const fix_message *cause)
{
    char *at = fix_begin(self, out, stamp);
    if (cause)
        at = add_reversed_route(at, cause);
    switch (stamp->type) {
    case FIX_LOGON:
        at = add_logon(self, at, admin);
        break;
    case FIX_RESEND_REQUEST:
        at = fix_add_number(fix_add_number(at, TAG_BEGIN_SEQ_NO, admin->number), TAG_END_SEQ_NO, 0);
        break;
    case FIX_SEQUENCE_RESET:
        at = fix_add_char(fix_add_number(at, TAG_NEW_SEQ_NO, admin->number), TAG_GAP_FILL_FLAG, 'Y');
        break;
    case FIX_REJECT:
    case FIX_BUSINESS_REJECT:
        at = add_reject(at, stamp->type, admin);
        break;
    default:
        break;
    }
    bool is_test = stamp->type == FIX_HEARTBEAT || stamp->type == FIX_TEST_REQUEST;
    fix_text text = {admin->text, strnlen(admin->text, sizeof admin->text)};
    return fix_finish(self, out, fix_add_text(at, is_test ? TAG_TEST_REQ_ID : TAG_TEXT, text));
}
