/* make_day FOLDER ORDERS ACCOUNTS: writes a core's journal for bench/history.py. */
#include <stdio.h>

#include "base/error.h"
#include "base/number.h"
#include "trade/history/market.h"

static int make_day(char **words)
{
    int64_t orders, accounts;
    TRY(integer_parse(words[2], 1, INT32_MAX, &orders));
    TRY(integer_parse(words[3], 1, 1000, &accounts));
    market day = {.accounts = (uint32_t)accounts};
    TRY(market_open(&day, words[1]));
    while (orders-- > 0)
        TRY(market_trade(&day));
    return market_close(&day);
}

int main(int count, char **words)
{
    if (count == 4 && make_day(words) == 0)
        return 0;
    fprintf(stderr, "%s\n", count == 4 ? error_text() : "usage: make_day FOLDER ORDERS ACCOUNTS");
    return 2;
}
