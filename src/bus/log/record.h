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

/* Copies and sums in one pass. `head` has every field but the CRC, which is returned. */
__attribute__((always_inline)) static inline uint32_t record_write(bus_record *out, bus_record head, const void *data,
                                                                   uint32_t previous)
{
    record_word *words = (record_word *)out;
    uint64_t kind =
        head.length | (uint64_t)head.producer << 16 | (uint64_t)head.type << 32 | (uint64_t)head.version << 48;
    out->epoch = head.epoch;
    words[1] = kind;
    out->sequence = head.sequence;
    out->time_ns = head.time_ns;
    out->number = head.number;
    words += sizeof head / sizeof *words;

    size_t whole = head.length / sizeof *words;
    if (UNLIKELY(!crc32c_has_instruction)) {
        memset(words + whole, 0, -(size_t)head.length % sizeof *words + head.length % sizeof *words);
        if (head.length)
            memcpy(words, data, head.length);
        return out->crc = record_crc(out, previous);
    }
    uint64_t state = crc32c_step64(crc32c_step32(~previous, head.epoch), kind), word;
    state = crc32c_step64(crc32c_step64(crc32c_step64(state, head.sequence), (uint64_t)head.time_ns), head.number);
    for (size_t at = 0; at < whole; at++) {
        memcpy(&word, (const uint8_t *)data + at * sizeof word, sizeof word);
        words[at] = word;
        state = crc32c_step64(state, word);
    }
    if (UNLIKELY(head.length % sizeof word)) {
        word = 0;
        for (size_t at = head.length; at > whole * sizeof word; at--)
            word = word << 8 | ((const uint8_t *)data)[at - 1];
        words[whole] = word;
        state = crc32c_step64(state, word);
    }
    return out->crc = ~(uint32_t)state;
}
