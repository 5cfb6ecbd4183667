/* When the exchanges are open, as the journal stores it. */
#pragma once

#include "base/common.h"

enum { HOLIDAYS_MAX = 511 };

/* Dates, in rising order, on which the exchanges are shut. All zero, or NULL, is "weekends only". Journalled as is. */
typedef struct {
    uint32_t count;
    uint32_t dates[HOLIDAYS_MAX];
} holiday_list;
ASSERT_SIZE(holiday_list, 2048);

/* The values of instrument.day_hours. */
typedef enum {
    DAY_HOURS_COMMODITY, /* 09:00-10:15, 10:30-11:30, 13:30-15:00 */
    DAY_HOURS_INDEX,     /* 09:30-11:30, 13:00-15:00 */
    DAY_HOURS_BOND,      /* 09:30-11:30, 13:00-15:15 */
    DAY_HOURS_ALWAYS,    /* never shut, on any day: for test venues */
    DAY_HOURS_COUNT,
} day_hours_id;
