/* tickwire ticks: reads tick files as a run would, and says what is in them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/json.h"
#include "cli/cli.h"
#include "trade/market/stamp.h"
#include "trade/market/tick_summary.h"

static json_t *json_price(int64_t price)
{
    return price == TW_NO_PRICE ? json_null() : json_decimal(price, PRICE_DECIMALS);
}

static json_t *json_moment(int64_t time_ns)
{
    char text[MOMENT_TEXT_MAX];
    return time_ns ? json_string(calendar_format(text, time_ns)) : json_null();
}

static json_t *json_symbol(const symbol_summary *symbol)
{
    json_t *days = json_array();
    for (const day_summary *day = symbol->days; day < symbol->days + symbol->day_count; day++)
        json_array_append_new(days,
                              json_pack("{sI sI sI so}", "trading_day", (json_int_t)day->totals.trading_day, "ticks",
                                        (json_int_t)day->ticks, "volume", (json_int_t)day->totals.total.volume,
                                        "settlement", json_price(day->settlement)));
    return json_pack("{ss so sI sI sI so so so so so}", "symbol", symbol->contract.symbol, "exchange",
                     symbol->contract.exchange < EXCHANGE_COUNT ? json_string(exchange_name(symbol->contract.exchange))
                                                                : json_null(),
                     "rows", (json_int_t)symbol->rows, "stale", (json_int_t)symbol->stale, "no_price",
                     (json_int_t)symbol->no_price, "min_price", json_price(symbol->min_price), "max_price",
                     json_price(symbol->max_price), "first", json_moment(symbol->first_ns), "last",
                     json_moment(symbol->last_ns), "days", days);
}

static int print_json(const tick_summary *summary, const tick_source *source)
{
    json_t *symbols = json_array(), *warnings = json_array();
    for (size_t i = 0; i < summary->count; i++)
        json_array_append_new(symbols, json_symbol(&summary->symbols[i]));
    for (size_t i = 0; ticks_note(source, i); i++)
        json_array_append_new(warnings, json_text(ticks_note(source, i)));
    return json_print(stdout, json_pack("{sI sI so so}", "rows", (json_int_t)summary->rows, "stale",
                                        (json_int_t)summary->stale, "instruments", symbols, "warnings", warnings));
}

static const char *price_text(char text[DECIMAL_TEXT_MAX], int64_t price)
{
    return price == TW_NO_PRICE ? "-" : decimal_format(text, price, PRICE_DECIMALS, 0);
}

static void print_symbol(const symbol_summary *symbol)
{
    char low[DECIMAL_TEXT_MAX], high[DECIMAL_TEXT_MAX], first[MOMENT_TEXT_MAX], last[MOMENT_TEXT_MAX];
    printf("\n%s (%s): %" PRId64 " rows, %" PRId64 " stale, %" PRId64 " with no last price\n", symbol->contract.symbol,
           symbol->contract.exchange < EXCHANGE_COUNT ? exchange_name(symbol->contract.exchange) : "unknown exchange",
           symbol->rows, symbol->stale, symbol->no_price);
    printf("  last price   %s to %s\n", price_text(low, symbol->min_price), price_text(high, symbol->max_price));
    if (symbol->day_count == 0)
        return;
    printf("  Beijing time %s to %s\n", calendar_format(first, symbol->first_ns),
           calendar_format(last, symbol->last_ns));
    printf("  %-11s %10s %12s %12s\n", "trading day", "ticks", "volume", "settlement");
    for (const day_summary *day = symbol->days; day < symbol->days + symbol->day_count; day++)
        printf("  %-11u %10" PRId64 " %12" PRId64 " %12s\n", day->totals.trading_day, day->ticks,
               day->totals.total.volume, price_text(low, day->settlement));
}

static int print_text(const tick_summary *summary, const tick_options *options)
{
    printf("%" PRId64 " rows, %" PRId64 " stale, %zu instrument%s\n", summary->rows, summary->stale, summary->count,
           summary->count == 1 ? "" : "s");
    for (size_t i = 0; i < summary->count; i++)
        print_symbol(&summary->symbols[i]);
    if (!options->instruments && summary->rows > summary->stale)
        printf("\nSettlement prices need --instruments.\n");
    return STATUS_OK;
}

static int summarise(const tick_options *options, bool as_json)
{
    tick_source *source = NULL;
    TRY(ticks_open(options, &source));
    tick_summary summary;
    int result = tick_summary_read(&summary, source, options->instruments);
    for (size_t i = 0; ticks_note(source, i); i++)
        fprintf(stderr, "warning: %s\n", ticks_note(source, i));
    if (options->instruments && options->instruments->unread[0])
        fprintf(stderr, "warning: %s\n", options->instruments->unread);
    if (result == 0)
        result = as_json ? print_json(&summary, source) : print_text(&summary, options);
    tick_summary_free(&summary);
    ticks_close(source);
    return result;
}

static int run(const cli_args *args)
{
    holiday_list holidays = {0};
    instrument_list instruments = {0};
    stamp date = {0};
    if (cli_has(args, "date") && stamp_parse_date(cli_text(args, "date", ""), &(stamp_habits){0}, &date) < 0)
        return error_wrap(-EINVAL, "--date");
    if (cli_has(args, "holidays"))
        TRY(holidays_load(cli_text(args, "holidays", ""), &holidays));
    if (cli_has(args, "instruments"))
        TRY(instruments_load_as(cli_text(args, "instruments", ""), "--instrument-columns",
                                cli_text(args, "instrument-columns", NULL), &instruments));
    tick_options options = {.paths = args->operands,
                            .path_count = (size_t)args->operand_count,
                            .instruments = instruments.count ? &instruments : NULL,
                            .holidays = &holidays,
                            .columns = cli_text(args, "columns", NULL),
                            .date = date.date};
    int result = summarise(&options, cli_has(args, "json"));
    instruments_free(&instruments);
    return result;
}

const cli_command ticks_command = {
    .name = "ticks",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Summarise tick files, read and merged as a run would",
    .details = "Reads CTP's, the common vendors' and Chinese column names, plain or gzipped, in UTF-8, UTF-16 or "
               "GBK.\nA stale tick is outside trading hours, or older than one before it.",
    .example = "tickwire ticks ru1901_20181012.csv.gz --instruments contracts.csv",
    .options =
        (const cli_option[]){
            {.name = "columns",
             .value = "MAP",
             .help = "place columns: last=Px,time=3 or, in order, symbol,time,-,last"},
            {.name = "instruments", .value = "FILE", .help = "contract terms, for hours and settlement prices"},
            {.name = "instrument-columns", .value = "MAP", .help = "as --columns, for the instrument file"},
            {.name = "holidays", .value = "FILE", .help = "dates on which the exchanges are shut"},
            {.name = "date", .value = "DATE", .help = "the trading day of rows that have no date"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
