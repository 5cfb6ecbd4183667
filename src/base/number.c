#include "base/number.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"

typedef unsigned __int128 wide;

enum { KEPT_DIGITS = 36, EXPONENT_MAX = 100000 };

/* digits x 10^exponent. `dropped` says that a non-zero digit past the kept ones was left out. */
typedef struct {
    wide digits;
    int64_t exponent;
    bool dropped;
} scientific;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool take_sign(const char **at, const char *end)
{
    if (*at < end && (**at == '-' || **at == '+'))
        return *(*at)++ == '-';
    return false;
}

static bool take_digits(const char **at, const char *end, scientific *number)
{
    bool any = false, fraction = false;
    int kept = 0;
    for (; *at < end && (is_digit(**at) || (**at == '.' && !fraction)); (*at)++) {
        if (**at == '.') {
            fraction = true;
            continue;
        }
        any = true;
        if (kept < KEPT_DIGITS) {
            number->digits = number->digits * 10 + (unsigned)(**at - '0');
            kept += number->digits != 0;
            number->exponent -= fraction;
        } else {
            number->dropped |= **at != '0';
            number->exponent += !fraction;
        }
    }
    return any;
}

static bool take_exponent(const char **at, const char *end, scientific *number)
{
    if (*at == end || (**at != 'e' && **at != 'E'))
        return true;
    (*at)++;
    bool negative = take_sign(at, end);
    const char *first = *at;
    int exponent = 0;
    for (; *at < end && is_digit(**at); (*at)++)
        exponent = MIN(exponent * 10 + (**at - '0'), EXPONENT_MAX);
    number->exponent += negative ? -exponent : exponent;
    return *at > first;
}

int decimal_parse(const char *text, size_t length, int decimals, int64_t *out)
{
    const char *at = text, *end = text + length;
    scientific number = {.exponent = decimals};
    bool negative = take_sign(&at, end);
    if (!take_digits(&at, end, &number) || !take_exponent(&at, end, &number) || at != end)
        return -EINVAL;

    for (; number.exponent > 0 && number.digits != 0 && number.digits <= INT64_MAX; number.exponent--)
        number.digits *= 10;
    unsigned last_dropped = 0;
    for (; number.exponent < 0 && (number.digits != 0 || last_dropped != 0); number.exponent++) {
        last_dropped = (unsigned)(number.digits % 10);
        number.dropped |= last_dropped != 0;
        number.digits /= 10;
    }
    number.digits += last_dropped >= 5;
    if (number.digits > INT64_MAX)
        return -ERANGE;
    *out = negative ? -(int64_t)number.digits : (int64_t)number.digits;
    return number.dropped;
}

char *decimal_format(char out[DECIMAL_TEXT_MAX], int64_t value, int decimals, int min_decimals)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (; decimals > min_decimals && rest % 10 == 0; decimals--)
        rest /= 10;
    char *at = out + DECIMAL_TEXT_MAX;
    *--at = '\0';
    for (int place = 0; rest != 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && place != 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--at = '-';
    return memmove(out, at, (size_t)(out + DECIMAL_TEXT_MAX - at));
}

int integer_parse(const char *text, int64_t min, int64_t max, int64_t *out)
{
    int64_t value = 0;
    if (decimal_parse(text, strlen(text), 0, &value) != 0 || value < min || value > max)
        return error_set(-EINVAL, "'%s' is not a whole number from %" PRId64 " to %" PRId64, text, min, max);
    *out = value;
    return 0;
}

/* Returns the length of the number that `text` starts with, and points `unit` past it and any spaces. */
static size_t split_unit(const char *text, const char **unit)
{
    size_t length = strspn(text, "0123456789.");
    *unit = text + length + strspn(text + length, " ");
    return length;
}

int duration_parse(const char *text, int64_t *out_ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const char *unit;
    size_t length = split_unit(text, &unit);
    for (int i = 0; i < (int)COUNT_OF(units); i++)
        if ((strcasecmp(unit, units[i]) == 0 || strcmp(text, "0") == 0) &&
            decimal_parse(text, length, 3 * i, out_ns) >= 0)
            return 0;
    return error_set(-EINVAL, "'%s' is not a duration: write a number with ns, us, ms or s, such as 250us", text);
}

int size_parse(const char *text, int64_t *out_bytes)
{
    static const char *const units[][3] = {{"", "B", ""}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    const char *unit;
    int64_t count = 0;
    if (decimal_parse(text, split_unit(text, &unit), 0, &count) == 0)
        for (size_t power = 0; power < COUNT_OF(units); power++)
            for (size_t i = 0; i < COUNT_OF(units[0]); i++)
                if (strcasecmp(unit, units[power][i]) == 0 &&
                    !__builtin_mul_overflow(count, INT64_C(1) << (10 * power), out_bytes))
                    return 0;
    return error_set(-EINVAL, "'%s' is not a size: write a whole number of bytes, or of K, M or G, such as 64K", text);
}
