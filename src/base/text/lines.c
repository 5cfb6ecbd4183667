#include "base/text/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "base/text/encoding.h"

enum { CHUNK_BYTES = 16 * 1024, CHARACTER_BYTES_MAX = 4 };

struct line_reader {
    gzFile file;
    char *path;
    iconv_t converter; /* NULL while the text has been ASCII */
    bool ended, after_cr;
    int64_t number;
    size_t lines_counted, bytes_counted; /* towards the limits */
    size_t raw_size, start, end;
    char raw[CHUNK_BYTES];                                     /* read, and not yet in `text` */
    char text[LINE_BYTES_MAX + UTF8_GROWTH * CHUNK_BYTES + 1]; /* unread lines lie from `start` to `end` */
};

#define line_error(self, format, ...)                                                                                  \
    error_set(-EINVAL, "%s:%" PRId64 ": " format, (self)->path, (self)->number + 1, ##__VA_ARGS__)

static int read_raw(line_reader *self)
{
    int size = gzread(self->file, self->raw + self->raw_size, (unsigned)(CHUNK_BYTES - self->raw_size));
    if (size > 0) {
        self->raw_size += (size_t)size;
        return 0;
    }
    int cause = Z_OK;
    gzerror(self->file, &cause);
    if (cause == Z_ERRNO)
        return error_errno("cannot read %s", self->path);
    if (cause != Z_OK)
        return line_error(self, "the gzip data is %s", cause == Z_BUF_ERROR ? "cut short" : "damaged");
    self->ended = true;
    return 0;
}

static void drop_raw(line_reader *self, size_t size)
{
    self->raw_size -= size;
    memmove(self->raw, self->raw + size, self->raw_size);
}

static int pass_ascii(line_reader *self)
{
    size_t size = 0;
    while (size < self->raw_size && (unsigned char)self->raw[size] < 0x80)
        size++;
    memcpy(self->text + self->end, self->raw, size);
    self->end += size;
    drop_raw(self, size);
    if (size > 0 || self->raw_size == 0)
        return 0;
    /* The encoding is judged by a whole chunk, from the first byte that shows it. */
    if (self->raw_size < CHUNK_BYTES)
        TRY(read_raw(self));
    return encoding_open(self->raw, self->raw_size, &self->converter);
}

/* Appends what it can to `text`. Bytes that do not convert are an error only once the lines before them are out. */
static int fill(line_reader *self)
{
    memmove(self->text, self->text + self->start, self->end - self->start);
    self->end -= self->start;
    self->start = 0;
    if (self->raw_size < CHARACTER_BYTES_MAX)
        TRY(read_raw(self));
    if (!self->converter)
        return pass_ascii(self);
    char *in = self->raw, *out = self->text + self->end;
    size_t in_left = self->raw_size, out_left = sizeof self->text - 1 - self->end;
    bool failed = iconv(self->converter, &in, &in_left, &out, &out_left) == (size_t)-1;
    if (failed && in == self->raw && (errno == EILSEQ || self->ended))
        return line_error(self,
                          "the text is not all in one of UTF-8, GBK and UTF-16, or is cut short: save it as UTF-8");
    self->end = (size_t)(out - self->text);
    drop_raw(self, self->raw_size - in_left);
    return 0;
}

static bool raw_starts_with(const line_reader *self, const char *bytes)
{
    return self->raw_size >= strlen(bytes) && memcmp(self->raw, bytes, strlen(bytes)) == 0;
}

static int recognise(line_reader *self)
{
    static const struct {
        const char *magic, *advice;
    } others[] = {
        {"PK\3\4", "a zip archive or an .xlsx workbook: unpack it, or save the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "an .xls workbook: save the sheet as CSV"},
        {"\xfd\x37zXZ", "packed with xz: unpack it, or use gzip"},
        {"\x28\xb5\x2f\xfd", "packed with zstd: unpack it, or use gzip"},
        {"BZh91AY", "packed with bzip2: unpack it, or use gzip"},
    };
    TRY(read_raw(self));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (raw_starts_with(self, others[i].magic))
            return error_set(-EINVAL, "%s is %s", self->path, others[i].advice);
    if (self->raw_size >= 2 && !self->raw[0] != !self->raw[1])
        return error_set(-EINVAL, "%s is UTF-16 with no byte order mark, or is not text: save it as UTF-8", self->path);
    return 0;
}

int lines_open(const char *path, line_reader **out)
{
    line_reader *self = calloc(1, sizeof *self);
    int result = 0;
    if (!self || !(self->path = strdup(path)))
        result = error_set(-ENOMEM, "no memory to read %s", path);
    else if (!(self->file = gzopen(path, "rbe")))
        result = error_errno("cannot open %s", path);
    else
        result = recognise(self);
    if (result < 0) {
        lines_close(self);
        return result;
    }
    *out = self;
    return 0;
}

/* Reads on until `text` holds a whole line at `start`, and returns its length. */
static int buffer_line(line_reader *self)
{
    for (size_t length = 0;;) {
        if (self->after_cr && self->start < self->end) {
            self->start += self->text[self->start] == '\n';
            self->after_cr = false;
        }
        self->text[self->end] = '\0';
        length += strcspn(self->text + self->start + length, "\r\n");
        bool whole = self->start + length < self->end;
        if (length > LINE_BYTES_MAX)
            return line_error(self, "the line is longer than %d bytes", LINE_BYTES_MAX);
        char *stop = self->text + self->start + length;
        if (whole && *stop == '\0') {
            /* CTP exports write an unset character field as a zero byte. A run of them is what a crash leaves. */
            static const char run[8];
            if (self->start + length + sizeof run <= self->end && memcmp(stop, run, sizeof run) == 0)
                return line_error(self, "the line holds a run of zero bytes, so the file is damaged or is not text");
            *stop = ' ';
            continue;
        }
        if (whole || (self->ended && self->raw_size == 0))
            return (int)length;
        TRY(fill(self));
    }
}

int lines_next(line_reader *self, text_line *line)
{
    int length = buffer_line(self);
    if (length < 0 || self->start == self->end)
        return MIN(length, 0);
    *line = (text_line){.text = self->text + self->start, .length = (size_t)length};
    self->after_cr = line->text[length] == '\r';
    self->start = MIN(self->start + line->length + 1, self->end);
    self->bytes_counted += line->length + 1;
    if (++self->lines_counted > FILE_LINES_MAX || self->bytes_counted > FILE_TEXT_BYTES_MAX)
        return line_error(self, "the file is too long: at most %d lines or %d MiB are read", FILE_LINES_MAX,
                          FILE_TEXT_BYTES_MAX >> 20);
    line->text[line->length] = '\0';
    if (strncmp(line->text, "\xef\xbb\xbf", 3) == 0) { /* Joined files have one at the start of each part. */
        line->text += 3;
        line->length -= 3;
    }
    line->number = ++self->number;
    return 1;
}

void lines_renew(line_reader *self)
{
    self->lines_counted = self->bytes_counted = 0;
}

void lines_close(line_reader *self)
{
    if (!self)
        return;
    if (self->converter)
        iconv_close(self->converter);
    if (self->file)
        gzclose(self->file);
    free(self->path);
    free(self);
}

int lines_each(const char *path, int (*visit)(void *context, text_line *line), void *context)
{
    line_reader *reader = NULL;
    TRY(lines_open(path, &reader));
    text_line line = {0};
    int result;
    while ((result = lines_next(reader, &line)) > 0) {
        result = visit(context, &line);
        if (result == LINES_RENEW)
            lines_renew(reader);
        if (result < 0) {
            error_write_prefix("%s:%" PRId64, path, line.number);
            break;
        }
    }
    lines_close(reader);
    return result;
}

/* The size of the space that starts at `text`, or 0. */
static size_t space_size(const char *text)
{
    static const char *const wide[] = {"\u00a0", "\u3000", "\u200b", "\u202f", "\ufeff"};
    if ((unsigned char)*text < 0x80)
        return *text == ' ' || (*text >= '\t' && *text <= '\r');
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return 0;
}

char *text_trim(char *text)
{
    for (size_t size; (size = space_size(text)) > 0;)
        text += size;
    char *end = text;
    for (char *at = text; *at;) {
        size_t size = space_size(at);
        at += MAX(size, 1);
        if (size == 0)
            end = at;
    }
    *end = '\0';
    return text;
}

void text_narrow(char *text)
{
    char *out = text;
    for (const unsigned char *at = (unsigned char *)text; *at;) {
        size_t space = *at >= 0x80 ? space_size((const char *)at) : 0;
        unsigned point = 0;
        if (at[0] >= 0xe0 && at[0] < 0xf0 && at[1] && at[2])
            point = (at[0] & 0xfU) << 12 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU);
        if (space) {
            *out++ = ' ';
            at += space;
        } else if (point == 0x2212 || (point >= 0xff01 && point <= 0xff5e)) {
            *out++ = (char)(point == 0x2212 ? '-' : point - 0xff01 + '!');
            at += 3;
        } else {
            *out++ = (char)*at++;
        }
    }
    *out = '\0';
}
