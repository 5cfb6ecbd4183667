#include "trade/tools/report/figures.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "trade/market/calendar.h"

static figure grouped(const char *plus, int64_t value, int decimals, int min_decimals)
{
    char plain[DECIMAL_TEXT_MAX];
    const char *digits = decimal_format(plain, value, decimals, min_decimals) + (value < 0);
    figure out = {""};
    char *at = stpcpy(out.text, value < 0 ? "−" : value > 0 ? plus : "");
    for (size_t i = 0, whole = strcspn(digits, "."); digits[i]; i++) {
        if (i > 0 && i < whole && (whole - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}

figure figure_decimal(int64_t value, int decimals, int min_decimals)
{
    return grouped("", value, decimals, min_decimals);
}

figure figure_count(uint64_t count)
{
    return grouped("", (int64_t)count, 0, 0);
}

figure figure_money(int64_t fen)
{
    return grouped("", fen, MONEY_DECIMALS, MONEY_DECIMALS);
}

figure figure_profit(int64_t fen)
{
    return grouped("+", fen, MONEY_DECIMALS, MONEY_DECIMALS);
}

figure figure_price(int64_t price, int64_t price_tick)
{
    int decimals = PRICE_DECIMALS;
    for (; decimals > 0 && price_tick % 10 == 0; price_tick /= 10)
        decimals--;
    return grouped("", price, PRICE_DECIMALS, decimals);
}

figure figure_duration(double ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    figure out;
    size_t unit = 0;
    for (; ns >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        ns /= 1000;
    snprintf(out.text, sizeof out.text, unit == 0 || ns >= 100 ? "%.0f %s" : "%.3g %s", ns, units[unit]);
    return out;
}

figure figure_date(uint32_t date)
{
    figure out;
    snprintf(out.text, sizeof out.text, "%04u-%02u-%02u", date / 10000, date / 100 % 100, date % 100);
    return out;
}

figure figure_moment(int64_t time_ns)
{
    figure out;
    calendar_format(out.text, time_ns)[strlen("2018-10-12 21:00:00")] = '\0';
    return out;
}

figure figure_clock(int64_t time_ns, bool with_seconds)
{
    figure out;
    snprintf(out.text, sizeof out.text, "%.*s", with_seconds ? 8 : 5,
             figure_moment(time_ns).text + strlen("2018-10-12 "));
    return out;
}
