/*
 * Every account's reports, whole and by number. A row holds a run of them, each as the words in which it differs from
 * the one before: a row for each report would be several times the size, and too slow for a busy day.
 */
#pragma once

#include "tickwire/trader.h"
#include "trade/history/sql.h"

/* One account's reports on their way into a row. All zero is empty. */
typedef struct {
    uint64_t first, sequence; /* the first one's number, and its record */
    uint32_t count;
    tw_report last;
    uint8_t *bytes;
    size_t size, capacity;
} report_run;

/* Gives 1 when the run should be written. */
int report_run_add(report_run *self, uint64_t sequence, const tw_report *report);
/* Leaves it empty. */
int report_run_write(report_run *self, sql *db, const char *account);
void report_run_free(report_run *self);

/* Reads up to `most` consecutive reports from the number `first`, and gives how many there were. */
int reports_read(sql *db, const char *account, uint64_t first, tw_report *out, int most);
/* The number of the account's last report, or 0. */
int reports_last(sql *db, const char *account, uint64_t *out);
/* Drops those after `last` from the run that holds it. */
int reports_cut(sql *db, const char *account, uint64_t last);
