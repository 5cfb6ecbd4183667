#include <stdlib.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/operator.h"
#include "trade/market/calendar.h"

static int read_price(const char *pair, record_settle_price *out)
{
    char symbol[64];
    const char *price = strchr(pair, '=');
    if (!price || decimal_parse(price + 1, strlen(price + 1), PRICE_DECIMALS, &out->price) != 0)
        return error_set(-EINVAL, "'%s' is not SYMBOL=PRICE, such as ru1901=12255", pair);
    snprintf(symbol, sizeof symbol, "%.*s", (int)(price - pair), pair);
    return record_set_symbol(out->symbol, symbol);
}

/* The next day must be named, so that a command which is repeated cannot settle twice. */
static int settle(const cli_args *args, console *link, record_settle_price *prices, operator_record *records)
{
    int64_t next_day = 0;
    if (integer_parse(args->operands[1], 0, UINT32_MAX, &next_day) < 0 || !calendar_is_date((uint32_t)next_day))
        return error_set(-EINVAL, "'%s' is not the next trading day as YYYYMMDD", args->operands[1]);
    size_t count = 0;
    for (; count + 2 < (size_t)args->operand_count; count++) {
        TRY(read_price(args->operands[count + 2], &prices[count]));
        records[count] = (operator_record){RECORD_SETTLE_PRICE, &prices[count], sizeof *prices};
    }
    record_settle roll = {(uint32_t)next_day, cli_has(args, "at-last") ? SETTLE_AT_LAST_PRICE : 0};
    records[count++] = (operator_record){RECORD_SETTLE, &roll, sizeof roll};
    return operator_submit(args, link, "", records, count);
}

static int act(const cli_args *args, console *link)
{
    record_settle_price *prices = calloc((size_t)args->operand_count, sizeof *prices);
    operator_record *records = calloc((size_t)args->operand_count, sizeof *records);
    int result = prices && records ? settle(args, link, prices, records) : error_set(-ENOMEM, "not enough memory");
    free(prices);
    free(records);
    return result;
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_settle_command = {
    .name = "admin settle",
    .operands = "CLUSTER.ini NEXT_DAY [SYMBOL=PRICE]...",
    .min_operands = 2,
    .max_operands = CLI_MANY,
    .summary = "Settle the trading day, and open the next",
    .details = "It marks to the prices, expires working orders, and turns today's lots into yesterday's.\n"
               "It is refused if an instrument that is held has no price.",
    .example = "tickwire admin settle cluster.ini 20181015 ru1901=12255",
    .options = (const cli_option[]){{.name = "at-last", .help = "use the last price where none is given"},
                                    CLI_PARTITION_OPTION,
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
