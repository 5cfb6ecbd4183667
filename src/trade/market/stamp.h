/* Reads dates and times of day in the spellings that exports and spreadsheets use. */
#pragma once

#include "base/text/table.h"

#define NO_TIME INT64_C(-1)

/* In Beijing time, whatever zone the text named. */
typedef struct {
    uint32_t date;   /* YYYYMMDD, or 0 */
    int64_t time_ns; /* since midnight, or NO_TIME */
    bool lost_hour;  /* "40:48.5", which is what a spreadsheet makes of 10:40:48.5 */
} stamp;

/* What earlier values showed of a file's habits. All zero is "nothing yet". */
typedef struct {
    bool day_first, month_first;
    bool packed_ms; /* a bare number is HMMSSmmm, not HMMSS */
} stamp_habits;

/* Both take a date with a time, and return 0, or -EINVAL with a sentence. They differ in what else they take. */
int stamp_parse_date(const char *text, stamp_habits *habits, stamp *out);
int stamp_parse_time(const char *text, stamp_habits *habits, stamp *out);

/* A table's cell as YYYYMMDD. Leaves `out` alone if it is absent or 0. */
int stamp_read_date(const table *rows, size_t column, stamp_habits *habits, uint32_t *out);
/* The first date that stands whole in a title or a file's name, with its year first, or 0. `end` may be NULL. */
uint32_t stamp_find_date(const char *text, const char **end);
