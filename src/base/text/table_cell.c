/* Reads a table's cells as numbers and flags, in the spellings that exports and spreadsheets use. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text/table_state.h"

enum { NUMBER_MAX = 400 }; /* DBL_MAX printed with %f has 316 characters. */

static const char digits[] = "0123456789";

static bool is_one_of(const char *text, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (strlen(text) == length && strncasecmp(text, words, length) == 0)
            return true;
    }
    return false;
}

bool table_is_absent(const table *self, size_t column)
{
    const char *text = table_text(self, column);
    return !*text ||
           (!isdigit((unsigned char)*text) &&
            is_one_of(text, "n/a|#n/a|na|nan|-nan|nat|null|none|\\n|-|--|—|inf|-inf|+inf|infinity|-infinity"));
}

/* The decimal mark that this number must be using, '?' if "1,234" could be read either way, or 0 if it has none. */
static char decimal_mark_of(const char *text)
{
    text += *text == '-' || *text == '+';
    size_t length = strspn(text, "0123456789.,"), before = strspn(text, digits), last = length;
    while (last > 0 && isdigit((unsigned char)text[last - 1]))
        last--;
    if (last == 0 || (text[length] && tolower((unsigned char)text[length]) != 'e'))
        return 0;
    char mark = text[last - 1];
    bool grouped = length - last == 3 && !text[length];
    if (before != last - 1 && text[before] == mark)
        return (char)(!grouped ? 0 : mark == ',' ? '.' : ',');
    bool either = before == last - 1 && grouped && before >= 1 && before <= 3 && text[0] != '0';
    return (char)(either ? '?' : mark);
}

/* For a number that could be read either way, the rest of the file decides. */
static char guess_decimal_mark(table *self, const char *text)
{
    for (size_t column = 0; column < self->column_count && !self->decimal_mark; column++) {
        char mark = decimal_mark_of(table_text(self, column));
        self->decimal_mark = (char)(mark == '?' ? 0 : mark);
    }
    if (self->decimal_mark)
        return self->decimal_mark;
    if (self->separator == ';' && !self->point_assumed_line)
        self->point_assumed_line = self->line;
    return self->separator == ';' && strchr(text, ',') ? 0 : '.';
}

/* Rewrites the number with '.' for its mark and no grouping. False if the groups are not of three digits. */
static bool ungroup(char *text, char mark)
{
    char *out = text;
    bool fraction = false;
    for (const char *at = text; *at; at++) {
        if (*at == mark) {
            *out++ = '.';
            fraction = true;
        } else if (!strchr(",. '", *at)) {
            *out++ = *at;
        } else if (fraction || out == text || strspn(at + 1, digits) != 3) {
            return false;
        }
    }
    *out = '\0';
    return true;
}

static const struct {
    const char *name;
    int power;
} units[] = {{"%", -2}, {"百分之", -2}, {"百分比", -2}, {"‰", -3},  {"千分之", -3},
             {"‱", -4}, {"万分之", -4}, {"%%", -4},     {"bp", -4}, {"bps", -4},
             {"万", 4}, {"万元", 4},    {"千元", 3},    {"亿", 8},  {"亿元", 8}};

int table_unit_power(const char *header)
{
    char copy[TABLE_KEY_MAX];
    snprintf(copy, sizeof copy, "%s", header);
    text_narrow(copy);
    char *rest = copy;
    strsep(&rest, "([");
    for (char *word; (word = strsep(&rest, "()[], :"));)
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (strcasecmp(word, units[i].name) == 0)
                return units[i].power;
    return 0;
}

/* Takes off a currency sign or a unit, and returns the unit's power of ten, or else `usual`. */
static int strip_signs(char **text, int usual)
{
    static const char *const currencies[] = {"¥", "￥", "CNY", "RMB", "元"};
    for (size_t i = 0; i < COUNT_OF(currencies); i++) {
        size_t size = strlen(currencies[i]), length = strlen(*text);
        if (strncmp(*text, currencies[i], size) == 0)
            *text += size;
        else if (length > size && strcmp(*text + length - size, currencies[i]) == 0)
            (*text)[length - size] = '\0';
    }
    char *unit = *text + strspn(*text, "0123456789+-.,' ");
    for (size_t i = 0; i < COUNT_OF(units) && *unit; i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            *unit = '\0';
            usual = units[i].power;
        }
    }
    *text = text_trim(*text);
    return usual;
}

/* Returns 1 if exact, 2 if rounded, and 0 if absent. */
static int read_number(table *self, size_t column, int decimals, int64_t *out)
{
    const char *cell = table_text(self, column);
    if (table_is_absent(self, column))
        return 0;
    size_t length = strlen(cell);
    bool may_be_plain = self->decimal_mark != ',' && self->separator != ';';
    int result = may_be_plain ? decimal_parse(cell, length, decimals + self->powers[column], out) : -EINVAL;
    if (result >= 0)
        return 1 + result;
    if (length >= NUMBER_MAX)
        return table_error(self, column, "'%.40s...' is not a number", cell);

    if (strstr(cell, "1.#")) /* 1.#INF and 1.#QNAN, from Windows' C library */
        return 0;
    char copy[NUMBER_MAX], *text = memcpy(copy, cell, length + 1);
    text_narrow(text);
    decimals += strip_signs(&text, self->powers[column]);
    char mark = decimal_mark_of(text);
    if (mark == '?' && !(mark = guess_decimal_mark(self, text)))
        return table_error(self, column, "in '%s' the comma could mark decimals or thousands: write it without one",
                           cell);
    if (!mark)
        mark = strchr(text, ',') && strchr(text, ' ') ? ',' : '.';
    else if (!self->decimal_mark && decimal_mark_of(text) == mark)
        self->decimal_mark = mark;
    if (self->decimal_mark == ',' && self->point_assumed_line)
        return table_error(self, column,
                           "decimals follow a comma here, so the point on line %" PRId64
                           " marked thousands: write that "
                           "number without it",
                           self->point_assumed_line);
    result = ungroup(text, mark) ? decimal_parse(text, strlen(text), decimals, out) : -EINVAL;
    if (result == -ERANGE && fabs(strtod(text, NULL)) >= 1e38) /* DBL_MAX or FLT_MAX, to any number of digits */
        return 0;
    if (result < 0)
        return table_error(self, column, "'%.60s' is %s", cell, result == -ERANGE ? "too large" : "not a number");
    return 1 + result;
}

int table_decimal(table *self, size_t column, int decimals, int64_t *out)
{
    int result = read_number(self, column, decimals, out);
    return MIN(result, 1);
}

int table_integer(table *self, size_t column, int64_t min, int64_t max, int64_t *out)
{
    int64_t value = 0;
    int result = read_number(self, column, 0, &value);
    if (result <= 0)
        return result;
    if (result != 1 || value < min || value > max)
        return table_error(self, column, "'%.60s' is not a whole number from %" PRId64 " to %" PRId64,
                           table_text(self, column), min, max);
    *out = value;
    return 1;
}

int table_flag(table *self, size_t column, bool *out)
{
    const char *text = table_text(self, column);
    if (table_is_absent(self, column))
        return 0;
    bool yes = is_one_of(text, "1|1.0|1,0|true|yes|y|on|是");
    if (!yes && !is_one_of(text, "0|0.0|0,0|false|no|n|off|否"))
        return table_error(self, column, "'%.60s' is neither yes nor no: write 1 or 0", text);
    *out = yes;
    return 1;
}
