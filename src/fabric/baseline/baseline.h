/* Measured results, the file that keeps them, and the judging of new ones. docs/baselines.md has the rules. */
#pragma once

#include <stdio.h>

#include "fabric/findings.h"

typedef enum { BASELINE_DELIVERY, BASELINE_CHANGE, BASELINE_WEEKLY, BASELINE_KINDS } baseline_kind;

typedef enum {
    FIGURE_MIN_US,
    FIGURE_TYPICAL_US, /* the median */
    FIGURE_AVG_US,
    FIGURE_P99_US,
    FIGURE_P99_9_US,
    FIGURE_MAX_US,
    FIGURE_PEAK_GBPS,
    FIGURE_AVG_GBPS,
    FIGURE_PER_S,
    FIGURE_COUNT
} baseline_figure;

/* One test at one message size. Two rows are alike, and may be compared, if their first five fields are equal. */
typedef struct {
    char path[128];  /* the two ends, as the user names them */
    char test[96];   /* what was measured, such as "RDMA Write Latency" */
    char setup[192]; /* the settings that shape the figures, such as "transport=rdma" */
    bool is_emulated;
    int64_t bytes;                /* 0 if the test has no message size */
    double figures[FIGURE_COUNT]; /* 0 where not measured */

    int64_t run;     /* neighbours with one number came from one run, and share a line of the store */
    char label[256]; /* a stored row's note, or the file that a fresh one came from */
    /* Only stored rows have these. */
    baseline_kind kind;
    int64_t time_s; /* since 1970 */
} baseline_row;

/* All zero is empty. */
typedef struct {
    baseline_row *items;
    size_t count, capacity;
} baseline_rows;

int baseline_rows_add(baseline_rows *self, const baseline_row *row);
void baseline_rows_free(baseline_rows *self);

const char *baseline_kind_name(baseline_kind kind);
int baseline_kind_parse(const char *text, baseline_kind *out);

/* Adds the rows in a file of perftest's text or JSON, or of a `tickwire bench` command's JSON: all, or none. */
int baseline_read(const char *path, baseline_rows *rows);

/* Whether the file begins as a store does, of any version. */
bool baseline_is_store(const char *path);
/* Adds the store's rows, and a finding for each line that it had to skip. With no such file it gives -ENOENT. */
int baseline_store_load(const char *path, baseline_rows *rows, findings *found);
/* Creates the store if need be. The rows are on the disk when it returns. `label` is any note, or "". */
int baseline_store_append(const char *path, const baseline_rows *rows, baseline_kind kind, int64_t time_s,
                          const char *label);

/*
 * Compares `fresh` with the like rows of each kind in `stored`. It finds baseline_regressed and baseline_missing, which
 * are warnings, and baseline_improved. `tolerance_percent` is for the median latency, and the other figures' scale with
 * it; 0 means 10, or 50 for emulated rows. `comparisons` is NULL, or an array that gains an object for each one made.
 */
int baseline_compare(const baseline_rows *stored, const baseline_rows *fresh, double tolerance_percent, findings *found,
                     struct json_t *comparisons);

/* Holds small messages to `max_us`, and large ones to 90% of `line_gbps` unless that is 0. */
int baseline_accept(const baseline_rows *fresh, double max_us, double line_gbps, findings *found);

/* Writes one <svg> element, with no XML declaration, so that it can also stand inside a page. */
int baseline_draw(FILE *out, const baseline_rows *stored);
