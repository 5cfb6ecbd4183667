/*
 * The latest reports of all accounts, chained by account, so that a strategy can resume after any number.
 *
 * A new report takes the slot of the oldest recent one. If that one's account has few that are recent, it is being
 * pushed out by others: it moves to a second queue instead, whose oldest gives up its slot. A busy account's reports
 * never enter that queue, so its flood cannot push out anyone else's last few thousand.
 */
#pragma once

#include "trade/wire/client.h"

enum { REPORTS_RECENT = 1 << 16, REPORTS_SPARED = 1 << 15, REPORTS_FEW = 4096, REPORTS_STRIDE = 256 };

/* Slots count from 1, and 0 is none. One may have gone to another report since, so it is checked at each use. */
typedef struct {
    uint64_t number;
    uint32_t account, previous, next;
    uint32_t milestone; /* the slot of the last report before this whose number is a multiple of REPORTS_STRIDE */
} report_link;

typedef struct {
    uint32_t newest, milestone; /* slots */
    uint32_t recent;            /* how many */
} report_chain;

typedef struct report_tables report_tables;

typedef struct {
    report_tables *tables;
    uint32_t oldest_recent, oldest_spared;
} report_log;

/* Where a reader is. A `number` of 0 means that it has read all. */
typedef struct {
    uint64_t number;
    uint32_t slot;
} report_cursor;

int report_log_open(report_log *self);
void report_log_close(report_log *self);

report_cursor report_log_add(report_log *self, uint32_t account, const tw_report *report);
/* Nothing that the account has had so far can be found afterwards. */
void report_log_forget(report_log *self, uint32_t account);

/* Its `number` is 0 if that report is no longer held. */
report_cursor report_log_find(const report_log *self, uint32_t account, uint64_t number);
/* NULL if it is no longer held. Bytes past an empty `venue_text`'s first are not set. */
report_frame *report_log_at(const report_log *self, uint32_t account, report_cursor at);
/* For a cursor whose report is held. */
report_cursor report_log_next(const report_log *self, report_cursor at);
