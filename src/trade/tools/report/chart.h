/*
 * A chart as inline SVG. It has no fixed width: text and marks are placed by percentage, and only the lines stretch,
 * so it reads the same on a phone and on paper. Places across run from 0 to 1. A `style` is a class in style.c.
 */
#pragma once

#include <stdio.h>

#include "trade/tools/report/history.h"

enum { CHART_COLUMNS = 900, CHART_TIPS = 60 };

typedef struct {
    FILE *out;
    int height; /* in pixels */
    double low, high;
    bool is_log, pen_is_down;
    long pen_x, pen_y;
} chart;

/* `unit` stands above the value axis, and `description` is for those who cannot see the chart. */
chart chart_open(FILE *out, int height, const char *unit, const char *description);
/* Each draws an axis that covers the values. Those of the first count 10^-decimals, and those of the second ns. */
void chart_linear_axis(chart *self, int64_t low, int64_t high, int decimals, int64_t least_step);
void chart_duration_axis(chart *self, double low_ns, double high_ns);
/* A grid line and its label. A narrow screen leaves out the labels that are minor. */
void chart_tick(const chart *self, double place, const char *label, bool is_minor);

void chart_begin_line(chart *self, const char *style);
/* With the pen up, it starts a new stretch. */
void chart_line_to(chart *self, double place, double value);
void chart_end_line(chart *self);
/* A line through the extremes of CHART_COLUMNS slices. With `has_area`, it is shaded to zero. */
void chart_slices(chart *self, const series_slice *slices, const char *style, bool has_area);
/* `shape` is "buy", "sell" or "dot". */
void chart_mark(const chart *self, const char *shape, double place, double value);

/* Ends the drawing. CHART_TIPS tips follow, from left to right: what is written inside one shows under the pointer. */
void chart_begin_tips(const chart *self);
void chart_begin_tip(const chart *self);
void chart_end_tip(const chart *self);
void chart_close(const chart *self);

/* One entry of a legend. */
void chart_key(FILE *out, const char *style, const char *name);

/* time_axis.c. Draw it after the value axis, and before the data. */
void chart_time_axis(const chart *self, const run_history *history, bool has_labels);
/* As chart_begin_tip, with the times that the tip covers as its first line. */
void chart_begin_time_tip(const chart *self, const timeline *times, size_t index);
