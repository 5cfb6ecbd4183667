/* The page's frame and its top: the verdict, the warnings and the headline figures. */
#include "trade/tools/report/page.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text/markup.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

enum { SYMBOLS_IN_TITLE = 4 };

static void put_title(FILE *out, const run_history *history)
{
    if (history->instrument_count > SYMBOLS_IN_TITLE)
        fprintf(out, "%s instruments", figure_count(history->instrument_count).text);
    for (size_t i = 0; i < history->instrument_count && history->instrument_count <= SYMBOLS_IN_TITLE; i++) {
        fputs(i ? ", " : "", out);
        markup_put_text(out, history->instruments[i].terms.symbol);
    }
    if (history->instrument_count == 0)
        fputs("No live ticks", out);
    if (history->day_count > 0)
        fprintf(out, " · %s", figure_date(history->days[0].trading_day).text);
    if (history->day_count > 1)
        fprintf(out, " to %s", figure_date(history->days[history->day_count - 1].trading_day).text);
}

static void put_verdict(FILE *out, const run_outcome *outcome)
{
    const reconciliation *books = &outcome->books;
    if (outcome_agrees(outcome)) {
        fputs(
            outcome->has_all_records
                ? "<div class='notice good'><b>Reconciled.</b> The strategy, the core and the exchange agree on every "
                  "order, fill and position.</div>\n"
                : "<div class='notice warning'><b>Not reconciled.</b> No records disagree, but a full check needs the "
                  "exchange simulator's and the strategies' own.</div>\n",
            out);
        return;
    }
    fprintf(out,
            "<div class='notice bad'><b>NOT RECONCILED.</b> Do not rely on the figures below. Differences: %s. Orders "
            "lost: %s. Orders duplicated: %s.<ul>\n",
            figure_count(books->differences).text, figure_count(books->lost).text,
            figure_count(books->duplicated).text);
    for (size_t i = 0; i < MIN(books->differences, DIFFERENCES_SHOWN); i++) {
        fputs("<li>", out);
        markup_put_text(out, books->shown[i]);
        fputs("</li>\n", out);
    }
    fputs("</ul></div>\n", out);
}

static void put_warnings(const report_page *page)
{
    if (plan_is_emulated(page->plan))
        fputs("<div class='notice warning'><b>EMULATED.</b> The RDMA device or the machine is software, so these times "
              "say nothing about real hardware.</div>\n",
              page->out);
    if (page->outcome->alarms > 0)
        fprintf(page->out,
                "<div class='notice warning'><b>Alarms: %s.</b> The exchange sent reports that made no sense "
                "to the core.</div>\n",
                figure_count(page->outcome->alarms).text);
    if (page->history.lacks_start)
        fputs("<div class='notice warning'><b>Partial.</b> The start of the journal was not retained, so prices and "
              "fills begin at its oldest snapshot, and profit with that trading day.</div>\n",
              page->out);
}

/* The caller writes the small print, and ends it with end_tile. */
static void begin_tile(FILE *out, const char *name, const char *value)
{
    fprintf(out, "<div><dt>%s</dt><dd><b>%s</b><small>", name, value);
}

static void end_tile(FILE *out)
{
    fputs("</small></dd></div>\n", out);
}

static figure percentile(const histogram *samples, double percent)
{
    return samples->count ? figure_duration((double)histogram_percentile(samples, percent)) : (figure){"–"};
}

static void put_latency_tile(const report_page *page, const char *name, size_t span, double percent, double second)
{
    const histogram *samples = &page->outcome->latency.ns[span];
    begin_tile(page->out, name, percentile(samples, percent).text);
    if (second < 100)
        fprintf(page->out, "p%g %s", second, percentile(samples, second).text);
    else
        fprintf(page->out, "max %s", percentile(samples, second).text);
    fputs(plan_is_emulated(page->plan) ? ", emulated" : "", page->out);
    end_tile(page->out);
}

static void put_tiles(const report_page *page)
{
    FILE *out = page->out;
    const run_history *history = &page->history;
    const core_totals *totals = &page->outcome->totals;
    fputs("<dl class='tiles'>\n", out);
    put_latency_tile(page, "Order path, p50", SPAN_ORDER_PATH, 50, 90);
    put_latency_tile(page, "Order path, p99", SPAN_ORDER_PATH, 99, 99.9);
    put_latency_tile(page, "Tick to order, p50", SPAN_TICK_TO_ORDER, 50, 99);
    put_latency_tile(page, "Tick to order, p99.9", SPAN_TICK_TO_ORDER, 99.9, 100);
    begin_tile(out, "Net profit, yuan", figure_profit(history->sums.net).text);
    fprintf(out, "after %s in fees", figure_money(history->sums.fees).text);
    end_tile(out);
    begin_tile(out, "Largest drawdown, yuan", figure_money(series_drawdown(&history->profit)).text);
    fputs("from peak to trough", out);
    end_tile(out);
    begin_tile(out, "Orders", figure_count(totals->orders).text);
    fprintf(out, "%s cancels, %s rejected", figure_count(totals->cancels).text, figure_count(totals->rejected).text);
    end_tile(out);
    begin_tile(out, "Fills", figure_count(totals->fills).text);
    fprintf(out, "%s lots", figure_count(totals->lots).text);
    end_tile(out);
    fputs("</dl>\n", out);
}

static int put_page(const report_page *page)
{
    FILE *out = page->out;
    const run_outcome *outcome = page->outcome;
    const char *emulated = plan_is_emulated(page->plan) ? "EMULATED " : "";
    fprintf(out,
            "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
            "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
            "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<title>%s%sTickwire run: ",
            outcome_agrees(outcome) ? "" : "NOT RECONCILED: ", emulated);
    put_title(out, &page->history);
    fputs("</title>\n", out);
    page_put_style(out);
    fputs("</head>\n<body>\n<header><p class='brand'>Tickwire run</p><h1>", out);
    put_title(out, &page->history);
    fprintf(out, "</h1>\n<p>%s %s tick%s, with orders over %s%s</p></header>\n", figure_count(outcome->ticks).text,
            CLUSTER_FIRST(feed_section, &page->plan->layout)->ticks.count ? "recorded" : "generated",
            outcome->ticks == 1 ? "" : "s", emulated, plan_transport(page->plan));
    put_verdict(out, outcome);
    put_warnings(page);
    put_tiles(page);
    TRY(page_put_latency(page));
    page_put_profit(page);
    page_put_instruments(page);
    page_put_trades(page);
    page_put_refusals(page);
    page_put_method(page);
    page_put_shapes(out);
    fputs("</body>\n</html>\n", out);
    return ferror(out) ? error_set(-ENOMEM, "not enough memory") : 0;
}

int page_write(const run_plan *plan, const run_outcome *outcome)
{
    char *text = NULL;
    size_t size = 0;
    report_page page = {.out = open_memstream(&text, &size), .plan = plan, .outcome = outcome};
    if (!page.out)
        return error_errno("cannot write %s", plan->report);
    int result = history_gather(&page.history, outcome, &plan->layout);
    if (result == 0)
        result = put_page(&page);
    if (fclose(page.out) != 0 && result == 0)
        result = error_set(-ENOMEM, "not enough memory");
    result =
        result < 0 ? error_wrap(result, "cannot make %s", plan->report) : file_replace(plan->report, text, size, 0666);
    history_free(&page.history);
    free(text);
    return result;
}
