/* What the tests of market data share. */
#pragma once

#include "support/test.h"
#include "trade/market/calendar.h"

/* A Beijing moment, from YYYYMMDD and HHMMSS. */
static inline int64_t at(uint32_t date, int hhmmss)
{
    return calendar_moment(date, (hhmmss / 10000 * 3600 + hhmmss / 100 % 100 * 60 + hhmmss % 100) * NS_PER_S);
}

static inline const char *text_file(const char *name, const char *text)
{
    return test_file(name, text, strlen(text));
}
