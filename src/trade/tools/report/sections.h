/* The parts of the page. */
#pragma once

#include "trade/tools/report/history.h"

typedef struct {
    FILE *out;
    const run_plan *plan;
    const run_outcome *outcome;
    run_history history;
} report_page;

/* style.c: the style sheet, and the shapes that chart_mark names. */
void page_put_style(FILE *out);
void page_put_shapes(FILE *out);

int page_put_latency(const report_page *page);
void page_put_profit(const report_page *page);
void page_put_instruments(const report_page *page);
void page_put_trades(const report_page *page);
void page_put_refusals(const report_page *page);
void page_put_method(const report_page *page);

/* Opens a table. `headings` has a '|' between columns. */
void page_begin_table(FILE *out, const char *id, const char *headings);
void page_begin_row(FILE *out, const char *style, const char *name);
void page_put_cell(FILE *out, const char *text);
void page_end_table(FILE *out);
/* The cells of fills, lots, profit before fees, fees and net profit. */
void page_put_sums(FILE *out, const trading_sums *sums);
#define SUMS_HEADINGS "Fills|Lots|Before fees|Fees|Net profit"
