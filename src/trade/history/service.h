/*
 * A background thread that keeps one core's history up to date, and answers questions from it. The calls about
 * questions are for one other thread: they never block, take no lock and allocate nothing.
 */
#pragma once

#include "base/clock.h"
#include "tickwire/trader.h"
#include "trade/schema/records.h"

typedef struct history_service history_service;

typedef enum {
    HISTORY_FOLLOWS,   /* keeps up with the log */
    HISTORY_ON_DEMAND, /* does nothing until the first question, and follows from then on */
    HISTORY_READS,     /* only answers, since another process follows */
} history_duty;

/* `folder` is the core's. The thread runs on `cores`, or with none on any that the caller is not pinned to. */
int history_service_open(const char *folder, history_duty duty, const int *cores, unsigned core_count,
                         history_service **out);
/* NULL is ignored. What it has not read yet is read by whoever next opens the history. */
void history_service_close(history_service *self);

typedef enum {
    HISTORY_REPORTS,   /* those numbered above `after`, with no gap */
    HISTORY_ORDERS,    /* the latest report on each of the day's orders whose id is above `after`, by id */
    HISTORY_TRADES,    /* the TW_REPORT_FILL of each of the day's trades that stands, numbered above `after` */
    HISTORY_STATEMENT, /* a settled day's, as text from the byte `after`. Zeros fill up its last "report". */
} history_topic;

typedef struct {
    history_topic topic;
    char account[ACCOUNT_ID_SIZE];
    uint32_t day;      /* 0 is the current trading day, or for a statement the last that was settled */
    uint64_t after;    /* 0 for the first page, and then the last page's `next` */
    uint64_t sequence; /* the answer waits until the history has read this record */
} history_question;

enum { HISTORY_PAGE_MAX = 128, HISTORY_TICKETS = 16 };

typedef struct {
    /* 0; -ENODATA if the report after `after` is in no history; -ETIMEDOUT if it has stopped short of `sequence`. */
    int result;
    bool is_last;
    uint32_t count;
    uint64_t next;
    uint64_t sequence, last_report; /* where the answer stands: in the log, and in the account's reports */
    tw_report reports[HISTORY_PAGE_MAX];
} history_page;

/* Gives a ticket, or -EAGAIN while all are out. It makes one system call, to wake the thread. */
int history_ask(history_service *self, const history_question *question);
/* NULL until the answer is there, which wakes nobody. The page is valid until the ticket is released. */
const history_page *history_poll(history_service *self, int ticket);
/* Once for each ticket, answered or not. */
void history_release(history_service *self, int ticket);

/* A history that has not reached a record this long after it was committed lags. */
#define HISTORY_LAG_NS (30 * NS_PER_S)

/* For the same thread, about once a second. Says what is wrong and how to mend it, or leaves `out` empty. */
void history_find_trouble(history_service *self, uint64_t committed, int64_t now_ns, char *out, size_t size);
