/* A file as OpenSM sees it, which is bytes with no decoding, and the findings that all its files have in common. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "fabric/opensm/model.h"

enum { FILE_BYTES_MAX = 4 << 20, NOTES_MAX = 100 };

int source_read(source *self, const char *path)
{
    TRY(path_format(self->path, "%s", path));
    return file_read(path, FILE_BYTES_MAX, &self->data, &self->size);
}

bool source_next(const source *self, source_cursor *cursor, char *buffer, size_t max)
{
    if (cursor->offset >= self->size)
        return false;
    const char *start = self->data + cursor->offset;
    size_t length = MIN(max, self->size - cursor->offset);
    const char *end = memchr(start, '\n', length);
    cursor->length = end ? (size_t)(end - start) + 1 : length;
    memcpy(buffer, start, cursor->length);
    buffer[cursor->length] = 0;
    cursor->line += !cursor->is_cut;
    cursor->offset += cursor->length;
    cursor->is_cut = !end && cursor->offset < self->size;
    return true;
}

void source_note(source *self, int line, const char *id, severity level, const char *fix, const char *format, ...)
{
    int count = ++self->note_counts[level];
    if (count == NOTES_MAX + 1)
        findings_add(self->notes, "too_many_findings", level, self->path, "mend those above, and run lint again",
                     "only the first %d of this severity are shown", NOTES_MAX);
    if (count > NOTES_MAX)
        return;
    char subject[PATH_MAX + 16], message[1024];
    snprintf(subject, sizeof subject, line ? "%s:%d" : "%s", self->path, line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    findings_add(self->notes, id, level, subject, fix, "%s", message);
}

bool source_check_text(source *self, const char *cost)
{
    const char *first_return = strchr(self->data, '\r');
    if (memchr(self->data, 0, self->size))
        source_note(self, 1, "file_encoding", SEVERITY_ERROR, "save it as plain UTF-8: iconv -f UTF-16 -t UTF-8",
                    "the file has zero bytes, as UTF-16 does, and OpenSM reads only plain text. %s", cost);
    else if (first_return && first_return[1] && !strchr(self->data, '\n'))
        source_note(self, 1, "file_encoding", SEVERITY_ERROR, "end the lines with LF: tr '\\r' '\\n'",
                    "the lines end with CR alone, so OpenSM sees one long line. %s", cost);
    else
        return true;
    self->is_rejected = true;
    return false;
}

bool source_blame_editor(source *self, int line, const char *cost)
{
    if (self->note_counts[SEVERITY_ERROR] > NOTES_MAX)
        return true; /* No more are shown, and finding each line again would take quadratic time. */
    const char *at = self->data;
    for (int i = 1; i < line && strchr(at, '\n'); i++)
        at = strchr(at, '\n') + 1;
    size_t length = strcspn(at, "#\n");
    const char *cause = NULL, *fix = NULL;
    if (strncmp(at, BYTE_ORDER_MARK, 3) == 0) {
        cause = "a byte order mark (BOM)";
        fix = "save the file as UTF-8 without a BOM, or run dos2unix on it";
    } else if (memchr(at, '\r', length)) {
        cause = "a Windows line ending (CRLF)";
        fix = "end the lines with LF: run dos2unix on the file";
    }
    for (size_t i = 0; !cause && i < length; i++)
        if ((unsigned char)at[i] > 0x7f) {
            cause = "a character outside ASCII, such as a no-break space or a full-width sign";
            fix = "type the line again in ASCII";
        }
    if (cause)
        source_note(self, line, "file_encoding", SEVERITY_ERROR, fix,
                    "this line has %s, which OpenSM takes as part of the text. %s", cause, cost);
    return cause;
}

bool number_read(const char *text, uint64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 0);
    return end != text && !*end && errno == 0;
}

void source_check_octal(source *self, int line, const char *number)
{
    if (number[0] != '0' || !isdigit((unsigned char)number[1]))
        return;
    unsigned long long octal = strtoull(number, NULL, 8);
    if (octal != strtoull(number, NULL, 10))
        source_note(self, line, "number_octal", SEVERITY_WARNING, "drop the leading zero, or write 0x for hexadecimal",
                    "%.*s is octal, so OpenSM reads it as %llu", (int)strspn(number, "0123456789"), number, octal);
}

bool source_check_mtu(source *self, int line, const char *setting, uint64_t code, const char *cost)
{
    if (code >= 1 && code <= MTU_CODE_MAX)
        return true;
    int meant = 1;
    while (meant < MTU_CODE_MAX && (UINT64_C(128) << meant) < code)
        meant++;
    char fix[FIX_MAX] = "write a code: 1 is 256 bytes, 2 is 512, 3 is 1024, 4 is 2048 and 5 is 4096";
    if (code >= 256)
        snprintf(fix, sizeof fix, "write %s%d, which means %d bytes", setting, meant, 128 << meant);
    source_note(self, line, "mtu_code", SEVERITY_ERROR, fix, "%s%" PRIu64 " is not an MTU code from 1 to 5. %s",
                setting, code, cost);
    return false;
}

int rate_code_gbps(uint64_t code)
{
    static const uint16_t gbps[RATE_CODE_MAX + 1] = {0,  0,   2,   10, 30,  5,   20,  40, 60, 80,  120, 14,
                                                     56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600};
    return code <= RATE_CODE_MAX ? gbps[code] : 0;
}

bool source_check_rate(source *self, int line, const char *setting, uint64_t code, const char *cost)
{
    if (rate_code_gbps(code))
        return true;
    char fix[FIX_MAX] = "write a code: 3 is 10 Gb/s, 7 is 40, 12 is 56, 16 is 100, 17 is 200 and 21 is 400";
    for (unsigned meant = 2; meant <= RATE_CODE_MAX; meant++)
        if ((uint64_t)rate_code_gbps(meant) == code)
            snprintf(fix, sizeof fix, "write %s%u, which means %d Gb/s", setting, meant, rate_code_gbps(meant));
    source_note(self, line, "rate_code", SEVERITY_ERROR, fix, "%s%" PRIu64 " is not a rate code from 2 to %d. %s",
                setting, code, RATE_CODE_MAX, cost);
    return false;
}
