/* Acceptance: the fixed limits that a sound fabric meets, whatever its history. */
#include <string.h>

#include "fabric/baseline/rows.h"

#define LINE_SHARE 0.9

enum { SMALL_BYTES_MAX = 256, LARGE_BYTES_MIN = 65536 };

/* As perftest prints it, or 0 if the row is not a fabric's latency. */
static double fabric_latency_us(const baseline_row *row)
{
    baseline_figure figure = row_main_figure(row);
    if (strcmp(row->test, TEST_LINK) == 0)
        return strcmp(row->setup, "transport=rdma") == 0 ? row->figures[FIGURE_TYPICAL_US] / 2 : 0;
    return strstr(row->test, "Latency") && !figure_table[figure].is_rate ? row->figures[figure] : 0;
}

/* Whether the row has its run's smallest or largest size, going by `step` through the sorted rows. */
static bool is_last_size(const baseline_rows *runs, size_t at, int step)
{
    const baseline_row *row = &runs->items[at];
    for (size_t i = at + (size_t)step; i < runs->count && row_same_test(row, &runs->items[i]); i += (size_t)step)
        if (runs->items[i].run == row->run)
            return false;
    return true;
}

static void accept_latency(const baseline_row *row, double max_us, bool is_smallest, findings *found)
{
    char subject[ROW_NAME_MAX];
    double latency_us = fabric_latency_us(row);
    if (row->bytes <= SMALL_BYTES_MAX && latency_us > max_us)
        findings_add(found, "latency_high", SEVERITY_ERROR, row_subject(subject, row),
                     "Run 'tickwire doctor' on both ends, and pin the test to a core on the card's NUMA node.",
                     "%s takes %.6g us, and the limit is %.6g. Every hop of an order pays the difference.",
                     strcasestr(row->test, "Read") || strcasestr(row->test, "Atomic") ? "A round trip" : "One way",
                     latency_us, max_us);
    else if (row->bytes > SMALL_BYTES_MAX && latency_us > 0 && is_smallest)
        findings_add(found, "latency_unknown", SEVERITY_INFO, row_subject(subject, row), "Measure with -s 64.",
                     "The latency limit is for messages of up to %d bytes, and this run has none.", SMALL_BYTES_MAX);
}

static void accept_bandwidth(const baseline_row *row, double line_gbps, findings *found)
{
    char subject[ROW_NAME_MAX];
    bool is_both_ways = strstr(row->test, "Bidirectional") && !strstr(row->setup, "side=");
    bool is_dual = strstr(row->setup, "dual_port=ON");
    double full_gbps = line_gbps * (is_both_ways ? 2 : 1) * (is_dual ? 2 : 1), gbps = row->figures[FIGURE_AVG_GBPS];
    if (gbps < full_gbps * LINE_SHARE)
        findings_add(found, "bandwidth_low", SEVERITY_ERROR, row_subject(subject, row),
                     "Check the PCIe link and MTU with 'tickwire doctor', and each cable with 'tickwire fabric check'.",
                     "%.2f Gb/s is %.1f%% of %.6g%s%s, and %.0f%% is expected. Bursts will queue.", gbps,
                     gbps / full_gbps * 100, full_gbps, is_both_ways ? " in both directions together" : "",
                     is_dual ? " on two ports" : "", LINE_SHARE * 100);
}

int baseline_accept(const baseline_rows *fresh, double max_us, double line_gbps, findings *found)
{
    baseline_rows runs;
    TRY(rows_by_run(fresh, &runs));
    bool has_large = false;
    for (size_t i = 0; i < runs.count; i++) {
        const baseline_row *row = &runs.items[i];
        accept_latency(row, max_us, is_last_size(&runs, i, -1), found);
        if (line_gbps > 0 && row->bytes >= LARGE_BYTES_MIN && row->figures[FIGURE_AVG_GBPS] > 0 &&
            is_last_size(&runs, i, 1)) {
            accept_bandwidth(row, line_gbps, found);
            has_large = true;
        }
    }
    if (line_gbps > 0 && !has_large)
        findings_add(found, "bandwidth_unknown", SEVERITY_WARNING, "--line-rate", "Add the output of ib_write_bw -a.",
                     "No result has the bandwidth of messages of %d bytes or more.", LARGE_BYTES_MIN);
    baseline_rows_free(&runs);
    return 0;
}
