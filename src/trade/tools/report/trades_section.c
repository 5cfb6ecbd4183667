/* The table of trades, and what was refused and why. */
#include "base/text/markup.h"
#include "trade/schema/rules.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

enum { TRADES_AT_EACH_END = 100, REFUSALS_MAX = 40 };

static void put_words(FILE *out, const char *style, const char *text)
{
    fprintf(out, "<td%s>", style);
    markup_put_text(out, text);
    fputs("</td>", out);
}

static void put_trade(FILE *out, const history_trade *trade)
{
    page_begin_row(out, "", figure_moment(trade->time_ns).text);
    put_words(out, "", trade->account);
    put_words(out, "", trade->symbol);
    fprintf(out, "<td class='%s'>%s</td>", side_name(trade->side), side_name(trade->side));
    page_put_cell(out, offset_name(trade->offset));
    page_put_cell(out, figure_count((uint64_t)trade->lots).text);
    page_put_cell(out, figure_price(trade->price, trade->price_tick).text);
    page_put_cell(out, figure_money(trade->fee).text);
    page_put_cell(out, trade->offset == TW_OPEN ? "" : figure_profit(trade->closed_profit).text);
    page_put_cell(out, figure_decimal(trade->position, 0, 0).text);
}

static void put_closes(FILE *out, const run_history *history)
{
    uint64_t closes = 0, gains = 0, losses = 0;
    int64_t gained = 0, lost = 0;
    for (size_t i = 0; i < history->trade_count; i++) {
        int64_t profit = history->trades[i].closed_profit;
        closes += history->trades[i].offset != TW_OPEN;
        gains += profit > 0;
        losses += profit < 0;
        *(profit > 0 ? &gained : &lost) += profit;
    }
    if (closes > 0)
        fprintf(out, "Closes: %s, of which %s gained %s yuan and %s lost %s, before fees. ", figure_count(closes).text,
                figure_count(gains).text, figure_money(gained).text, figure_count(losses).text,
                figure_money(-lost).text);
}

void page_put_trades(const report_page *page)
{
    FILE *out = page->out;
    const run_history *history = &page->history;
    size_t count = history->trade_count, left_out = count - MIN(count, (size_t)2 * TRADES_AT_EACH_END);
    if (count == 0)
        return;
    fputs("<section class='long'><h2>Trades</h2>\n<p>", out);
    put_closes(out, history);
    fputs("Yesterday's lots close against the last settlement price.", out);
    if (left_out > 0)
        fprintf(out,
                " These are the first and last %d of %s: <code>tickwire trades</code> lists all those of a run "
                "that was given <code>--dir</code>.",
                TRADES_AT_EACH_END, figure_count(count).text);
    fputs("</p>\n", out);
    page_begin_table(out, "trades", "Time|Account|Instrument|Side|Offset|Lots|Price|Fee|Closed profit|Net position");
    for (size_t i = 0; i < count; i++) {
        if (i == TRADES_AT_EACH_END && left_out > 0) {
            page_begin_row(out, "total", "…");
            fprintf(out, "<td colspan='9'>%s more</td>", figure_count(left_out).text);
            i += left_out;
        }
        put_trade(out, &history->trades[i]);
    }
    page_end_table(out);
    fputs("</section>\n", out);
}

static void put_refusal(FILE *out, const refusal_history *refusal)
{
    const tw_report *first = &refusal->first;
    char sentence[256];
    tw_report_explain(first, sentence, sizeof sentence);
    page_begin_row(out, "", tw_reason_name(first->reason));
    put_words(out, "", first->rule ? rule_name(first->rule) : "–");
    page_put_cell(out, first->kind == TW_REPORT_ORDER ? "orders" : "cancels");
    page_put_cell(out, figure_count(refusal->count).text);
    page_put_cell(out, refusal->time_ns ? figure_moment(refusal->time_ns).text : "–");
    put_words(out, " class='words'", sentence);
}

void page_put_refusals(const report_page *page)
{
    FILE *out = page->out;
    const run_history *history = &page->history;
    fprintf(out, "<section><h2>Refusals</h2>\n<p>%s</p>\n",
            history->refusal_count
                ? "By the risk checks, which name a rule, or by the exchange. The most common come first."
                : "No order or cancel was refused.");
    if (history->refusal_count > 0) {
        uint64_t others = 0;
        page_begin_table(out, "refusals", "Reason|Rule|Of|Count|First at|The first one");
        for (size_t i = 0; i < history->refusal_count; i++)
            if (i < REFUSALS_MAX)
                put_refusal(out, &history->refusals[i]);
            else
                others += history->refusals[i].count;
        if (others > 0) {
            page_begin_row(out, "", "All others");
            fprintf(out, "<td></td><td></td><td>%s</td><td></td><td></td>", figure_count(others).text);
        }
        page_end_table(out);
    }
    fputs("</section>\n", out);
}
