/* Reads the holiday file. */
#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/text/lines.h"
#include "trade/market/calendar.h"
#include "trade/market/stamp.h"

enum { RANGE_DAYS_MAX = 31 };

typedef struct {
    holiday_list *list;
    stamp_habits habits;
} holiday_reader;

static int add_holiday(holiday_list *list, uint32_t date)
{
    uint32_t at = 0;
    while (at < list->count && list->dates[at] < date)
        at++;
    if (at < list->count && list->dates[at] == date)
        return 0;
    if (list->count == HOLIDAYS_MAX)
        return error_set(-E2BIG, "there are more than %d holidays: leave out the years that you do not need",
                         HOLIDAYS_MAX);
    memmove(list->dates + at + 1, list->dates + at, (list->count++ - at) * sizeof *list->dates);
    list->dates[at] = date;
    return 0;
}

/* Cuts a range in two, and returns its second date. A single date is its own end. */
static char *split_range(char *text)
{
    static const char *const joins[] = {"..", "~", " to ", " - ", "至"};
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        char *join = strstr(text, joins[i]);
        if (join) {
            *join = '\0';
            return join + strlen(joins[i]);
        }
    }
    return text;
}

static int add_range(holiday_reader *self, char *text)
{
    stamp first, last;
    char *end = split_range(text);
    TRY(stamp_parse_date(text_trim(text), &self->habits, &first));
    TRY(stamp_parse_date(text_trim(end), &self->habits, &last));
    if (last.date < first.date || last.date > calendar_add_days(first.date, RANGE_DAYS_MAX))
        return error_set(-EINVAL, "a range must run forwards, for at most %d days", RANGE_DAYS_MAX);
    for (uint32_t date = first.date; date <= last.date; date = calendar_add_days(date, 1))
        TRY(add_holiday(self->list, date));
    return 0;
}

static bool starts_like_a_date(const char *cell)
{
    size_t digits = 0;
    for (const char *at = cell; *at; at++)
        digits += isdigit((unsigned char)*at) != 0;
    return digits > 4 || (isdigit((unsigned char)cell[0]) && strpbrk(cell, "-/."));
}

/* A line may be a spreadsheet's row, with the holiday's name in another cell. Titles may stand above the dates. */
static int read_line(void *context, text_line *line)
{
    holiday_reader *self = context;
    text_narrow(line->text);
    line->text[strcspn(line->text, "#")] = '\0';
    const char *other = NULL;
    int dates = 0;
    for (char *rest = line->text, *cell; (cell = strsep(&rest, ",;\t|\""));) {
        cell = text_trim(cell);
        if (!starts_like_a_date(cell)) {
            other = *cell ? cell : other;
            continue;
        }
        if (dates++ > 0)
            return error_set(-EINVAL, "two dates could be two holidays or a range: write one a line, or FIRST..LAST");
        int result = add_range(self, cell);
        if (result < 0 && (self->list->count > 0 || isdigit((unsigned char)cell[0])))
            return result;
    }
    if (other && dates == 0 && self->list->count > 0)
        return error_set(-EINVAL, "'%.40s' is not a date, such as 2025-10-01. Put # before a comment", other);
    return 0;
}

int holidays_load(const char *path, holiday_list *out)
{
    holiday_list list = {0};
    TRY(lines_each(path, read_line, &(holiday_reader){.list = &list}));
    if (list.count == 0)
        return error_set(-EINVAL, "%s holds no date: write one on each line, such as 2025-10-01", path);
    *out = list;
    return 0;
}
