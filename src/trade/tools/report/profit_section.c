/* Profit through the run, and by account and trading day. */
#include "base/text/markup.h"
#include "trade/tools/report/chart.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

enum { ACCOUNTS_DRAWN = 4, ROWS_MAX = 40 };

typedef struct {
    const char *name, *style;
    const series *values;
} curve;

static size_t choose_curves(const run_history *history, curve curves[2 + ACCOUNTS_DRAWN])
{
    static const char *const styles[ACCOUNTS_DRAWN] = {"c2", "c3", "c4", "c5"};
    size_t count = 0, traders = 0;
    curves[count++] = (curve){"Net profit", "bold c0", &history->profit};
    curves[count++] = (curve){"Before fees", "c7", &history->profit_before_fees};
    for (size_t i = 0; i < history->account_count; i++)
        traders += history->accounts[i].has_traded;
    for (size_t i = 0; i < history->account_count && traders > 1 && count < 2 + ACCOUNTS_DRAWN; i++) {
        const account_history *account = &history->accounts[i];
        if (account->has_traded && account->has_curve) {
            curves[count] = (curve){account->id, styles[count - 2], &account->profit};
            count++;
        }
    }
    return count;
}

static void put_tips(const chart *self, const timeline *times, const curve *curves, size_t count)
{
    series_slice slices[2 + ACCOUNTS_DRAWN][CHART_TIPS];
    for (size_t i = 0; i < count; i++)
        series_thin(curves[i].values, times, true, slices[i], CHART_TIPS);
    chart_begin_tips(self);
    for (size_t tip = 0; tip < CHART_TIPS; tip++) {
        chart_begin_time_tip(self, times, tip);
        for (size_t i = 0; i < count; i++) {
            fputc('\n', self->out);
            markup_put_text(self->out, curves[i].name);
            fprintf(self->out, ": %s", figure_profit(slices[i][tip].last).text);
        }
        chart_end_tip(self);
    }
}

static void put_chart(FILE *out, const run_history *history)
{
    curve curves[2 + ACCOUNTS_DRAWN];
    series_slice slices[CHART_COLUMNS];
    size_t count = choose_curves(history, curves);
    int64_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        series_thin(curves[i].values, &history->times, true, slices, 1);
        low = MIN(low, slices[0].low);
        high = MAX(high, slices[0].high);
    }
    fputs("<figure id='profit'>", out);
    chart profit = chart_open(out, 250, "yuan", "Profit through the run");
    chart_linear_axis(&profit, low, high, MONEY_DECIMALS, TW_MONEY_SCALE);
    chart_time_axis(&profit, history, true);
    for (size_t i = count; i-- > 0;) {
        series_thin(curves[i].values, &history->times, true, slices, CHART_COLUMNS);
        chart_slices(&profit, slices, curves[i].style, i == 0);
    }
    put_tips(&profit, &history->times, curves, count);
    chart_close(&profit);
    fputs("<p class='legend'>", out);
    for (size_t i = 0; i < count; i++)
        chart_key(out, curves[i].style, curves[i].name);
    if (history->times.count > 1)
        chart_key(out, "break", "Break in trading");
    fputs("Beijing time; dates are trading days</p></figure>\n", out);
}

static void account_add(account_history *total, const account_history *account)
{
    total->opening_balance += account->opening_balance;
    total->balance += account->balance;
    total->margin += account->margin;
    total->orders += account->orders;
    sums_add(&total->sums, &account->sums);
}

static int64_t deposits_of(const account_history *account)
{
    return account->balance - account->opening_balance - account->sums.net;
}

static void put_account(FILE *out, const char *style, const char *name, const account_history *account,
                        bool with_deposits)
{
    page_begin_row(out, style, name);
    page_put_cell(out, figure_count(account->orders).text);
    page_put_sums(out, &account->sums);
    page_put_cell(out, figure_money(account->opening_balance).text);
    if (with_deposits)
        page_put_cell(out, figure_money(deposits_of(account)).text);
    page_put_cell(out, figure_money(account->balance).text);
    page_put_cell(out, figure_money(account->margin).text);
}

static void put_accounts(FILE *out, const run_history *history)
{
    account_history total = {0}, rest = {0};
    bool with_deposits = false;
    for (size_t i = 0; i < history->account_count; i++)
        with_deposits |= deposits_of(&history->accounts[i]) != 0;
    page_begin_table(out, "accounts",
                     with_deposits ? "Account|Orders|" SUMS_HEADINGS "|Opening balance|Deposits|Closing balance|Margin"
                                   : "Account|Orders|" SUMS_HEADINGS "|Opening balance|Closing balance|Margin");
    for (size_t i = 0; i < history->account_count; i++) {
        const account_history *account = &history->accounts[i];
        account_add(&total, account);
        if (i < ROWS_MAX)
            put_account(out, "", account->id, account, with_deposits);
        else
            account_add(&rest, account);
    }
    if (history->account_count > ROWS_MAX)
        put_account(out, "", "All others", &rest, with_deposits);
    if (history->account_count > 1)
        put_account(out, "total", "All accounts", &total, with_deposits);
    page_end_table(out);
}

static void put_day(FILE *out, const char *name, const day_history *day, int64_t running_total)
{
    page_begin_row(out, "", name);
    page_put_cell(out, figure_count(day->orders).text);
    page_put_sums(out, &day->sums);
    page_put_cell(out, figure_profit(running_total).text);
    page_put_cell(out, figure_money(day->balance).text);
    page_put_cell(out, figure_money(day->margin).text);
}

static void put_days(FILE *out, const run_history *history)
{
    day_history so_far = {0};
    size_t first = history->day_count - MIN(history->day_count, (size_t)ROWS_MAX);
    page_begin_table(out, "days", "Trading day|Orders|" SUMS_HEADINGS "|Running total|Closing balance|Margin");
    for (size_t i = 0; i < history->day_count; i++) {
        const day_history *day = &history->days[i];
        sums_add(&so_far.sums, &day->sums);
        so_far.orders += day->orders;
        so_far.balance = day->balance;
        so_far.margin = day->margin;
        if (i >= first)
            put_day(out, figure_date(day->trading_day).text, day, so_far.sums.net);
        else if (i + 1 == first)
            put_day(out, "Earlier days", &so_far, so_far.sums.net);
    }
    page_end_table(out);
}

void page_put_profit(const report_page *page)
{
    const run_history *history = &page->history;
    bool has_traded = false;
    for (size_t i = 0; i < history->account_count; i++)
        has_traded |= history->accounts[i].has_traded;
    fprintf(page->out, "<section><h2>Profit</h2>\n<p>%s%s</p>\n",
            has_traded ? "In yuan since the start of the run, with open positions at the last price."
                       : "Nothing was filled or held, so there is no profit or loss.",
            history->day_count > 1 ? " Each day but the last ends at its settlement prices." : "");
    if (has_traded && history->times.count > 0)
        put_chart(page->out, history);
    put_accounts(page->out, history);
    if (history->day_count > 0)
        put_days(page->out, history);
    fputs("</section>\n", page->out);
}
