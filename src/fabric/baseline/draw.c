/* Draws the history as SVG: a panel for each test's smallest and largest size, all on one time axis. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/text/markup.h"
#include "fabric/baseline/rows.h"

enum { WIDTH = 900, LEFT = 90, RIGHT = 850, TOP = 56, BOTTOM = 176, PANEL = 216, LEGEND = 40, PANELS_MAX = 200 };
enum { DAY_S = 86400, INSET = 12, TITLE_FITS = 115 };

#define MAIN_COLOUR "#1f5fa8"
#define TAIL_COLOUR "#8a8f98"

/* Shapes as well as colours tell the kinds apart, for print and for colour-blind readers. */
static const struct {
    const char *colour, *shape;
} marks[BASELINE_KINDS] = {
    {"#00805e", "m-5 -5h10v10h-10z"},
    {"#d55e00", "m0 -7l7 7l-7 7l-7 -7z"},
    {MAIN_COLOUR, "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0"},
};

typedef struct {
    FILE *out;
    int64_t first_s, last_s;
    const baseline_row *runs; /* of the panel being drawn, like all below */
    size_t count;
    baseline_figure figure;
    double ceiling;
} drawing;

static double x_of(const drawing *self, int64_t time_s)
{
    double span_s = (double)(self->last_s - self->first_s);
    return LEFT + INSET + (RIGHT - LEFT - 2 * INSET) * (span_s > 0 ? (double)(time_s - self->first_s) / span_s : 0.5);
}

static double y_of(const drawing *self, double value)
{
    return BOTTOM - (BOTTOM - TOP) * value / self->ceiling;
}

static void draw_value_axis(drawing *self)
{
    double most = 0;
    for (size_t i = 0; i < self->count; i++)
        most = fmax(most, fmax(self->runs[i].figures[self->figure], self->runs[i].figures[FIGURE_P99_US]));
    double step = markup_axis_step(most, 5);
    int steps = (int)(most / step) + 1;
    self->ceiling = steps * step;
    for (int i = 0; i <= steps; i++)
        fprintf(self->out,
                "<path d='M%d %.1fH%d' stroke='#e2e4e8'/><text x='%d' y='%.1f' text-anchor='end'>%.10g</text>\n", LEFT,
                y_of(self, i * step), RIGHT, LEFT - 8, y_of(self, i * step) + 4, i * step);
}

static void draw_time_axis(const drawing *self)
{
    int64_t span_s = self->last_s - self->first_s;
    int steps = span_s == 0 ? 0 : 4;
    for (int i = 0; i <= steps; i++) {
        char date[DATE_TEXT_MAX];
        int64_t time_s = self->first_s + span_s * i / MAX(steps, 1);
        date_format(date, time_s)[10] = ' ';
        fprintf(self->out,
                "<path d='M%.1f %dv5' stroke='#888'/><text x='%.1f' y='%d' text-anchor='middle'>%.*s</text>\n",
                x_of(self, time_s), BOTTOM, x_of(self, time_s), BOTTOM + 18, span_s < 4 * DAY_S ? 16 : 10, date);
    }
}

static void draw_line(const drawing *self, baseline_figure figure, const char *colour)
{
    fprintf(self->out, "<polyline fill='none' stroke='%s' stroke-width='1.5' points='", colour);
    for (const baseline_row *run = self->runs; run < self->runs + self->count; run++)
        if (run->figures[figure] > 0)
            fprintf(self->out, "%.1f,%.1f ", x_of(self, run->time_s), y_of(self, run->figures[figure]));
    fputs("'/>\n", self->out);
}

static void draw_mark(const drawing *self, const baseline_row *run)
{
    char date[DATE_TEXT_MAX];
    double value = run->figures[self->figure];
    if (run->figures[FIGURE_P99_US] > 0)
        fprintf(self->out, "<circle cx='%.1f' cy='%.1f' r='2' fill='" TAIL_COLOUR "'/>\n", x_of(self, run->time_s),
                y_of(self, run->figures[FIGURE_P99_US]));
    if (value <= 0)
        return;
    fprintf(self->out, "<path d='M%.1f %.1f%s' fill='%s'><title>%s %s: %.8g %s%s", x_of(self, run->time_s),
            y_of(self, value), marks[run->kind].shape, marks[run->kind].colour, date_format(date, run->time_s),
            baseline_kind_name(run->kind), value, figure_table[self->figure].unit, *run->label ? ", " : "");
    markup_put_text(self->out, run->label);
    fputs("</title></path>\n", self->out);
}

/* The latest change's label is written out, because a picture has no pointer to hover with. */
static void draw_headings(const drawing *self)
{
    char name[ROW_NAME_MAX], date[DATE_TEXT_MAX];
    const baseline_row *last = &self->runs[self->count - 1], *change = NULL;
    size_t length = strlen(row_name(name, last, true));
    fprintf(self->out, "<text x='16' y='20' font-size='%.1f' font-weight='bold'>",
            13.0 * TITLE_FITS / (double)MAX(length + length / 10, TITLE_FITS));
    markup_put_text(self->out, name);
    fprintf(self->out, "</text>\n<text x='16' y='39'>%s, %s: latest %.8g", figure_table[self->figure].label,
            figure_table[self->figure].unit, round(last->figures[self->figure] * 1e3) / 1e3);
    for (size_t i = 0; i < self->count; i++)
        change = self->runs[i].kind == BASELINE_CHANGE ? &self->runs[i] : change;
    if (change) {
        fprintf(self->out, ". Last change %.10s%s", date_format(date, change->time_s), *change->label ? ": " : "");
        markup_put_text(self->out, change->label);
    }
    fputs("</text>\n", self->out);
}

static void draw_panel(drawing *self, int index)
{
    self->figure = row_main_figure(&self->runs[self->count - 1]);
    fprintf(self->out, "<g transform='translate(0 %d)'>\n", LEGEND + index * PANEL);
    draw_headings(self);
    draw_value_axis(self);
    draw_time_axis(self);
    draw_line(self, FIGURE_P99_US, TAIL_COLOUR);
    draw_line(self, self->figure, MAIN_COLOUR);
    for (size_t i = 0; i < self->count; i++)
        draw_mark(self, &self->runs[i]);
    fputs("</g>\n", self->out);
}

static void draw_top(FILE *out, int panels)
{
    int height = LEGEND + panels * PANEL;
    fprintf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' font-family='sans-serif' "
        "font-size='12' fill='#222'>\n<rect width='100%%' height='100%%' fill='#fff'/>\n"
        "<text x='16' y='25' font-size='16' font-weight='bold'>%s</text>\n",
        WIDTH, height, WIDTH, height, panels ? "Baseline history (UTC)" : "No results are stored");
    for (baseline_kind kind = 0; kind < BASELINE_KINDS; kind++)
        fprintf(out, "<path d='M%u 21%s' fill='%s'/><text x='%u' y='25'>%s</text>\n", 520 + kind * 90,
                marks[kind].shape, marks[kind].colour, 532 + kind * 90, baseline_kind_name(kind));
    fputs("<path d='M785 21h22' stroke='" TAIL_COLOUR "' stroke-width='1.5'/><text x='813' y='25'>p99</text>\n", out);
}

static bool is_drawn(const baseline_rows *runs, size_t at, size_t count)
{
    return at == 0 || at + count == runs->count || !row_same_test(&runs->items[at], &runs->items[at - 1]) ||
           !row_same_test(&runs->items[at], &runs->items[at + count]);
}

static int draw_runs(FILE *out, const baseline_rows *runs)
{
    drawing self = {.out = out, .first_s = INT64_MAX};
    int panels = 0;
    for (size_t at = 0; at < runs->count; at += self.count) {
        self.count = rows_alike_count(runs, at);
        self.first_s = MIN(self.first_s, runs->items[at].time_s);
        self.last_s = MAX(self.last_s, runs->items[at + self.count - 1].time_s);
        panels += is_drawn(runs, at, self.count);
    }
    if (panels > PANELS_MAX)
        return error_set(-E2BIG, "the history has %d panels, and a drawing holds %d: choose one path", panels,
                         PANELS_MAX);
    draw_top(out, panels);
    panels = 0;
    for (size_t at = 0; at < runs->count; at += self.count) {
        self.runs = &runs->items[at];
        self.count = rows_alike_count(runs, at);
        if (is_drawn(runs, at, self.count))
            draw_panel(&self, panels++);
    }
    fputs("</svg>\n", out);
    return ferror(out) ? error_set(-EIO, "cannot write the drawing") : 0;
}

int baseline_draw(FILE *out, const baseline_rows *stored)
{
    baseline_rows runs;
    TRY(rows_by_run(stored, &runs));
    int result = draw_runs(out, &runs);
    baseline_rows_free(&runs);
    return result;
}
