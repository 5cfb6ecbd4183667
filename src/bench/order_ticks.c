#include "bench/order_ticks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/number.h"
#include "base/random.h"
#include "trade/market/instruments.h"

enum { PRICE_IN_TICKS = 1000 };
#define OPENING_NS ((9 * 60 + 31) * 60 * NS_PER_S)

/* With the bid equal to the ask, a quote fills at once. With neither, the quoter leaves the contract alone. */
static void write_tick(FILE *out, const instrument *contract, int64_t since_ns, bool is_quoted)
{
    char price[DECIMAL_TEXT_MAX];
    decimal_format(price, PRICE_IN_TICKS * contract->price_tick, PRICE_DECIMALS, 0);
    int64_t time_ns = OPENING_NS + since_ns, seconds = time_ns / NS_PER_S;
    fprintf(out, "%s,20250107,%02" PRId64 ":%02" PRId64 ":%02" PRId64 ".%09" PRId64 ",%s,%s,%s,%d,%d\n",
            contract->symbol, seconds / 3600, seconds / 60 % 60, seconds % 60, time_ns % NS_PER_S, price,
            is_quoted ? price : "", is_quoted ? price : "", is_quoted, is_quoted);
}

static int64_t random_gap_ns(random_source *random, unsigned per_s)
{
    double uniform = (double)(random_below(random, UINT32_MAX) + 1) / UINT32_MAX;
    return per_s ? (int64_t)(-log(uniform) * NS_PER_S / per_s) : INT64_MAX;
}

/* The quoter lets one tick pass after a fill, so each tick that causes an order has another a millisecond behind. */
static void write_ticks(FILE *out, const paced_ticks *pace, const instrument *traded, const instrument *other)
{
    random_source random = {1};
    int64_t other_ns = random_gap_ns(&random, pace->other_ticks_per_s);
    fprintf(out, "symbol,date,time,lastPrice,bidPrice1,askPrice1,bidVolume1,askVolume1\n");
    for (unsigned i = 0; i < 2 * pace->orders; i++) {
        int64_t traded_ns = i / 2 * pace->order_gap_ns + i % 2 * NS_PER_MS;
        for (; other_ns < traded_ns; other_ns += random_gap_ns(&random, pace->other_ticks_per_s))
            write_tick(out, other, other_ns, false);
        write_tick(out, traded, traded_ns, true);
    }
}

int paced_ticks_write(const char *path, const paced_ticks *pace)
{
    instrument_list contracts;
    TRY(instruments_builtin(&contracts));
    FILE *out = fopen(path, "we");
    if (out)
        write_ticks(out, pace, &contracts.items[0], &contracts.items[1]);
    int result = out && fclose(out) == 0 ? 0 : error_errno("cannot write %s", path);
    instruments_free(&contracts);
    return result;
}
