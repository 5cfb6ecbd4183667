#include "base/text/lines.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"

enum { CHUNK_BYTES = 16 * 1024, UTF8_GROWTH = 3 };

typedef enum { FOUND_ASCII, FOUND_UTF8, FOUND_GBK, FOUND_UTF16 } encoding_found;

struct line_reader {
    gzFile file;
    char *path;
    encoding_found found;
    iconv_t from_utf16, from_gbk, from_western; /* NULL until needed */
    bool ended, after_cr;
    int64_t number;
    size_t raw_size, start, end;
    char raw[CHUNK_BYTES];                                     /* read, and not yet in `text` */
    char text[LINE_BYTES_MAX + UTF8_GROWTH * CHUNK_BYTES + 1]; /* unread lines lie from `start` to `end` */
    char converted[UTF8_GROWTH * LINE_BYTES_MAX + 1];
};

#define line_error(self, format, ...)                                                                                  \
    error_set(-EINVAL, "%s:%" PRId64 ": " format, (self)->path, (self)->number + 1, ##__VA_ARGS__)

static int converter_open(iconv_t *converter, const char *encoding)
{
    if (*converter)
        return 0;
    iconv_t opened = iconv_open("UTF-8", encoding);
    if (opened == (iconv_t)-1)
        return error_errno("cannot convert from %s", encoding);
    *converter = opened;
    return 0;
}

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

/* Appends the next chunk to `text`. UTF-16 is converted here, because its line ends are not bytes. */
static int fill(line_reader *self)
{
    memmove(self->text, self->text + self->start, self->end - self->start);
    self->end -= self->start;
    self->start = 0;
    if (self->raw_size < 4)
        TRY(read_raw(self));
    if (!self->from_utf16) {
        memcpy(self->text + self->end, self->raw, self->raw_size);
        self->end += self->raw_size;
        self->raw_size = 0;
        return 0;
    }
    char *in = self->raw, *out = self->text + self->end;
    size_t in_left = self->raw_size, out_left = sizeof self->text - 1 - self->end;
    bool failed = iconv(self->from_utf16, &in, &in_left, &out, &out_left) == (size_t)-1;
    if (failed && in == self->raw && (errno == EILSEQ || self->ended))
        return line_error(self, "the UTF-16 text is damaged or cut short");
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

    const char *raw = self->raw;
    bool enough = self->raw_size >= 4;
    bool little = raw_starts_with(self, "\xff\xfe") || (enough && raw[0] && !raw[1] && raw[2] && !raw[3]);
    bool big = raw_starts_with(self, "\xfe\xff") || (enough && !raw[0] && raw[1] && !raw[2] && raw[3]);
    if (little || big) {
        self->found = FOUND_UTF16;
        return converter_open(&self->from_utf16, little ? "UTF-16LE" : "UTF-16BE");
    }
    if (raw_starts_with(self, "\xef\xbb\xbf"))
        self->found = FOUND_UTF8;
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

static bool is_ascii(const char *text, size_t length)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < length; i++)
        bits |= (unsigned char)text[i];
    return bits < 0x80;
}

/* How many bytes from the start are well-formed UTF-8. */
static size_t utf8_span(const char *text, size_t length)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    size_t at = 0;
    while (at < length) {
        uint32_t first = (unsigned char)text[at];
        size_t more = (size_t)(first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
        if ((first >= 0x80 && more == 0) || first >= 0xf8 || more >= length - at)
            break;
        uint32_t point = first & (more ? 0x3fU >> more : 0x7f);
        for (size_t i = 1; i <= more; i++) {
            if ((text[at + i] & 0xc0) != 0x80)
                return at;
            point = point << 6 | (text[at + i] & 0x3f);
        }
        if (point < least[more] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
            break;
        at += more + 1;
    }
    return at;
}

char *text_to_utf8(const char *text)
{
    size_t in_left = strlen(text), out_left = UTF8_GROWTH * in_left;
    if (utf8_span(text, in_left) == in_left)
        return strdup(text);
    iconv_t from_gbk = NULL;
    if (converter_open(&from_gbk, "GB18030") < 0)
        return NULL;
    char *copy = calloc(out_left + 1, 1), *in = (char *)text, *out = copy;
    if (copy && iconv(from_gbk, &in, &in_left, &out, &out_left) == (size_t)-1) {
        free(copy);
        copy = NULL;
    }
    iconv_close(from_gbk);
    return copy;
}

static bool convert(line_reader *self, iconv_t converter, text_line *line)
{
    char *in = line->text, *out = self->converted;
    size_t in_left = line->length, out_left = sizeof self->converted - 1;
    if (iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1)
        return false;
    line->text = self->converted;
    line->length = (size_t)(out - self->converted);
    return true;
}

/*
 * A short GBK word can be valid UTF-8 by chance, so the first line that is not ASCII is judged with all that has been
 * read after it. A line that is not in the file's encoding, as when files were joined, is then tried in the others.
 */
static int decode(line_reader *self, text_line *line)
{
    if (self->found == FOUND_UTF16 || is_ascii(line->text, line->length))
        return 0;
    bool utf8 = utf8_span(line->text, line->length) == line->length;
    if (self->found == FOUND_ASCII) {
        size_t ahead = self->end - self->start, cut_character = self->ended ? 0 : 3;
        bool rest_utf8 = utf8_span(self->text + self->start, ahead) + cut_character >= ahead;
        self->found = utf8 && rest_utf8 ? FOUND_UTF8 : FOUND_GBK;
    }
    if (utf8 && self->found == FOUND_UTF8)
        return 0;
    TRY(converter_open(&self->from_gbk, "GB18030"));
    if (convert(self, self->from_gbk, line) || utf8)
        return 0;
    TRY(converter_open(&self->from_western, "CP1252"));
    return convert(self, self->from_western, line) ? 0 : line_error(self, "this is not text in UTF-8, UTF-16 or GBK");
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
        if (whole || self->ended)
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
    TRY(decode(self, line));
    line->text[line->length] = '\0';
    if (strncmp(line->text, "\xef\xbb\xbf", 3) == 0) { /* Joined files have one at the start of each part. */
        line->text += 3;
        line->length -= 3;
    }
    line->number = ++self->number;
    return 1;
}

void lines_close(line_reader *self)
{
    if (!self)
        return;
    iconv_t converters[] = {self->from_utf16, self->from_gbk, self->from_western};
    for (size_t i = 0; i < COUNT_OF(converters); i++)
        if (converters[i])
            iconv_close(converters[i]);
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
