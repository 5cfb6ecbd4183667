/*
 * The one reader of tables (CSV and its kin), streamed over lines.h. It finds the separator and the header, skips
 * titles, empty rows, # comments, totals and repeated headers, and places columns by name, in any order. Unknown
 * columns are ignored, unless table_check_unread is called.
 *
 *     enum { ID, CASH };
 *     static const table_column columns[] = {[ID] = {"id", "account|账号", true}, [CASH] = {"cash", NULL, false}};
 *     TRY(table_open(path, columns, COUNT_OF(columns), NULL, &rows));
 *     while ((result = table_next(rows)) > 0) ... table_text(rows, ID) ... table_decimal(rows, CASH, 2, &fen) ...
 */
#pragma once

#include "base/error.h"

enum { TABLE_CELLS_MAX = 1024, TABLE_TITLE_ROWS_MAX = 50, TABLE_NOTE_MAX = 1024 };

/*
 * Names match whatever their letter case, spaces, '_' and '-', a unit in brackets, or a prefix that ends in '.'.
 * Brackets that say which of two things is meant, as in 结算价(昨), are part of the name.
 */
typedef struct {
    const char *name;    /* ours: in messages and in --columns */
    const char *aliases; /* other names, with '|' between them, or NULL. If a file has several, the first wins. */
    bool required;       /* the header must have it */
} table_column;

typedef struct table table;

/*
 * `columns` must outlive the table. `mapping` is the user's --columns, or NULL. It is either "name=HEADER,name=3"
 * (a header's text or a position from 1), or every column's name in order, with '-' for those to skip. A file that is
 * mapped by position alone needs no header. Every sentence names the file and, where there is one, the line.
 */
int table_open(const char *path, const table_column *columns, size_t count, const char *mapping, table **out);
/* As table_open, where the user gives the mapping under another name than --columns. */
int table_open_as(const char *path, const table_column *columns, size_t count, const char *option, const char *mapping,
                  table **out);
/*
 * A table whose lines the caller reads, because each is wanted as soon as it has come. `name` stands for the path. The
 * columns are placed by `first_line` alone. After each table_push_line, table_next gives its row, or 0 if it has none.
 */
int table_open_stream(const char *name, const char *first_line, const table_column *columns, size_t count,
                      const char *mapping, table **out);
void table_push_line(table *self, const char *text, int64_t number);
/* The `mapping` of a file for which the user has no --columns, so that no sentence offers it. */
extern const char table_no_mapping[];
/* Returns 1 with a row, and 0 at the end. */
int table_next(table *self);
/* NULL is ignored. */
void table_close(table *self);

/* Both are lists with '|' between the items. */
typedef struct {
    const char *harmless; /* names that exports have, and that are known to change nothing */
    const char *weighty;  /* parts of a name which show that it is about money or a limit */
} table_unread_rules;

/*
 * For a table about money or limits. Refuses a column that is not read if its name is weighty, is a slip away from one
 * that the file lacks, or is a second name for a weighty one. `note` names the others, for the user, or is "".
 */
int table_check_unread(const table *self, const table_unread_rules *rules, char note[TABLE_NOTE_MAX]);

/* For a table that may have any length: the limits of lines.h then hold between two rows, and not for the file. */
void table_allow_any_length(table *self);
/* For a table that may be lined up for the eye, with one tab or several between two cells. */
void table_allow_padding(table *self);
/* If there is no header and a row has `count` cells, takes them for our first `count` columns, and returns true. */
bool table_assume_order(table *self, size_t count);
/* The `index`th line above the header, or NULL. */
const char *table_title(const table *self, size_t index);

/* `column` is an index into `columns`. */
bool table_has(const table *self, size_t column);
/* The column's header as the file spells it, or our name if there is none. */
const char *table_header(const table *self, size_t column);
/* The row's cell, trimmed, until the next row. It is "" if the file or the row lacks the column. */
const char *table_text(const table *self, size_t column);
/* Whether the cell is empty, or a word that stands for no value, such as N/A. */
bool table_is_absent(const table *self, size_t column);
/* An error if the row ends before a column that we use: for files that programs write, where that means damage. */
int table_check_whole(const table *self);
int64_t table_line(const table *self);

/*
 * These return 1 with a value, or 0 and leave `out` alone if it is absent (empty, N/A, NaN, null, "-", DBL_MAX).
 * They take numbers as spreadsheets write them: "1,234.5", "3.55E+09", "9%", and "12,5" where ',' is no separator.
 */
/* A unit in the header's brackets counts: %, ‰, 万分之, 万元 and the like. */
/* A count of 10^-decimals, rounded, so that 12910.000000000002 is 12910. */
int table_decimal(table *self, size_t column, int decimals, int64_t *out);
int table_integer(table *self, size_t column, int64_t min, int64_t max, int64_t *out);
/* 1, true, yes, y or 是; 0, false, no, n or 否. */
int table_flag(table *self, size_t column, bool *out);

/* Puts "path:line: column 'HEADER': " before the current sentence. */
void table_blame(const table *self, size_t column);
/* Sets a sentence about one cell of this row, and gives -EINVAL. */
#define table_error(self, column, ...) (error_write(__VA_ARGS__), table_blame((self), (column)), -EINVAL)
/* Says that the file lacks the column, and shows --columns: for needs that `required` cannot state. Gives -EINVAL. */
int table_missing(const table *self, size_t column);
