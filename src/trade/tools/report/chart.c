#include "trade/tools/report/chart.h"

#include <math.h>

#include "base/text/markup.h"
#include "trade/tools/report/figures.h"

enum { UNITS_PER_PIXEL = 2, PIXELS_PER_STEP = 36 };

static double y_of(const chart *self, double value)
{
    double share = self->is_log ? log(fmax(value, self->low) / self->low) / log(self->high / self->low)
                                : (value - self->low) / (self->high - self->low);
    return self->height * (1 - share);
}

chart chart_open(FILE *out, int height, const char *unit, const char *description)
{
    fprintf(out, "<div class='chart'><svg height='%d' role='img' aria-label='", height);
    markup_put_text(out, description);
    fprintf(out, "'><text class='unit' x='-56' y='-13'>%s</text>\n", unit);
    return (chart){.out = out, .height = height};
}

static void draw_level(const chart *self, double value, const char *style, const char *label)
{
    double y = round(y_of(self, value));
    fprintf(self->out, "<line class='%s' x2='100%%' y1='%.1f' y2='%.1f'/>", style, y + 0.5, y + 0.5);
    if (label)
        fprintf(self->out, "<text class='level' x='-8' y='%.0f'>%s</text>\n", y + 4, label);
}

void chart_linear_axis(chart *self, int64_t low, int64_t high, int decimals, int64_t least_step)
{
    if (low == high) {
        low -= least_step;
        high += least_step;
    }
    int steps = MAX(self->height / PIXELS_PER_STEP, 3), shown_decimals = decimals;
    int64_t step = llround(markup_axis_step(fmax((double)(high - low), (double)(least_step * steps)), steps));
    for (int64_t rest = step; shown_decimals > 0 && rest % 10 == 0; rest /= 10)
        shown_decimals--;
    int64_t first = low / step - (low % step < 0), last = high / step + (high % step > 0);
    self->low = (double)(first * step);
    self->high = (double)(last * step);
    for (int64_t i = first; i <= last; i++)
        draw_level(self, (double)(i * step), i == 0 ? "zero" : "grid",
                   figure_decimal(i * step, decimals, shown_decimals).text);
}

void chart_duration_axis(chart *self, double low_ns, double high_ns)
{
    int first = (int)floor(log10(fmax(low_ns, 1))), last = (int)ceil(log10(fmax(high_ns, 1)));
    last = MAX(last, first + 1);
    self->is_log = true;
    self->low = pow(10, first);
    self->high = pow(10, last);
    for (int power = first; power <= last; power++) {
        double ns = pow(10, power);
        draw_level(self, ns, "grid", figure_duration(ns).text);
        for (int times = 2; times <= 5 && power < last; times += 3)
            draw_level(self, ns * times, "faint", last - first <= 3 ? figure_duration(ns * times).text : NULL);
    }
}

void chart_tick(const chart *self, double place, const char *label, bool is_minor)
{
    fprintf(self->out, "<line class='faint' x1='%.2f%%' x2='%.2f%%' y2='%d'/>", place * 100, place * 100,
            self->height + (label ? 4 : 0));
    if (label)
        fprintf(self->out, "<text class='tick%s' x='%.2f%%' y='%d'>%s</text>\n", is_minor ? " minor" : "", place * 100,
                self->height + 18, label);
}

void chart_begin_line(chart *self, const char *style)
{
    fprintf(self->out, "<svg viewBox='0 0 %d %d' preserveAspectRatio='none'><path class='%s' d='", CHART_COLUMNS,
            self->height * UNITS_PER_PIXEL, style);
    self->pen_is_down = false;
}

void chart_line_to(chart *self, double place, double value)
{
    long x = lround(place * CHART_COLUMNS), y = lround(y_of(self, value) * UNITS_PER_PIXEL);
    if (!self->pen_is_down)
        fprintf(self->out, "M%ld %ldh0", x, y); /* A stretch of one point still shows, as its round cap. */
    else if (x != self->pen_x && y != self->pen_y)
        fprintf(self->out, "l%ld %ld", x - self->pen_x, y - self->pen_y);
    else if (x != self->pen_x)
        fprintf(self->out, "h%ld", x - self->pen_x);
    else if (y != self->pen_y)
        fprintf(self->out, "v%ld", y - self->pen_y);
    self->pen_is_down = true;
    self->pen_x = x;
    self->pen_y = y;
}

void chart_end_line(chart *self)
{
    fputs("'/></svg>\n", self->out);
}

static double place_of_column(size_t column)
{
    return (double)column / CHART_COLUMNS;
}

static void draw_area(chart *self, const series_slice *slices)
{
    chart_begin_line(self, "area");
    for (size_t i = 0; i < CHART_COLUMNS; i++) {
        if (slices[i].is_used && !self->pen_is_down)
            chart_line_to(self, place_of_column(i), 0);
        if (slices[i].is_used)
            chart_line_to(self, place_of_column(i), (double)slices[i].last);
    }
    chart_line_to(self, place_of_column(CHART_COLUMNS - 1), 0);
    chart_end_line(self);
}

void chart_slices(chart *self, const series_slice *slices, const char *style, bool has_area)
{
    if (has_area)
        draw_area(self, slices);
    chart_begin_line(self, style);
    for (size_t i = 0; i < CHART_COLUMNS; i++) {
        const series_slice *slice = &slices[i];
        if (!slice->is_used)
            continue;
        self->pen_is_down &= !slice->after_break;
        chart_line_to(self, place_of_column(i), (double)(slice->falls ? slice->high : slice->low));
        chart_line_to(self, place_of_column(i), (double)(slice->falls ? slice->low : slice->high));
        if (i + 1 == CHART_COLUMNS || !slice[1].is_used)
            chart_line_to(self, place_of_column(i), (double)slice->last);
    }
    chart_end_line(self);
}

void chart_mark(const chart *self, const char *shape, double place, double value)
{
    fprintf(self->out, "<use href='#%s' x='%.1f%%' y='%.0f'/>", shape, place * 100, y_of(self, value));
}

void chart_begin_tips(const chart *self)
{
    fprintf(self->out, "</svg>\n<div class='tips' style='height:%dpx'>", self->height);
}

void chart_begin_tip(const chart *self)
{
    fputs("<i data-tip='", self->out);
}

void chart_end_tip(const chart *self)
{
    fputs("'></i>", self->out);
}

void chart_close(const chart *self)
{
    fputs("</div></div>\n", self->out);
}

void chart_key(FILE *out, const char *style, const char *name)
{
    fprintf(out, "<span class='key %s'>", style);
    markup_put_text(out, name);
    fputs("</span> ", out);
}
