/* Where an order's time went: waterfalls, percentile curves, the table, and the order path through the day. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/markup.h"
#include "trade/tools/report/chart.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

enum { FIRST_HOP_OF_ORDER_PATH = 2, ROW_PIXELS = 27, CURVE_POINTS = 150, DAY_SLICES = 2 * CHART_TIPS };
enum { CURVE_ORDERS_MIN = 10 };

static const struct {
    const char *name, *style;
} spans[LATENCY_SPANS] = {
    {"Feed → strategy", "c1"}, {"Strategy decides", "c2"},    {"Strategy → front", "c3"},
    {"Front → core", "c4"},    {"Journal, risk, core", "c5"}, {"Gateway encodes FIX", "c6"},
    {"Socket write", "c8"},    {"Order path", "c0"},          {"Tick to order", "c7"},
};

/* An order, as a member of a group: sorted by group, and then by time taken. */
typedef struct {
    size_t group;
    int64_t ns;
    const timed_order *order;
} ranked_order;

static int by_group_and_time(const void *a, const void *b)
{
    const ranked_order *left = a, *right = b;
    if (left->group != right->group)
        return left->group < right->group ? -1 : 1;
    return (left->ns > right->ns) - (left->ns < right->ns);
}

/* Sorts the orders that have this span, in one group or by their slice of the day. Returns how many there are. */
static size_t rank_orders(const report_page *page, size_t span, bool by_slice, ranked_order *ranked)
{
    const timed_orders *timed = &page->outcome->timed;
    size_t count = 0;
    for (size_t i = 0; i < timed->count; i++) {
        int64_t time_ns = page->history.order_times_ns[i];
        if (timed->orders[i].ns[span] != LATENCY_UNKNOWN && (time_ns || !by_slice))
            ranked[count++] = (ranked_order){by_slice ? timeline_slice(&page->history.times, time_ns, DAY_SLICES) : 0,
                                             timed->orders[i].ns[span], &timed->orders[i]};
    }
    qsort(ranked, count, sizeof *ranked, by_group_and_time);
    return count;
}

static size_t rank_of(size_t count, double percent)
{
    return (size_t)fmax(ceil((double)count * percent / 100 - 1e-6), 1) - 1;
}

static double mean_ns(const ranked_order *orders, size_t count, size_t span)
{
    double sum = 0, known = 0;
    for (size_t i = 0; i < count; i++)
        if (orders[i].order->ns[span] != LATENCY_UNKNOWN) {
            sum += (double)orders[i].order->ns[span];
            known++;
        }
    return known > 0 ? sum / known : LATENCY_UNKNOWN;
}

static void put_bar(FILE *out, size_t span, double from, double width, double ns)
{
    int y = (int)span * ROW_PIXELS + (span >= LATENCY_HOPS ? 8 : 0);
    fprintf(out, "<g class='%s%s'><text class='level' x='-10' y='%d'>%s</text>", spans[span].style,
            span >= LATENCY_HOPS ? " total" : "", y + 17, spans[span].name);
    if (ns >= 0)
        fprintf(out, "<rect class='bar' x='%.2f%%' y='%d' width='%.2f%%' height='17' rx='2'/>", from * 100, y + 4,
                fmax(width * 100, 0.3));
    fprintf(out, "<text class='value' x='%.2f%%' dx='6' y='%d'>%s</text></g>\n", (from + fmax(width, 0)) * 100, y + 17,
            ns >= 0 ? figure_duration(ns).text : "not timed");
}

/* Percentiles of the hops would not add up to that of the whole. Means over the same orders do. */
static void put_waterfall(FILE *out, const char *title, const ranked_order *ranked, size_t count, double from_percent,
                          double to_percent)
{
    size_t first = rank_of(count, from_percent), used = rank_of(count, to_percent) - first + 1;
    double ns[LATENCY_SPANS], starts[LATENCY_SPANS] = {0}, end_ns = 0;
    for (size_t span = 0; span < LATENCY_SPANS; span++)
        ns[span] = mean_ns(ranked + first, used, span);
    for (size_t hop = 0; hop < LATENCY_HOPS; hop++) {
        starts[hop] = end_ns;
        end_ns += fmax(ns[hop], 0);
    }
    starts[SPAN_ORDER_PATH] = starts[FIRST_HOP_OF_ORDER_PATH];
    end_ns = fmax(fmax(end_ns, 4), fmax(starts[SPAN_ORDER_PATH] + ns[SPAN_ORDER_PATH], ns[SPAN_TICK_TO_ORDER]));

    chart axis = {.out = out, .height = LATENCY_SPANS * ROW_PIXELS + 8};
    fprintf(out,
            "<figure><h3>%s</h3><p>The mean of the %s order%s from p%g to p%g.</p>\n"
            "<div class='chart waterfall'><svg height='%d' role='img' aria-label='%s, hop by hop'>\n",
            title, figure_count(used).text, used == 1 ? "" : "s", from_percent, to_percent, axis.height, title);
    double step_ns = markup_axis_step(end_ns, 4);
    for (int i = 0; i * step_ns <= end_ns; i++)
        chart_tick(&axis, i * step_ns / end_ns, i ? figure_duration(i * step_ns).text : "0", i % 2);
    for (size_t span = 0; span < LATENCY_SPANS; span++)
        put_bar(out, span, starts[span] / end_ns, ns[span] / end_ns, ns[span]);
    fputs("</svg></div></figure>\n", out);
}

/* Each step across is one more nine. */
static double percent_at(double nines)
{
    return 100 - 100 * pow(10, -nines);
}

static void put_curve_tips(const chart *self, const histogram *all, size_t first, size_t end, int nines)
{
    chart_begin_tips(self);
    for (int i = 0; i < CHART_TIPS; i++) {
        double at = (i + 0.5) * nines / CHART_TIPS, scale = pow(10, floor(at));
        double percent = round(percent_at(at) * scale) / scale;
        chart_begin_tip(self);
        fprintf(self->out, "p%.10g", percent);
        for (size_t span = first; span < end; span++)
            if (all[span].count > 0)
                fprintf(self->out, "\n%s: %s", spans[span].name,
                        figure_duration((double)histogram_percentile(&all[span], percent)).text);
        chart_end_tip(self);
    }
}

static void put_curves(FILE *out, const char *title, const histogram *all, size_t first, size_t end)
{
    double low_ns = INFINITY, high_ns = 0, most = 10;
    fprintf(out, "<figure><h3>%s</h3>\n", title);
    for (size_t span = first; span < end; span++)
        if (all[span].count > 0) {
            low_ns = fmin(low_ns, (double)histogram_percentile(&all[span], 1));
            high_ns = fmax(high_ns, (double)all[span].max);
            most = fmax(most, (double)all[span].count);
        }
    int nines = (int)ceil(log10(most + 1));
    chart curves = chart_open(out, 230, "log scale", title);
    chart_duration_axis(&curves, fmin(low_ns, high_ns), high_ns);
    chart_tick(&curves, log10(2) / nines, "p50", false);
    for (int i = 1; i <= nines; i++) {
        char label[32];
        snprintf(label, sizeof label, "p%.10g", percent_at(i));
        chart_tick(&curves, (double)i / nines, label, nines > 4 && i % 2);
    }
    for (size_t span = end; span-- > first;) {
        if (all[span].count == 0)
            continue;
        char style[16];
        snprintf(style, sizeof style, "bold %s", spans[span].style);
        chart_begin_line(&curves, style);
        /* A curve ends where its samples do: beyond that there is nothing to know. */
        double known = log10((double)all[span].count);
        for (int i = 0; i < CURVE_POINTS; i++) {
            double at = known * i / CURVE_POINTS;
            chart_line_to(&curves, at / nines, (double)histogram_percentile(&all[span], percent_at(at)));
        }
        chart_line_to(&curves, known / nines, (double)all[span].max);
        chart_end_line(&curves);
    }
    put_curve_tips(&curves, all, first, end, nines);
    chart_close(&curves);
    fputs("<p class='legend'>", out);
    for (size_t span = first; span < end; span++)
        if (all[span].count > 0)
            chart_key(out, spans[span].style, spans[span].name);
    fputs("</p></figure>\n", out);
}

static void put_table(FILE *out, const histogram *all)
{
    static const double percents[] = {50, 90, 99, 99.9, 100};
    page_begin_table(out, "latency", "Nanoseconds|p50|p90|p99|p99.9|max|Orders");
    for (size_t span = 0; span < LATENCY_SPANS; span++) {
        page_begin_row(out, span >= LATENCY_HOPS ? "total" : "", spans[span].name);
        for (size_t i = 0; i < COUNT_OF(percents); i++)
            page_put_cell(out,
                          all[span].count ? figure_count(histogram_percentile(&all[span], percents[i])).text : "–");
        page_put_cell(out, figure_count(all[span].count).text);
    }
    page_end_table(out);
}

/* Slice i has the orders from starts[i] to before starts[i + 1]. */
static void draw_percentile(chart *self, const char *style, const ranked_order *ranked, const size_t *starts,
                            double percent)
{
    chart_begin_line(self, style);
    for (size_t i = 0; i < DAY_SLICES; i++) {
        size_t count = starts[i + 1] - starts[i];
        if (count > 0)
            chart_line_to(self, ((double)i + 0.5) / DAY_SLICES, (double)ranked[starts[i] + rank_of(count, percent)].ns);
        self->pen_is_down = count > 0;
    }
    chart_end_line(self);
}

/* A tip covers two slices, whose orders it sorts as one. */
static void put_day_tips(const chart *self, const timeline *times, ranked_order *ranked, const size_t *starts)
{
    chart_begin_tips(self);
    for (size_t i = 0; i < CHART_TIPS; i++) {
        ranked_order *orders = ranked + starts[2 * i];
        size_t count = starts[2 * i + 2] - starts[2 * i];
        for (size_t j = 0; j < count; j++)
            orders[j].group = i;
        qsort(orders, count, sizeof *orders, by_group_and_time);
        chart_begin_time_tip(self, times, i);
        fprintf(self->out, "\nOrders: %s", figure_count(count).text);
        if (count > 0)
            fprintf(self->out, "\np50 %s, p99 %s\nSlowest %s",
                    figure_duration((double)orders[rank_of(count, 50)].ns).text,
                    figure_duration((double)orders[rank_of(count, 99)].ns).text,
                    figure_duration((double)orders[count - 1].ns).text);
        chart_end_tip(self);
    }
}

static void put_day(const report_page *page, ranked_order *ranked)
{
    size_t count = rank_orders(page, SPAN_ORDER_PATH, true, ranked), starts[DAY_SLICES + 1] = {0};
    if (count == 0 || page->history.times.count == 0)
        return;
    for (size_t slice = 0, at = 0; slice < DAY_SLICES; slice++) {
        while (at < count && ranked[at].group == slice)
            at++;
        starts[slice + 1] = at;
    }
    /* Of fewer than a hundred orders, p99 is only the slowest again. */
    double tail = count >= 100 * DAY_SLICES ? 99 : 90;
    const histogram *all = &page->outcome->latency.ns[SPAN_ORDER_PATH];
    fputs("<figure id='day'><h3>Order path through the day</h3>\n", page->out);
    chart day = chart_open(page->out, 220, "log scale", "Order path through the day");
    chart_duration_axis(&day, (double)histogram_percentile(all, 0), (double)all->max);
    chart_time_axis(&day, &page->history, true);
    for (size_t i = 0; i < DAY_SLICES; i++)
        if (starts[i + 1] > starts[i])
            chart_mark(&day, "dot", ((double)i + 0.5) / DAY_SLICES, (double)ranked[starts[i + 1] - 1].ns);
    draw_percentile(&day, "c2", ranked, starts, tail);
    draw_percentile(&day, "bold c0", ranked, starts, 50);
    put_day_tips(&day, &page->history.times, ranked, starts);
    chart_close(&day);
    fputs("<p class='legend'>", page->out);
    chart_key(page->out, "c0", "p50");
    chart_key(page->out, "c2", tail == 99 ? "p99" : "p90");
    chart_key(page->out, "dot", "Slowest order");
    fprintf(page->out, "in each of %d slices of trading time</p></figure>\n", DAY_SLICES);
}

int page_put_latency(const report_page *page)
{
    FILE *out = page->out;
    const run_outcome *outcome = page->outcome;
    const histogram *all = outcome->latency.ns;
    uint64_t timed = all[SPAN_ORDER_PATH].count;
    fprintf(out, "<section><h2>Latency over %s%s</h2>\n", plan_is_emulated(page->plan) ? "EMULATED " : "",
            plan_transport(page->plan));
    if (timed == 0) {
        fprintf(out, "<p>%s</p></section>\n",
                outcome->totals.orders ? "No order was timed: that needs a strategy and a gateway on this host."
                                       : "No order was sent, so there is nothing to time.");
        return 0;
    }
    ranked_order *ranked = calloc(outcome->timed.count, sizeof *ranked);
    if (!ranked)
        return error_set(-ENOMEM, "not enough memory");
    fputs("<p>The order path runs from the strategy's order call until the gateway hands the finished FIX bytes to the "
          "socket, with login, risk checks and journal on. Tick to order starts as the tick leaves the feed.",
          out);
    if (timed < outcome->totals.orders)
        fprintf(out,
                " <b>%s of the %s orders were timed:</b> only processes on this host are, and each keeps its latest "
                "million time stamps.",
                figure_count(timed).text, figure_count(outcome->totals.orders).text);
    fputs("</p>\n<div class='pair' id='waterfalls'>\n", out);
    size_t count =
        rank_orders(page, all[SPAN_TICK_TO_ORDER].count ? SPAN_TICK_TO_ORDER : SPAN_ORDER_PATH, false, ranked);
    put_waterfall(out, "A typical order", ranked, count, 45, 55);
    put_waterfall(out, "The slowest 1%", ranked, count, 99, 100);
    fputs("</div>\n", out);
    if (timed >= CURVE_ORDERS_MIN) {
        fputs("<div class='pair' id='percentiles'>\n", out);
        put_curves(out, "Percentiles, end to end", all, LATENCY_HOPS, LATENCY_SPANS);
        put_curves(out, "Percentiles of each hop", all, 0, LATENCY_HOPS);
        fputs("</div>\n", out);
    }
    put_day(page, ranked);
    put_table(out, all);
    fputs("</section>\n", out);
    free(ranked);
    return 0;
}
