/* tickwire baseline check: holds new results to the acceptance limits, and compares them with a store. */
#include "base/error.h"
#include "cli/baseline_options.h"

static void print_comparisons(const json_t *comparisons)
{
    const json_t *previous = NULL;
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        json_t *entry = json_array_get(comparisons, i), *subject = json_object_get(entry, "subject");
        const char *kind, *figure, *verdict;
        double was, now;
        if (json_unpack(entry, "{ss ss ss sF sF}", "kind", &kind, "figure", &figure, "verdict", &verdict, "baseline",
                        &was, "value", &now) != 0)
            continue;
        if (!json_equal(subject, previous)) {
            text_put_plain(stdout, json_string_value(subject));
            putchar('\n');
        }
        previous = subject;
        printf("  %-9s %-11s %12.2f -> %12.2f %+7.1f%%  %s\n", kind, figure, was, now, (now / was - 1) * 100, verdict);
    }
}

static int compare(const cli_args *args, const baseline_rows *fresh, findings *found, json_t *comparisons)
{
    const char *store = cli_text(args, "store", NULL);
    double tolerance_percent = 0;
    TRY(baseline_number(args, "tolerance", &tolerance_percent));
    if (!store)
        return tolerance_percent > 0 ? error_set(-EINVAL, "--tolerance needs --store") : 0;
    baseline_rows stored = {0};
    int result = baseline_store_load(store, &stored, found);
    if (result == 0)
        result = baseline_compare(&stored, fresh, tolerance_percent, found, comparisons);
    baseline_rows_free(&stored);
    return result;
}

static int report(const cli_args *args, const findings *found, json_t *comparisons)
{
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{sO so}", "comparisons", comparisons, "findings", findings_json(found)));
    print_comparisons(comparisons);
    return findings_print(stdout, found);
}

static int check(const cli_args *args, baseline_rows *rows, findings *found)
{
    double max_us = 3, line_gbps = 0;
    TRY(baseline_number(args, "max-us", &max_us));
    TRY(baseline_number(args, "line-rate", &line_gbps));
    int unreadable = baseline_read_operands(args, false, rows, found);
    TRY(unreadable);
    TRY(baseline_accept(rows, max_us, line_gbps, found));
    json_t *comparisons = json_array();
    int result = compare(args, rows, found, comparisons);
    if (result == 0)
        result = report(args, found, comparisons);
    json_decref(comparisons);
    TRY(result);
    return baseline_status(unreadable, found);
}

static int run(const cli_args *args)
{
    return baseline_run(args, check);
}

const cli_command baseline_check_command = {
    .name = "baseline check",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Hold new results to the acceptance limits, and compare them with the baselines",
    .details = "Only results of the same path, test, setup and size are compared, and never emulated with real ones.",
    .example = "tickwire baseline check write_lat.txt write_bw.txt --store baselines.txt --line-rate 100",
    .options =
        (const cli_option[]){
            {.name = "store", .value = "FILE", .help = "compare with its delivery, change and weekly results"},
            {.name = "max-us", .value = "US", .help = "the limit for small messages' typical latency; 3 by default"},
            {.name = "line-rate", .value = "GBPS", .help = "large messages must reach 90% of it"},
            {.name = "tolerance", .value = "PERCENT", .help = "for the typical latency; 10 by default, 50 if emulated"},
            BASELINE_RESULT_OPTIONS,
            {0},
        },
    .run = run,
};
