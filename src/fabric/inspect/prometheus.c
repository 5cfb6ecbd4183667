/* The report in Prometheus's text format, for node_exporter's textfile collector. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/prometheus.h"
#include "fabric/inspect/outputs.h"

enum { LABELS_MAX = 4, FROM_NS = 9 };

/* One gauge: a value from each row of an array, or from the report itself if `rows` is NULL. */
typedef struct {
    const char *name, *help, *rows;
    const char *value; /* a row that lacks it gives no sample. NULL counts the rows. */
    int decimals;
    struct {
        const char *name, *key;
    } labels[LABELS_MAX];
} gauge;

/* clang-format off */
static const gauge gauges[] = {
    {"inspect_ok", "1 if the last inspection found no warning or error.", .value = "ok"},
    {"inspect_last_run_timestamp_seconds", "When the last inspection began.", .value = "time_s"},
    {"inspect_errors", "Findings that are errors.", .value = "errors"},
    {"inspect_warnings", "Findings that are warnings.", .value = "warnings"},
    {"check_ok", "1 if the check passed. One that was skipped has no sample.", "checks", "ok",
     .labels = {{"check", "name"}}},
    {"finding", "Findings of the last inspection.", "findings",
     .labels = {{"check", "check"}, {"id", "id"}, {"severity", "severity"}, {"subject", "subject"}}},
    {"port_error_rise", "How far an error counter rose between the last two inspections.", "counters", "rise",
     .labels = {{"port", "port"}, {"counter", "counter"}}},
    {"peer_up", "1 if the peer answered the probe.", "peers", "up", .labels = {{"peer", "name"}}},
    {"peer_round_trip_median_seconds", "The probe's median round trip.", "peers", "p50_ns", FROM_NS,
     {{"peer", "name"}}},
    {"peer_round_trip_tail_seconds", "The 99th percentile of the probe's round trip.", "peers", "p99_ns", FROM_NS,
     {{"peer", "name"}}},
    {"peer_round_trip_baseline_seconds", "The median round trip of the baseline.", "peers", "baseline_p50_ns", FROM_NS,
     {{"peer", "name"}}},
};
/* clang-format on */

enum { SERIES_BYTES = LABELS_MAX * PROMETHEUS_LABEL_ROOM };

static void format_labels(char out[SERIES_BYTES], const gauge *self, const json_t *row)
{
    size_t count = 0;
    for (; count < LABELS_MAX && self->labels[count].name; count++)
        out = prometheus_put_label(stpcpy(out, count ? "," : "{"), self->labels[count].name,
                                   report_text(row, self->labels[count].key));
    stpcpy(out, count ? "}" : "");
}

/* A repeated series makes the collector drop the whole file, so rows with the same labels are added up. */
static int add_sample(json_t *series, const gauge *self, const json_t *row)
{
    char labels[SERIES_BYTES];
    if (self->value && !json_object_get(row, self->value))
        return 0;
    format_labels(labels, self, row);
    long long value = self->value ? report_number(row, self->value) + report_flag(row, self->value) : 1;
    return json_object_set_new(series, labels, json_integer(report_number(series, labels) + value));
}

static int put_gauge(FILE *out, const gauge *self, const json_t *report)
{
    json_t *series = json_object();
    const json_t *row;
    int failed = self->rows ? 0 : add_sample(series, self, report);
    FOR_EACH_ROW (row, report, self->rows)
        failed |= add_sample(series, self, row);
    if (json_object_size(series))
        fprintf(out, "# HELP tickwire_%s %s\n# TYPE tickwire_%s gauge\n", self->name, self->help, self->name);
    for (void *at = json_object_iter(series); at; at = json_object_iter_next(series, at)) {
        char number[DECIMAL_TEXT_MAX];
        fprintf(out, "tickwire_%s%s %s\n", self->name, json_object_iter_key(at),
                decimal_format(number, json_integer_value(json_object_iter_value(at)), self->decimals, 0));
    }
    json_decref(series);
    return failed ? error_set(-ENOMEM, "not enough memory for the metrics") : 0;
}

int report_write_prometheus(FILE *out, const json_t *report)
{
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        TRY(put_gauge(out, &gauges[i], report));
    return 0;
}
