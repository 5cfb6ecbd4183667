/* What this folder's files and commands share about rows: their figures, order, names and JSON. */
#pragma once

#include "base/text/json.h"
#include "fabric/baseline/baseline.h"

#define FIGURE_MIN 1e-6 /* the store keeps six decimals */
#define FIGURE_MAX 1e12
#define BYTES_MAX (INT64_C(1) << 40)
#define TEST_LINK "bench link round trip"

enum { ROW_NAME_MAX = 768, DATE_TEXT_MAX = 32 };

typedef struct {
    const char *key, *label, *unit;
    bool is_rate;   /* more is better */
    double slack;   /* its tolerance as a multiple of the median latency's, or 0 if it is too noisy to judge */
    double quantum; /* a change this small is the clock's or the rounding's */
} figure_info;

extern const figure_info figure_table[FIGURE_COUNT];

bool row_is_measured(const baseline_row *self);
/* The typical latency, or else the average, the bandwidth or the rate. */
baseline_figure row_main_figure(const baseline_row *self);
/* Spells the texts as the store will, where they were cut inside a character. */
void row_spell_as_stored(baseline_row *self);
/* Alike, but perhaps for their sizes. */
bool row_same_test(const baseline_row *a, const baseline_row *b);
bool row_alike(const baseline_row *a, const baseline_row *b);
/* "core1-gw1: Send Latency (connection=RC), EMULATED, 64 B". Returns `out`. */
char *row_name(char out[ROW_NAME_MAX], const baseline_row *self, bool with_size);
/* The name, with the file that the row came from. */
char *row_subject(char out[ROW_NAME_MAX], const baseline_row *self);
/* {path, test, setup, emulated, bytes} and each measured figure. */
json_t *row_json(const baseline_row *self);

/* Fills `out` with one row for each run and size, holding the medians of its repeats: like rows together, by time. */
int rows_by_run(const baseline_rows *rows, baseline_rows *out);
/* How many rows from `at` on are alike. */
size_t rows_alike_count(const baseline_rows *self, size_t at);

/* "2026-03-01T08:30:00Z". Returns `out`. */
char *date_format(char out[DATE_TEXT_MAX], int64_t time_s);
/* Reads that, or a day alone with the year first. */
int date_parse(const char *text, int64_t *out_s);
/* Prints anybody's text with no control character in it. */
void text_put_plain(FILE *out, const char *text);
