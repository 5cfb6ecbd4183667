/* Reads the JSON of the `tickwire bench` commands. Each is known by a key that only it has. */
#include <string.h>

#include "base/error.h"
#include "fabric/baseline/readers.h"

static const struct {
    const char *test, *keys[2]; /* the keys lead to an object of percentiles */
    double to_us;
} latencies[] = {
    {"bench order path", {"latency_ns", "order_path"}, 1e-3},
    {"bench order path in a burst", {"burst", "latency_ns"}, 1e-3},
    {"bench order path after quiet", {"after_quiet", "latency_ns"}, 1e-3},
    {"bench failover", {"failover_ms"}, 1e3},
    {"bench resume", {"tickwire", "pause_ms"}, 1e3},
};

static const struct {
    const char *key;
    baseline_figure figure;
} points[] = {{"p50", FIGURE_TYPICAL_US}, {"p99", FIGURE_P99_US}, {"p99_9", FIGURE_P99_9_US}, {"max", FIGURE_MAX_US}};

static const struct {
    const char *key, *test;
} partitions[] = {{"one", "bench partitions, one"}, {"two", "bench partitions, two"}};

static int set_figure(baseline_row *row, baseline_figure figure, const json_t *object, const char *key, double scale)
{
    const json_t *value = json_object_get(object, key);
    row->figures[figure] = json_number_value(value) * scale;
    if (value && !json_is_null(value) &&
        (!json_is_number(value) || row->figures[figure] < 0 || row->figures[figure] > FIGURE_MAX))
        return error_set(-EINVAL, "%s of %s is not a figure", key, row->test);
    return 0;
}

static int add_row(baseline_rows *rows, baseline_row row, const char *test, const json_t *latency, double to_us)
{
    snprintf(row.test, sizeof row.test, "%s", test);
    for (size_t i = 0; i < COUNT_OF(points); i++)
        TRY(set_figure(&row, points[i].figure, latency, points[i].key, to_us));
    if (!row_is_measured(&row))
        return error_set(-EINVAL, "%s measured nothing", test);
    return baseline_rows_add(rows, &row);
}

static int add_link_rows(baseline_rows *rows, baseline_row row, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (!json_object_get(entry, "round_trip_ns"))
            continue;
        row.bytes = json_integer_value(json_object_get(entry, "bytes"));
        if (row.bytes < 0 || row.bytes > BYTES_MAX)
            return error_set(-EINVAL, "%lld bytes is not a message size", (long long)row.bytes);
        TRY(set_figure(&row, FIGURE_PER_S, entry, "messages_per_s", 1));
        TRY(add_row(rows, row, TEST_LINK, json_object_get(entry, "round_trip_ns"), 1e-3));
    }
    return 0;
}

static int add_document(baseline_rows *rows, const json_t *document)
{
    const char *transport = json_string_value(json_object_get(document, "transport"));
    const json_t *emulated = json_object_get(document, "emulated"), *rates = json_object_get(document, "orders_per_s");
    if (transport && strcmp(transport, "rdma") == 0 && !json_is_boolean(emulated))
        return error_set(-EINVAL, "a result over rdma must say \"emulated\": true or false");
    baseline_row row = {.is_emulated = json_is_true(emulated)};
    if (transport)
        snprintf(row.setup, sizeof row.setup, "transport=%s", transport);
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        const json_t *found = json_object_get(document, latencies[i].keys[0]);
        found = latencies[i].keys[1] ? json_object_get(found, latencies[i].keys[1]) : found;
        if (found)
            TRY(add_row(rows, row, latencies[i].test, found, latencies[i].to_us));
    }
    TRY(add_link_rows(rows, row, json_object_get(document, "rows")));
    for (size_t i = 0; rates && i < COUNT_OF(partitions); i++) {
        TRY(set_figure(&row, FIGURE_PER_S, rates, partitions[i].key, 1));
        TRY(add_row(rows, row, partitions[i].test, NULL, 0));
    }
    return 0;
}

int bench_take_json(baseline_rows *rows, const char *text)
{
    json_error_t problem;
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &problem);
    if (!document)
        return error_set(-EINVAL, "the JSON that ends here is not valid, in its line %d: %s", problem.line,
                         problem.text);
    size_t count = rows->count;
    /* `run` and `drill` print some of the same keys, for a load that the document does not describe. */
    bool is_bench = !json_object_get(document, "ticks") && !json_object_get(document, "statement_equal");
    int result = is_bench ? add_document(rows, document) : 0;
    json_decref(document);
    if (result == 0 && rows->count == count)
        return error_set(-EINVAL, "this JSON is neither perftest's nor that of a 'tickwire bench' command");
    return result;
}
