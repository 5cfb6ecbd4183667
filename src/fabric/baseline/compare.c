/* Compares new results with the stored ones that are like them, allowing for noise. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/percentiles.h"
#include "fabric/baseline/rows.h"

#define SIGMAS_PER_DEVIATION 1.4826 /* turns a median absolute deviation into a standard one */

enum { REFERENCE_RUNS_MAX = 8, SPREAD_RUNS_MIN = 3, DAY_S = 86400, TOLERANCE_REAL = 10, TOLERANCE_EMULATED = 50 };

typedef struct {
    const baseline_row *runs[REFERENCE_RUNS_MAX]; /* the newest first */
    size_t count;
} reference;

typedef struct {
    double tolerance_percent;
    findings *found;
    json_t *comparisons;
} comparer;

/* A later delivery or change replaces the one before it, whereas weekly runs add up to a picture of the noise. */
static reference pick_reference(const baseline_row *alike, size_t count, baseline_kind kind)
{
    reference picked = {0};
    for (size_t i = count; i-- > 0 && picked.count < REFERENCE_RUNS_MAX;)
        if (alike[i].kind == kind &&
            (kind == BASELINE_WEEKLY || !picked.count || picked.runs[0]->time_s - alike[i].time_s < DAY_S))
            picked.runs[picked.count++] = &alike[i];
    return picked;
}

/* Returns the median, or 0. The noise is capped, so that a wild history cannot excuse everything. */
static double reference_figure(const reference *self, baseline_figure figure, double *noise)
{
    double values[REFERENCE_RUNS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->runs[i]->figures[figure] > 0)
            values[count++] = self->runs[i]->figures[figure];
    double median = samples_median(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    *noise = count < SPREAD_RUNS_MIN ? 0 : fmin(3 * SIGMAS_PER_DEVIATION * samples_median(values, count), median / 2);
    return median;
}

static bool is_judged(const baseline_row *row, baseline_figure figure)
{
    if (row->is_emulated) /* Its tail is the host's scheduler's. */
        return figure == row_main_figure(row);
    if (figure == FIGURE_PER_S && row->figures[FIGURE_AVG_GBPS] > 0) /* The same fact twice. */
        return false;
    return figure_table[figure].slack > 0 && row->figures[figure] > 0;
}

static json_t *rounded_json(double value)
{
    return json_decimal(llround(fmin(value, FIGURE_MAX) * 1e6), 6);
}

static void report_change(const comparer *self, const baseline_row *row, const reference *old, baseline_figure figure,
                          double was, double allowed, bool is_worse)
{
    char subject[ROW_NAME_MAX], date[DATE_TEXT_MAX], fix[256];
    const figure_info *info = &figure_table[figure];
    const char *kind = baseline_kind_name(old->runs[0]->kind);
    snprintf(fix, sizeof fix, "%s, store it with 'tickwire baseline add --kind %s'.",
             is_worse ? "Run 'tickwire doctor' on both ends, and 'tickwire fabric check'. If the loss is meant"
                      : "So that losing the gain is noticed",
             kind);
    findings_add(
        self->found, is_worse ? "baseline_regressed" : "baseline_improved", is_worse ? SEVERITY_WARNING : SEVERITY_INFO,
        row_subject(subject, row), fix,
        "The %s figure is %.8g %s, against %.8g in the %s baseline (%zu run%s, to %.10s): %+.1f%%, where noise "
        "explains %.1f%%.",
        info->label, round(row->figures[figure] * 1e3) / 1e3, info->unit, round(was * 1e3) / 1e3, kind, old->count,
        old->count == 1 ? "" : "s", date_format(date, old->runs[0]->time_s), (row->figures[figure] / was - 1) * 100,
        allowed / was * 100);
}

/* Returns 1 if both sides had the figure. */
static int compare_figure(const comparer *self, const baseline_row *row, const reference *old, baseline_figure figure)
{
    const figure_info *info = &figure_table[figure];
    double noise, was = reference_figure(old, figure, &noise), now = row->figures[figure];
    if (was == 0 || !is_judged(row, figure))
        return 0;
    double usual_percent = row->is_emulated ? TOLERANCE_EMULATED : TOLERANCE_REAL;
    double percent = self->tolerance_percent > 0 ? self->tolerance_percent : usual_percent;
    double allowed = fmax(fmax(was * percent / 100 * info->slack, noise), info->quantum);
    double loss = info->is_rate ? was - now : now - was;
    if (fabs(loss) > allowed)
        report_change(self, row, old, figure, was, allowed, loss > 0);
    if (!self->comparisons)
        return 1;
    const char *verdict = loss > allowed ? "worse" : -loss > allowed ? "better" : "same";
    char subject[ROW_NAME_MAX];
    json_t *entry = json_pack("{so ss ss so so so sI ss}", "subject", json_text(row_subject(subject, row)), "kind",
                              baseline_kind_name(old->runs[0]->kind), "figure", info->key, "baseline",
                              rounded_json(was), "value", rounded_json(now), "allowed", rounded_json(allowed), "runs",
                              (json_int_t)old->count, "verdict", verdict);
    return json_array_append_new(self->comparisons, entry) == 0 ? 1 : error_set(-ENOMEM, "not enough memory");
}

static int likeness(const baseline_row *a, const baseline_row *b)
{
    if (strcmp(a->test, b->test) != 0)
        return 0;
    return 1 + 4 * (strcmp(a->path, b->path) == 0) + 2 * (a->bytes == b->bytes) + (strcmp(a->setup, b->setup) == 0) +
           (a->is_emulated == b->is_emulated);
}

/* Naming the nearest shows what differs, which may be the fault: an MTU that fell, say. */
static void report_missing(const comparer *self, const baseline_rows *stored, const baseline_row *row)
{
    char subject[ROW_NAME_MAX], name[ROW_NAME_MAX] = "";
    const baseline_row *nearest = NULL;
    int best = 0;
    for (size_t i = 0; i < stored->count; i++) {
        int score = likeness(row, &stored->items[i]);
        nearest = score > best ? &stored->items[i] : nearest;
        best = MAX(best, score);
    }
    findings_add(
        self->found, "baseline_missing", SEVERITY_WARNING, row_subject(subject, row),
        "Measure as the baseline was measured, or store this result as a baseline.",
        "No stored result has this path, test, setup, size and figure, so whether it got worse is unknown.%s%s",
        nearest ? " The nearest is " : "", nearest ? row_name(name, nearest, true) : "");
}

static int compare_row(const comparer *self, const baseline_rows *stored, const baseline_row *row)
{
    size_t at = 0;
    while (at < stored->count && !row_alike(row, &stored->items[at]))
        at++;
    size_t count = rows_alike_count(stored, at);
    int compared = 0;
    for (baseline_kind kind = 0; count && kind < BASELINE_KINDS; kind++) {
        reference old = pick_reference(&stored->items[at], count, kind);
        for (baseline_figure figure = 0; old.count && figure < FIGURE_COUNT; figure++) {
            int result = compare_figure(self, row, &old, figure);
            TRY(result);
            compared += result;
        }
    }
    if (!compared)
        report_missing(self, stored, row);
    return 0;
}

int baseline_compare(const baseline_rows *stored, const baseline_rows *fresh, double tolerance_percent, findings *found,
                     json_t *comparisons)
{
    const comparer self = {tolerance_percent, found, comparisons};
    baseline_rows old = {0}, runs = {0};
    int result = rows_by_run(stored, &old);
    if (result == 0)
        result = rows_by_run(fresh, &runs);
    for (size_t i = 0; result == 0 && i < runs.count; i++)
        result = compare_row(&self, &old, &runs.items[i]);
    baseline_rows_free(&old);
    baseline_rows_free(&runs);
    return result;
}
