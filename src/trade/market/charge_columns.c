#include "trade/market/charge_columns.h"

#include <string.h>

static int rate_read(table *rows, size_t column, int64_t *out)
{
    int found = table_decimal(rows, column, RATE_DECIMALS, out);
    if (found > 0 && (*out < 0 || *out > RATE_SCALE))
        return table_error(rows, column, "'%s' is not a fraction from 0 to 1: write nine per cent as 0.09 or 9%%",
                           table_text(rows, column));
    return found;
}

int margin_read(table *rows, size_t column, size_t by_lot, int64_t *out)
{
    int found = rate_read(rows, column, out);
    TRY(found);
    if (found && strchr(table_header(rows, column), '%') && *out > 0 && *out < RATE_SCALE / 200)
        return table_error(rows, column, "no margin is %s per cent: write 9 for nine per cent here",
                           table_text(rows, column));
    int64_t amount = 0;
    TRY(table_decimal(rows, by_lot, PRICE_DECIMALS, &amount));
    if (amount != 0)
        return table_error(rows, by_lot,
                           "margin is charged by value only: put this amount into the rate, and write 0 here");
    return found;
}

int fee_read(table *rows, size_t by_value, fee_rate *fee)
{
    size_t by_lot = by_value + 1;
    for (size_t column = by_value; column <= by_lot; column++)
        if (table_text(rows, column)[0] && table_is_absent(rows, column))
            return table_error(rows, column, "the fee is not known: write 0 if there is none");
    TRY(rate_read(rows, by_value, &fee->by_value));
    if (fee->by_value > RATE_SCALE / 20)
        return table_error(rows, by_value, "'%s' is over 5%% of a trade's value: write one in ten thousand as 0.0001",
                           table_text(rows, by_value));
    TRY(table_decimal(rows, by_lot, PRICE_DECIMALS, &fee->by_lot));
    if (fee->by_lot < 0 || fee->by_lot > 1000000 * TW_PRICE_SCALE)
        return table_error(rows, by_lot, "'%s' is not a fee from 0 to 1000000 yuan", table_text(rows, by_lot));
    return !table_is_absent(rows, by_value) || !table_is_absent(rows, by_lot);
}
