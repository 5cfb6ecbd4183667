/* tickwire baseline add: keeps results in a store. */
#include "base/clock.h"
#include "base/error.h"
#include "cli/baseline_options.h"

/* A day of grace, because the date in Beijing runs ahead of UTC's. */
static int read_date(const cli_args *args, int64_t *time_s)
{
    int64_t now_s = *time_s = clock_wall_ns() / NS_PER_S;
    if (cli_has(args, "date") && date_parse(cli_text(args, "date", ""), time_s) < 0)
        return error_wrap(-EINVAL, "--date");
    if (*time_s > now_s + 86400)
        return error_set(-EINVAL, "--date is in the future, so no later run could replace this one");
    return 0;
}

static int add(const cli_args *args, baseline_rows *rows, findings *found)
{
    const char *store, *kind_name;
    baseline_kind kind;
    int64_t time_s;
    TRY(baseline_option(args, "store", &store));
    TRY(baseline_option(args, "kind", &kind_name));
    TRY(baseline_kind_parse(kind_name, &kind));
    TRY(baseline_text(args, "label", sizeof rows->items->label));
    TRY(read_date(args, &time_s));
    int unreadable = baseline_read_operands(args, false, rows, found);
    TRY(unreadable);
    if (unreadable)
        return error_set(-EINVAL, "nothing was stored");
    TRY(baseline_store_append(store, rows, kind, time_s, cli_text(args, "label", "")));
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{si sI}", "runs", args->operand_count, "rows", (json_int_t)rows->count));
    printf("Stored %zu row%s as %s.\n", rows->count, rows->count == 1 ? "" : "s", baseline_kind_name(kind));
    return STATUS_OK;
}

static int run(const cli_args *args)
{
    return baseline_run(args, add);
}

const cli_command baseline_add_command = {
    .name = "baseline add",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Keep results from perftest or 'tickwire bench' as a baseline",
    .details = "Each file is one run. If any file cannot be read, none is stored.",
    .example = "tickwire baseline add write_lat.txt --store baselines.txt --kind delivery --path core1-gw1",
    .options =
        (const cli_option[]){
            {.name = "store", .value = "FILE", .help = "the store, which is created if need be"},
            {.name = "kind", .value = "KIND", .help = "delivery, change or weekly"},
            {.name = "label", .value = "TEXT", .help = "a note, such as what was changed"},
            {.name = "date", .value = "DATE", .help = "when it was measured, such as 2026-03-01; by default now"},
            BASELINE_RESULT_OPTIONS,
            {0},
        },
    .run = run,
};
