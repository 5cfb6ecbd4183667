/*
 * The one reader of tables (CSV and its kin), streamed over lines.h. It finds the separator and the header, skips
 * titles, empty rows, # comments, totals and repeated headers, and places columns by name, in any order. Unknown
 * columns are ignored.
 *
 *     enum { ID, CASH };
 *     static const table_column columns[] = {[ID] = {"id", "account|账号", true}, [CASH] = {"cash", NULL, false}};
 *     TRY(table_open(path, columns, COUNT_OF(columns), NULL, &rows));
 *     while ((result = table_next(rows)) > 0) ... table_text(rows, ID) ... table_decimal(rows, CASH, 2, &fen) ...
 */
#pragma once

#include "base/error.h"

enum { TABLE_CELLS_MAX = 1024, TABLE_TITLE_ROWS_MAX = 50 };

/* Names match whatever their letter case, spaces, '_' and '-', a unit in brackets, or a prefix that ends in '.'. */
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
/* The `mapping` of a file for which the user has no --columns, so that no sentence offers it. */
extern const char table_no_mapping[];
/* Returns 1 with a row, and 0 at the end. */
int table_next(table *self);
/* NULL is ignored. */
void table_close(table *self);

/* Refuses an unknown column that is a slip away from one that the file lacks: for columns too important to ignore. */
int table_check_spelling(const table *self);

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
