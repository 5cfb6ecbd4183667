/* Reads dates and times of day in the spellings that exports and spreadsheets use. */
#pragma once

#include "base/common.h"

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
