/* Numbers and times as the page shows them. Each is returned by value, to be used within one expression. */
#pragma once

#include "base/common.h"

typedef struct {
    char text[48];
} figure;

/* value x 10^-decimals, with commas between thousands and a true minus sign. */
figure figure_decimal(int64_t value, int decimals, int min_decimals);
figure figure_count(uint64_t count);
/* Yuan, to the fen. A profit also has its plus sign. */
figure figure_money(int64_t fen);
figure figure_profit(int64_t fen);
/* With as many decimals as the price tick has. */
figure figure_price(int64_t price, int64_t price_tick);
/* Three digits and a unit: "631 ns", "1.96 µs". */
figure figure_duration(double ns);

/* "2018-10-12", from YYYYMMDD. */
figure figure_date(uint32_t date);
/* In Beijing time: "2018-10-12 21:00:00", and "21:00" or "21:00:00". */
figure figure_moment(int64_t time_ns);
figure figure_clock(int64_t time_ns, bool with_seconds);
