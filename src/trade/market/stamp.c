#include "trade/market/stamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/lines.h"
#include "trade/market/calendar.h"

enum { GROUPED_MAX = 40, SPREADSHEET_1970 = 25569, SPREADSHEET_1990 = 32874, SPREADSHEET_2100 = 73051 };

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

/* Takes up to `max_digits` digits. -1 if there are none. */
static int64_t take_number(const char **at, size_t max_digits)
{
    int64_t value = -1;
    for (; max_digits > 0 && isdigit((unsigned char)**at); max_digits--)
        value = MAX(value, 0) * 10 + *(*at)++ - '0';
    return value;
}

static bool take_word(const char **at, const char *word)
{
    bool found = strncasecmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

/* The digits after a decimal mark, in billionths. */
static int64_t take_fraction(const char **at)
{
    if ((**at != '.' && **at != ',' && **at != ':') || !isdigit((unsigned char)(*at)[1]))
        return 0;
    int64_t value = 0, scale = NS_PER_S;
    for ((*at)++; isdigit((unsigned char)**at); (*at)++)
        value += (**at - '0') * (scale /= 10);
    return value;
}

static int64_t time_of_day(int64_t hour, int64_t minute, int64_t second, int64_t fraction_ns)
{
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59)
        return NO_TIME;
    return hour * NS_PER_HOUR + minute * NS_PER_MINUTE + second * NS_PER_S + fraction_ns;
}

static int64_t packed_time(int64_t hmmss, int64_t fraction_ns)
{
    return time_of_day(hmmss / 10000, hmmss / 100 % 100, hmmss % 100, fraction_ns);
}

static void set_moment(stamp *out, int64_t moment_ns)
{
    out->date = calendar_date(moment_ns);
    out->time_ns = moment_ns - calendar_moment(out->date, 0);
}

typedef struct {
    int64_t value;
    size_t digits; /* 0 for a month's name */
} date_part;

static date_part take_date_part(const char **at)
{
    static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    for (size_t i = 0; isalpha((unsigned char)**at) && i < COUNT_OF(months); i++) {
        if (take_word(at, months[i])) {
            while (isalpha((unsigned char)**at))
                (*at)++;
            return (date_part){(int64_t)i + 1, 0};
        }
    }
    size_t digits = digits_at(*at);
    return (date_part){take_number(at, 4), digits};
}

static void skip_date_separator(const char **at)
{
    if (!take_word(at, "年") && !take_word(at, "月"))
        *at += strspn(*at, "-/., ");
}

/* Returns 1 with a date, 0 if the text does not start with one, or an error if it could be either of two. */
static int take_date(const char **at, stamp_habits *habits, uint32_t *out)
{
    const char *text = *at;
    if (digits_at(text) >= 8) {
        *out = (uint32_t)take_number(at, 8);
        return calendar_is_date(*out);
    }
    date_part first = take_date_part(at);
    bool dotted = **at == '.';
    skip_date_separator(at);
    date_part second = take_date_part(at);
    skip_date_separator(at);
    date_part third = take_date_part(at);
    take_word(at, "日");
    if (first.value < 0 || second.value < 0 || third.value < 0)
        return 0;

    int64_t year = first.value, month = second.value, day = third.value;
    if (first.digits != 4) {
        bool named = first.digits == 0 || second.digits == 0;
        if (third.digits != 4 && !(named && third.digits == 2))
            return 0;
        habits->day_first |= !named && first.value > 12 && second.value <= 12;
        habits->month_first |= !named && second.value > 12 && first.value <= 12;
        if (!named && !dotted && first.value != second.value && habits->day_first == habits->month_first)
            return error_set(-EINVAL, "in '%.40s' either the day or the month could come first: write YYYY-MM-DD",
                             text);
        bool day_first = named ? second.digits == 0 : habits->day_first || (dotted && !habits->month_first);
        year = third.value + (third.digits == 2 ? 2000 : 0);
        month = day_first ? second.value : first.value;
        day = day_first ? first.value : second.value;
    }
    *out = (uint32_t)(year * 10000 + month * 100 + day);
    return month <= 12 && day <= 31 && calendar_is_date(*out);
}

static bool take_time(const char **at, stamp *out)
{
    size_t digits = digits_at(*at);
    if (digits == 6 || digits == 9) {
        int64_t hmmss = take_number(at, 6);
        out->time_ns = packed_time(hmmss, digits == 9 ? take_number(at, 3) * NS_PER_MS : take_fraction(at));
        return out->time_ns != NO_TIME;
    }
    int64_t hour = take_number(at, 2), minute = take_word(at, ":") ? take_number(at, 2) : -1, second = 0;
    if (**at == '.' || **at == ',') {
        out->lost_hour = true;
        second = minute;
        minute = hour;
        hour = 0;
    } else if (take_word(at, ":")) {
        second = take_number(at, 2);
    }
    int64_t fraction_ns = take_fraction(at);
    *at += strspn(*at, " ");
    if (hour >= 1 && hour <= 12)
        hour = take_word(at, "pm") ? hour % 12 + 12 : take_word(at, "am") ? hour % 12 : hour;
    out->time_ns = time_of_day(hour, minute, second, fraction_ns);
    return out->time_ns != NO_TIME;
}

/* Moves the stamp to Beijing time if a zone follows. */
static bool take_zone(const char **at, stamp *out)
{
    *at += strspn(*at, " ");
    bool named = take_word(at, "Z") || take_word(at, "UTC") || take_word(at, "GMT");
    int64_t sign = take_word(at, "+") ? 1 : take_word(at, "-") ? -1 : 0, ahead_ns = 0;
    if (!named && !sign)
        return true;
    if (sign) {
        int64_t hours = take_number(at, 2);
        take_word(at, ":");
        int64_t minutes = take_number(at, 2);
        if (hours < 0 || hours > 14 || minutes > 59)
            return false;
        ahead_ns = sign * (hours * NS_PER_HOUR + MAX(minutes, 0) * NS_PER_MINUTE);
    }
    if (out->date)
        set_moment(out, calendar_moment(out->date, out->time_ns + 8 * NS_PER_HOUR - ahead_ns));
    return out->date || ahead_ns == 8 * NS_PER_HOUR;
}

/* Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their number of digits. */
static bool read_epoch(const char *text, stamp *out)
{
    size_t digits = digits_at(text);
    int64_t moment_ns = 0;
    if (digits < 10 || digits > 19 || digits % 3 != 1 || strpbrk(text, "eE") ||
        decimal_parse(text, strlen(text), 19 - (int)digits, &moment_ns) < 0 || moment_ns > calendar_moment(22000101, 0))
        return false;
    set_moment(out, moment_ns);
    return true;
}

/* Days since 1900, with the time as a fraction, which is only good to a millisecond. */
static bool read_spreadsheet_serial(const char *text, stamp *out)
{
    int64_t days = digits_at(text) == 5 ? take_number(&text, 5) : 0, billionths = take_fraction(&text);
    if (*text || days < SPREADSHEET_1990 || days > SPREADSHEET_2100)
        return false;
    int64_t time_ms = (billionths * 86400 + NS_PER_MS / 2) / NS_PER_MS;
    set_moment(out, calendar_moment(19700101, (days - SPREADSHEET_1970) * NS_PER_DAY + time_ms * NS_PER_MS));
    if (billionths == 0)
        out->time_ns = NO_TIME;
    return true;
}

/* Returns 1 if the whole text is a date, with or without a time. */
static int read_date_and_time(const char *text, stamp_habits *habits, stamp *out)
{
    int found = take_date(&text, habits, &out->date);
    if (found <= 0 || !*text || strcmp(text, ".0") == 0)
        return found;
    text += strspn(text, " Tt_-,");
    return take_time(&text, out) && !out->lost_hour && take_zone(&text, out) && !*text;
}

/* A spreadsheet that takes 20181012 for an amount writes 20,181,012. Gives the bare digits, or else the text. */
static const char *ungrouped(const char *text, char copy[GROUPED_MAX], size_t min_groups)
{
    size_t used = digits_at(text), groups = 0;
    if (used == 0 || used > 3 || text[used] == ':' || snprintf(copy, GROUPED_MAX, "%s", text) >= GROUPED_MAX)
        return text;
    text_narrow(copy);
    const char *at = copy + used;
    for (; *at && strchr(",. ", *at) && digits_at(at + 1) == 3; at += 4, used += 3, groups++)
        memmove(copy + used, at + 1, 3);
    if (*at || groups < min_groups)
        return text;
    copy[used] = '\0';
    return copy;
}

int stamp_parse_date(const char *text, stamp_habits *habits, stamp *out)
{
    char copy[GROUPED_MAX];
    text = ungrouped(text, copy, 2);
    *out = (stamp){.time_ns = NO_TIME};
    int found = read_epoch(text, out) || read_spreadsheet_serial(text, out) ? 1 : read_date_and_time(text, habits, out);
    return found == 0 ? error_set(-EINVAL, "'%.40s' is not a date, such as 2018-10-12 or 20181012", text)
                      : MIN(found, 0);
}

static bool read_packed_time(const char *text, stamp_habits *habits, stamp *out)
{
    size_t digits = digits_at(text);
    int64_t value = take_number(&text, 9), fraction_ns = take_fraction(&text);
    if (*text || digits == 0)
        return false;
    habits->packed_ms |= digits > 6;
    out->time_ns =
        habits->packed_ms ? packed_time(value / 1000, value % 1000 * NS_PER_MS) : packed_time(value, fraction_ns);
    return out->time_ns != NO_TIME;
}

/* With one, 45818.375 is a spreadsheet's 09:00. As a packed time it would be 04:58, when no market is open. */
static bool has_fraction(const char *text)
{
    return strpbrk(text + digits_at(text), "123456789") != NULL;
}

int stamp_parse_time(const char *text, stamp_habits *habits, stamp *out)
{
    char copy[GROUPED_MAX];
    text = ungrouped(text, copy, habits->packed_ms ? 1 : 2);
    *out = (stamp){.time_ns = NO_TIME};
    const char *at = text;
    int found;
    if (text[digits_at(text)] == ':')
        found = take_time(&at, out) && take_zone(&at, out) && !*at;
    else if ((has_fraction(text) && read_spreadsheet_serial(text, out)) || read_packed_time(text, habits, out) ||
             read_epoch(text, out))
        found = 1;
    else
        TRY(found = read_date_and_time(text, habits, out));
    if (!found || out->time_ns == NO_TIME)
        return error_set(-EINVAL, "'%.40s' is not a time, such as 21:00:00.500 or 2018-10-12 21:00:00.500", text);
    return 0;
}

int stamp_read_date(const table *rows, size_t column, stamp_habits *habits, uint32_t *out)
{
    const char *text = table_text(rows, column);
    stamp found;
    if (table_is_absent(rows, column) || strcmp(text, "0") == 0)
        return 0;
    if (stamp_parse_date(text, habits, &found) < 0)
        return table_blame(rows, column), -EINVAL;
    *out = found.date;
    return 0;
}

uint32_t stamp_find_date(const char *text, const char **end)
{
    for (const char *start = text; *start; start += MAX(digits_at(start), 1)) {
        const char *at = start;
        uint32_t date = 0;
        if (*at != '2' || (digits_at(at) != 4 && digits_at(at) != 8) || take_date(&at, &(stamp_habits){0}, &date) <= 0)
            continue;
        if (end)
            *end = at;
        return date;
    }
    return 0;
}
