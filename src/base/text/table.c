/* Turns lines into rows of cells, and passes over the rows that hold no data. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text/csv_write.h"
#include "base/text/table_state.h"

/* A cell that is all full-width forms is an id or a number. Among Chinese words they are punctuation, and stay. */
static bool is_full_width(const char *cell)
{
    bool any = false;
    for (const unsigned char *at = (const unsigned char *)cell; *at; at++) {
        if (*at >= 0xc0 && !(at[0] == 0xef && (at[1] == 0xbc || at[1] == 0xbd)))
            return false;
        any |= *at == 0xef;
    }
    return any;
}

static char *clean_cell(char *cell)
{
    cell = text_trim(cell);
    if (is_full_width(cell))
        text_narrow(cell);
    if (cell[0] == '\'' && csv_needs_guard(cell + 1))
        return cell + 1;
    if (cell[0] == '=' && cell[1] == '"') { /* ="0012" is how exports keep a spreadsheet from dropping zeros. */
        char *last = cell + strlen(cell) - 1;
        if (last > cell + 1 && *last == '"') {
            *last = '\0';
            return cell + 2;
        }
    }
    return cell;
}

static void on_cell(void *bytes, size_t size, void *context)
{
    table_row *row = context;
    if (row->count == TABLE_CELLS_MAX || size >= sizeof row->bytes - row->used) {
        row->overflowed = true;
        return;
    }
    char *cell = row->bytes + row->used;
    if (size > 0)
        memcpy(cell, bytes, size);
    cell[size] = '\0';
    row->used += size + 1;
    row->cells[row->count++] = clean_cell(cell);
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    ((table_row *)context)->ended = true;
}

/* libcsv's own test would take the tabs of a tab-separated file for padding. */
static int is_padding(unsigned char c)
{
    return c == ' ';
}

static void row_clear(table_row *row)
{
    row->count = row->used = 0;
    row->ended = row->overflowed = false;
}

static void row_feed(table *self, const char *text, table_row *row)
{
    size_t length = strlen(text);
    if (csv_parse(&self->parser, text, length, on_cell, on_row_end, row) != length)
        row->overflowed = true;
}

void table_split(table *self, const char *line, char separator, table_row *row)
{
    row_clear(row);
    csv_set_delim(&self->parser, (unsigned char)separator);
    row_feed(self, line, row);
    csv_fini(&self->parser, on_cell, on_row_end, row);
}

static int read_first_lines(table *self)
{
    text_line line = {0};
    int result = 0;
    while (self->first_count < COUNT_OF(self->first_lines) && (result = lines_next(self->lines, &line)) > 0)
        if (!(self->first_lines[self->first_count++] = strdup(line.text)))
            return error_set(-ENOMEM, "no memory to read %s", self->path);
    return result;
}

static int start(table *self, const char *path, const char *first_line, const char *mapping)
{
    csv_init(&self->parser, 0);
    csv_set_space_func(&self->parser, is_padding);
    self->path = strdup(path);
    self->places = calloc(self->column_count, sizeof *self->places);
    self->powers = calloc(self->column_count, sizeof *self->powers);
    if (!self->path || !self->places || !self->powers)
        return error_set(-ENOMEM, "no memory to read %s", path);
    if (!first_line) {
        TRY(lines_open(path, &self->lines));
        TRY(read_first_lines(self));
    } else if (!(self->first_lines[self->first_count++] = strdup(first_line))) {
        return error_set(-ENOMEM, "no memory to read %s", path);
    }
    TRY(table_find_header(self, mapping));
    csv_set_delim(&self->parser, (unsigned char)self->separator);
    return 0;
}

static int open_any(const char *path, const char *first_line, const table_column *columns, size_t count,
                    const char *option, const char *mapping, table **out)
{
    table *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "no memory to read %s", path);
    self->columns = columns;
    self->column_count = count;
    self->option = option;
    int result = start(self, path, first_line, mapping);
    if (result < 0) {
        table_close(self);
        return result;
    }
    *out = self;
    return 0;
}

int table_open(const char *path, const table_column *columns, size_t count, const char *mapping, table **out)
{
    return open_any(path, NULL, columns, count, "--columns", mapping, out);
}

int table_open_as(const char *path, const table_column *columns, size_t count, const char *option, const char *mapping,
                  table **out)
{
    return open_any(path, NULL, columns, count, option, mapping, out);
}

int table_open_stream(const char *name, const char *first_line, const table_column *columns, size_t count,
                      const char *mapping, table **out)
{
    return open_any(name, first_line, columns, count, "columns =", mapping, out);
}

void table_push_line(table *self, const char *text, int64_t number)
{
    csv_fini(&self->parser, NULL, NULL, NULL); /* The last line may have left a quote open. */
    self->pushed = text;
    self->pushed_number = number;
}

void table_close(table *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->first_count; i++)
        free(self->first_lines[i]);
    csv_free(&self->parser);
    lines_close(self->lines);
    free(self->places);
    free(self->powers);
    free(self->path);
    free(self);
}

static int next_line(table *self, text_line *line)
{
    if (!self->lines) {
        *line = (text_line){(char *)self->pushed, self->pushed ? strlen(self->pushed) : 0, self->pushed_number};
        self->pushed = NULL;
        return line->text != NULL;
    }
    if (self->first_next == self->first_count)
        return lines_next(self->lines, line);
    line->text = self->first_lines[self->first_next++];
    line->length = strlen(line->text);
    line->number = (int64_t)self->first_next;
    return 1;
}

/* A spreadsheet's error, such as #N/A or #REF!, is a cell and not a comment. */
static bool is_blank_or_comment(const char *line)
{
    line += strspn(line, " ");
    if (line[0] != '#')
        return line[0] == '\0' || strncmp(line, "```", 3) == 0;
    size_t word = 1 + strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return strncmp(line, "#N/A", 4) != 0 && !(word > 1 && (line[word] == '!' || line[word] == '?'));
}

#define row_error(self, format, ...)                                                                                   \
    error_set(-EINVAL, "%s:%" PRId64 ": " format, (self)->path, (self)->line, ##__VA_ARGS__)

/* A row is one line, or several where a quoted cell holds line ends. */
static int read_row(table *self)
{
    text_line line = {0};
    size_t bytes = 0;
    row_clear(&self->row);
    while (!self->row.ended) {
        int result = next_line(self, &line);
        if (result < 0 || (result == 0 && bytes == 0))
            return result;
        if (result == 0 || bytes > LINE_BYTES_MAX)
            return row_error(self, "a quote is opened and not closed");
        if (bytes == 0 && is_blank_or_comment(line.text))
            continue;
        if (bytes == 0)
            self->line = line.number;
        bytes += line.length + 1;
        row_feed(self, line.text, &self->row);
        row_feed(self, "\n", &self->row);
        if (self->row.overflowed)
            return row_error(self, "the row has more than %d cells or %d bytes", TABLE_CELLS_MAX, TABLE_ROW_BYTES_MAX);
    }
    if (line.number != self->line && self->width && self->row.count != self->width)
        return row_error(self, "a quote is opened here and not closed until line %" PRId64, line.number);
    return 1;
}

static bool repeats_header(const table *self)
{
    for (size_t i = 0; i < self->header.count; i++)
        if (strcasecmp(self->header.cells[i], i < self->row.count ? self->row.cells[i] : "") != 0)
            return false;
    return self->header_line != 0;
}

/* A row under the header such as ",(yuan),[lots]". */
static bool gives_units(const table *self)
{
    for (size_t i = 0; i < self->row.count; i++) {
        const char *cell = self->row.cells[i];
        bool bracketed = strchr("([", cell[0]) || strncmp(cell, "（", strlen("（")) == 0;
        if (!bracketed || strpbrk(cell, "0123456789"))
            return false;
    }
    return self->line == self->header_line + 1;
}

/* The exchanges put the product's name before the word, or a number after it: 豆一小计, 总计1. */
static bool is_total(const char *cell)
{
    static const char *const words[] = {"total", "total:", "totals", "grand total", "subtotal"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return strstr(cell, "小计") || strncmp(cell, "合计", strlen("合计")) == 0 ||
           strncmp(cell, "总计", strlen("总计")) == 0;
}

static bool holds_data(const table *self)
{
    for (size_t i = 0; i < self->row.count; i++) {
        const char *cell = self->row.cells[i];
        if (cell[strspn(cell, "-=_:+* ")] != '\0')
            return !is_total(cell) && !repeats_header(self) && !gives_units(self);
    }
    return false;
}

static size_t count_filled(const table_row *row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++)
        filled += row->cells[i][0] != '\0';
    return filled;
}

/* Where tabs are padding, the nth value belongs under the nth name. A row of one value is a remark. */
static int line_up(table *self)
{
    static char none[] = "";
    table_row *row = &self->row;
    size_t filled = count_filled(row), names = count_filled(&self->header), next = 0;
    bool is_padded = false;
    for (size_t i = 1; i + 1 < self->header.count; i++)
        is_padded |= !self->header.cells[i][0] && self->header.cells[i + 1][0];
    if (self->separator != '\t' || !is_padded || filled == 1)
        return 0;
    if (filled != names)
        return row_error(self, "tabs pad the columns, and the row has %zu values for %zu names: save the table as CSV",
                         filled, names);
    char *values[TABLE_CELLS_MAX];
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i][0])
            values[next++] = row->cells[i];
    row->count = self->header.count;
    for (size_t i = row->count; i-- > 0;)
        row->cells[i] = self->header.cells[i][0] && next > 0 ? values[--next] : none;
    return 0;
}

int table_next(table *self)
{
    int result;
    do
        result = read_row(self);
    while (result > 0 && !holds_data(self));
    if (result <= 0)
        return result;
    if (self->lines && self->has_any_length)
        lines_renew(self->lines);
    if (self->may_be_padded)
        TRY(line_up(self));
    for (size_t i = self->width; self->width && i < self->row.count; i++)
        if (self->row.cells[i][0])
            return row_error(self,
                             "the row has %zu cells, but there are %zu columns: put quotes round a value that "
                             "holds the separator",
                             self->row.count, self->width);
    return 1;
}

void table_allow_any_length(table *self)
{
    self->has_any_length = true;
}

void table_allow_padding(table *self)
{
    self->may_be_padded = true;
}

int table_check_whole(const table *self)
{
    for (size_t column = 0; column < self->column_count; column++)
        if (self->places[column] >= (int)self->row.count)
            return row_error(self, "the row is cut short: it ends before column '%s'", table_header(self, column));
    return 0;
}

bool table_has(const table *self, size_t column)
{
    return self->places[column] != TABLE_UNPLACED;
}

static const char *cell_of(const table *self, const table_row *row, size_t column)
{
    int place = self->places[column];
    return place >= 0 && (size_t)place < row->count ? row->cells[place] : "";
}

const char *table_header(const table *self, size_t column)
{
    const char *header = cell_of(self, &self->header, column);
    return header[0] ? header : self->columns[column].name;
}

const char *table_text(const table *self, size_t column)
{
    return cell_of(self, &self->row, column);
}

int64_t table_line(const table *self)
{
    return self->line;
}

void table_blame(const table *self, size_t column)
{
    error_write_prefix("%s:%" PRId64 ": column '%s'", self->path, self->line, table_header(self, column));
}
