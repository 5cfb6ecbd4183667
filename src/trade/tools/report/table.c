/* The page's tables. */
#include <string.h>

#include "base/text/markup.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

void page_begin_table(FILE *out, const char *id, const char *headings)
{
    fprintf(out, "<div class='scrolls'><table id='%s'>\n<tr class='heading'>", id);
    for (const char *at = headings; *at; at += *at == '|') {
        int length = (int)strcspn(at, "|");
        fprintf(out, "<th>%.*s</th>", length, at);
        at += length;
    }
}

void page_begin_row(FILE *out, const char *style, const char *name)
{
    fprintf(out, "</tr>\n<tr class='%s'><th>", style);
    markup_put_text(out, name);
    fputs("</th>", out);
}

void page_put_cell(FILE *out, const char *text)
{
    fprintf(out, "<td>%s</td>", text);
}

void page_end_table(FILE *out)
{
    fputs("</tr>\n</table></div>\n", out);
}

void page_put_sums(FILE *out, const trading_sums *sums)
{
    page_put_cell(out, figure_count(sums->fills).text);
    page_put_cell(out, figure_count(sums->lots).text);
    page_put_cell(out, figure_profit(sums->net + sums->fees).text);
    page_put_cell(out, figure_money(sums->fees).text);
    fprintf(out, "<td><b>%s</b></td>", figure_profit(sums->net).text);
}
