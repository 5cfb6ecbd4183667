/* What the baseline commands share: their options, and the reading of the files that they are given. */
#include "cli/baseline_options.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/number.h"

int baseline_option(const cli_args *args, const char *name, const char **out)
{
    *out = cli_text(args, name, NULL);
    return *out ? 0 : error_set(-EINVAL, "--%s is needed", name);
}

int baseline_number(const cli_args *args, const char *name, double *out)
{
    const char *text = cli_text(args, name, NULL);
    int64_t thousandths;
    if (!text)
        return 0;
    if (decimal_parse(text, strlen(text), 3, &thousandths) < 0 || thousandths <= 0)
        return error_set(-EINVAL, "--%s: '%s' is not a number above 0, with no unit", name, text);
    *out = (double)thousandths / 1000;
    return 0;
}

int baseline_text(const cli_args *args, const char *name, size_t size)
{
    const char *text = cli_text(args, name, "");
    json_t *utf8 = json_string(text);
    bool is_valid = utf8 && strlen(text) < size;
    json_decref(utf8);
    return is_valid ? 0 : error_set(-EINVAL, "--%s takes at most %zu bytes of UTF-8", name, size - 1);
}

static int read_operand(const char *path, bool allows_store, baseline_rows *rows, findings *found)
{
    if (!baseline_is_store(path))
        return baseline_read(path, rows);
    if (!allows_store)
        return error_set(-EINVAL, "%s: it is a store, which goes after --store", path);
    return baseline_store_load(path, rows, found);
}

int baseline_read_operands(const cli_args *args, bool allows_store, baseline_rows *rows, findings *found)
{
    int unreadable = 0;
    TRY(baseline_text(args, "path", sizeof rows->items->path));
    for (int i = 0; i < args->operand_count; i++) {
        if (read_operand(args->operands[i], allows_store, rows, found) == 0)
            continue;
        log_line("%s", error_text());
        findings_add(found, "unreadable", SEVERITY_ERROR, args->operands[i], NULL, "%s", error_text());
        unreadable++;
    }
    for (size_t i = 0; i < rows->count; i++) {
        baseline_row *row = &rows->items[i];
        row->is_emulated |= cli_has(args, "emulated");
        if (cli_has(args, "path"))
            snprintf(row->path, sizeof row->path, "%s", cli_text(args, "path", ""));
    }
    return unreadable;
}

int baseline_run(const cli_args *args, int (*body)(const cli_args *args, baseline_rows *rows, findings *found))
{
    baseline_rows rows = {0};
    findings found = {0};
    int result = body(args, &rows, &found);
    baseline_rows_free(&rows);
    findings_free(&found);
    return result;
}

int baseline_status(int unreadable, const findings *found)
{
    return unreadable ? STATUS_BAD_INPUT : findings_failed(found) ? STATUS_CHECK_FAILED : STATUS_OK;
}
