/* A run starts with a byte that counts a report's words. Each report is a bit for each word, and the words so marked.
 */
#include "trade/history/reports.h"

#include <stdlib.h>

#include "base/array.h"

enum { WORD = sizeof(uint64_t), WORDS = sizeof(tw_report) / WORD, MASK_BYTES = (WORDS + 7) / 8, RUN_REPORTS = 96 };
_Static_assert(sizeof(tw_report) % WORD == 0 && WORDS <= UINT8_MAX, "a byte counts a report's words");

int report_run_add(report_run *self, uint64_t sequence, const tw_report *report)
{
    TRY(array_reserve(&self->bytes, &self->capacity, self->size + 1 + MASK_BYTES + sizeof *report, 1));
    if (self->count++ == 0) {
        self->first = report->number;
        self->sequence = sequence;
        self->bytes[self->size++] = WORDS;
    }
    uint8_t *mask = memset(self->bytes + self->size, 0, MASK_BYTES), *out = mask + MASK_BYTES;
    const uint8_t *now = (const uint8_t *)report, *before = (const uint8_t *)&self->last;
    for (size_t word = 0; word < WORDS; word++)
        if (memcmp(now + word * WORD, before + word * WORD, WORD) != 0) {
            mask[word / 8] |= (uint8_t)(1 << word % 8);
            out = (uint8_t *)memcpy(out, now + word * WORD, WORD) + WORD;
        }
    self->size = (size_t)(out - self->bytes);
    memcpy(&self->last, report, sizeof *report);
    return self->count == RUN_REPORTS;
}

void report_run_free(report_run *self)
{
    free(self->bytes);
    memset(self, 0, sizeof *self);
}

int report_run_write(report_run *self, sql *db, const char *account)
{
    if (self->count == 0)
        return 0;
    int result = sql_change(db, "REPLACE INTO reports VALUES (?, ?, ?, ?, ?)",
                            SQL_VALUES(sql_text(account), sql_count(self->first), sql_int(self->count),
                                       sql_count(self->sequence), sql_blob(self->bytes, self->size)));
    report_run_free(self);
    return MIN(result, 0);
}

/* A release with a shorter tw_report may have written it, and then the later fields are zero. */
static int unpack(sqlite3_stmt *row, uint64_t first, tw_report *out, int most)
{
    uint64_t number = (uint64_t)sqlite3_column_int64(row, 0), end = number + (uint64_t)sqlite3_column_int64(row, 1);
    const uint8_t *bytes = sqlite3_column_blob(row, 2);
    size_t size = (size_t)sqlite3_column_bytes(row, 2), words = size ? bytes[0] : 0, at = 1;
    uint64_t report[UINT8_MAX] = {0};
    int count = 0;
    for (; number < end && count < most; number++) {
        size_t mask = at;
        at += (words + 7) / 8;
        for (size_t word = 0; word < words && at <= size; word++)
            if (bytes[mask + word / 8] >> word % 8 & 1 && (at += WORD) <= size)
                memcpy(&report[word], bytes + at - WORD, WORD);
        if (at > size || report[offsetof(tw_report, number) / WORD] != number)
            return error_set(-EBADMSG, "the history's copy of report %llu is damaged", (unsigned long long)number);
        if (number >= first)
            memcpy(&out[count++], report, sizeof *out);
    }
    return count;
}

int reports_read(sql *db, const char *account, uint64_t first, tw_report *out, int most)
{
    int count = 0;
    for (int more = 1; more > 0 && count < most; count += more) {
        sqlite3_stmt *row;
        uint64_t next = first + (uint64_t)count;
        TRY(sql_start(db,
                      "SELECT first, count, words FROM reports WHERE account = ? AND first <= ?"
                      " ORDER BY first DESC LIMIT 1",
                      SQL_VALUES(sql_text(account), sql_count(next)), &row));
        if ((more = sql_next(row)) > 0)
            more = unpack(row, next, out + count, most - count);
        sql_stop(row);
        TRY(more);
    }
    return count;
}

int reports_last(sql *db, const char *account, uint64_t *out)
{
    int64_t last = 0;
    TRY(sql_numbers(db, "SELECT first + count - 1 FROM reports WHERE account = ? ORDER BY first DESC LIMIT 1",
                    SQL_VALUES(sql_text(account)), &last, 1));
    *out = (uint64_t)last;
    return 0;
}

int reports_cut(sql *db, const char *account, uint64_t last)
{
    TRY(sql_change(db,
                   "UPDATE reports SET count = min(count, ?2 - first + 1) WHERE account = ?1 AND"
                   " first = (SELECT max(first) FROM reports WHERE account = ?1 AND first <= ?2)",
                   SQL_VALUES(sql_text(account), sql_count(last))));
    return 0;
}
