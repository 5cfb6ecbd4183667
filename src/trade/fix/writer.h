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
    uint8_t fixed_sum;            /* the checksum of `head` without its length, type and time */
    uint8_t second_sum, time_sum; /* of the time up to its point, and of all of it with its delimiter */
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

#define FIX_ZEROS UINT64_C(0x3030303030303030)

/* Up to eight characters, the first in the lowest byte, with zeros after them. */
typedef struct {
    uint64_t text;
    size_t size;
} fix_word;

/* The value is under 10^8. */
static inline fix_word fix_word_of(uint32_t value)
{
    uint64_t digits = fix_digits(value);
    unsigned unused_bits = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) & 56;
    return (fix_word){(digits | FIX_ZEROS) >> unused_bits, 8 - unused_bits / 8};
}

/* A count of ten-thousandths under 10^4, as a point and digits with no trailing zero. Nothing for 0. */
static inline fix_word fix_fraction_of(uint32_t value)
{
    if (value == 0)
        return (fix_word){0};
    uint64_t digits = fix_digits(value) >> 32 << 8;
    size_t size = 8 - (size_t)__builtin_clzll(digits) / 8;
    return (fix_word){(digits | FIX_ZEROS << 8 | '.') & UINT64_MAX >> (64 - 8 * size), size};
}

/* The three digits of a value under 1000, and a delimiter. */
static inline uint32_t fix_three_digits(uint32_t value)
{
    uint32_t hundreds = (value * 41) >> 12, rest = value - hundreds * 100, tens = (rest * 103) >> 10;
    return hundreds | tens << 8 | (rest - tens * 10) << 16 | 0x01303030;
}

static inline char *fix_put_word(char *at, fix_word word)
{
    memcpy(at, &word.text, sizeof word.text);
    return at + word.size;
}

char *fix_put_number(char *at, uint64_t value);
/* A count of ten-thousandths, with no trailing zero. */
char *fix_put_price(char *at, int64_t price);
char *fix_put_time(char *at, int64_t time_ns);

/* These write whole fields. In text, a delimiter becomes '?', so that no value can add a field. */
char *fix_add_text(char *at, int32_t tag, fix_text value);
char *fix_add_string(char *at, int32_t tag, const char *value);
char *fix_add_char(char *at, int32_t tag, char value);
char *fix_add_number(char *at, int32_t tag, uint64_t value);
char *fix_add_price(char *at, int32_t tag, int64_t price);

void fix_writer_set_time(fix_writer *self, int64_t time_ns);

/* SendingTime of the last message begun: FIX_TIME_SIZE bytes and a delimiter. */
static inline const char *fix_writer_time(const fix_writer *self)
{
    return self->head + self->head_size - FIX_TIME_SIZE - 1;
}

/* Copies the template to `out`, with this type and time, and returns its end. */
static inline char *fix_put_head(fix_writer *self, char *out, const fix_stamp *stamp)
{
    if ((uint64_t)stamp->time_ns - (uint64_t)self->milli_ns >= (uint64_t)NS_PER_MS)
        fix_writer_set_time(self, stamp->time_ns);
    memcpy(out, self->head, 80);
    if (UNLIKELY(self->head_size > 80))
        memcpy(out + 80, self->head + 80, sizeof self->head - 80);
    out[self->body_at + 3] = (char)stamp->type;
    return out + self->head_size;
}

/* Writes the whole header at `out`, and returns where the next field goes. */
char *fix_begin(fix_writer *self, char *out, const fix_stamp *stamp);

/* Fills in BodyLength, adds CheckSum at `at`, and returns the size of the message. */
size_t fix_finish(const fix_writer *self, char *out, char *at);

/* A whole session-level message. A reject is routed back the way that `cause` came, if that is not NULL. */
size_t fix_write_admin(fix_writer *self, char *out, const fix_stamp *stamp, const fix_admin *admin,
                       const fix_message *cause);
