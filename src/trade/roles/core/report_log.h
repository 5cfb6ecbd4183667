/* The latest reports of all accounts, chained by account, so that a strategy can resume after any number. */
#pragma once

#include "trade/wire/client.h"

enum { REPORT_LOG_SIZE = 1 << 16 };

/* A position counts every report from 1, and 0 is none. */
typedef struct {
    _Alignas(CACHE_LINE) report_frame frame;
    uint64_t previous, next; /* of the same account */
} report_entry;

typedef struct {
    report_entry *entries;
    uint64_t last;
} report_log;

int report_log_open(report_log *self);
void report_log_close(report_log *self);

/* NULL if it has been overwritten, or is 0. */
static inline report_entry *report_log_at(const report_log *self, uint64_t position)
{
    return position && self->last - position < REPORT_LOG_SIZE ? &self->entries[position % REPORT_LOG_SIZE] : NULL;
}

/* `newest` is the position of the account's last report. Returns the new one's. */
uint64_t report_log_add(report_log *self, uint64_t newest, const tw_report *report);

/* The position of the account's report that has this number, or 0 if it is no longer held. */
uint64_t report_log_find(const report_log *self, uint64_t newest, uint64_t number);
