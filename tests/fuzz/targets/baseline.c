/*
 * Results of perftest and the benchmarks, and the store that keeps them. Parts: the results, the store.
 * Words: src/fabric/baseline/read*.c src/fabric/baseline/rows.c
 */
#include <math.h>

#include "base/crc32c.h"
#include "fabric/baseline/rows.h"
#include "fuzz/support/findings.h"

enum { CHECKSUM_DIGITS = 8, NOW_S = 1700000000 };

/* A line that starts with "???????? " gets its checksum. */
static void write_store(const char *path, fuzz_input part)
{
    char *text = malloc(part.size + 1), *end = text + part.size;
    REQUIRE(text);
    memcpy(text, part.data, part.size);
    *end = '\n';
    for (char *line = text, *stop; line < end; line = stop + 1) {
        stop = rawmemchr(line, '\n');
        if (strncmp(line, "???????? ", CHECKSUM_DIGITS + 1) != 0)
            continue;
        const char *json = line + CHECKSUM_DIGITS + 1;
        snprintf(line, CHECKSUM_DIGITS + 1, "%08x", crc32c(0, json, (size_t)(stop - json)));
        line[CHECKSUM_DIGITS] = ' ';
    }
    fuzz_file(path, (fuzz_input){(uint8_t *)text, part.size});
    free(text);
}

static void check_rows(const baseline_rows *rows)
{
    for (const baseline_row *row = rows->items; row && row < rows->items + rows->count; row++) {
        REQUIRE(row_is_measured(row) && row->bytes >= 0 && row->bytes <= BYTES_MAX);
        for (int i = 0; i < FIGURE_COUNT; i++)
            REQUIRE(row->figures[i] >= 0 && row->figures[i] <= FIGURE_MAX);
    }
}

static void judge(const baseline_rows *stored, const baseline_rows *fresh, findings *found)
{
    json_t *comparisons = json_array();
    REQUIRE_OK(baseline_accept(fresh, 3, 100, found));
    REQUIRE_OK(baseline_compare(stored, fresh, 0, found, comparisons));
    fuzz_check_json(comparisons);
    SUCCEEDS(baseline_draw(fuzz_sink(), stored), "");
}

/* Whatever the store held, what is appended to it comes back, to six decimals. */
static void check_round_trip(const char *path, size_t old_count, const baseline_rows *fresh)
{
    baseline_rows all = {0};
    findings found = {0};
    REQUIRE_OK(baseline_store_append(path, fresh, BASELINE_WEEKLY, NOW_S, "label"));
    REQUIRE_OK(baseline_store_load(path, &all, &found));
    REQUIRE(all.count == old_count + fresh->count);
    for (size_t at = 0; at < fresh->count; at++) {
        const baseline_row *given = &fresh->items[at], *kept = &all.items[old_count + at];
        REQUIRE(row_alike(given, kept) && kept->time_s == NOW_S);
        for (int i = 0; i < FIGURE_COUNT; i++)
            REQUIRE(fabs(given->figures[i] - kept->figures[i]) <= 1e-6 + given->figures[i] * 1e-14);
    }
    findings_free(&found);
    baseline_rows_free(&all);
}

void fuzz_one(fuzz_input input)
{
    const char *results = fuzz_file("results.txt", fuzz_part(&input)), *store = "store.txt";
    write_store(store, input);
    baseline_rows fresh = {0}, stored = {0};
    findings found = {0};
    REQUIRE(SUCCEEDS(baseline_read(results, &fresh), results) == (fresh.count > 0));
    check_rows(&fresh);
    if (SUCCEEDS(baseline_store_load(store, &stored, &found), store)) {
        check_rows(&stored);
        judge(&stored, &fresh, &found);
        if (fresh.count)
            check_round_trip(store, stored.count, &fresh);
    }
    fuzz_check_findings(&found);
    baseline_rows_free(&fresh);
    baseline_rows_free(&stored);
}
