/* tickwire baseline history: draws a store as SVG. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "cli/baseline_options.h"

static int keep_chosen(const cli_args *args, baseline_rows *rows)
{
    int64_t bytes = -1;
    if (cli_has(args, "size") && size_parse(cli_text(args, "size", ""), &bytes) < 0)
        return error_wrap(-EINVAL, "--size");
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const baseline_row *row = &rows->items[i];
        if ((bytes < 0 || row->bytes == bytes) && strcmp(cli_text(args, "path", row->path), row->path) == 0)
            memmove(&rows->items[kept++], row, sizeof *row);
    }
    rows->count = kept;
    return kept ? 0 : error_set(-ENOENT, "%s: it holds no such result", args->operands[0]);
}

static int save(const char *path, const baseline_rows *rows)
{
    char *svg = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&svg, &size);
    if (!out)
        return error_errno("cannot draw");
    int result = baseline_draw(out, rows);
    if (fclose(out) != 0)
        result = error_errno("cannot draw");
    if (result == 0)
        result = file_replace(path, svg, size, 0644);
    free(svg);
    return result;
}

static int draw(const cli_args *args, baseline_rows *rows, findings *found)
{
    const char *out;
    TRY(baseline_option(args, "out", &out));
    struct stat status;
    if (lstat(out, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(-EINVAL, "--out: %s is not a plain file, and the drawing would replace it", out);
    if (baseline_is_store(out))
        return error_set(-EINVAL, "--out: %s is a store, and the drawing would replace it", out);
    TRY(baseline_store_load(args->operands[0], rows, found));
    TRY(keep_chosen(args, rows));
    TRY(save(out, rows));
    if (cli_has(args, "json"))
        TRY(json_print(stdout, json_pack("{so}", "findings", findings_json(found))));
    else if (found->count)
        TRY(findings_print(stdout, found));
    return baseline_status(0, found);
}

static int run(const cli_args *args)
{
    return baseline_run(args, draw);
}

const cli_command baseline_history_command = {
    .name = "baseline history",
    .operands = "STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Draw the stored results over time, as SVG",
    .example = "tickwire baseline history baselines.txt --out history.svg",
    .options =
        (const cli_option[]){
            {.name = "out", .value = "FILE", .help = "the SVG file to write"},
            {.name = "path", .value = "NAME", .help = "draw only this path"},
            {.name = "size", .value = "BYTES", .help = "draw this size, and not each test's smallest and largest"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
