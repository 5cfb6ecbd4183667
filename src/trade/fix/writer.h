/*
 * Writing FIX: a header kept as a template, then fields stored a word at a time.
 *
 * Each fix_put_ function writes at `at` and returns the new end. It may scribble on up to FIX_WRITE_SLACK bytes past
 * that end, and checks no bound: a caller's fields are bounded, and its buffer has FIX_WRITE_MAX bytes.
 */
#pragma once

#include "base/clock.h"
#include "trade/fix/message.h"

enum { FIX_WRITE_SLACK = 128, FIX_WRITE_MAX = FIX_MESSAGE_MAX + FIX_WRITE_SLACK, FIX_SECRET_SIZE = 128 };
enum { FIX_TIME_SIZE = sizeof "20181012-09:00:00.000" - 1 };

typedef struct {
    char head[128];    /* "8=FIX.4.4|9=000|35=?|49=US|56=THEM|52=20181012-09:00:00.000|" */
    int64_t milli_ns;  /* the millisecond that `head` shows */
    int64_t second_ns; /* and its second */
    uint8_t head_size, body_at;
    bool fixt;
    char username[FIX_SECRET_SIZE], password[FIX_SECRET_SIZE]; /* for the Logon, where they are not empty */
} fix_writer;

void fix_writer_init(fix_writer *self, const fix_identity *identity);

static inline char *fix_put_bytes(char *at, const void *data, size_t size)
{
    memcpy(at, data, size);
    return at + size;
}

#define FIX_PUT_LITERAL(at, literal) fix_put_bytes((at), "" literal, sizeof(literal) - 1)

/* The eight decimal digits of a value under 10^8, one in each byte, the first in the lowest. */
static inline uint64_t fix_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486) >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103) >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

/* Writes the last `count` of those digits, from 1 to 8. */
static inline char *fix_put_digits(char *at, uint64_t digits, unsigned count)
{
    uint64_t text = (digits | UINT64_C(0x3030303030303030)) >> (64 - 8 * count);
    memcpy(at, &text, sizeof text);
    return at + count;
}

char *fix_put_long_number(char *at, uint64_t value);

static inline char *fix_put_number(char *at, uint64_t value)
{
    if (UNLIKELY(value >= 100000000))
        return fix_put_long_number(at, value);
    uint64_t digits = fix_digits((uint32_t)value);
    return fix_put_digits(at, digits, 8 - (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* A count of ten-thousandths, with no trailing zero. */
static inline char *fix_put_price(char *at, int64_t price)
{
    *at = '-';
    at += price < 0;
    uint64_t size = price < 0 ? -(uint64_t)price : (uint64_t)price;
    at = fix_put_number(at, size / 10000);
    if (size % 10000 == 0)
        return at;
    uint64_t digits = fix_digits((uint32_t)(size % 10000));
    *at++ = '.';
    return fix_put_digits(at, digits, 4) - __builtin_clzll(digits) / 8;
}

char *fix_put_time(char *at, int64_t time_ns);

/* These write whole fields. In text, a delimiter becomes '?', so that no value can add a field. */
char *fix_add_text(char *at, int32_t tag, fix_text value);
char *fix_add_string(char *at, int32_t tag, const char *value);
char *fix_add_char(char *at, int32_t tag, char value);
char *fix_add_number(char *at, int32_t tag, uint64_t value);
char *fix_add_price(char *at, int32_t tag, int64_t price);

void fix_writer_set_time(fix_writer *self, int64_t time_ns);
char *fix_put_poss_dup(char *at, int64_t first_time_ns);

/* SendingTime of the last message begun: FIX_TIME_SIZE bytes and a delimiter. */
static inline const char *fix_writer_time(const fix_writer *self)
{
    return self->head + self->head_size - FIX_TIME_SIZE - 1;
}

/* Writes the header at `out`, and returns where the next field goes. */
static inline char *fix_begin(fix_writer *self, char *out, const fix_stamp *stamp)
{
    if ((uint64_t)stamp->time_ns - (uint64_t)self->milli_ns >= (uint64_t)NS_PER_MS)
        fix_writer_set_time(self, stamp->time_ns);
    memcpy(out, self->head, 80);
    if (UNLIKELY(self->head_size > 80))
        memcpy(out + 80, self->head + 80, sizeof self->head - 80);
    out[self->body_at + 3] = (char)stamp->type;
    char *at = fix_put_number(FIX_PUT_LITERAL(out + self->head_size, "34="), stamp->seq);
    *at++ = FIX_SOH;
    return UNLIKELY(stamp->poss_dup) ? fix_put_poss_dup(at, stamp->first_time_ns) : at;
}

/* Fills in BodyLength, adds CheckSum at `at`, and returns the size of the message. */
size_t fix_finish(const fix_writer *self, char *out, char *at);

/* A whole session-level message. A reject is routed back the way that `cause` came, if that is not NULL. */
size_t fix_write_admin(fix_writer *self, char *out, const fix_stamp *stamp, const fix_admin *admin,
                       const fix_message *cause);
