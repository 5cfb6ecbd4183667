/* Framing, splitting into fields, and the checksum. */
#include "trade/fix/message.h"

#include "base/clock.h"
#include "base/number.h"
#include "trade/fix/lanes.h"

enum { TRAILER_SIZE = sizeof "10=000\001" - 1, BLOCK = 64, SHORTEST = 26 };

static inline uint64_t delimiters_at(const char *at)
{
    return lanes_find(lanes_load(at), FIX_SOH);
}

uint8_t fix_checksum(const char *data, size_t size)
{
    static const uint8_t keep_last[2 * LANES] = {[LANES] = 255, 255, 255, 255, 255, 255, 255, 255,
                                                 255,           255, 255, 255, 255, 255, 255, 255};
    lanes sum = {0};
    if (UNLIKELY(size < LANES)) {
        memcpy(&sum, data, size);
        return lanes_sum(sum);
    }
    size_t at = 0;
    for (; at + BLOCK <= size; at += BLOCK)
        sum += lanes_load(data + at) + lanes_load(data + at + 16) + lanes_load(data + at + 32) +
               lanes_load(data + at + 48);
    for (; at + LANES <= size; at += LANES)
        sum += lanes_load(data + at);
    return lanes_sum(sum + (lanes_load(data + size - LANES) & lanes_load(keep_last + (size - at))));
}

static inline unsigned digit_of(char c)
{
    return (unsigned)(unsigned char)c - '0';
}

/* Returns the size of the message that starts at `data`, 0 for more bytes, -EMSGSIZE, or -EINVAL if none starts. */
static int frame_at(const char *data, size_t size)
{
    enum { BEGIN_MAX = 16, DIGITS_MAX = 9 };
    const char *end = data + size, *at = memchr(data, FIX_SOH, MIN(size, BEGIN_MAX));
    if (!at)
        return size < BEGIN_MAX ? 0 : -EINVAL;
    if (end - at < 4)
        return 0;
    if (at[1] != '9' || at[2] != '=')
        return -EINVAL;
    size_t length = 0, digits = 0;
    for (at += 3; at < end && digit_of(*at) < 10 && digits < DIGITS_MAX; at++, digits++)
        length = length * 10 + digit_of(*at);
    if (at == end)
        return 0;
    if (*at != FIX_SOH || digits == 0)
        return -EINVAL;

    size_t body_end = (size_t)(at - data) + length, limit = MIN(size, FIX_MESSAGE_MAX);
    if (body_end + 1 + TRAILER_SIZE > FIX_MESSAGE_MAX)
        return -EMSGSIZE;
    const char *trailer = body_end < limit ? memmem(data + body_end, limit - body_end, "\00110=", 4) : NULL;
    const char *last = trailer ? memchr(trailer + 1, FIX_SOH, (size_t)(data + limit - trailer - 1)) : NULL;
    if (last)
        return (int)(last + 1 - data);
    return size < FIX_MESSAGE_MAX ? 0 : -EINVAL;
}

int fix_frame(const char *data, size_t size, size_t *skipped)
{
    static const char start[] = "8=FIX";
    for (size_t at = 0; at < size; at++) {
        if (memcmp(data + at, start, MIN(size - at, sizeof start - 1)) != 0)
            continue;
        int result = frame_at(data + at, size - at);
        if (result != -EINVAL) {
            *skipped = at;
            return result;
        }
    }
    *skipped = size;
    return 0;
}

/* The delimiters among up to 64 bytes from `at`. The message has at least LANES bytes, and none past it is read. */
static inline uint64_t block_delimiters(const char *data, size_t at, size_t size)
{
    if (at + BLOCK <= size)
        return delimiters_at(data + at) | delimiters_at(data + at + 16) << 16 | delimiters_at(data + at + 32) << 32 |
               delimiters_at(data + at + 48) << 48;
    uint64_t found = 0;
    size_t done = 0;
    for (; at + done + LANES <= size; done += LANES)
        found |= delimiters_at(data + at + done) << done;
    return found | delimiters_at(data + size - LANES) >> (LANES - (size - at - done)) << done;
}

/* The fields whose values may hold any byte. Each comes straight after the field that gives its length. */
static inline bool is_data_tag(int32_t tag)
{
    enum { ENCRYPTED_PASSWORD = 1402 };
    static const bool is_data[FIX_INDEXED_TAGS] = {
        [89] = 1,  [91] = 1,  [96] = 1,  [213] = 1, [349] = 1, [351] = 1, [353] = 1, [355] = 1,
        [357] = 1, [359] = 1, [361] = 1, [363] = 1, [365] = 1, [446] = 1, [619] = 1, [622] = 1};
    return LIKELY((uint32_t)tag < FIX_INDEXED_TAGS) ? is_data[tag] : tag == ENCRYPTED_PASSWORD;
}

static inline void add_field(fix_message *self, unsigned count, int32_t tag, size_t at, size_t end)
{
    self->fields[count] = (fix_field){.tag = tag, .at = (uint16_t)at, .size = (uint16_t)(end - at)};
    if (LIKELY((uint32_t)tag < FIX_INDEXED_TAGS))
        self->index[tag] = (uint16_t)count;
}

/* Takes everything that split_plain does not: data fields, and negative or long tags. */
COLD static bool split_carefully(fix_message *self, const char *data, size_t size)
{
    unsigned count = 0;
    for (size_t at = 0; at < size; count++) {
        bool negative = data[at] == '-';
        size_t first = at + negative;
        int32_t tag = 0;
        for (at = first; digit_of(data[at]) < 10 && at - first < 9; at++)
            tag = tag * 10 + (int32_t)digit_of(data[at]);
        if (at == first || data[at++] != '=')
            return false;
        uint32_t length;
        size_t end = (size_t)((const char *)memchr(data + at, FIX_SOH, size - at) - data);
        if (is_data_tag(tag) && count > 0 && fix_read_u32(fix_value(self, &self->fields[count - 1]), &length) &&
            length < size - at && data[at + length] == FIX_SOH)
            end = at + length;
        add_field(self, count, negative ? -tag : tag, at, end);
        at = end + 1;
    }
    self->count = count;
    return true;
}

/* Reads a tag of up to four digits and its '='. Returns where the value starts, or 0. It stays within the trailer. */
static inline size_t take_tag(const char *data, size_t at, unsigned *tag)
{
    uint32_t word;
    memcpy(&word, data + at, sizeof word);
    word ^= 0x003d3030; /* Most tags have two digits, and then '='. */
    if (LIKELY(((word | (word + 0x0606)) & 0x00fff0f0) == 0)) {
        *tag = (word & 0xff) * 10 + (word >> 8 & 0xff);
        return at + 3;
    }
    unsigned value = digit_of(data[at]);
    if (UNLIKELY(value > 9))
        return 0;
#pragma GCC unroll 4
    for (size_t i = 1; i <= 4; i++) {
        if (data[at + i] == '=') {
            *tag = value;
            return at + i + 1;
        }
        unsigned digit = digit_of(data[at + i]);
        if (UNLIKELY(digit > 9))
            return 0;
        value = value * 10 + digit;
    }
    return 0;
}

static inline bool split_plain(fix_message *self, const char *data, size_t size)
{
    unsigned count = 0;
    size_t start = 0;
    for (size_t block = 0; block < size; block += BLOCK) {
        for (uint64_t found = block_delimiters(data, block, size); found; found &= found - 1) {
            size_t end = block + (size_t)__builtin_ctzll(found);
            unsigned tag;
            size_t at = take_tag(data, start, &tag);
            if (UNLIKELY(at == 0 || is_data_tag((int32_t)tag)))
                return false;
            add_field(self, count++, (int32_t)tag, at, end);
            start = end + 1;
        }
    }
    self->count = count;
    return true;
}

static inline bool read_checksum(const char *at, uint32_t *out)
{
    *out = digit_of(at[0]) * 100 + digit_of(at[1]) * 10 + digit_of(at[2]);
    return digit_of(at[0]) < 10 && digit_of(at[1]) < 10 && digit_of(at[2]) < 10;
}

bool fix_parse(fix_message *self, const void *bytes, size_t size)
{
    const char *data = bytes;
    self->data = data;
    self->size = size;
    self->count = 0;
    uint32_t length, checksum;
    if (size < SHORTEST || size > FIX_MESSAGE_MAX || data[size - 1] != FIX_SOH ||
        memcmp(data + size - TRAILER_SIZE - 1, "\00110=", 4) != 0 || !read_checksum(data + size - 4, &checksum))
        return false;
    if (!split_plain(self, data, size) && !split_carefully(self, data, size))
        return false;
    const fix_field *fields = self->fields;
    if (self->count < 4 || fields[0].tag != TAG_BEGIN_STRING || fields[1].tag != TAG_BODY_LENGTH ||
        fields[2].tag != TAG_MSG_TYPE)
        return false;
    self->type = fields[2].size == 1 ? (uint8_t)data[fields[2].at] : 0;

    const fix_field *last = &fields[self->count - 1];
    size_t body_end = size - TRAILER_SIZE;
    return last->tag == TAG_CHECKSUM && last->size == 3 && fix_read_u32(fix_value(self, &fields[1]), &length) &&
           (size_t)fields[1].at + fields[1].size + 1 + length == body_end && checksum == fix_checksum(data, body_end);
}

fix_text fix_search(const fix_message *self, int32_t tag)
{
    for (unsigned i = self->count; i-- > 0;)
        if (self->fields[i].tag == tag)
            return fix_value(self, &self->fields[i]);
    return (fix_text){0};
}

bool fix_text_copy(fix_text text, char *out, size_t size)
{
    memset(out, 0, size);
    if (text.data)
        memcpy(out, text.data, MIN(text.size, size - 1));
    return text.size < size;
}

bool fix_read_u64(fix_text text, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = digit_of(text.data[i]);
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = value;
    return text.size > 0;
}

bool fix_read_u32(fix_text text, uint32_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = digit_of(text.data[i]);
        value = value * 10 + digit;
        if (digit > 9 || value > UINT32_MAX)
            return false;
    }
    *out = (uint32_t)value;
    return text.size > 0;
}

bool fix_read_decimal(fix_text text, int decimals, int64_t *out)
{
    /* Short and plain is the common case, and cannot overflow. */
    if (text.size == 0 || text.size > 12 || decimals > 6)
        return text.size > 0 && decimal_parse(text.data, text.size, decimals, out) == 0;
    int64_t value = 0;
    size_t at = 0;
    for (; at < text.size && digit_of(text.data[at]) < 10; at++)
        value = value * 10 + digit_of(text.data[at]);
    int missing = decimals;
    if (at > 0 && at < text.size && text.data[at] == '.')
        for (at++; at < text.size && missing > 0 && digit_of(text.data[at]) < 10; at++, missing--)
            value = value * 10 + digit_of(text.data[at]);
    if (at < text.size)
        return decimal_parse(text.data, text.size, decimals, out) == 0;
    static const int32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
    *out = value * powers[missing];
    return true;
}

bool fix_read_lots(fix_text text, int32_t *out)
{
    int64_t value;
    if (!fix_read_decimal(text, 0, &value) || value < 0 || value > INT32_MAX)
        return false;
    *out = (int32_t)value;
    return true;
}

/* Whether the eight bytes are all digits. If so, each even byte of `*pairs` holds the value of two. */
static inline bool read_pairs(uint64_t word, uint64_t *pairs)
{
    uint64_t digits = word ^ UINT64_C(0x3030303030303030);
    *pairs = digits * 10 + (digits >> 8);
    return (((digits + UINT64_C(0x7676767676767676)) | digits) & UINT64_C(0x8080808080808080)) == 0;
}

/* Days since 1970. Counting years from March puts the leap day last. */
static uint32_t days_from_date(uint32_t year, uint32_t month, uint32_t day)
{
    year -= month < 3;
    month = month < 3 ? month + 9 : month - 3;
    return year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719469;
}

bool fix_read_time(fix_text text, int64_t *out_ns)
{
    enum { WHOLE = sizeof "20181012-09:00:00" - 1 };
    const uint64_t colons = UINT64_C(0x00003a00003a0000), colon_bytes = UINT64_C(0x0000ff0000ff0000);
    if (text.size < WHOLE || text.size == WHOLE + 1 || text.size > WHOLE + 13 || text.data[8] != '-')
        return false;
    uint64_t date, time;
    memcpy(&date, text.data, 8);
    memcpy(&time, text.data + 9, 8);
    if ((time & colon_bytes) != colons || !read_pairs(date, &date) ||
        !read_pairs(time ^ UINT64_C(0x00000a00000a0000), &time) || (text.size > WHOLE && text.data[WHOLE] != '.'))
        return false;
    uint32_t year = (uint8_t)date * 100U + (uint8_t)(date >> 16), month = (uint8_t)(date >> 32);
    uint32_t day = (uint8_t)(date >> 48), hour = (uint8_t)time, minute = (uint8_t)(time >> 24);
    uint32_t second = (uint8_t)(time >> 48);
    if (year < 1970 || year > 2261 || month - 1 > 11 || day - 1 > 30 || hour > 23 || minute > 59 || second > 60)
        return false;

    static const int32_t places_ns[12] = {100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    int64_t fraction_ns = 0;
    for (size_t at = WHOLE + 1; at < text.size; at++) {
        if (digit_of(text.data[at]) > 9)
            return false;
        fraction_ns += (int64_t)digit_of(text.data[at]) * places_ns[at - WHOLE - 1];
    }
    int64_t seconds = (int64_t)days_from_date(year, month, day) * 86400 + hour * 3600 + minute * 60 + second;
    *out_ns = seconds * NS_PER_S + fraction_ns;
    return true;
}
