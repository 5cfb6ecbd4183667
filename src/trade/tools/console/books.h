/* The mirrors of all partitions, their accounts in order of risk, and whether each is as new as its primary's books. */
#pragma once

#include "trade/tools/console/health.h"
#include "trade/tools/console/mirror.h"

typedef struct {
    mirror copy;
    primary_word word;
    int64_t level_ns; /* when the primary last stood where the rows have come to; 0 if never */
} desk_partition;

/* Take the lock around all but the first three functions. Reading a counter brings its prices up to date. */
typedef struct {
    pthread_mutex_t lock;
    desk_partition *partitions;
    uint32_t count;
    const account_row **ranked; /* the worst first, less the retired */
    size_t ranked_count, ranked_capacity;
} desk_books;

/* Close it whatever the result. */
int books_open(desk_books *self, const cluster *layout);
void books_close(desk_books *self);
/* Reads what is new. It gives true if it has stopped short, so as to let questions in. */
bool books_follow(desk_books *self, desk_health *health);

/* NULL if the partition's figures are live, and otherwise why not: "no_primary", "not_here" or "behind". */
const char *books_staleness(const desk_books *self, uint32_t partition);
/* NULL if there is no such account. */
mirror *books_find(const desk_books *self, const char *id, uint32_t *index);
/* Of the books, in all partitions. */
uint64_t books_alarm_count(const desk_books *self);
