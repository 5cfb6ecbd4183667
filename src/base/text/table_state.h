/* What the parts of the table reader share: rows (table.c), and table_header.c, table_unread.c and table_cell.c. */
#pragma once

#include <csv.h>

#include "base/text/lines.h"
#include "base/text/table.h"

enum { TABLE_ROW_BYTES_MAX = 4 * LINE_BYTES_MAX, TABLE_UNPLACED = -1, TABLE_KEY_MAX = 96 };

typedef struct {
    char *cells[TABLE_CELLS_MAX];
    size_t count, used;
    bool ended, overflowed;
    char bytes[TABLE_ROW_BYTES_MAX];
} table_row;

struct table {
    char *path;
    line_reader *lines; /* NULL in a stream */
    const char *pushed; /* a stream's next line, or NULL */
    int64_t pushed_number;
    const char *option; /* by which the user gives a mapping */
    const table_column *columns;
    size_t column_count;
    bool takes_mapping, has_any_length, may_be_padded;
    int *places;                       /* for each of our columns, its cell or TABLE_UNPLACED */
    int *powers;                       /* for each of our columns, the power of ten that its header's unit stands for */
    bool passed_over[TABLE_CELLS_MAX]; /* the user's --columns has shown that this cell is not wanted */

    /* The first lines are held, so that the header can be the one that fits best and not the first that might. */
    char *first_lines[TABLE_TITLE_ROWS_MAX + 1];
    size_t first_count, first_next;

    struct csv_parser parser;
    char separator, decimal_mark; /* the mark is 0 until a number has shown it */
    int64_t line, header_line;    /* where the row starts; header_line is 0 if there is no header */
    int64_t point_assumed_line;   /* the first where "1.234" between semicolons was read with decimals, or 0 */
    size_t width;                 /* the cells that a row may have, or 0 for any number */
    table_row header, row;
};

/* Splits one line on its own. A quote that it leaves open ends with it. */
void table_split(table *self, const char *line, char separator, table_row *row);

/* Chooses the separator and the header among the first lines, places the columns, and sets first_next. */
int table_find_header(table *self, const char *mapping);

/* A name without what people vary: letter case, spaces, punctuation and a unit in brackets. Returns `key`. */
char *table_key(char key[TABLE_KEY_MAX], const char *name, size_t length);
/* The key of a header's cell, which may have a prefix. It lies within `key`. */
const char *table_cell_key(char key[TABLE_KEY_MAX], const char *cell);
/* Which of our columns has this name, or -1. */
int table_column_named(const table *self, const char *name);
bool table_is_taken(const table *self, size_t place);
/* The power of ten that the unit in a header's brackets stands for, or 0. */
int table_unit_power(const char *header);
