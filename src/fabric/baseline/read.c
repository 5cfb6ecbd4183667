/* Splits a file of results into JSON documents and lines of text, and hands each to its reader. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/text/lines.h"
#include "fabric/baseline/readers.h"

enum { FILE_BYTES_MAX = 16 << 20, DOCUMENT_BYTES_MAX = 1 << 20, FILE_ROWS_MAX = 20000 };

typedef struct {
    perftest_reader perftest;
    size_t first_row, bytes_read;
    char *document;
    size_t length, capacity;
    int depth; /* of the document's open braces */
} file_reader;

static int depth_after(int depth, const char *line)
{
    bool is_quoted = false;
    for (const char *at = line; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted)
            depth += (*at == '{') - (*at == '}');
    }
    return MAX(depth, 0);
}

static int take_json_line(file_reader *self, const char *line)
{
    size_t length = strlen(line);
    if (self->length + length > DOCUMENT_BYTES_MAX)
        return error_set(-EFBIG, "a JSON document may hold at most %d MiB", DOCUMENT_BYTES_MAX >> 20);
    TRY(array_reserve(&self->document, &self->capacity, self->length + length + 2, 1));
    self->length += (size_t)snprintf(self->document + self->length, length + 2, "%s\n", line);
    self->depth = depth_after(self->depth, line);
    if (self->depth > 0)
        return 0;
    self->length = 0;
    if (strcasestr(self->document, "test_info") || strcasestr(self->document, "MsgSize"))
        return perftest_take_json(&self->perftest, self->document);
    return bench_take_json(self->perftest.rows, self->document);
}

static int take_line(void *context, text_line *line)
{
    file_reader *self = context;
    self->bytes_read += line->length + 1;
    text_narrow(line->text);
    char *text = text_trim(line->text);
    TRY(self->depth || *text == '{' ? take_json_line(self, text) : perftest_take_line(&self->perftest, text));
    if (self->bytes_read > FILE_BYTES_MAX || self->perftest.rows->count - self->first_row > FILE_ROWS_MAX)
        return error_set(-EFBIG, "a file may hold at most %d MiB and %d results", FILE_BYTES_MAX >> 20, FILE_ROWS_MAX);
    return 0;
}

static int read_file(file_reader *self, const char *path)
{
    TRY(lines_each(path, take_line, self));
    if (self->depth)
        return error_set(-EINVAL, "%s: it ends inside its JSON, so that run failed or the file was cut off", path);
    if (perftest_finish(&self->perftest) < 0)
        return error_wrap(-EINVAL, "%s", path);
    if (self->perftest.rows->count == self->first_row)
        return error_set(-EINVAL,
                         "%s: it holds no result: neither perftest's table, from its '#bytes' line on, nor the "
                         "JSON of perftest or 'tickwire bench'",
                         path);
    return 0;
}

int baseline_read(const char *path, baseline_rows *rows)
{
    file_reader self = {.perftest.rows = rows, .first_row = rows->count};
    int result = read_file(&self, path);
    free(self.document);
    if (result < 0)
        rows->count = self.first_row;
    size_t length = strlen(path), room = sizeof rows->items->label - 1;
    for (size_t i = self.first_row; i < rows->count; i++) {
        row_spell_as_stored(&rows->items[i]);
        rows->items[i].run = (int64_t)self.first_row;
        snprintf(rows->items[i].label, room + 1, "%s", path + length - MIN(length, room));
    }
    return result;
}
