/*
 * Market files, through the core and the summary. Parts: --columns, ticks, more ticks, instruments, holidays, prices.
 * Words: src/trade/market/[hipst]*.c src/base/text/table*.c
 */
#include "fuzz/support/fuzz.h"
#include "trade/market/official_prices.h"
#include "trade/market/tick_summary.h"
#include "trade/state/counter/core.h"

static core *open_core(void)
{
    static core *counter;
    static const core_capacity small = {.accounts = 1, .instruments = 512, .holdings = 1, .orders = 2, .fills = 1};
    if (!counter)
        REQUIRE_OK(core_create(&small, NULL, &counter));
    core_reset(counter);
    return counter;
}

/* What a file's reader takes, the core must take too. Otherwise the user gets an error with no line. */
static void define(core *counter, record_type type, const void *data, size_t length)
{
    if (core_apply(counter, &(core_stamp){.type = (uint16_t)type, .version = RECORD_VERSION}, data, length) < 0)
        REQUIRE_OK(error_set(-EINVAL, "%s", core_result(counter)));
}

/* Gives the number of ticks, or -1 after an error. */
static int64_t replay(const tick_options *options, core *counter)
{
    tick_source *source;
    if (!SUCCEEDS(ticks_open(options, &source), ""))
        return -1;
    tw_tick tick, last = {0};
    int64_t count = 0;
    int result;
    for (; SUCCEEDS(result = ticks_next(source, &tick), "ticks/") && result; count++) {
        record_mark mark;
        REQUIRE(tick.symbol[0] && !tick.symbol[TW_SYMBOL_SIZE - 1]);
        if (!record_mark_from_tick(&mark, &tick))
            continue;
        REQUIRE(calendar_is_date(tick.trading_day));
        REQUIRE(strcmp(tick.symbol, last.symbol) != 0 || tick.time_ns >= last.time_ns);
        core_stamp stamp = {.time_ns = tick.time_ns, .type = RECORD_MARK, .version = RECORD_VERSION};
        core_apply(counter, &stamp, &mark, sizeof mark);
        last = tick;
    }
    for (size_t i = 0; ticks_note(source, i); i++)
        REQUIRE(*ticks_note(source, i));
    ticks_close(source);
    return result < 0 ? -1 : count;
}

static void read_prices(const char *path)
{
    official_price *prices = NULL;
    size_t count = 0;
    if (!SUCCEEDS(official_prices_load(path, &prices, &count), path))
        return;
    for (size_t i = 0; i < count; i++)
        REQUIRE(prices[i].price > 0 && (i == 0 || strcmp(prices[i - 1].symbol, prices[i].symbol) < 0));
    free(prices);
}

static void summarise(const tick_options *options, int64_t count)
{
    tick_source *source;
    tick_summary summary = {0};
    char text[MOMENT_TEXT_MAX];
    REQUIRE_OK(ticks_open(options, &source));
    REQUIRE_OK(tick_summary_read(&summary, source, options->instruments));
    REQUIRE(summary.rows == count);
    for (size_t i = 0; i < summary.count; i++)
        calendar_format(text, summary.symbols[i].last_ns);
    tick_summary_free(&summary);
    ticks_close(source);
}

void fuzz_one(fuzz_input input)
{
    static const char *const names[] = {"ticks/rb2501_20241011.csv", "ticks/more.csv"};
    const char *paths[COUNT_OF(names)];
    char *columns = fuzz_part_text(&input);
    tick_options options = {.paths = paths, .columns = *columns ? columns : NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fuzz_part_file(&input, names[i]))
            paths[options.path_count++] = names[i];

    core *counter = open_core();
    instrument_list instruments = {0};
    holiday_list holidays;
    if (fuzz_part_file(&input, "contracts.csv") &&
        SUCCEEDS(instruments_load("contracts.csv", NULL, &instruments), "contracts.csv"))
        options.instruments = &instruments;
    for (size_t i = 0; options.instruments && i < MIN(instruments.count, 512); i++) {
        REQUIRE(instruments_find(&instruments, instruments.items[i].symbol) == &instruments.items[i]);
        define(counter, RECORD_INSTRUMENT, &instruments.items[i], sizeof(instrument));
    }
    if (fuzz_part_file(&input, "holidays.txt") && SUCCEEDS(holidays_load("holidays.txt", &holidays), "holidays.txt"))
        define(counter, RECORD_HOLIDAYS, options.holidays = &holidays, sizeof holidays);

    if (fuzz_part_file(&input, "prices.csv"))
        read_prices("prices.csv");

    int64_t count = options.path_count ? replay(&options, counter) : -1;
    if (count >= 0)
        summarise(&options, count);
    if (options.instruments)
        instruments_free(&instruments);
    free(columns);
}
