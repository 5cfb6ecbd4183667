/* tickwire baseline show: the rows in a store, or in a file of results. */
#include "cli/baseline_options.h"

static json_t *rows_json(const baseline_rows *rows)
{
    json_t *list = json_array();
    for (size_t i = 0; list && i < rows->count; i++) {
        char date[DATE_TEXT_MAX];
        const baseline_row *row = &rows->items[i];
        json_t *entry = row_json(row);
        json_t *origin = row->time_s ? json_pack("{ss ss so sI}", "time", date_format(date, row->time_s), "kind",
                                                 baseline_kind_name(row->kind), "label", json_text(row->label), "line",
                                                 (json_int_t)row->run)
                                     : json_pack("{so}", "file", json_text(row->label));
        int failed = json_object_update_new(entry, origin);
        if (json_array_append_new(list, entry) != 0 || failed) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

static const baseline_figure columns[] = {FIGURE_TYPICAL_US, FIGURE_AVG_US, FIGURE_P99_US, FIGURE_AVG_GBPS,
                                          FIGURE_PER_S};

static void print_heading(const baseline_row *row)
{
    char name[ROW_NAME_MAX], date[DATE_TEXT_MAX];
    if (row->time_s)
        printf("line %lld, %s, %s%s", (long long)row->run, date_format(date, row->time_s),
               baseline_kind_name(row->kind), *row->label ? ": " : "");
    text_put_plain(stdout, row->label);
    putchar('\n');
    text_put_plain(stdout, row_name(name, row, false));
    printf("\n%10s", "bytes");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        printf(" %12s", figure_table[columns[i]].key);
    putchar('\n');
}

static void print_table(const baseline_rows *rows)
{
    for (size_t at = 0; at < rows->count; at++) {
        const baseline_row *row = &rows->items[at];
        if (at == 0 || row->run != row[-1].run || !row_same_test(row, row - 1)) {
            fputs(at ? "\n" : "", stdout);
            print_heading(row);
        }
        if (row->bytes)
            printf("%10lld", (long long)row->bytes);
        else
            printf("%10s", "-");
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            if (row->figures[columns[i]] > 0)
                printf(" %12.*f", columns[i] == FIGURE_PER_S ? 0 : 2, row->figures[columns[i]]);
            else
                printf(" %12s", "-");
        putchar('\n');
    }
}

static int show(const cli_args *args, baseline_rows *rows, findings *found)
{
    int unreadable = baseline_read_operands(args, true, rows, found);
    TRY(unreadable);
    if (cli_has(args, "json")) {
        TRY(json_print(stdout, json_pack("{so so}", "rows", rows_json(rows), "findings", findings_json(found))));
    } else {
        print_table(rows);
        if (found->count > (size_t)unreadable)
            TRY(findings_print(stdout, found));
    }
    return baseline_status(unreadable, found);
}

static int run(const cli_args *args)
{
    return baseline_run(args, show);
}

const cli_command baseline_show_command = {
    .name = "baseline show",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Print the results in a store, or in the output of perftest or 'tickwire bench'",
    .example = "tickwire baseline show write_lat.txt",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
