/* Each instrument's price, with its fills, its position and its profit. */
#include <stdlib.h>

#include "base/text/markup.h"
#include "trade/market/instruments.h"
#include "trade/tools/report/chart.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

enum { PANELS_MAX = 6, ROWS_MAX = 40, FILLS_ALL_MARKED = 4 * CHART_TIPS };

/* One side's fills in one slice of time. */
typedef struct {
    const history_fill *lowest, *highest;
    int64_t lots;
    double value;
} side_summary;

static void summarise(const instrument_history *contract, const timeline *times, side_summary sides[CHART_TIPS][2])
{
    for (size_t i = 0; i < contract->sums.fills; i++) {
        const history_fill *fill = &contract->fills[i];
        side_summary *side = &sides[timeline_slice(times, fill->time_ns, CHART_TIPS)][fill->lots < 0];
        if (!side->lowest || fill->price < side->lowest->price)
            side->lowest = fill;
        if (!side->highest || fill->price > side->highest->price)
            side->highest = fill;
        side->lots += abs(fill->lots);
        side->value += (double)fill->price * abs(fill->lots);
    }
}

static void mark_fill(const chart *self, const timeline *times, const history_fill *fill)
{
    chart_mark(self, fill->lots > 0 ? "buy" : "sell", timeline_place(times, fill->time_ns), (double)fill->price);
}

static void mark_fills(const chart *self, const timeline *times, const instrument_history *contract,
                       side_summary sides[CHART_TIPS][2])
{
    if (contract->sums.fills <= FILLS_ALL_MARKED) {
        for (size_t i = 0; i < contract->sums.fills; i++)
            mark_fill(self, times, &contract->fills[i]);
        return;
    }
    for (size_t i = 0; i < 2 * CHART_TIPS; i++) {
        const side_summary *side = &sides[i / 2][i % 2];
        if (side->lowest)
            mark_fill(self, times, side->lowest);
        if (side->highest != side->lowest)
            mark_fill(self, times, side->highest);
    }
}

static void put_tips(const chart *self, const timeline *times, const instrument_history *contract,
                     side_summary sides[CHART_TIPS][2])
{
    series_slice prices[CHART_TIPS], profits[CHART_TIPS], positions[CHART_TIPS];
    int64_t tick = contract->terms.price_tick;
    series_thin(&contract->price, times, false, prices, CHART_TIPS);
    series_thin(&contract->profit, times, true, profits, CHART_TIPS);
    series_thin(&contract->position, times, true, positions, CHART_TIPS);
    chart_begin_tips(self);
    for (size_t i = 0; i < CHART_TIPS; i++) {
        chart_begin_time_tip(self, times, i);
        if (prices[i].is_used)
            fprintf(self->out, "\nLow %s, high %s", figure_price(prices[i].low, tick).text,
                    figure_price(prices[i].high, tick).text);
        for (size_t sells = 0; sells < 2; sells++) {
            const side_summary *side = &sides[i][sells];
            if (side->lots > 0)
                fprintf(self->out, "\n%s %s, mean %s", sells ? "Sold" : "Bought",
                        figure_count((uint64_t)side->lots).text,
                        figure_price((int64_t)(side->value / (double)side->lots / 10 + 0.5) * 10, tick).text);
        }
        fprintf(self->out, "\nPosition %s\nNet profit %s", figure_decimal(positions[i].last, 0, 0).text,
                figure_profit(profits[i].last).text);
        chart_end_tip(self);
    }
}

static void put_price(FILE *out, const run_history *history, const instrument_history *contract, bool has_labels)
{
    const timeline *times = &history->times;
    series_slice slices[CHART_COLUMNS], whole;
    side_summary sides[CHART_TIPS][2] = {0};
    summarise(contract, times, sides);
    series_thin(&contract->price, times, false, &whole, 1);
    series_thin(&contract->price, times, false, slices, CHART_COLUMNS);
    for (size_t i = 0; i < contract->sums.fills; i++) {
        whole.low = MIN(whole.low, contract->fills[i].price);
        whole.high = MAX(whole.high, contract->fills[i].price);
    }
    chart price = chart_open(out, history->instrument_count == 1 ? 280 : 190, "last price", "Price and fills");
    chart_linear_axis(&price, whole.low, whole.high, PRICE_DECIMALS, contract->terms.price_tick);
    chart_time_axis(&price, history, has_labels);
    chart_slices(&price, slices, contract->price.count > 1 ? "price" : "price lone", false);
    mark_fills(&price, times, contract, sides);
    put_tips(&price, times, contract, sides);
    chart_close(&price);
}

/* A low chart under the price's, of a value that holds. The last one of a panel labels the times. */
static void put_strip(FILE *out, const run_history *history, const series *values, bool is_profit)
{
    series_slice slices[CHART_COLUMNS], whole;
    series_thin(values, &history->times, true, &whole, 1);
    series_thin(values, &history->times, true, slices, CHART_COLUMNS);
    chart strip = is_profit ? chart_open(out, 72, "net profit, yuan", "The instrument's net profit")
                            : chart_open(out, 72, "net position, lots", "Lots held, long less short");
    chart_linear_axis(&strip, MIN(whole.low, 0), MAX(whole.high, 0), is_profit ? MONEY_DECIMALS : 0,
                      is_profit ? TW_MONEY_SCALE : 1);
    chart_time_axis(&strip, history, is_profit);
    chart_slices(&strip, slices, is_profit ? "c0" : "c3", is_profit);
    chart_begin_tips(&strip);
    chart_close(&strip);
}

static void put_panel(FILE *out, const run_history *history, const instrument_history *contract)
{
    bool has_profit = contract->sums.fills > 0 || contract->opening_lots != 0;
    fputs("<figure class='instrument'><h3>", out);
    markup_put_text(out, contract->terms.symbol);
    fprintf(out, " <small>%s</small></h3>\n", exchange_name(contract->terms.exchange));
    put_price(out, history, contract, !has_profit);
    if (has_profit) {
        put_strip(out, history, &contract->position, false);
        put_strip(out, history, &contract->profit, true);
    }
    if (contract->sums.fills > 0) {
        fputs("<p class='legend'>", out);
        chart_key(out, "buy", "Buy");
        chart_key(out, "sell", "Sell");
        if (contract->sums.fills > FILLS_ALL_MARKED)
            fprintf(out, "Of %s fills, each side's highest and lowest in each of %d slices",
                    figure_count(contract->sums.fills).text, CHART_TIPS);
        fputs("</p>", out);
    }
    fputs("</figure>\n", out);
}

static void put_row(FILE *out, const timeline *times, const instrument_history *contract)
{
    series_slice whole;
    series_thin(&contract->price, times, false, &whole, 1);
    const int64_t prices[] = {whole.low, whole.high, whole.last};
    page_begin_row(out, "", contract->terms.symbol);
    page_put_sums(out, &contract->sums);
    page_put_cell(out, figure_decimal(contract->closing_lots, 0, 0).text);
    for (size_t i = 0; i < COUNT_OF(prices); i++)
        page_put_cell(out, whole.is_used ? figure_price(prices[i], contract->terms.price_tick).text : "–");
}

static void put_table(FILE *out, const run_history *history)
{
    trading_sums rest = history->sums;
    page_begin_table(out, "instruments", "Instrument|" SUMS_HEADINGS "|Net position|Low|High|Last");
    for (size_t i = 0; i < MIN(history->instrument_count, (size_t)ROWS_MAX); i++) {
        const trading_sums *sums = &history->instruments[i].sums;
        put_row(out, &history->times, &history->instruments[i]);
        rest = (trading_sums){rest.net - sums->net, rest.fees - sums->fees, rest.fills - sums->fills,
                              rest.lots - sums->lots};
    }
    /* The counter rounds each close to the fen, which shows only if a price step is worth a fraction of one. */
    if (history->instrument_count > ROWS_MAX || rest.net != 0) {
        page_begin_row(out, "",
                       history->instrument_count > ROWS_MAX ? "All others"
                       : history->lacks_start               ? "Before the snapshot"
                                                            : "Rounding");
        page_put_sums(out, &rest);
        fputs("<td colspan='4'></td>", out);
    }
    page_end_table(out);
}

void page_put_instruments(const report_page *page)
{
    const run_history *history = &page->history;
    if (history->instrument_count == 0)
        return;
    fputs("<section><h2>Prices and fills</h2>\n", page->out);
    if (history->instrument_count > PANELS_MAX)
        fprintf(page->out, "<p>The %d most traded of %s instruments are drawn.</p>\n", PANELS_MAX,
                figure_count(history->instrument_count).text);
    put_table(page->out, history);
    for (size_t i = 0; i < MIN(history->instrument_count, (size_t)PANELS_MAX); i++)
        if (history->instruments[i].price.count > 0)
            put_panel(page->out, history, &history->instruments[i]);
    fputs("</section>\n", page->out);
}
