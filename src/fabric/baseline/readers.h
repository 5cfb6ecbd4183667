/* The readers behind baseline_read. Their sentences leave out the file and line, which the caller adds. */
#pragma once

#include "fabric/baseline/rows.h"

enum { PERFTEST_COLUMNS_MAX = 24, PERFTEST_SETTINGS = 9, PERFTEST_VALUE_MAX = 64 };

typedef struct {
    int field;    /* a baseline_figure, or a negative number for the size and for what is not kept */
    double scale; /* to the figure's unit */
} perftest_column;

/* All zero but `rows` is a new reader. */
typedef struct {
    baseline_rows *rows;
    char test[96], settings[PERFTEST_SETTINGS][PERFTEST_VALUE_MAX];
    const char *side; /* of a table that --report-both printed, or NULL */
    perftest_column columns[PERFTEST_COLUMNS_MAX];
    size_t column_count;
    bool is_in_table, awaits_row;
} perftest_reader;

int perftest_take_line(perftest_reader *self, char *line);
/* A whole document, which need not be valid JSON. */
int perftest_take_json(perftest_reader *self, const char *text);
/* Fails if the last run stopped before it printed a result. */
int perftest_finish(const perftest_reader *self);

int bench_take_json(baseline_rows *rows, const char *text);
