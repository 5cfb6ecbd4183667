/* Writing and checking records, and naming a place in the log. */
#pragma once

#include <string.h>

#include "base/crc32c.h"
#include "bus/app.h"

enum { RECORD_SIZE_MAX = sizeof(bus_record) + BUS_DATA_MAX };

/* The place just after a record. All zero is the start of the log. */
typedef struct {
    uint64_t sequence;
    uint64_t position; /* the size of all records so far, so it is the same on every member */
    uint32_t crc, epoch;
} log_mark;
ASSERT_SIZE(log_mark, 24);

/* Eight bytes of a record, whatever fields they hold. */
typedef uint64_t __attribute__((may_alias)) record_word;

static inline size_t record_size_for(size_t length)
{
    return sizeof(bus_record) + align_up(length, sizeof(record_word));
}

static inline size_t record_size(const bus_record *record)
{
    return record_size_for(record->length);
}

static inline void mark_advance(log_mark *mark, const bus_record *record)
{
    *mark = (log_mark){record->sequence, mark->position + record_size(record), record->crc, record->epoch};
}

/* Whether a mark from a file or a peer can be a place in a log: records are aligned, and positions never wrap. */
static inline bool mark_is_possible(const log_mark *mark)
{
    return mark->position % sizeof(record_word) == 0 && mark->position <= INT64_MAX / 2;
}

static inline bool mark_equal(const log_mark *a, const log_mark *b)
{
    return a->sequence == b->sequence && a->position == b->position && a->crc == b->crc && a->epoch == b->epoch;
}

static inline uint32_t record_crc(const bus_record *record, uint32_t previous)
{
    size_t size = record_size(record);
    if (UNLIKELY(!crc32c_has_instruction))
        return crc32c_portable(previous, (const char *)record + sizeof record->crc, size - sizeof record->crc);
    uint64_t state = crc32c_step32(~previous, record->epoch);
    const record_word *words = (const record_word *)record;
    for (size_t at = 1; at < size / sizeof *words; at++)
        state = crc32c_step64(state, words[at]);
    return ~(uint32_t)state;
}

/* Whether the `available` bytes at `record` begin with the whole, intact record that comes after `mark`. */
static inline bool record_follows(const bus_record *record, size_t available, const log_mark *mark)
{
    return available >= sizeof *record && record->sequence == mark->sequence + 1 && record->length <= BUS_DATA_MAX &&
           record_size(record) <= available && record->crc == record_crc(record, mark->crc);
}

/* The word of a head that holds its length, producer, type and version. */
static inline uint64_t record_kind(size_t length, uint32_t producer, uint16_t type, uint16_t version)
{
    return length | (uint64_t)producer << 16 | (uint64_t)type << 32 | (uint64_t)version << 48;
}

/* A head without its CRC, in the words that it is stored as. */
typedef struct {
    uint32_t epoch;
    uint64_t kind, sequence;
    int64_t time_ns;
    uint64_t number;
} record_fields;

static inline void record_write_fields(bus_record *out, record_fields head)
{
    out->epoch = head.epoch;
    ((record_word *)out)[1] = head.kind;
    out->sequence = head.sequence;
    out->time_ns = head.time_ns;
    out->number = head.number;
}

/* Copies and sums in one pass, and returns the CRC. Only if crc32c_has_instruction. */
__attribute__((always_inline)) static inline uint32_t
record_write_quickly(bus_record *out, record_fields head, const void *data, size_t length, uint32_t previous)
{
    record_write_fields(out, head);
    uint64_t state = crc32c_step64(crc32c_step32(~previous, head.epoch), head.kind), word;
    state = crc32c_step64(crc32c_step64(crc32c_step64(state, head.sequence), (uint64_t)head.time_ns), head.number);
    uint8_t *to = (uint8_t *)(out + 1);
    const uint8_t *from = data;
    size_t at = 0, whole = length / sizeof word * sizeof word;
    for (; at < whole; at += sizeof word) {
        memcpy(&word, from + at, sizeof word);
        memcpy(to + at, &word, sizeof word);
        state = crc32c_step64(state, word);
    }
    if (UNLIKELY(length != whole)) {
        for (word = 0; length > whole; length--)
            word = word << 8 | from[length - 1];
        memcpy(to + whole, &word, sizeof word);
        state = crc32c_step64(state, word);
    }
    return out->crc = ~(uint32_t)state;
}

static inline uint32_t record_write(bus_record *out, record_fields head, const void *data, size_t length,
                                    uint32_t previous)
{
    if (LIKELY(crc32c_has_instruction))
        return record_write_quickly(out, head, data, length, previous);
    record_write_fields(out, head);
    for (size_t at = 0; at < align_up(length, sizeof(record_word)); at++)
        ((uint8_t *)(out + 1))[at] = at < length ? ((const uint8_t *)data)[at] : 0;
    return out->crc = record_crc(out, previous);
}
