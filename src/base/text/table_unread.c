/* Looks at the columns that nobody reads, so that a fee or a limit is never dropped in silence. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "base/text/table_state.h"

static bool list_matches(const char *list, const char *key, bool is_whole)
{
    for (size_t length; list && *list; list += length + (list[length] == '|')) {
        char item[TABLE_KEY_MAX];
        length = strcspn(list, "|");
        table_key(item, list, length);
        if (is_whole ? strcmp(key, item) == 0 : strstr(key, item) != NULL)
            return true;
    }
    return false;
}

static bool is_remark(const char *key)
{
    static const char *const starts[] = {"note", "comment", "remark", "memo", "unnamed", "备注", "说明", "序号"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(key, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

#define header_error(self, format, ...)                                                                                \
    error_set(-EINVAL, "%s:%" PRId64 ": " format, (self)->path, (self)->header_line, __VA_ARGS__)

static int check_spelling(const table *self, const char *cell, const char *key)
{
    enum { LETTERS_PER_SLIP = 5 };
    for (size_t column = 0; column < self->column_count; column++) {
        char ours[TABLE_KEY_MAX];
        const char *name = self->columns[column].name;
        nearest guess = {.typed = key};
        nearest_offer(&guess, table_key(ours, name, strlen(name)));
        if (!table_has(self, column) && guess.distance <= strlen(ours) / LETTERS_PER_SLIP)
            return header_error(self, "'%s' is no column that is read: write '%s', or a name less like it", cell, name);
    }
    return 0;
}

static int refuse_weighty(const table *self, const char *cell)
{
    int twin = table_column_named(self, cell);
    if (twin >= 0)
        return header_error(self, "'%s' and '%s' both give %s: delete one, or put note_ before its name",
                            table_header(self, (size_t)twin), cell, self->columns[twin].name);
    char names[TABLE_NOTE_MAX / 2] = "";
    for (size_t column = 0, used = 0; column < self->column_count; column++, used = strlen(names))
        if (!table_has(self, column))
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", self->columns[column].name);
    return header_error(self,
                        "the column '%.60s' seems to be about money or a limit, and is not understood. If it does not "
                        "matter, put note_ before its name. Otherwise give it one of these: %s",
                        cell, names);
}

int table_check_unread(const table *self, const table_unread_rules *rules, char note[TABLE_NOTE_MAX])
{
    note[0] = '\0';
    for (size_t i = 0, used = 0; i < self->header.count; i++, used = strlen(note)) {
        char buffer[TABLE_KEY_MAX];
        const char *cell = self->header.cells[i], *key = table_cell_key(buffer, cell);
        if (!*key || table_is_taken(self, i) || self->passed_over[i] || is_remark(key) ||
            list_matches(rules->harmless, key, true))
            continue;
        TRY(check_spelling(self, cell, key));
        if (list_matches(rules->weighty, key, false))
            return refuse_weighty(self, cell);
        if (used == 0)
            snprintf(note, TABLE_NOTE_MAX, "%s:%" PRId64 ": these columns are not read: %s", self->path,
                     self->header_line, cell);
        else
            snprintf(note + used, TABLE_NOTE_MAX - used, ", %s", cell);
    }
    return 0;
}
