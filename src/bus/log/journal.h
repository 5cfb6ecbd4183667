/*
 * The live journal: a ring of records in memory that outlives its process.
 *
 * A record lies at its position modulo the capacity, and is never split: one that starts near the end runs on into
 * spare room behind the ring. One thread writes. Others may read what lies below `commit` and is not yet archived.
 */
#pragma once

#include <stdatomic.h>

#include "bus/log/record.h"

enum { JOURNAL_HEADER_BYTES = 4096 };

/* As `end`: the records go on for as long as their CRC chain holds. */
#define JOURNAL_OPEN_ENDED UINT64_MAX

typedef struct {
    char magic[8];
    uint32_t format;
    uint32_t crc;                 /* of the rest of this header; kept up only on disk */
    uint64_t capacity;            /* a power of two */
    _Atomic uint64_t history;     /* 0 until the member has seen the membership */
    _Atomic uint64_t incarnation; /* never 0 */
    uint64_t padding[3];
    _Atomic uint64_t end, commit; /* positions, released after the records below them */
} journal_header;
ASSERT_SIZE(journal_header, 80);

typedef struct {
    journal_header *header;
    uint8_t *ring;
    uint64_t mask;
} journal;

static inline size_t journal_bytes(uint64_t capacity)
{
    return JOURNAL_HEADER_BYTES + capacity + RECORD_SIZE_MAX;
}

static inline journal journal_over(void *memory, uint64_t capacity)
{
    return (journal){memory, (uint8_t *)memory + JOURNAL_HEADER_BYTES, capacity - 1};
}

static inline uint64_t journal_capacity(const journal *self)
{
    return self->mask + 1;
}

static inline bus_record *journal_at(const journal *self, uint64_t position)
{
    return (bus_record *)(void *)(self->ring + (position & self->mask));
}

/* Moves `mark` over the intact records that follow it, up to the position `limit`. */
static inline void journal_scan(const journal *self, log_mark *mark, uint64_t limit)
{
    while (mark->position < limit && record_follows(journal_at(self, mark->position), limit - mark->position, mark))
        mark_advance(mark, journal_at(self, mark->position));
}

/* Moves `mark` over the records that lie side by side in memory, end by `limit` and fit in `max` bytes. */
static inline size_t journal_take_run(const journal *self, log_mark *mark, uint64_t limit, size_t max)
{
    uint64_t start = mark->position, lap_end = (start | self->mask) + 1;
    limit = MIN(limit, start + max);
    while (mark->position < MIN(limit, lap_end)) {
        const bus_record *record = journal_at(self, mark->position);
        if (mark->position + record_size(record) > limit)
            break;
        mark_advance(mark, record);
    }
    return mark->position - start;
}
