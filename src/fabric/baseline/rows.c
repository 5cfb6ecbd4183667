/* Rows: their figures, order, names and JSON. */
#include "fabric/baseline/rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/error.h"
#include "base/percentiles.h"

const figure_info figure_table[FIGURE_COUNT] = {
    [FIGURE_MIN_US] = {"min_us", "least", "us", false, 0, 0},
    [FIGURE_TYPICAL_US] = {"typical_us", "typical", "us", false, 1, 0.05},
    [FIGURE_AVG_US] = {"avg_us", "average", "us", false, 2, 0.05},
    [FIGURE_P99_US] = {"p99_us", "p99", "us", false, 3, 0.2},
    [FIGURE_P99_9_US] = {"p99_9_us", "p99.9", "us", false, 0, 0},
    [FIGURE_MAX_US] = {"max_us", "greatest", "us", false, 0, 0},
    [FIGURE_PEAK_GBPS] = {"peak_gbps", "peak", "Gb/s", true, 0, 0},
    [FIGURE_AVG_GBPS] = {"avg_gbps", "bandwidth", "Gb/s", true, 0.5, 0.015},
    [FIGURE_PER_S] = {"per_s", "rate", "a second", true, 1, 0},
};

static const char *const kind_names[BASELINE_KINDS] = {"delivery", "change", "weekly"};

const char *baseline_kind_name(baseline_kind kind)
{
    return kind_names[kind];
}

int baseline_kind_parse(const char *text, baseline_kind *out)
{
    for (*out = 0; *out < BASELINE_KINDS; (*out)++)
        if (strcasecmp(text, kind_names[*out]) == 0)
            return 0;
    return error_set(-EINVAL, "the kind is delivery, change or weekly, not '%s'", text);
}

int baseline_rows_add(baseline_rows *self, const baseline_row *row)
{
    TRY(array_reserve(&self->items, &self->capacity, self->count + 1, sizeof *row));
    self->items[self->count++] = *row;
    return 0;
}

void baseline_rows_free(baseline_rows *self)
{
    free(self->items);
    *self = (baseline_rows){0};
}

bool row_is_measured(const baseline_row *self)
{
    return self->figures[row_main_figure(self)] >= FIGURE_MIN;
}

void row_spell_as_stored(baseline_row *self)
{
    char *const texts[] = {self->path, self->test, self->setup};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        json_t *stored = json_text(texts[i]);
        if (stored)
            memcpy(texts[i], json_string_value(stored), json_string_length(stored));
        json_decref(stored);
    }
}

baseline_figure row_main_figure(const baseline_row *self)
{
    static const baseline_figure wanted[] = {FIGURE_TYPICAL_US, FIGURE_AVG_US, FIGURE_AVG_GBPS};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (self->figures[wanted[i]] > 0)
            return wanted[i];
    return FIGURE_PER_S;
}

static int order_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int order_tests(const baseline_row *a, const baseline_row *b)
{
    int order = strcmp(a->path, b->path);
    order = order ? order : strcmp(a->test, b->test);
    order = order ? order : strcmp(a->setup, b->setup);
    return order ? order : order_of(a->is_emulated, b->is_emulated);
}

static int order_rows(const void *left, const void *right)
{
    const baseline_row *a = left, *b = right;
    int order = order_tests(a, b);
    order = order ? order : order_of(a->bytes, b->bytes);
    order = order ? order : order_of(a->time_s, b->time_s);
    return order ? order : order_of(a->run, b->run);
}

bool row_same_test(const baseline_row *a, const baseline_row *b)
{
    return order_tests(a, b) == 0;
}

bool row_alike(const baseline_row *a, const baseline_row *b)
{
    return a->bytes == b->bytes && row_same_test(a, b);
}

char *row_name(char out[ROW_NAME_MAX], const baseline_row *self, bool with_size)
{
    char size[32] = "";
    if (with_size && self->bytes)
        snprintf(size, sizeof size, ", %lld B", (long long)self->bytes);
    snprintf(out, ROW_NAME_MAX, "%s%s%s%s%s%s%s%s", self->path, *self->path ? ": " : "", self->test,
             *self->setup ? " (" : "", self->setup, *self->setup ? ")" : "", self->is_emulated ? ", EMULATED" : "",
             size);
    return out;
}

char *row_subject(char out[ROW_NAME_MAX], const baseline_row *self)
{
    size_t length = strlen(row_name(out, self, true));
    if (*self->label)
        snprintf(out + length, ROW_NAME_MAX - length, ", in %s", self->label);
    return out;
}

json_t *row_json(const baseline_row *self)
{
    json_t *object = json_pack("{so so so sb}", "path", json_text(self->path), "test", json_text(self->test), "setup",
                               json_text(self->setup), "emulated", self->is_emulated);
    int failed = self->bytes ? json_object_set_new(object, "bytes", json_integer(self->bytes)) : 0;
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (self->figures[i] > 0)
            failed |= json_object_set_new(object, figure_table[i].key,
                                          json_decimal((int64_t)(MIN(self->figures[i], FIGURE_MAX) * 1e6 + 0.5), 6));
    if (!failed)
        return object;
    json_decref(object);
    return NULL;
}

static baseline_row merge_repeats(const baseline_row *repeats, size_t count, double *scratch)
{
    baseline_row merged = *repeats;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        size_t measured = 0;
        for (size_t i = 0; i < count; i++)
            if (repeats[i].figures[figure] > 0)
                scratch[measured++] = repeats[i].figures[figure];
        merged.figures[figure] = samples_median(scratch, measured);
    }
    return merged;
}

int rows_by_run(const baseline_rows *rows, baseline_rows *out)
{
    *out = (baseline_rows){0};
    if (rows->count == 0)
        return 0;
    baseline_row *items = calloc(rows->count, sizeof *items);
    double *scratch = calloc(rows->count, sizeof *scratch);
    if (!items || !scratch) {
        free(items);
        free(scratch);
        return error_set(-ENOMEM, "not enough memory for %zu results", rows->count);
    }
    memcpy(items, rows->items, rows->count * sizeof *items);
    qsort(items, rows->count, sizeof *items, order_rows);
    *out = (baseline_rows){.items = items, .capacity = rows->count};
    for (size_t at = 0, end = 0; at < rows->count; at = end) {
        while (end < rows->count && order_rows(&items[at], &items[end]) == 0)
            end++;
        items[out->count++] = merge_repeats(&items[at], end - at, scratch);
    }
    free(scratch);
    return 0;
}

size_t rows_alike_count(const baseline_rows *self, size_t at)
{
    size_t end = at;
    while (end < self->count && row_alike(&self->items[at], &self->items[end]))
        end++;
    return end - at;
}

char *date_format(char out[DATE_TEXT_MAX], int64_t time_s)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){time_s}, &parts);
    strftime(out, DATE_TEXT_MAX, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

int date_parse(const char *text, int64_t *out_s)
{
    static const char *const forms[] = {"%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm parts = {0};
        const char *end = strptime(text, forms[i], &parts);
        int day = parts.tm_mday;
        *out_s = timegm(&parts); /* It moves 30 February into March. */
        if (end && !*end && parts.tm_mday == day && *out_s >= 0)
            return 0;
    }
    return error_set(-EINVAL, "'%s' is not a date such as 2026-03-01 or 2026-03-01T08:30:00Z", text);
}

void text_put_plain(FILE *out, const char *text)
{
    for (; *text; text++)
        fputc(iscntrl((unsigned char)*text) ? '?' : *text, out);
}
