/* Reading FIX: finds messages in a byte stream, and splits one into fields in place. Nothing is allocated. */
#pragma once

#include <string.h>

#include "trade/fix/tags.h"
#include "trade/schema/fix_admin.h"

#define FIX_SOH '\001'

/* The shortest field takes three bytes, so no message that fits has too many. */
enum { FIX_FIELDS_MAX = FIX_MESSAGE_MAX / 3 + 1, FIX_INDEXED_TAGS = 1024 };

typedef struct {
    int32_t tag;
    uint16_t at, size; /* of the value */
} fix_field;

/* Zero it once. After that it can be parsed into again and again, because stale index entries are recognised. */
typedef struct {
    const char *data;
    size_t size;
    unsigned count;
    uint8_t type; /* 0 if MsgType is not one character */
    uint16_t index[FIX_INDEXED_TAGS];
    fix_field fields[FIX_FIELDS_MAX];
} fix_message;

/* A value inside a message. For an absent field `data` is NULL. */
typedef struct {
    const char *data;
    size_t size;
} fix_text;

/*
 * Finds the next message. Sets `*skipped` to the bytes before it that can never be part of one, and returns its size,
 * 0 if more bytes are needed, or -EMSGSIZE if it is longer than FIX_MESSAGE_MAX. A message with a wrong BodyLength runs
 * to the next CheckSum, and fix_parse refuses it.
 */
int fix_frame(const char *data, size_t size, size_t *skipped);

/* Returns false if the message is garbled: a wrong length, checksum, tag or first three fields. It keeps `data`. */
bool fix_parse(fix_message *self, const void *data, size_t size);

static inline fix_text fix_value(const fix_message *self, const fix_field *field)
{
    return (fix_text){self->data + field->at, field->size};
}

fix_text fix_search(const fix_message *self, int32_t tag);

/* The last field with this tag, which is positive. */
static inline fix_text fix_get(const fix_message *self, int32_t tag)
{
    if (tag >= FIX_INDEXED_TAGS)
        return fix_search(self, tag);
    unsigned at = self->index[tag];
    if (at < self->count && self->fields[at].tag == tag)
        return fix_value(self, &self->fields[at]);
    return (fix_text){0};
}

/* 0 unless the value is one character. */
static inline char fix_get_char(const fix_message *self, int32_t tag)
{
    fix_text value = fix_get(self, tag);
    return value.data && value.size == 1 ? value.data[0] : '\0';
}

static inline bool fix_text_is(fix_text text, const char *expected)
{
    return text.data && text.size == strlen(expected) && memcmp(text.data, expected, text.size) == 0;
}

/* Copies what fits, and fills the rest of `out` with zeros. Returns whether it all fitted. */
bool fix_text_copy(fix_text text, char *out, size_t size);

/* These return false if the value is absent, malformed or out of range. */
bool fix_read_u64(fix_text text, uint64_t *out);
bool fix_read_u32(fix_text text, uint32_t *out);
/* A count of 10^-decimals, which must be exact. */
bool fix_read_decimal(fix_text text, int decimals, int64_t *out);
/* A whole quantity, not negative. "5.00" is one. */
bool fix_read_lots(fix_text text, int32_t *out);
/* A UTCTimestamp, with up to twelve decimals. */
bool fix_read_time(fix_text text, int64_t *out_ns);

/* The CheckSum of `size` bytes. */
uint8_t fix_checksum(const char *data, size_t size);
