/* What the three parts of the table reader share: rows (table.c), the header (table_header.c), cells (table_cell.c). */
#pragma once

#include <csv.h>

#include "base/text/lines.h"
#include "base/text/table.h"

enum { TABLE_ROW_BYTES_MAX = 4 * LINE_BYTES_MAX, TABLE_UNPLACED = -1 };

typedef struct {
    char *cells[TABLE_CELLS_MAX];
    size_t count, used;
    bool ended, overflowed;
    char bytes[TABLE_ROW_BYTES_MAX];
} table_row;

struct table {
    char *path;
    line_reader *lines;
    const table_column *columns;
    size_t column_count;
    bool takes_mapping;
    int *places; /* for each of our columns, its cell or TABLE_UNPLACED */

    /* The first lines are held, so that the header can be the one that fits best and not the first that might. */
    char *first_lines[TABLE_TITLE_ROWS_MAX + 1];
    size_t first_count, first_next;

    struct csv_parser parser;
    char separator, decimal_mark; /* the mark is 0 until a number has shown it */
    int64_t line, header_line;    /* where the row starts; header_line is 0 if there is no header */
    size_t width;                 /* the cells that a row may have, or 0 for any number */
    table_row header, row;
};

/* Splits one line on its own. A quote that it leaves open ends with it. */
void table_split(table *self, const char *line, char separator, table_row *row);

/* Chooses the separator and the header among the first lines, places the columns, and sets first_next. */
int table_find_header(table *self, const char *mapping);
