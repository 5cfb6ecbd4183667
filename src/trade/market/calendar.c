#include "trade/market/calendar.h"

#include <stdio.h>

#define BEIJING_OFFSET_NS (8 * NS_PER_HOUR)
#define AT(hour, minute) ((hour)*60 + (minute))

enum {
    DAY_ROLL = AT(18, 0),
    NIGHT_START = AT(21, 0),
    LONGEST_NIGHT = AT(5, 30),
    AUCTION_MINUTES = 5,
    SESSIONS_MAX = 4,
    DAYS_FROM_YEAR_0_TO_1970 = 719468, /* counted from 1 March */
};

/* Exchanges stamp the closing snapshot up to a second or two after the bell. */
#define CLOSING_TICK_NS (3 * NS_PER_S)

typedef struct {
    int16_t start, end;
} minutes;

/* Hours that have changed, so that old files replay as they traded. The first row that fits is taken. */
static const struct {
    day_hours_id hours;
    uint32_t before; /* trading day, or 0 for today's hours */
    minutes sessions[SESSIONS_MAX - 1];
} day_sessions[] = {
    {DAY_HOURS_INDEX, 20160101, {{AT(9, 15), AT(11, 30)}, {AT(13, 0), AT(15, 15)}}},
    {DAY_HOURS_INDEX, 0, {{AT(9, 30), AT(11, 30)}, {AT(13, 0), AT(15, 0)}}},
    {DAY_HOURS_BOND, 20200720, {{AT(9, 15), AT(11, 30)}, {AT(13, 0), AT(15, 15)}}},
    {DAY_HOURS_BOND, 0, {{AT(9, 30), AT(11, 30)}, {AT(13, 0), AT(15, 15)}}},
    {DAY_HOURS_COMMODITY, 0, {{AT(9, 0), AT(10, 15)}, {AT(10, 30), AT(11, 30)}, {AT(13, 30), AT(15, 0)}}},
};
static const minutes any_day_sessions[SESSIONS_MAX - 1] = {{AT(9, 0), AT(11, 30)}, {AT(13, 0), AT(15, 15)}};

/* Nights that now end at 23:00 once ran longer. */
static const struct {
    exchange_id exchange;
    uint32_t before; /* the evening's date */
    int length_minutes;
} longer_nights[] = {
    {EXCHANGE_DCE, 20150508, AT(5, 30)},
    {EXCHANGE_DCE, 20190329, AT(2, 30)},
    {EXCHANGE_CZCE, 20191212, AT(2, 30)},
    {EXCHANGE_SHFE, 20160503, AT(4, 0)},
};

/* Years are counted from March, which puts the leap day last and makes the months' lengths regular. */
static int days_before_year(int year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

static int days_before_month(int months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

static int day_number(uint32_t date)
{
    int year = (int)(date / 10000), month = (int)(date / 100 % 100), day = (int)(date % 100);
    return days_before_year(year - (month < 3)) + days_before_month((month + 9) % 12) + day - 1 -
           DAYS_FROM_YEAR_0_TO_1970;
}

static uint32_t date_of_day(int number)
{
    int days = number + DAYS_FROM_YEAR_0_TO_1970, year = days / 366;
    while (days_before_year(year + 1) <= days)
        year++;
    days -= days_before_year(year);
    int since_march = (5 * days + 2) / 153, month = (since_march + 2) % 12 + 1;
    return (uint32_t)((year + (month < 3)) * 10000 + month * 100 + days - days_before_month(since_march) + 1);
}

bool calendar_is_date(uint32_t date)
{
    return date >= 19700101 && date <= 22001231 && date_of_day(day_number(date)) == date;
}

int calendar_weekday(uint32_t date)
{
    return (day_number(date) + 10) % 7; /* 1970 began on a Thursday. */
}

uint32_t calendar_add_days(uint32_t date, int days)
{
    return date_of_day(day_number(date) + days);
}

/* A stamp from outside may be anything, and sums with it must not overflow. */
static int64_t within_calendar(int64_t time_ns)
{
    return MAX(-BEIJING_OFFSET_NS, MIN(time_ns, calendar_moment(22001231, 0)));
}

uint32_t calendar_date(int64_t time_ns)
{
    return date_of_day((int)((within_calendar(time_ns) + BEIJING_OFFSET_NS) / NS_PER_DAY));
}

int64_t calendar_moment(uint32_t date, int64_t since_midnight_ns)
{
    return day_number(date) * NS_PER_DAY - BEIJING_OFFSET_NS + since_midnight_ns;
}

static uint32_t holiday_from(const holiday_list *holidays, uint32_t date)
{
    uint32_t count = holidays ? MIN(holidays->count, HOLIDAYS_MAX) : 0, low = 0, high = count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (holidays->dates[middle] < date)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? holidays->dates[low] : UINT32_MAX;
}

bool calendar_is_trading_day(const holiday_list *holidays, uint32_t date)
{
    return calendar_weekday(date) < 5 && holiday_from(holidays, date) != date;
}

static uint32_t step_to_trading_day(const holiday_list *holidays, uint32_t date, int step)
{
    do
        date = calendar_add_days(date, step);
    while (!calendar_is_trading_day(holidays, date));
    return date;
}

uint32_t calendar_next_trading_day(const holiday_list *holidays, uint32_t date)
{
    return step_to_trading_day(holidays, date, 1);
}

uint32_t calendar_previous_trading_day(const holiday_list *holidays, uint32_t date)
{
    return step_to_trading_day(holidays, date, -1);
}

uint32_t calendar_trading_day(const holiday_list *holidays, int64_t time_ns)
{
    uint32_t date = calendar_date(within_calendar(time_ns) + NS_PER_DAY - DAY_ROLL * NS_PER_MINUTE);
    return calendar_is_trading_day(holidays, date) ? date : calendar_next_trading_day(holidays, date);
}

typedef struct {
    int64_t start_ns, end_ns;
    bool has_auction;
} session;

static int night_minutes(const instrument *contract, uint32_t evening)
{
    if (!contract)
        return LONGEST_NIGHT;
    for (size_t i = 0; i < COUNT_OF(longer_nights) && contract->night_end_minute == AT(2, 0); i++)
        if (longer_nights[i].exchange == contract->exchange && evening < longer_nights[i].before)
            return longer_nights[i].length_minutes;
    return MIN(contract->night_end_minute, LONGEST_NIGHT);
}

static const minutes *day_minutes(const instrument *contract, uint32_t day)
{
    for (size_t i = 0; contract && i < COUNT_OF(day_sessions); i++)
        if (day_sessions[i].hours == contract->day_hours && (!day_sessions[i].before || day < day_sessions[i].before))
            return day_sessions[i].sessions;
    return any_day_sessions;
}

static session session_on(uint32_t date, int start_minute, int end_minute, bool has_auction)
{
    int64_t midnight_ns = calendar_moment(date, 0);
    return (session){midnight_ns + start_minute * NS_PER_MINUTE, midnight_ns + end_minute * NS_PER_MINUTE, has_auction};
}

/* A trading day's sessions in order. Returns how many. */
static size_t sessions_of(const holiday_list *holidays, const instrument *contract, uint32_t day, session *out)
{
    size_t count = 0;
    uint32_t evening = calendar_previous_trading_day(holidays, day);
    int night = night_minutes(contract, evening);
    if (night > 0 && holiday_from(holidays, evening) > day)
        out[count++] = session_on(evening, NIGHT_START, NIGHT_START + night, true);
    const minutes *hours = day_minutes(contract, day);
    for (size_t i = 0; i < SESSIONS_MAX - 1 && hours[i].end; i++)
        out[count++] = session_on(day, hours[i].start, hours[i].end, i == 0);
    return count;
}

static market_state market_at(const holiday_list *holidays, const instrument *contract, int64_t time_ns,
                              int64_t grace_ns)
{
    if (contract->day_hours == DAY_HOURS_ALWAYS)
        return (market_state){.open = true, .until_ns = INT64_MAX};
    if (time_ns > within_calendar(time_ns))
        return (market_state){.until_ns = INT64_MAX};
    for (uint32_t day = calendar_trading_day(holidays, time_ns);; day = calendar_next_trading_day(holidays, day)) {
        session sessions[SESSIONS_MAX];
        size_t count = sessions_of(holidays, contract, day, sessions);
        for (const session *at = sessions; at < sessions + count; at++) {
            const market_state phases[] = {
                {.until_ns = at->start_ns - AUCTION_MINUTES * NS_PER_MINUTE},
                {.open = true, .auction = true, .until_ns = at->start_ns - NS_PER_MINUTE + grace_ns},
                {.until_ns = at->start_ns},
                {.open = true, .until_ns = at->end_ns + grace_ns},
            };
            for (size_t i = at->has_auction ? 0 : 2; i < COUNT_OF(phases); i++)
                if (time_ns < phases[i].until_ns)
                    return phases[i];
        }
    }
}

market_state calendar_market(const holiday_list *holidays, const instrument *contract, int64_t time_ns)
{
    return market_at(holidays, contract, time_ns, 0);
}

market_state calendar_market_with_grace(const holiday_list *holidays, const instrument *contract, int64_t time_ns)
{
    return market_at(holidays, contract, time_ns, CLOSING_TICK_NS);
}

bool calendar_tick_in_hours(const holiday_list *holidays, const instrument *contract, int64_t time_ns)
{
    if (contract && contract->day_hours == DAY_HOURS_ALWAYS)
        return true;
    session sessions[SESSIONS_MAX];
    size_t count = sessions_of(holidays, contract, calendar_trading_day(holidays, time_ns), sessions);
    for (const session *at = sessions; at < sessions + count; at++) {
        int64_t since_auction_ns = within_calendar(time_ns) - (at->start_ns - NS_PER_MINUTE);
        if ((time_ns >= at->start_ns && time_ns < at->end_ns + CLOSING_TICK_NS) ||
            (at->has_auction && since_auction_ns >= 0 && since_auction_ns < CLOSING_TICK_NS))
            return true;
    }
    return false;
}

char *calendar_format(char out[MOMENT_TEXT_MAX], int64_t time_ns)
{
    uint32_t date = calendar_date(time_ns);
    unsigned ms = (unsigned)((within_calendar(time_ns) - calendar_moment(date, 0)) / NS_PER_MS);
    snprintf(out, MOMENT_TEXT_MAX, "%04u-%02u-%02u %02u:%02u:%02u.%03u", date / 10000, date / 100 % 100, date % 100,
             ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
    return out;
}
