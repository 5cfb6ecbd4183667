/* What the writers share, and the one screen of text. */
#include "fabric/inspect/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/file.h"

enum { SCREEN_COLUMNS = 120, SCREEN_FINDINGS = 5 };

const char *report_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

long long report_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool report_flag(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

const char *report_time(long long time_s, char out[32])
{
    struct tm parts;
    if (!gmtime_r(&(time_t){time_s}, &parts) || !strftime(out, 32, "%F %T UTC", &parts))
        snprintf(out, 32, "an unknown time");
    return out;
}

int report_save(const json_t *report, report_writer *write, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_errno("cannot write %s", path);
    int result = write(out, report);
    bool is_cut = ferror(out);
    if ((fclose(out) != 0 || is_cut) && result == 0)
        result = error_set(-ENOMEM, "not enough memory to write %s", path);
    if (result == 0)
        result = file_replace(path, text, size, 0644);
    free(text);
    return result;
}

static void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Cuts between characters, and keeps other people's control characters from the terminal. */
static void print_line(FILE *out, const char *format, ...)
{
    char line[SCREEN_COLUMNS + 1];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    int shown = length > SCREEN_COLUMNS ? SCREEN_COLUMNS - 3 : length;
    while (shown > 0 && (line[shown] & 0xc0) == 0x80)
        shown--;
    for (int i = 0; i < shown; i++)
        fputc((unsigned char)line[i] < ' ' || line[i] == 0x7f ? '?' : line[i], out);
    fputs(shown < length ? "...\n" : "\n", out);
}

int report_write_screen(FILE *out, const json_t *report)
{
    const json_t *each;
    char time[32];
    long long errors = report_number(report, "errors"), warnings = report_number(report, "warnings"), shown = 0;
    print_line(out, "%s  %s  %s", report_flag(report, "ok") ? "PASSED" : "FAILED", report_text(report, "host"),
               report_time(report_number(report, "time_s"), time));
    FOR_EACH_ROW (each, report, "checks")
        print_line(out, "  %-9s %-8s %s", report_text(each, "name"), report_text(each, "status"),
                   report_text(each, "summary"));
    fputc('\n', out);
    FOR_EACH_ROW (each, report, "findings") {
        if (shown == MIN(errors + warnings, SCREEN_FINDINGS))
            break;
        shown++;
        print_line(out, "%s [%s] %s", report_text(each, "severity"), report_text(each, "id"),
                   report_text(each, "subject"));
        print_line(out, "  %s", report_text(each, "message"));
        if (*report_text(each, "fix"))
            print_line(out, "  fix: %s", report_text(each, "fix"));
    }
    size_t hidden = json_array_size(json_object_get(report, "findings")) - (size_t)shown;
    fprintf(out, "%lld error%s, %lld warning%s", errors, errors == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
    if (hidden)
        fprintf(out, "; --html and --json have %zu more finding%s", hidden, hidden == 1 ? "" : "s");
    fputc('\n', out);
    return 0;
}
