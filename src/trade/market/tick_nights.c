/*
 * A night row's date may be the calendar's or, as some vendors rewrite it, the trading day. One row cannot say which,
 * but their order can: under its trading day, a night comes before the day session of the same date.
 */
#include <stdlib.h>

#include "trade/market/tick_file.h"

enum { ROWS_FOR_OTHER_EXCHANGES = 4096 };

/* What one symbol's rows have shown so far. */
typedef struct {
    uint32_t daytime_date, evening_date;
    int64_t evening_ns;
    bool has_night; /* the stamps have moved on. A lone one is what logging in delivers. */
} sighting;

static int64_t time_of_day(int64_t time_ns)
{
    return time_ns - calendar_moment(calendar_date(time_ns), 0);
}

static bool tick_is_evening(int64_t time_ns)
{
    return time_of_day(time_ns) >= 18 * NS_PER_HOUR;
}

bool tick_is_daytime(int64_t time_ns)
{
    return time_of_day(time_ns) >= 6 * NS_PER_HOUR && !tick_is_evening(time_ns);
}

static night_dating weigh(sighting *seen, const tick_row *row)
{
    int64_t time_ns = row->tick.time_ns;
    uint32_t date = row->doubtful_date;
    if (tick_is_evening(time_ns)) {
        if (time_of_day(time_ns) < 21 * NS_PER_HOUR - NS_PER_MINUTE)
            return NIGHT_NOT_KNOWN;
        seen->has_night = date == seen->evening_date && (seen->has_night || time_ns > seen->evening_ns);
        seen->evening_date = date;
        seen->evening_ns = time_ns;
        return seen->has_night && seen->daytime_date == date ? NIGHT_BEARS_CALENDAR_DATE : NIGHT_NOT_KNOWN;
    }
    if (seen->has_night && date > seen->evening_date)
        return NIGHT_BEARS_CALENDAR_DATE;
    if (!tick_is_daytime(time_ns) || row->tick.flags & TW_TICK_STALE)
        return NIGHT_NOT_KNOWN;
    bool follows_its_night = seen->has_night && date == seen->evening_date;
    *seen = (sighting){.daytime_date = date};
    return follows_its_night ? NIGHT_BEARS_TRADING_DAY : NIGHT_NOT_KNOWN;
}

/* Returns false if the file ended first. An error ends it too: the real reading will meet that in its place. */
static bool survey(tick_file *self, tick_file *copy, sighting *seen, size_t exchange)
{
    copy->can_reread = false;
    tick_row row;
    for (int more = ROWS_FOR_OTHER_EXCHANGES; more > 0; more -= self->nights[exchange] != NIGHT_NOT_KNOWN) {
        if (tick_file_next(copy, &row) <= 0)
            return false;
        night_dating *dating = &self->nights[row.symbol->contract.exchange];
        if (*dating == NIGHT_NOT_KNOWN && row.doubtful_date)
            *dating = weigh(&seen[row.symbol->index], &row);
    }
    return true;
}

void tick_file_survey_nights(tick_file *self, size_t exchange)
{
    tick_file copy = {0};
    sighting *seen = self->can_reread ? calloc(TICK_SYMBOLS_MAX, sizeof *seen) : NULL;
    bool may_show_more = seen && tick_file_open(&copy, self->path, self->options, self->symbols) == 0 &&
                         survey(self, &copy, seen, exchange);
    for (size_t i = 0; i < COUNT_OF(self->nights) && !may_show_more; i++)
        if (self->nights[i] == NIGHT_NOT_KNOWN)
            self->nights[i] = NIGHT_BEARS_CALENDAR_DATE;
    tick_file_close(&copy);
    free(seen);
}
