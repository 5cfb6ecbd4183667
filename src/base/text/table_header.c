/* Finds a table's separator and header, and decides which cell holds each of our columns. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text/table_state.h"

enum { NO_MATCH = 1 << 20, LIST_MAX = 400 };

const char table_no_mapping[] = "";

static const char separators[] = ",\t;|";

/* One item of --columns: our column is at `place`, or under `header`. */
typedef struct {
    size_t column;
    int place;
    const char *header;
} mapped_column;

typedef struct {
    char *text; /* the copy that the items point into */
    mapped_column *items;
    size_t count;
    size_t listed; /* how many cells it names, if it lists them all in order */
} column_mapping;

/* Whether the words in a bracket tell one column from another, as those of 手续费率(平今) do. */
static bool qualifies(const char *bracket)
{
    static const char *const words[] = {"按", "昨", "今", "前",  "上日", "多",    "空",   "买",
                                        "卖", "开", "平", "pre", "yest", "today", "long", "short"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strncasecmp(bracket + 1, words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

char *table_key(char key[TABLE_KEY_MAX], const char *name, size_t length)
{
    snprintf(key, TABLE_KEY_MAX, "%.*s", (int)length, name);
    text_narrow(key);
    char *out = key;
    for (const char *at = key; *at && !(out > key && strchr("([", *at) && !qualifies(at)); at++)
        if (!strchr(" \t_-#*:<>[]()", *at))
            *out++ = (char)tolower((unsigned char)*at);
    *out = '\0';
    return key;
}

const char *table_cell_key(char key[TABLE_KEY_MAX], const char *cell)
{
    char *dot = strrchr(table_key(key, cell, strlen(cell)), '.');
    if (!dot || !dot[1])
        return key;
    if (strncmp(key, "pre.", 4) != 0 && strncmp(key, "prev.", 5) != 0) /* "Prev. Settle" is not "Settle". */
        return dot + 1;
    memmove(dot, dot + 1, strlen(dot));
    return key;
}

/* 0 if the key is our own name, 1 for the first alias and so on, or NO_MATCH. */
static int name_rank(const table_column *column, const char *key)
{
    char name[TABLE_KEY_MAX];
    if (strcmp(key, table_key(name, column->name, strlen(column->name))) == 0)
        return 0;
    int rank = 1;
    for (const char *alias = column->aliases; alias && *alias; rank++) {
        size_t length = strcspn(alias, "|");
        if (strcmp(key, table_key(name, alias, length)) == 0)
            return rank;
        alias += length + (alias[length] == '|');
    }
    return NO_MATCH;
}

int table_column_named(const table *self, const char *name)
{
    char buffer[TABLE_KEY_MAX];
    const char *key = table_cell_key(buffer, name);
    if (!*key || isdigit((unsigned char)*key))
        return -1;
    for (size_t column = 0; column < self->column_count; column++)
        if (name_rank(&self->columns[column], key) != NO_MATCH)
            return (int)column;
    return -1;
}

static void list_add(char list[LIST_MAX], const char *between, const char *name)
{
    size_t used = strlen(list);
    snprintf(list + used, LIST_MAX - used, "%s%s", used ? between : "", name);
}

static char *our_names(const table *self, char list[LIST_MAX], bool only_required)
{
    list[0] = '\0';
    for (size_t column = 0; column < self->column_count; column++)
        if (!only_required || self->columns[column].required)
            list_add(list, ",", self->columns[column].name);
    return list;
}

static int mapping_add(const table *self, column_mapping *mapping, char *item, bool listed)
{
    char *equals = strchr(item, '='), names[LIST_MAX];
    if (!listed && !equals)
        return error_set(-EINVAL, "'%s' should be NAME=HEADER or NAME=POSITION, like the other items", item);
    mapped_column mapped = {.place = listed ? (int)mapping->listed++ : TABLE_UNPLACED};
    if (equals) {
        *equals = '\0';
        int64_t position = 0;
        mapped.header = text_trim(equals + 1);
        if (integer_parse(mapped.header, 1, TABLE_CELLS_MAX, &position) == 0)
            mapped = (mapped_column){.place = (int)position - 1};
    }
    item = text_trim(item);
    if (listed && (!*item || strcmp(item, "-") == 0))
        return 0;
    int column = table_column_named(self, item);
    if (column < 0)
        return error_set(-EINVAL, "'%s' is not one of %s", item, our_names(self, names, false));
    mapped.column = (size_t)column;
    for (size_t i = 0; i < mapping->count; i++)
        if (mapping->items[i].column == mapped.column)
            return error_set(-EINVAL, "'%s' is given twice", item);
    mapping->items[mapping->count++] = mapped;
    return 0;
}

static int mapping_parse(const table *self, const char *text, column_mapping *mapping)
{
    if (!text)
        return 0;
    mapping->text = strdup(text);
    mapping->items = calloc(self->column_count + 1, sizeof *mapping->items);
    if (!mapping->text || !mapping->items)
        return error_set(-ENOMEM, "no memory to read %s", self->path);
    text_narrow(mapping->text);
    bool listed = !strchr(mapping->text, '=');
    for (char *rest = mapping->text, *item; (item = strsep(&rest, ","));)
        if (mapping_add(self, mapping, item, listed) < 0)
            return error_wrap(-EINVAL, "%s", self->option);
    return 0;
}

static bool is_mapped_header(const mapped_column *mapped, const char *cell)
{
    char wanted[TABLE_KEY_MAX], found[TABLE_KEY_MAX];
    return mapped->header &&
           strcmp(table_key(wanted, mapped->header, strlen(mapped->header)), table_key(found, cell, strlen(cell))) == 0;
}

static size_t count_known_names(const table *self, const column_mapping *mapping, const table_row *row)
{
    size_t known = 0;
    for (size_t i = 0; i < row->count; i++) {
        bool found = table_column_named(self, row->cells[i]) >= 0;
        for (size_t k = 0; k < mapping->count; k++)
            found |= is_mapped_header(&mapping->items[k], row->cells[i]);
        known += found;
    }
    return known;
}

/* The header is the first of the lines that have the most known names. Returns how many it has. */
static size_t choose_header(table *self, const column_mapping *mapping)
{
    size_t most_known = 0, most_cells = 0;
    self->separator = ',';
    for (size_t line = 0; line < self->first_count; line++) {
        for (const char *separator = separators; *separator; separator++) {
            if (*separator != ',' && !strchr(self->first_lines[line], *separator))
                continue;
            table_split(self, self->first_lines[line], *separator, &self->row);
            size_t known = count_known_names(self, mapping, &self->row);
            if (known > most_known || (most_known == 0 && self->row.count > most_cells)) {
                self->separator = *separator;
                self->header_line = (int64_t)line + 1;
                most_known = known;
                most_cells = self->row.count;
            }
        }
    }
    return most_known;
}

bool table_is_taken(const table *self, size_t place)
{
    for (size_t column = 0; column < self->column_count; column++)
        if (self->places[column] == (int)place)
            return true;
    return false;
}

static int repeated_column(const table *self, size_t column, int first, size_t second)
{
    if (!self->takes_mapping)
        return error_set(-EINVAL, "%s:%" PRId64 ": the column '%s' appears twice, as column %d and as column %zu",
                         self->path, self->header_line, self->header.cells[first], first + 1, second + 1);
    return error_set(-EINVAL,
                     "%s:%" PRId64
                     ": the column '%s' appears twice, as column %d and as column %zu ('%s'), so the header "
                     "cannot be trusted. Correct it, choose one with %s %s=%d, or name them all in order with "
                     "%s NAME,NAME,...",
                     self->path, self->header_line, self->header.cells[first], first + 1, second + 1,
                     self->header.cells[second], self->option, self->columns[column].name, first + 1, self->option);
}

/* Takes the free cell whose name suits the column best: `mapped`'s header, if there is one. */
static int place_by_name(table *self, size_t column, const mapped_column *mapped)
{
    int best = NO_MATCH, place = TABLE_UNPLACED;
    size_t again = 0;
    for (size_t i = 0; i < self->header.count; i++) {
        char key[TABLE_KEY_MAX];
        const char *cell = self->header.cells[i];
        int rank = !mapped ? name_rank(&self->columns[column], table_cell_key(key, cell))
                           : (is_mapped_header(mapped, cell) ? 0 : NO_MATCH);
        if (rank == NO_MATCH || rank > best || (!mapped && table_is_taken(self, i)))
            continue;
        again = rank == best ? i : 0;
        place = rank == best ? place : (int)i;
        best = rank;
    }
    if (again)
        return repeated_column(self, column, place, again);
    self->places[column] = place;
    return 0;
}

static int place_columns(table *self, const column_mapping *mapping, size_t cells)
{
    for (size_t i = 0; i < mapping->count; i++) {
        const mapped_column *mapped = &mapping->items[i];
        self->places[mapped->column] = mapped->place;
        if (mapped->place >= (int)cells)
            return error_set(-EINVAL, "%s: %s puts '%s' in column %d, but the file has %zu", self->path, self->option,
                             self->columns[mapped->column].name, mapped->place + 1, cells);
        if (mapped->header)
            TRY(place_by_name(self, mapped->column, mapped));
        if (!table_has(self, mapped->column))
            return error_set(-EINVAL, "%s: %s names '%s', which is not in the header", self->path, self->option,
                             mapped->header);
    }
    for (size_t column = 0; column < self->column_count; column++)
        if (!mapping->listed && !table_has(self, column))
            TRY(place_by_name(self, column, NULL));
    for (size_t column = 0; column < self->column_count; column++)
        if (self->columns[column].required && !table_has(self, column))
            return table_missing(self, column);
    return 0;
}

static void note_units_and_choices(table *self, const column_mapping *mapping)
{
    for (size_t column = 0; column < self->column_count; column++)
        self->powers[column] = table_unit_power(table_header(self, column));
    for (size_t i = 0; i < self->header.count; i++) {
        int column = table_column_named(self, self->header.cells[i]);
        self->passed_over[i] = mapping->listed > 0;
        for (size_t k = 0; k < mapping->count; k++)
            self->passed_over[i] |= (int)mapping->items[k].column == column;
    }
}

static bool has_a_number(const table_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (isdigit((unsigned char)row->cells[i][0]))
            return true;
    return false;
}

static int find(table *self, const column_mapping *mapping)
{
    size_t known = choose_header(self, mapping);
    if (self->header_line == 0)
        return error_set(-EINVAL, "%s is empty", self->path);
    table_split(self, self->first_lines[self->header_line - 1], self->separator, &self->header);
    if (self->header.overflowed)
        return error_set(-EINVAL, "%s:%" PRId64 ": there are more than %d columns", self->path, self->header_line,
                         TABLE_CELLS_MAX);
    size_t cells = self->width = self->header.count;
    /* One known word among numbers is a value, such as a role called "market". */
    if (known < 2 && has_a_number(&self->header))
        self->header_line = (int64_t)(self->header.count = 0);
    self->first_next = (size_t)self->header_line;
    self->line = self->header_line;
    TRY(place_columns(self, mapping, cells));
    note_units_and_choices(self, mapping);
    return 0;
}

int table_find_header(table *self, const char *mapping_text)
{
    for (size_t column = 0; column < self->column_count; column++)
        self->places[column] = TABLE_UNPLACED;
    column_mapping mapping = {0};
    self->takes_mapping = mapping_text != table_no_mapping;
    int result = mapping_parse(self, self->takes_mapping ? mapping_text : NULL, &mapping);
    if (result == 0)
        result = find(self, &mapping);
    free(mapping.items);
    free(mapping.text);
    return result;
}

bool table_assume_order(table *self, size_t count)
{
    if (self->header_line != 0 || self->width != count)
        return false;
    for (size_t column = 0; column < count; column++)
        self->places[column] = (int)column;
    return true;
}

const char *table_title(const table *self, size_t index)
{
    return (int64_t)index + 1 < self->header_line ? self->first_lines[index] : NULL;
}

int table_missing(const table *self, size_t column)
{
    char ours[LIST_MAX], theirs[LIST_MAX] = "";
    const char *name = self->columns[column].name;
    if (!self->takes_mapping)
        return error_set(-EINVAL, "%s has no column '%s': it needs a header row with %s", self->path, name,
                         our_names(self, ours, true));
    if (self->header_line == 0)
        return error_set(-EINVAL,
                         "%s has no header row, so '%s' cannot be placed. Name the columns in their order, with '-' "
                         "for one to skip, as in %s -,%s. The names are %s",
                         self->path, name, self->option, our_names(self, theirs, true), our_names(self, ours, false));
    for (size_t i = 0; i < self->header.count; i++)
        if (!table_is_taken(self, i) && self->header.cells[i][0])
            list_add(theirs, ", ", self->header.cells[i]);
    return error_set(-EINVAL,
                     "%s:%" PRId64 ": the header has no column for '%s'. Add one, or say which it is with %s "
                     "%s=HEADER or %s %s=POSITION%s%s",
                     self->path, self->header_line, name, self->option, name, self->option, name,
                     theirs[0] ? ". Not placed: " : "", theirs);
}
