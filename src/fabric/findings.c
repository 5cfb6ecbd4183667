#include "fabric/findings.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/text/json.h"

static void finding_free(finding *each)
{
    free(each->subject);
    free(each->message);
    free(each->fix);
}

void findings_add(findings *self, const char *id, severity level, const char *subject, const char *fix,
                  const char *format, ...)
{
    finding added = {.id = id, .severity = level, .subject = strdup(subject), .fix = strdup(fix ? fix : "")};
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&added.message, format, arguments) < 0)
        added.message = NULL;
    va_end(arguments);
    if (added.subject && added.message && added.fix &&
        array_reserve(&self->items, &self->capacity, self->count + 1, sizeof added) == 0) {
        self->items[self->count++] = added;
        return;
    }
    finding_free(&added);
    self->is_out_of_memory = true;
}

void findings_free(findings *self)
{
    for (size_t i = 0; i < self->count; i++)
        finding_free(&self->items[i]);
    free(self->items);
    *self = (findings){0};
}

size_t findings_count(const findings *self, severity level)
{
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->items[i].severity == level;
    return count;
}

bool findings_failed(const findings *self)
{
    return self->is_out_of_memory || findings_count(self, SEVERITY_INFO) < self->count;
}

const char *severity_name(severity level)
{
    return level == SEVERITY_ERROR ? "error" : level == SEVERITY_WARNING ? "warning" : "info";
}

/* Names come from other people's files and devices, so a control character must not reach the terminal. */
static void print_text(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fputc(*at < ' ' || *at == 0x7f ? '?' : *at, out);
    fputc('\n', out);
}

int findings_print(FILE *out, const findings *self)
{
    if (self->is_out_of_memory)
        return error_set(-ENOMEM, "not enough memory for the findings");
    for (int level = SEVERITY_ERROR; level >= SEVERITY_INFO; level--)
        for (size_t i = 0; i < self->count; i++) {
            const finding *each = &self->items[i];
            if ((int)each->severity != level)
                continue;
            fprintf(out, "%s [%s]", severity_name(each->severity), each->id);
            print_text(out, " ", each->subject);
            print_text(out, "  ", each->message);
            if (each->fix[0])
                print_text(out, "  fix: ", each->fix);
        }
    size_t errors = findings_count(self, SEVERITY_ERROR), warnings = findings_count(self, SEVERITY_WARNING);
    fprintf(out, "%zu error%s, %zu warning%s\n", errors, errors == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
    return 0;
}

json_t *findings_json(const findings *self)
{
    json_t *array = self->is_out_of_memory ? NULL : json_array();
    for (int level = SEVERITY_ERROR; array && level >= SEVERITY_INFO; level--)
        for (size_t i = 0; i < self->count; i++) {
            const finding *each = &self->items[i];
            if ((int)each->severity == level)
                json_array_append_new(array,
                                      json_pack("{ss ss so so so}", "id", each->id, "severity",
                                                severity_name(each->severity), "subject", json_text(each->subject),
                                                "message", json_text(each->message), "fix", json_text(each->fix)));
        }
    return array;
}
