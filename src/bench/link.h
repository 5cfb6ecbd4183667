/*
 * The link benchmark. The cores of a shared machine drift between near and far, so the link and a plain ring take
 * turns in rounds of a few milliseconds, and each figure is the median over the rounds.
 */
#pragma once

#include <jansson.h>

#include "bench/link_ring.h"
#include "tickwire/msg.h"

enum { LINK_BENCH_SIZES_MAX = 32, LINK_BENCH_ROUNDS_MAX = 1000 };

typedef struct {
    double p50, p99;
} link_bench_pair;

typedef struct {
    size_t size;
    link_bench_pair link_ns, ring_ns, ratio; /* of a round trip; the last two are 0 if there was no ring */
    double messages_per_s;                   /* one way, with TW_MORE, every message read */
} link_bench_row;

typedef struct {
    int rounds, row_count;
    link_bench_row rows[LINK_BENCH_SIZES_MAX]; /* the caller sets each size */
    int64_t transport;
    int cores[2]; /* -1 where nothing was pinned */
} link_bench;

/* Forks the other end. `place` is "shm://NAME" or "scheme://host", and `query` holds the link's options. */
int link_bench_here(link_bench *self, const char *place, const char *query);
int link_bench_connect(link_bench *self, const char *url);
/* Serves one link_bench_connect. */
int link_bench_listen(const char *url);
json_t *link_bench_rows_json(const link_bench *bench);

/* The rest joins this benchmark's own files. */

typedef struct {
    tw_link *link;
    plain_ring out, in; /* with no memory if there is no ring */
} link_bench_end;

int link_bench_drive(link_bench *self, link_bench_end *end);
int link_bench_serve(link_bench_end *end);
