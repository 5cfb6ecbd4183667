/*
 * Trading days and market hours, as pure functions: no clock, no allocation and no time zone database.
 * A moment counts nanoseconds since 1970 UTC. A date is YYYYMMDD in Beijing, which is always UTC+8.
 */
#pragma once

#include "base/clock.h"
#include "trade/schema/hours.h"
#include "trade/schema/instrument.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* Reads a file with a date, or a range "2025-10-01..2025-10-08", on each line. `#` starts a comment. */
int holidays_load(const char *path, holiday_list *out);

/* Whether it is a real date from 1970 to 2200. The functions below take no other. */
bool calendar_is_date(uint32_t date);
/* 0 is Monday. */
int calendar_weekday(uint32_t date);
uint32_t calendar_add_days(uint32_t date, int days);
uint32_t calendar_date(int64_t time_ns);
/* The moment `since_midnight_ns` into that date. */
int64_t calendar_moment(uint32_t date, int64_t since_midnight_ns);

bool calendar_is_trading_day(const holiday_list *holidays, uint32_t date);
/* The nearest trading day after, or before, the date. */
uint32_t calendar_next_trading_day(const holiday_list *holidays, uint32_t date);
uint32_t calendar_previous_trading_day(const holiday_list *holidays, uint32_t date);
/* The trading day that a moment belongs to. It moves on at 18:00, so Friday evening and Saturday are Monday's. */
uint32_t calendar_trading_day(const holiday_list *holidays, int64_t time_ns);

typedef struct {
    bool open;
    bool auction;     /* open, but orders only gather for the opening auction */
    int64_t until_ns; /* later than the moment asked about; the answer holds for every moment from that to before it */
} market_state;

/* Whether the market takes orders: in a session, or from 5 minutes to 1 minute before an opening auction ends. */
market_state calendar_market(const holiday_list *holidays, const instrument *contract, int64_t time_ns);

/*
 * The same, but each spell lasts for the 3 s in which its closing tick is stamped, so that an order on a tick that is
 * not stale is never refused as shut. calendar_market serves journals that were written by its answers.
 */
market_state calendar_market_with_grace(const holiday_list *holidays, const instrument *contract, int64_t time_ns);

/*
 * Whether a live tick can bear this stamp: in a session, or in the 3 s after it or its auction closes.
 * With a NULL contract, whether that is so for any product.
 */
bool calendar_tick_in_hours(const holiday_list *holidays, const instrument *contract, int64_t time_ns);

enum { MOMENT_TEXT_MAX = 32 };

/* "2018-10-12 21:00:00.500", in Beijing time. Returns `out`. */
char *calendar_format(char out[MOMENT_TEXT_MAX], int64_t time_ns);
