#include "trade/market/prices.h"

#include "trade/schema/instrument.h"
#include "trade/schema/tick.h"

int price_read(table *rows, size_t column, int64_t *out)
{
    int64_t price = 0;
    TRY(table_decimal(rows, column, PRICE_DECIMALS, &price));
    if (price > TICK_PRICE_MAX || price < -TICK_PRICE_MAX)
        return table_error(rows, column, "'%.60s' is too large for a price", table_text(rows, column));
    *out = price == 0 ? TW_NO_PRICE : price;
    return 0;
}
